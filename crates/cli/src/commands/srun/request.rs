//! What srun asks of its job. Inside one it reads the job's own request from the environment, which
//! must give way wherever a flag asks for less.

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{
    BindAsk, CpuBind, GPU, GpuBind, Job, Memory, NodeDistribution, NodeRange, Shape, Sharing,
    TimeLimit,
};
use slotline_protocol::supervisor::StepAsk;
use slotline_syntax::binding;

use super::component::Component;
use super::flags::Srun;
use super::hooks;
use crate::job_options::{self, JobOptions};

pub(super) fn step(component: &Component, job: &Job) -> Result<StepAsk, EarlyExit> {
    let Component { flags, options, .. } = component;
    let (alone, given) = (flags.jobid.is_none(), options.shape()?);
    let mut shape = if alone { whole_job(given, job) } else { within(given, flags, options, job)? };
    shape.threads_per_core = threads_per_core(&shape, job)?;
    let declines_gpus = options.declines_gpus()
        && !shape.gres().any(|it| it.name == GPU && !shape.gres_per_task.contains(it));
    let interactive = flags.interactive && !alone;
    if interactive {
        (shape.nodes, shape.tasks) = (Some(NodeRange::exactly(1)), Some(1));
        shape.required_nodes = job.nodes().iter().take(1).map(|it| it.node.clone()).collect();
    }
    // A launcher's daemons, or a shell, are to hand out all that the job has.
    if flags.external_launcher || declines_gpus || interactive {
        shape.gres_per_task.clear();
    }
    shape.overcommit |= flags.external_launcher;
    let named = options.name.as_deref().filter(|_| alone || options.is_flag("job-name"));
    let exclusive = shape.sharing == Sharing::Exclusive && options.is_flag("exclusive");
    Ok(StepAsk {
        job: job.id,
        name: named.map_or_else(|| component.name(), String::from),
        exact: !alone
            && !flags.external_launcher
            && !interactive
            && (flags.exact || exclusive || shape.cpus_per_task.is_some()),
        overlap: flags.overlap || flags.external_launcher || interactive,
        interactive,
        cyclic: options.distribution.nodes == NodeDistribution::Cyclic,
        distribution: options.distribution,
        node_of_task: options.node_of_task.clone(),
        cpu_bind: component.cpu_bind.clone(),
        memory_bind: options.memory_bind.clone(),
        takes_memory: takes_memory(options, &shape),
        no_gpus: declines_gpus,
        gpu_bind: gpu_bind(options, job)?,
        tells_gpus: options.gpu_binding.as_ref().is_some_and(|it| it.verbose),
        shape,
        memory: options.request.memory,
        time_limit: options.request.time_limit.filter(|_| !alone).unwrap_or(TimeLimit::Unlimited),
        least_number: 0,
        component: None,
        ends_job: alone,
        confirms_output: true,
        attachable: true,
        container: options.request.details.container.clone(),
        task_hooks: hooks::of_tasks(flags),
        context: options.context()?,
        work_dir: options.work_dir()?,
        submit_line: job_options::submit_line(),
    })
}

/// For a component of a step in an ordinary job. It takes only what it needs, and keeps off the
/// nodes that are `taken` by those before it if the job has enough others.
pub(super) fn beside<'a>(
    mut ask: StepAsk,
    offset: u32,
    options: &JobOptions,
    job: &Job,
    taken: impl Iterator<Item = &'a String>,
) -> StepAsk {
    let shape = &mut ask.shape;
    if options.is_inherited("ntasks") {
        shape.tasks = None;
    }
    let width = shape.nodes.map_or(shape.required_nodes.len().max(1) as u32, |it| it.min);
    if shape.tasks.is_none() {
        shape.nodes.get_or_insert(NodeRange::exactly(width));
    }
    let taken = Vec::from_iter(taken.filter(|it| !shape.required_nodes.contains(it)).cloned());
    let is_free = |name| !taken.contains(name) && !shape.excluded_nodes.contains(name);
    let free = Vec::from_iter(job.nodes().iter().filter(|it| is_free(&it.node)));
    let tasks = shape.tasks.unwrap_or(width.saturating_mul(shape.tasks_per_node.unwrap_or(1)));
    let cpus = tasks.saturating_mul(shape.cpus_per_task.unwrap_or(1));
    if free.len() >= width as usize && free.iter().map(|it| it.cpus).sum::<u32>() >= cpus {
        shape.excluded_nodes.extend(taken);
    }
    StepAsk { component: Some(offset), exact: true, ..ask }
}

pub(super) fn cpu_bind(text: &str) -> Result<BindAsk<CpuBind>, EarlyExit> {
    binding::parse_cpus(text).map_err(|cause| {
        EarlyExit::error(format_args!("unrecognized --cpu-bind argument \"{}\"", cause.text))
            .then(EarlyExit::fatal("Failed to parse --cpu-bind= values."))
    })
}

fn threads_per_core(shape: &Shape, job: &Job) -> Result<Option<u32>, EarlyExit> {
    match (shape.threads_per_core, job.ask.shape.threads_per_core) {
        (Some(asked), Some(most)) if asked > most => Err(EarlyExit::error(format_args!(
            "Unable to create step for job {}: Cannot request more threads per core than the job allocation",
            job.id
        ))),
        (asked, most) => Ok(asked.or(most)),
    }
}

/// Were a step to take the `--mem` that it inherits from its job, no other could run beside it.
fn takes_memory(options: &JobOptions, shape: &Shape) -> bool {
    match options.request.memory {
        Some(Memory::PerNode(_)) => !options.is_inherited("mem"),
        Some(Memory::PerCpu(_)) => true,
        Some(Memory::PerGpu(_)) => shape.gres().any(|it| it.name == GPU),
        Some(Memory::WholeNode) | None => false,
    }
}

/// A binding means nothing where there is no GPU.
fn gpu_bind(options: &JobOptions, job: &Job) -> Result<Option<GpuBind>, EarlyExit> {
    let bind = options.gpu_binding.as_ref().and_then(|it| it.bind.clone());
    let fewest = job.nodes().iter().map(|it| it.gpus().count()).filter(|&it| it > 0).min();
    match bind.as_ref().map(GpuBind::least_gpus).zip(fewest) {
        Some((needed, has)) if needed as usize > has => Err(EarlyExit::error(format_args!(
            "--gpu-bind needs {needed} GPUs on each node, and the job has {has}. It numbers them from 0."
        ))),
        _ => Ok(bind),
    }
}

fn whole_job(shape: Shape, job: &Job) -> Shape {
    let tasks = Some(job.nodes().iter().map(|grant| grant.tasks).sum());
    Shape { nodes: None, tasks, required_nodes: Vec::new(), ..shape }
}

fn within(
    mut shape: Shape,
    flags: &Srun,
    options: &JobOptions,
    job: &Job,
) -> Result<Shape, EarlyExit> {
    let typed = |option| options.is_flag(option);
    let allocated = job.nodes().len() as u32;
    let laid_out = typed("ntasks-per-node") || typed("nodes") && shape.tasks_per_node.is_some();
    if !typed("ntasks") && laid_out && options.node_of_task.is_empty() {
        shape.tasks = None;
    }
    match (shape.nodes.filter(|_| typed("nodes")), shape.tasks) {
        (None, _) => shape.nodes = None,
        (Some(nodes), _) if nodes.min > allocated => {
            return Err(EarlyExit::error(format_args!(
                "Only allocated {allocated} nodes asked for {}",
                nodes.min
            )));
        }
        (Some(nodes), Some(tasks)) if tasks < nodes.min => stderr::warning(format_args!(
            "can't run {tasks} processes on {} nodes, setting nnodes to {tasks}",
            nodes.min
        )),
        _ => {}
    }
    let room = shape
        .tasks_per_node
        .map(|each| each.saturating_mul(shape.nodes.map_or(allocated, |it| it.max)));
    if !typed("ntasks-per-node") && shape.tasks > room {
        shape.tasks_per_node = None;
    }
    // A step that names no GPUs sees all of the job's, and keeps no other step from them.
    if !typed("gpus") {
        shape.gres_per_job.clear();
    }
    if !typed("gres") && !typed("gpus-per-node") {
        shape.gres_per_node.clear();
    }
    let skipped = job.nodes().iter().take(flags.relative.unwrap_or(0));
    shape.excluded_nodes.extend(skipped.map(|grant| grant.node.clone()));
    Ok(shape)
}
