//! Starting a step's tasks. Their ranks run on from one component to the next.

use std::os::fd::AsFd;

use itertools::Itertools;
use slotline_controller::host::environment::Variables;
use slotline_formats::exit::EarlyExit;
use slotline_model::{MpiType, RawText};
use slotline_protocol::supervisor::{Launch, StepGrant, SupervisorRequest};
use slotline_syntax::pattern::Writer;

use super::flags::Srun;
use super::mpi::MpiServers;
use super::part::Part;
use super::streams::{Files, Streams};
use crate::allocation::Allocation;

/// Returns what serves the tasks, and the parts' grants as one.
pub(super) fn all<'a>(
    parts: &mut [Part],
    mpi: Option<MpiType>,
    flags: &'a Srun,
    allocation: &Allocation,
) -> Result<(Streams<'a>, MpiServers, StepGrant), EarlyExit> {
    let whole = joined(parts);
    let (tasks, name) =
        (whole.node_of_task.len() as u32, format!("{}.{}", allocation.job.id, whole.id));
    let mut streams = Streams::new(flags, tasks).map_err(EarlyExit::error)?;
    let mpi = MpiServers::start(mpi, name.clone(), tasks);
    let mut mpi = mpi.map_err(|cause| EarlyExit::error(format_args!("--mpi: {cause}")))?;
    let (of_step, mut ranks) = (of_whole_step(parts), 0..tasks);
    for Part { component, job, channel, grant } in parts {
        let details = &component.options.request.details;
        let mode = allocation.config.execution.open_mode(details.open_mode);
        let files = Files { details, work_dir: component.options.work_dir()?, mode };
        let commands = component.programs.for_tasks(grant.node_of_task.len() as u32)?;
        for ((task, command), rank) in (0..).zip(commands).zip(&mut ranks) {
            let node_index = whole.node_of_task[rank as usize];
            let node = whole.nodes.get(node_index as usize).map(String::as_str);
            let writer = Writer { job, step: grant.id, task: rank, node, node_index };
            let mut passed = Vec::from(streams.connect(&writer, &files).map_err(EarlyExit::error)?);
            let socket = mpi.next_socket().map_err(EarlyExit::error)?;
            let mut variables = mpi.take_variables(rank);
            if let Some(of_step) = &of_step {
                let mut own = Variables(of_step.0.clone());
                own.rank(&whole, rank);
                socket.iter().for_each(|_| own.pmi(rank, tasks, &name));
                variables.extend(own.into_pairs());
            }
            variables.extend(preserved(&component.flags));
            let terminal = flags.pty && rank == 0;
            let launch = Launch { task, command, terminal, channel: socket.is_some(), variables };
            passed.extend(socket);
            // A supervisor that has hung up is noticed by reading, which also gives its last word.
            let _ = channel.send(
                &SupervisorRequest::Launch(launch),
                &passed.iter().map(AsFd::as_fd).collect_vec(),
                None,
            );
        }
    }
    Ok((streams, mpi, whole))
}

/// The variables that go on describing the job, for the steps that this one starts.
fn preserved(flags: &Srun) -> impl Iterator<Item = (RawText, RawText)> {
    let counts = ["SLURM_NNODES", "SLURM_NPROCS", "SLURM_NTASKS", "SLURM_TASKS_PER_NODE"];
    let gpus = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK"].into_iter().filter(|_| flags.interactive);
    let names = counts.into_iter().filter(|_| flags.preserve_env).chain(gpus);
    names.filter_map(|name| Some((name.into(), std::env::var_os(name)?.into())))
}

/// What no one supervisor knows of a heterogeneous step or job. None for an ordinary one.
fn of_whole_step(parts: &[Part]) -> Option<Variables> {
    let mut variables = Variables(Default::default());
    if parts[0].job.het.is_some() {
        variables.as_one_job(&parts.iter().map(|part| &part.job).collect_vec());
    }
    (parts.len() > 1 || parts[0].job.het.is_some()).then_some(variables)
}

fn joined(parts: &[Part]) -> StepGrant {
    let grants = || parts.iter().map(|part| &part.grant);
    let nodes = grants().flat_map(|grant| &grant.nodes).unique().cloned().collect_vec();
    let mut node_of_task = Vec::new();
    for grant in grants() {
        let places = grant.nodes.iter().flat_map(|name| nodes.iter().position(|it| it == name));
        let places = places.collect_vec();
        node_of_task.extend(grant.node_of_task.iter().map(|&node| places[node as usize] as u32));
    }
    StepGrant { id: parts[0].grant.id, nodes, node_of_task }
}
