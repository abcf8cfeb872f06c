//! What scancel and scontrol do to jobs.

use slotline_model::{
    AfterEnd, Disposition, Hold, Job, JobId, JobRef, JobState, Outcome, Refusal, Signal, StepId,
    Tasks,
};
use slotline_protocol::supervisor::Delivery;
use slotline_protocol::{ActOnJobs, Acted, Action, Recipients};

use crate::authority;
use crate::authority::{Caller, Role};
use crate::error::{Error, Result, require};
use crate::jobs::families::Bulk;
use crate::jobs::selection::Picked;
use crate::jobs::{arrays, deferral, het, lifecycle, records, requeue, selection, update};
use crate::listing::queue;
use crate::steps;
use crate::transaction::Transaction;

const SIGKILL: Signal = Signal(9);

pub(crate) fn act(
    tx: &mut Transaction,
    caller: &Caller,
    request: &ActOnJobs,
) -> Result<Vec<Acted>> {
    let ActOnJobs { filter, action } = request;
    let (mut results, mut bulk) = (Vec::new(), Bulk::new(request));
    if filter.ids.is_empty() {
        for (id, member) in tx.store.members()? {
            let alone = |tx: &mut Transaction| act_if_meant(tx, caller, id, request);
            results.extend(bulk.act(tx, &id.into(), member.as_ref(), alone)?);
        }
    }
    // Each job that is put on top goes ahead of those that were before it.
    let mut ids = Vec::from_iter(&filter.ids);
    if matches!(action, Action::Top) {
        ids.reverse();
    }
    for reference in ids {
        let member = tx.store.member(reference.id)?;
        let alone = |tx: &mut Transaction| act_on_named(tx, caller, reference, request);
        results.extend(bulk.act(tx, reference, member.as_ref(), alone)?);
    }
    bulk.finish(tx)?;
    Ok(results)
}

/// For a request that names no job.
fn act_if_meant(
    tx: &mut Transaction,
    caller: &Caller,
    id: JobId,
    ActOnJobs { filter, action }: &ActOnJobs,
) -> Result<Option<Acted>> {
    let is_meant = |job: &Job| {
        // Others' jobs are refused only if the caller asked for them by their owner.
        (!filter.users.is_empty() || authority::role(tx, caller, job) > Role::Stranger)
            && authority::may_see(tx, caller, job)
            && selection::wanted(filter, job)
            && !job.is_stopping()
    };
    let picked = tx.store.job(id)?.filter(is_meant).map(|job| vec![Picked { job, only: None }]);
    picked.map(|picked| act_on(tx, caller, id.into(), picked, action)).transpose()
}

fn act_on_named(
    tx: &mut Transaction,
    caller: &Caller,
    reference: &JobRef,
    ActOnJobs { filter, action }: &ActOnJobs,
) -> Result<Option<Acted>> {
    let mut picked = selection::resolve(tx, reference, selection::recently(tx))?;
    let known = !picked.is_empty();
    picked.retain(|it| selection::wanted(filter, &it.job));
    let is_meant = !known || !picked.is_empty();
    is_meant.then(|| act_on(tx, caller, reference.clone(), picked, action)).transpose()
}

/// An action on an array has succeeded if it has for any task.
fn act_on(
    tx: &mut Transaction,
    caller: &Caller,
    job: JobRef,
    picked: Vec<Picked>,
    action: &Action,
) -> Result<Acted> {
    let (mut succeeded, mut refusal) = (false, Refusal::UnknownJob);
    for picked in picked {
        match act_on_record(tx, caller, picked, job.step, action) {
            Ok(()) => succeeded = true,
            Err(Error::Refused(this))
                if matches!(refusal, Refusal::UnknownJob | Refusal::JobEnded) =>
            {
                refusal = this
            }
            Err(Error::Refused(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(Acted { job, refusal: (!succeeded).then_some(refusal) })
}

fn act_on_record(
    tx: &mut Transaction,
    caller: &Caller,
    Picked { job, only }: Picked,
    step: Option<StepId>,
    action: &Action,
) -> Result<()> {
    authority::authorise_action(tx, caller, &job, action)?;
    let some = only.filter(|only| Some(only) != job.shared_tasks());
    let waits = job.state == JobState::Pending;
    let jobs = match (some, action) {
        (Some(tasks), Action::Requeue { .. }) if !waits => {
            let detached = arrays::detach(tx, job, tasks.into())?;
            records::save(tx, detached.clone())?;
            vec![detached]
        }
        (Some(tasks), Action::Cancel) if waits && step.is_none() => {
            vec![arrays::detach(tx, job, Tasks::Many(tasks))?]
        }
        (Some(tasks), Action::Hold { .. } | Action::Release | Action::Top | Action::Update(_))
            if waits =>
        {
            arrays::detach_each(tx, job, &tasks)?
        }
        _ => vec![job],
    };
    jobs.into_iter().try_for_each(|job| apply(tx, caller, job, step, action))
}

fn apply(
    tx: &mut Transaction,
    caller: &Caller,
    job: Job,
    step: Option<StepId>,
    action: &Action,
) -> Result<()> {
    require(job.ended.is_none() || matches!(action, Action::Requeue { .. }), Refusal::JobEnded)?;
    het::check_action(tx, &job, action)?;
    match *action {
        Action::Cancel | Action::Signal(SIGKILL, Recipients::Steps) if step.is_none() => {
            cancel(tx, caller, job)
        }
        Action::Cancel => {
            send_signal(tx, &job, step, Recipients::Steps, None)?;
            step.map_or(Ok(()), |it| steps::note_cancellation(tx, &job, it, caller.identity.uid))
        }
        Action::Signal(signal, recipients) => send_signal(tx, &job, step, recipients, Some(signal)),
        Action::Hold { releasable } => hold(tx, caller, job, releasable),
        Action::Release => release(tx, caller, &job),
        Action::Requeue { hold } => requeue::requeue(tx, caller, job, hold),
        Action::Suspend => lifecycle::suspend(tx, job),
        Action::Resume => lifecycle::resume(tx, job),
        Action::Top => put_on_top(tx, caller, job),
        Action::Update(ref update) => update::update(tx, caller, &job, update),
    }
}

/// An administrator's hold is not its owner's to weaken.
fn hold(tx: &mut Transaction, caller: &Caller, job: Job, releasable: bool) -> Result<()> {
    let firm = match authority::is_operator(tx, caller) {
        true => !releasable,
        false => job.hold == Some(Hold::Admin),
    };
    let hold = if firm { Hold::Admin } else { Hold::User };
    records::note_hold(tx, job.id, job.hold, Some(hold))?;
    records::save(tx, Job { hold: Some(hold), ..job })
}

fn release(tx: &mut Transaction, caller: &Caller, job: &Job) -> Result<()> {
    let mut released = update::released(tx, caller, job)?;
    if tx.runs_here && job.state == JobState::Pending {
        released.attributes = deferral::attributes_to_submit(tx)?;
    }
    records::note_hold(tx, job.id, job.hold, None)?;
    records::save(tx, released)
}

/// A job that is stopping only to be requeued can still be cancelled.
fn cancel(tx: &mut Transaction, caller: &Caller, job: Job) -> Result<()> {
    require(
        !matches!(job.state, JobState::Stopping(Disposition { then: AfterEnd::Nothing, .. })),
        Refusal::JobEnded,
    )?;
    lifecycle::stop(tx, job, Outcome::Cancelled(Some(caller.identity.uid)).into())
}

fn send_signal(
    tx: &mut Transaction,
    job: &Job,
    step: Option<StepId>,
    recipients: Recipients,
    signal: Option<Signal>,
) -> Result<()> {
    require(job.state != JobState::Pending, Refusal::JobPending)?;
    if let Some(step) = step {
        require(tx.store.open_steps(job)?.iter().any(|it| it.id == step), Refusal::UnknownJob)?;
    }
    tx.effects.signals.push(Delivery { job: job.id, step, recipients, signal });
    Ok(())
}

/// Moves a job ahead of its owner's others of the same partition, account and QOS, by nice
/// values. An operator raises the job; its owner, who may not, lowers the others.
fn put_on_top(tx: &mut Transaction, caller: &Caller, mut job: Job) -> Result<()> {
    require(job.state == JobState::Pending, Refusal::JobNotPending)?;
    let group = |it: &Job| {
        (it.owner.uid, it.ask.partitions.clone(), it.ask.account.clone(), it.ask.qos.clone())
    };
    let mut rivals = tx.store.live_jobs()?;
    rivals.retain(|it| it.id != job.id && it.is_queued(tx.now) && group(it) == group(&job));
    let scores = queue::scores(tx, rivals.iter().chain([&job]))?;
    let own = scores.last().copied().unwrap_or_default();
    let leads = scores.iter().map(|score| (score - own + 1.0).ceil().max(0.0) as i32);
    if authority::is_operator(tx, caller) {
        job.ask.nice = job.ask.nice.saturating_sub(leads.take(rivals.len()).max().unwrap_or(0));
        return records::save(tx, job);
    }
    let most = leads.take(rivals.len()).max().unwrap_or(0);
    rivals.into_iter().try_for_each(|mut rival| {
        rival.ask.nice = rival.ask.nice.saturating_add(most);
        records::save(tx, rival)
    })
}
