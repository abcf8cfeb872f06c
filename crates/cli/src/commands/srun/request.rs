//! What srun asks of its job. Inside one it reads the job's own request from the environment, which
//! must give way wherever a flag asks for less.

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{GpuBind, Job, Shape, Sharing, TimeLimit};
use slotline_protocol::supervisor::StepAsk;

use super::flags::Srun;
use crate::job_options::{self, JobOptions};

pub(super) fn step(
    flags: &Srun,
    options: &JobOptions,
    job: &Job,
    name: &str,
) -> Result<StepAsk, EarlyExit> {
    let (alone, given) = (flags.jobid.is_none(), options.shape()?);
    let mut shape = if alone { whole_job(given, job) } else { within(given, flags, options, job)? };
    shape.overcommit |= flags.external_launcher;
    let named = options.name.as_deref().filter(|_| alone || options.is_flag("job-name"));
    let exclusive = shape.sharing == Sharing::Exclusive && options.is_flag("exclusive");
    Ok(StepAsk {
        job: job.id,
        name: named.unwrap_or(name).into(),
        exact: !alone && (flags.exact || exclusive || shape.cpus_per_task.is_some()),
        overlap: flags.overlap || flags.external_launcher,
        cyclic: options.distribution.as_ref().is_some_and(|it| it.starts_with("cyclic")),
        gpu_bind: gpu_bind(options, job)?,
        tells_gpus: options.gpu_binding.as_ref().is_some_and(|it| it.verbose),
        shape,
        memory: options.request.memory,
        time_limit: options.request.time_limit.filter(|_| !alone).unwrap_or(TimeLimit::Unlimited),
        ends_job: alone,
        confirms_output: true,
        context: options.context()?,
        work_dir: options.work_dir()?,
        submit_line: job_options::submit_line(),
    })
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
    if !typed("ntasks") && laid_out {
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
