//! New jobs.

use slotline_model::{
    AdminLevel, ArrayExtent, ArrayPart, ArraySpec, Ask, HetPart, Hold, Job, JobEvent, JobId,
    JobRequest, MAX_COMPONENTS, Refusal, SweepRow, TaskSet, Tasks, Work,
};
use slotline_protocol::{
    Forecast, MAX_ENVIRONMENT_BYTES, MAX_SCRIPT_BYTES, Payload, PlannedStart, Submit, Submitted,
};
use slotline_syntax::sweep::{MAX_BYTES, MAX_ROWS};

use crate::authority::Caller;
use crate::error::{Error, Result, require};
use crate::jobs::{admission, deferral, dependencies, records};
use crate::transaction::Transaction;
use crate::{gpus, scheduling};

/// A task's values go into its record, as its name and its comment too.
const MAX_ROW_BYTES: usize = admission::MAX_RECORD_BYTES / 16;

pub(crate) fn submit(
    tx: &mut Transaction,
    caller: &Caller,
    mut submit: Submit,
) -> Result<Submitted> {
    enrol(tx, caller)?;
    let (payload, immediate) = (std::mem::take(&mut submit.payload), submit.immediate);
    let (work, leader) = (store_payload(tx, payload)?, records::next_job_id(tx)?);
    let followers = std::mem::take(&mut submit.followers);
    require(followers.len() < MAX_COMPONENTS, Refusal::TooManyComponents)?;
    let size = followers.len() as u32 + 1;
    let part = |offset| (size > 1).then_some(HetPart { leader, offset, size });
    let (id, tasks) = (*tx.submitted.insert(leader), enqueue(tx, caller, submit, work, part(0))?);
    for (offset, mut follower) in (1..).zip(followers) {
        // The leader holds the lease, and is the one that mail is about.
        let work = if work == Work::Leased { Work::Detached } else { work };
        (follower.details.awaited, follower.details.mail_events) = (false, Vec::new());
        enqueue(tx, caller, follower, work, part(offset))?;
    }
    match work {
        Work::Batch { .. } if !immediate => scheduling::schedule_soon(tx)?,
        _ => scheduling::schedule(tx)?,
    }
    let job = tx.store.job(id)?.ok_or(Refusal::UnknownJob)?;
    require(!immediate || job.run.is_some(), Refusal::NodesBusy)?;
    Ok(Submitted { job, tasks, cluster_name: tx.cluster.config.cluster_name.clone() })
}

/// Returns how many tasks the new job has.
fn enqueue(
    tx: &mut Transaction,
    caller: &Caller,
    mut submit: Submit,
    work: Work,
    het: Option<HetPart>,
) -> Result<u64> {
    let sweep_rows = std::mem::take(&mut submit.sweep_rows);
    let job = draft(tx, caller, submit, work)?;
    let job = Job { het, attributes: deferral::attributes_to_submit(tx)?, ..job };
    require(job.array.is_none() || job.is_batch() && het.is_none(), Refusal::InvalidArray)?;
    let (id, tasks) = (job.id, job.count());
    store_sweep(tx, &job, &sweep_rows)?;
    note_predecessors(tx, &job)?;
    records::note(tx, id, JobEvent::Submitted)?;
    records::note_hold(tx, id, None, job.hold)?;
    dependencies::reconsider(tx, job, None)?;
    Ok(tasks)
}

pub(crate) fn will_run(tx: &Transaction, caller: &Caller, submit: Submit) -> Result<Forecast> {
    let mut job = draft(tx, caller, submit, Work::Leased)?;
    job.accruing = Some(tx.now);
    let holders = tx.store.allocations()?;
    let outlook = slotline_scheduler::diagnose(tx.state(&holders), tx.store, &job)?.outlook;
    let mut slot = PlannedStart::from(
        outlook.slot.ok_or_else(|| outlook.reason.map_or(Refusal::Unsatisfiable, Refusal::from))?,
    );
    slot.start.at = slot.start.at.max(job.begin.unwrap_or(slot.start.at));
    Ok(Forecast { id: job.id, slot })
}

/// The job that a submission makes, once it has passed the gate.
fn draft(tx: &Transaction, caller: &Caller, submit: Submit, work: Work) -> Result<Job> {
    let (config, id) = (&tx.cluster.config, records::next_job_id(tx)?);
    let Submit {
        partitions, account, qos, reservation, shape, memory, time_limit, time_min, ..
    } = submit;
    let request =
        JobRequest { partitions, account, qos, reservation, shape, memory, time_limit, time_min };
    require(
        submit.details.container.is_none() || config.execution.containers.is_some(),
        Refusal::NoContainerRuntime,
    )?;
    let fixed_priority = submit.priority.filter(|&priority| priority > 0);
    let dependency = submit.dependency.map(|it| dependencies::resolve_dependency(tx, it));
    let mut job = Job {
        id,
        name: submit.name,
        owner: caller.identity.clone(),
        request: Some(Box::new(request)),
        ask: Ask { nice: submit.nice, fixed_priority, ..Ask::default() },
        work,
        details: submit.details,
        array: submit.array.map(|spec| new_array(id, spec, submit.extent)).transpose()?,
        dependency: dependency.transpose()?,
        kill_on_invalid_dependency: submit
            .kill_on_invalid_dependency
            .unwrap_or(config.kill_invalid_dependency),
        requeueable: submit.requeue.unwrap_or(config.job_requeue)
            && matches!(work, Work::Batch { .. }),
        hold: (submit.hold || submit.priority == Some(0)).then_some(Hold::User),
        submitted: tx.now,
        begin: submit.begin.filter(|&begin| begin > tx.now),
        deadline: submit.deadline,
        ..Job::default()
    };
    // What `--wrap` was given is in the script, so the copy of it here need not be whole.
    job.details.submit_line.0.truncate(admission::MAX_RECORD_BYTES / 16);
    admission::check_record_size(&job)?;
    let wants_gpus = job.request.as_ref().is_some_and(|it| it.shape.wants_gpus());
    let user = &caller.identity.name;
    admission::admit(tx, caller, job, None).map_err(|error| match error {
        Error::Refused(Refusal::Unsatisfiable) if wants_gpus => {
            gpus::refusal_for_faults(config).map_or(error, Error::from)
        }
        Error::Refused(Refusal::InvalidAccount)
            if !tx.cluster.accounts.users.contains_key(user) =>
        {
            tracing::warn!("{user} could not submit: sacctmgr lists no such user");
            error
        }
        _ => error,
    })
}

fn new_array(
    id: JobId,
    ArraySpec { tasks, step, throttle }: ArraySpec,
    whole: Option<ArrayExtent>,
) -> Result<ArrayPart> {
    let (min, max) = tasks.first().zip(tasks.last()).ok_or(Refusal::InvalidArray)?;
    let extent = whole.unwrap_or(ArrayExtent { count: tasks.len(), min, max, step });
    require(extent.min <= min && max <= extent.max, Refusal::InvalidArray)?;
    Ok(ArrayPart { id, tasks: Tasks::Many(tasks), throttle: throttle.filter(|&it| it > 0), extent })
}

fn store_sweep(tx: &Transaction, job: &Job, rows: &[SweepRow]) -> Result<()> {
    let Some(sweep) = &job.details.sweep else { return Ok(()) };
    let size = |(_, values): &SweepRow| values.iter().map(|value| value.len() + 1).sum::<usize>();
    admission::within("sweep", rows.iter().map(size).sum(), MAX_BYTES)?;
    admission::within("row of a sweep", rows.iter().map(size).max().unwrap_or(0), MAX_ROW_BYTES)?;
    let tasks = TaskSet::from_iter(rows.iter().map(|&(task, _)| task));
    let fits =
        rows.len() <= MAX_ROWS && rows.iter().all(|(_, values)| values.len() == sweep.names.len());
    require(fits && job.shared_tasks() == Some(&tasks), Refusal::InvalidArray)?;
    Ok(tx.store.put_sweep(job.id, rows)?)
}

/// For `slotline status`, under the first run of each job that this one follows.
fn note_predecessors(tx: &Transaction, job: &Job) -> Result<()> {
    let clauses = job.dependency.iter().flat_map(|it| &it.clauses);
    let targets = clauses.filter_map(|it| Some(it.condition.target()?.id()));
    for id in targets.chain(job.details.rerun_of) {
        if let Some(other) = tx.store.job(id)? {
            tx.store.add_successor(other.details.rerun_of.unwrap_or(other.array_id()), job.id)?;
        }
    }
    Ok(())
}

fn store_payload(tx: &Transaction, payload: Payload) -> Result<Work> {
    Ok(match payload {
        Payload::Leased => Work::Leased,
        Payload::Detached => Work::Detached,
        Payload::Batch { script, context } => {
            let variables =
                context.environment.iter().map(|(name, value)| name.0.len() + value.0.len() + 2);
            admission::within("script", script.0.len(), MAX_SCRIPT_BYTES)?;
            admission::within("environment", variables.sum(), MAX_ENVIRONMENT_BYTES)?;
            let context = tx.store.put_blob(&serde_json::to_vec(&context)?)?;
            Work::Batch { script: tx.store.put_blob(&script.0)?, context }
        }
    })
}

/// Fair-share needs each user in the tree. Unless the cluster admits only those who were
/// added, a new user joins the root account with their first job.
fn enrol(tx: &mut Transaction, caller: &Caller) -> Result<()> {
    let (config, accounts) = (&tx.cluster.config, &mut tx.cluster.accounts);
    let wanted = config.priority.weights.fair_share > 0 && !config.enforce.associations;
    if wanted && !accounts.users.contains_key(&caller.identity.name) {
        accounts.enrol(&caller.identity.name, AdminLevel::None);
        tx.store.put_document(accounts)?;
    }
    Ok(())
}
