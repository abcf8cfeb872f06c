//! slotline rerun: submits again what has failed.
//!
//! It reads the old job back and makes an ordinary submission of it, so the cluster checks it as it
//! would any other.

use std::ffi::OsString;

use clap::{Command, Parser};
use serde_json::Value;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{
    ArraySpec, Condition, Details, Job, JobId, JobRef, Progress, Sweep, Target, TaskSet,
};
use slotline_protocol::{
    ActOnJobs, Action, DescribeProgress, JobFilter, JobUpdate, ListJobs, Payload, ReadContext,
    ReadScript, ReadSweep, Stage, Submit,
};
use slotline_runtime::users;
use slotline_syntax::job_ref;
use slotline_views::status::remedy;

use super::receipt::Receipt;
use super::status;
use crate::connection::Connection;
use crate::flags::{Flags, Scanned};
use crate::job_options::{self, CommandLine, JobOptions, Submitter};

/// Submit again the tasks that failed or were cancelled, with the same script, environment and ids
///
/// Any of sbatch's options takes the place of what the job had.
#[derive(Parser)]
#[command(name = "rerun", bin_name = "slotline rerun", after_help = EXAMPLE)]
struct Rerun {
    /// A job, an array or some of its tasks: 7, 8_[3-5]
    #[arg(value_parser = job_ref::parse)]
    job: Option<JobRef>,
    #[command(flatten)]
    receipt: Receipt,
}

const EXAMPLE: &str = "Example:\n  slotline rerun 7 --mem=32G --wait";

/// These would make it another job.
const FIXED: [&str; 4] = ["array", "export", "export-file", "get-user-env"];
const GPU_OPTIONS: [&str; 5] = ["gpus", "gpus-per-node", "gpus-per-task", "gres", "tres-per-task"];

impl Flags for Rerun {}

pub(super) fn definition() -> Command {
    job_options::definition::<Rerun>(Submitter::Sbatch)
}

pub(super) fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let line = CommandLine::<Rerun>::scan(Submitter::Sbatch, words)?;
    let (flags, options) = line.without_variables().finish(&Scanned::default())?;
    let id =
        flags.job.ok_or_else(|| EarlyExit::error("no job was named, as in: slotline rerun 7"))?;
    let mut connection = Connection::open(options.clusters.as_deref())?;
    let request = DescribeProgress { jobs: vec![id], ..DescribeProgress::default() };
    let stage = status::ask(&mut connection, &request)?.stages.swap_remove(0);
    let submit = amended(as_it_was(&mut connection, &stage, &options)?, &options)?;
    if options.test_only {
        return job_options::test_only(&mut connection, Ok(submit));
    }
    let submitted = connection
        .call(submit)
        .map_err(|why| wording::submission_failed("Submission failed", &why))?;
    let (new, unheeded) = (submitted.job.array_id(), |it: &remedy::Remedy| {
        !it.options.iter().any(|it| options.is_flag(it))
    });
    for remedy in remedy::all(&stage).into_iter().filter(unheeded) {
        stderr::warning(format_args!(
            "{}. For more: scancel {new}; slotline rerun {} {}",
            remedy.cause,
            job_ref::write(&stage.id),
            remedy.option
        ));
    }
    if stage.id.tasks.is_none() && stage.counts.running + stage.counts.waiting == 0 {
        stage.dependents.iter().try_for_each(|&job| redirect(&mut connection, job, &stage, new))?;
    }
    flags.receipt.give(&mut connection, &submitted, options.quiet)
}

fn as_it_was(
    connection: &mut Connection,
    stage: &Stage,
    options: &JobOptions,
) -> Result<Submit, EarlyExit> {
    let failed = stage.failures.iter().flat_map(|it| &it.examples).max_by_key(|job| job.array_id());
    let job = check(stage, failed, options)?;
    let (id, request) = (job.array_id(), job.request().into_owned());
    let (script, context) =
        (connection.call(ReadScript(job.id.into()))?, connection.call(ReadContext(job.id.into()))?);
    let tasks = TaskSet::from_ranges(stage.failures.iter().flat_map(|it| it.tasks.ranges()));
    let (first, sweep) = (job.details.rerun_of.unwrap_or(id), job.details.sweep.as_deref());
    let sweep_rows =
        sweep.map(|_| connection.call(ReadSweep(stage.id.id, tasks.clone()))).transpose()?;
    Ok(Submit {
        name: job.array_name().into(),
        payload: Payload::Batch { script, context },
        partitions: request.partitions,
        account: request.account,
        qos: request.qos,
        reservation: request.reservation,
        shape: request.shape,
        memory: request.memory,
        time_limit: request.time_limit,
        time_min: request.time_min,
        nice: job.ask.nice.max(0),
        requeue: Some(job.requeueable),
        array: job.array.as_ref().map(|it| ArraySpec {
            tasks,
            step: it.extent.step,
            throttle: it.throttle,
        }),
        // A script may divide its work by the size of the array.
        extent: job.array.as_ref().map(|it| it.extent),
        sweep_rows: sweep_rows.unwrap_or_default(),
        details: Details {
            comment: job
                .details
                .comment
                .clone()
                .filter(|it| sweep.is_none_or(|own| *it != own.label())),
            sweep: sweep.map(|it| Box::new(Sweep { values: Vec::new(), ..it.clone() })),
            rerun_of: Some(first),
            admin_comment: None,
            awaited: false,
            ..job.details.clone()
        },
        ..Submit::default()
    })
}

fn check<'j>(
    stage: &Stage,
    failed: Option<&'j Job>,
    options: &JobOptions,
) -> Result<&'j Job, EarlyExit> {
    let refuse =
        |why: &str| Err(EarlyExit::error(format_args!("job {} {why}", job_ref::write(&stage.id))));
    if let Some(option) = FIXED.iter().find(|it| options.is_flag(it)) {
        return Err(EarlyExit::error(format_args!("a rerun cannot be given --{option}")));
    }
    match failed {
        _ if stage.sample.owner.uid != users::current_uid() => refuse("is another user's"),
        _ if stage.sample.het.is_some() => refuse("is heterogeneous: use scontrol requeue"),
        _ if !stage.sample.is_batch() => refuse("was started by srun or salloc, and has no script"),
        None if stage.counts.done == stage.counts.all() => refuse("has completed"),
        None => refuse("has nothing that has failed so far"),
        Some(job)
            if job.dependency_progress() != Progress::Met && !options.is_flag("dependency") =>
        {
            refuse(
                "ended before its dependency was met. Give a new one with --dependency, or --dependency=\"\" for none",
            )
        }
        Some(job) => Ok(job),
    }
}

/// Lays the options over the old submission.
fn amended(mut old: Submit, options: &JobOptions) -> Result<Submit, EarlyExit> {
    let mut changes = options.submit("", Payload::default())?;
    if !options.is_flag("chdir") {
        changes.details.work_dir = Default::default();
    }
    if GPU_OPTIONS.iter().any(|it| options.is_flag(it)) {
        let shape = &mut old.shape;
        (shape.gres_per_node, shape.gres_per_job, shape.gres_per_task) = Default::default();
    }
    if let Some(sweep) = old.details.sweep.as_mut().filter(|_| options.name.is_some()) {
        sweep.unnamed = None;
    }
    let (payload, sweep_rows) =
        (std::mem::take(&mut old.payload), std::mem::take(&mut old.sweep_rows));
    let merge = || {
        let [old, changes, unset] = [&old, &changes, &Submit::default()].map(serde_json::to_value);
        let mut merged = old?;
        overlay(&mut merged, changes?, &unset?);
        serde_json::from_value(merged)
    };
    Ok(Submit { payload, sweep_rows, ..merge().map_err(EarlyExit::error)? })
}

/// Copies each field that is not `unset`. Going by the serialised form, it misses no field.
fn overlay(old: &mut Value, changes: Value, unset: &Value) {
    match changes {
        _ if changes == *unset => {}
        Value::Object(fields) if unset.is_object() => {
            fields.into_iter().for_each(|(key, it)| overlay(&mut old[&key], it, &unset[&key]));
        }
        _ => *old = changes,
    }
}

/// Has a job that waited in vain for the old run to succeed wait for the new one.
fn redirect(
    connection: &mut Connection,
    id: JobId,
    stage: &Stage,
    new: JobId,
) -> Result<(), EarlyExit> {
    let filter = JobFilter { ids: vec![id.into()], ..JobFilter::default() };
    let listing = ListJobs { filter: filter.clone(), unplanned: true, ..ListJobs::default() };
    let waiting =
        connection.call(listing)?.jobs.into_iter().map(|it| it.job).find(|job| job.id == id);
    let Some(mut dependency) = waiting.and_then(|job| job.dependency) else { return Ok(()) };
    dependency.clauses.retain(|it| it.progress != Progress::Met);
    let is_old = |id| id == stage.id.id || stage.reruns.contains(&id);
    let mut changed = false;
    for clause in &mut dependency.clauses {
        if matches!(clause.condition, Condition::AfterOk(Target::Job(it) | Target::Array(it)) if is_old(it))
        {
            (clause.condition, changed) = (Condition::AfterOk(Target::Job(new)), true);
        }
    }
    if changed {
        let mut update = JobUpdate::default();
        update.pending.dependency = Some(Some(dependency));
        let acted =
            connection.call(ActOnJobs { filter, action: Action::Update(Box::new(update)) })?;
        match acted.into_iter().find_map(|it| it.refusal) {
            None => stderr::info(format_args!("job {id} now waits for job {new}")),
            Some(why) => stderr::warning(format_args!(
                "job {id} cannot be made to wait for job {new}: {why}"
            )),
        }
    }
    Ok(())
}
