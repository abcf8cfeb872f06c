//! `scontrol update job` and `scontrol release`.

use slotline_model::{Hold, Job, JobEvent, JobState, Refusal, Shape};
use slotline_protocol::{JobUpdate, PendingUpdate};

use crate::authority;
use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::{admission, dependencies, lifecycle, records};
use crate::transaction::Transaction;

pub(crate) fn update(
    tx: &mut Transaction,
    caller: &Caller,
    job: &Job,
    update: &JobUpdate,
) -> Result<()> {
    let revised = revised(tx, caller, job, update)?;
    let event = match revised.hold {
        hold if hold == job.hold => JobEvent::Updated,
        hold => hold.map_or(JobEvent::Released, JobEvent::Held),
    };
    records::note(tx, job.id, event)?;
    match revised.state {
        JobState::Pending => dependencies::reconsider(tx, revised, None),
        _ => lifecycle::tell_supervisor(tx, revised),
    }
}

/// The job as an update would leave it.
pub(crate) fn revised(
    tx: &Transaction,
    caller: &Caller,
    live: &Job,
    update: &JobUpdate,
) -> Result<Job> {
    let (mut job, pending) = (live.clone(), live.state == JobState::Pending);
    require(pending || update.pending == PendingUpdate::default(), Refusal::JobNotPending)?;
    if let Some(change) = update.time_limit {
        job.ask.time_limit = change.applied_to(live, tx.now);
        job.request_mut().time_limit = Some(job.ask.time_limit);
    }
    annotate(&mut job, update);
    reschedule(tx, caller, &mut job, &update.pending)?;
    reshape(&mut job, &update.pending);
    admission::check_record_size(&job)?;
    readmitted(tx, caller, job, live)
}

/// The job as `scontrol release` would leave it. A priority that was set by hand goes too, if the
/// caller could have set it.
pub(crate) fn released(tx: &Transaction, caller: &Caller, live: &Job) -> Result<Job> {
    let mut job = Job { hold: None, ..live.clone() };
    job.ask.fixed_priority.take_if(|_| authority::is_operator(tx, caller));
    readmitted(tx, caller, job, live)
}

/// A waiting job passes the gate again if it asks for something else, or is let out of a hold. One
/// that waits beyond some limit may still be renamed, reprioritised or held.
fn readmitted(tx: &Transaction, caller: &Caller, job: Job, live: &Job) -> Result<Job> {
    let asks_anew = job.request() != live.request() || job.deadline != live.deadline;
    let is_released = live.hold.is_some() && job.hold.is_none();
    match job.state == JobState::Pending && (asks_anew || is_released) {
        true => admission::admit(tx, caller, job, Some(live)),
        false => Ok(job),
    }
}

/// The changes to when a pending job may start.
fn reschedule(
    tx: &Transaction,
    caller: &Caller,
    job: &mut Job,
    update: &PendingUpdate,
) -> Result<()> {
    if let Some(begin) = update.begin {
        job.begin = Some(begin).filter(|&begin| begin > tx.now);
        if job.begin.is_some() || job.eligible > Some(tx.now) {
            (job.eligible, job.accruing) = (None, None);
        }
    }
    if update.reset_accrue_time {
        (job.eligible, job.accruing) = (None, None);
    }
    job.deadline = update.deadline.or(job.deadline);
    match update.priority {
        Some(0) if authority::is_operator(tx, caller) => job.hold = Some(Hold::Admin),
        Some(0) => job.hold = job.hold.or(Some(Hold::User)),
        Some(priority) => (job.hold, job.ask.fixed_priority) = (None, Some(priority)),
        None => {}
    }
    if let Some(dependency) = &update.dependency {
        job.dependency =
            dependency.clone().map(|it| dependencies::resolve_dependency(tx, it)).transpose()?;
        job.dependency_due = None;
        dependencies::check_for_circle(tx, job)?;
    }
    Ok(())
}

fn set<T: Clone>(field: &mut T, value: &Option<T>) {
    if let Some(value) = value {
        field.clone_from(value);
    }
}

fn set_some<T: Clone>(field: &mut Option<T>, value: &Option<T>) {
    if value.is_some() {
        field.clone_from(value);
    }
}

/// The changes that any live job may have.
fn annotate(job: &mut Job, update: &JobUpdate) {
    let details = &mut job.details;
    set(&mut details.comment, &update.comment);
    set(&mut details.admin_comment, &update.admin_comment);
    set(&mut details.extra, &update.extra);
    set(&mut details.wckey, &update.wckey);
    set(&mut details.mail_events, &update.mail_events);
    set_some(&mut details.mail_user, &update.mail_user);
    set(&mut job.name, &update.name);
    job.requeueable = update.requeue.unwrap_or(job.requeueable) && job.is_batch();
    if let Some(array) = &mut job.array {
        set(&mut array.throttle, &update.array_throttle.map(|it| it.filter(|&tasks| tasks > 0)));
    }
}

fn reshape(job: &mut Job, update: &PendingUpdate) {
    let request = job.request_mut();
    set(&mut request.partitions, &update.partitions);
    set(&mut request.reservation, &update.reservation);
    set_some(&mut request.account, &update.account);
    set_some(&mut request.qos, &update.qos);
    set_some(&mut request.memory, &update.memory);
    set_some(&mut request.time_min, &update.time_min);
    resize(&mut request.shape, update);
    let (ask, details) = (&mut job.ask, &mut job.details);
    set(&mut ask.nice, &update.nice);
    set(&mut ask.site_factor, &update.site_factor);
    set(&mut details.work_dir, &update.work_dir);
    set_some(&mut details.stdin, &update.stdin);
    set_some(&mut details.stdout, &update.stdout);
    set_some(&mut details.stderr, &update.stderr);
}

fn resize(shape: &mut Shape, update: &PendingUpdate) {
    set_some(&mut shape.nodes, &update.nodes);
    set_some(&mut shape.tasks, &update.tasks);
    set_some(&mut shape.tasks_per_node, &update.tasks_per_node);
    set_some(&mut shape.cpus_per_task, &update.cpus_per_task);
    set_some(&mut shape.min_cpus_per_node, &update.min_cpus_per_node);
    set(&mut shape.tmp_disk, &update.tmp_disk);
    set(&mut shape.sharing, &update.sharing);
    set(&mut shape.gres_per_node, &update.gres_per_node);
    set(&mut shape.licenses, &update.licenses);
    set(&mut shape.constraint, &update.constraint);
    set(&mut shape.prefer, &update.prefer);
    set(&mut shape.required_nodes, &update.required_nodes);
    set(&mut shape.excluded_nodes, &update.excluded_nodes);
    // A total of CPUs is met by the number of tasks, which is all that a shape can vary.
    let tasks = update.cpus.map(|cpus| cpus.div_ceil(shape.cpus_per_task.unwrap_or(1).max(1)));
    if update.tasks.is_none() && tasks.is_some_and(|tasks| tasks != shape.tasks.unwrap_or(1)) {
        shape.tasks = tasks;
    }
}
