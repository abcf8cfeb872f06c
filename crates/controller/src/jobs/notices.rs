//! Telling those who care that a job has started or ended: other jobs, waiting commands, mail.

use slotline_model::{Job, MailEvent, Outcome};
use slotline_protocol::Recipients;
use slotline_protocol::supervisor::Delivery;
use slotline_runtime::signals;

use crate::error::{Error, Result};
use crate::jobs::subscriptions;
use crate::transaction::{Notice, Transaction};

pub(crate) fn announce_start(tx: &mut Transaction, job: &Job) -> Result<()> {
    let begins_array = |tx: &Transaction| {
        let wanted = job.restarts == 0 && job.details.mail_events.contains(&MailEvent::Begin);
        Ok::<_, Error>(wanted && !tx.store.array_has_begun(job)?)
    };
    if job.array.is_none() || mails_tasks(job) || begins_array(tx)? {
        send(tx, job, &[MailEvent::Begin]);
    }
    subscriptions::publish(tx, job)
}

/// Whether anyone but its dependents may be told of a job's end.
pub(crate) fn is_end_noticed(tx: &Transaction, job: &Job) -> bool {
    job.details.awaited || notifies(tx, job) || !job.details.mail_events.is_empty()
}

fn notifies(tx: &Transaction, job: &Job) -> bool {
    job.runs_script() && tx.cluster.config.execution.notify.is_some()
}

/// The job must have been saved.
pub(crate) fn announce_end(tx: &mut Transaction, job: &Job) -> Result<()> {
    let notifies = notifies(tx, job);
    let mails_whole = !job.details.mail_events.is_empty() && !mails_tasks(job);
    let noticed = job.details.awaited || notifies || mails_whole;
    let last = noticed && (job.array.is_none() || !tx.store.array_is_live(job.array_id())?);
    if last && job.details.awaited {
        tx.effects.awaited.push(job.array_id());
    }
    if mails_tasks(job) {
        mail_end(tx, job);
    }
    if last && (notifies || mails_whole) {
        let notice = sum_up(tx, job)?;
        if mails_whole {
            mail_end(tx, &notice.job);
        }
        tx.effects.notices.extend(notifies.then_some(notice));
    }
    subscriptions::publish(tx, job)
}

/// An array has failed if any task has.
fn sum_up(tx: &Transaction, last: &Job) -> Result<Notice> {
    let mut notice = Notice { job: last.clone(), completed: 0, tasks: 0 };
    tx.store.each_record(last.array_id(), |job| {
        let is_first_failure = notice.completed == notice.tasks && !job.succeeded();
        notice.tasks += job.count();
        notice.completed += u64::from(job.succeeded());
        if is_first_failure {
            notice.job = job;
        }
    })?;
    Ok(notice)
}

pub(crate) fn announce_requeue(tx: &mut Transaction, job: &Job) {
    mail(tx, job, &[MailEvent::Requeue]);
}

/// A preempted job's tasks get SIGCONT and SIGTERM, so that they can save their work. Under
/// `send_user_signal` its supervisor sends its own signal in their place, if it has one.
pub(crate) fn announce_grace_time(tx: &mut Transaction, job: &Job) {
    if tx.cluster.config.preempt.user_signal && job.details.warning.is_some() {
        return;
    }
    for signal in [signals::CONTINUE, signals::TERMINATE].map(Some) {
        let recipients = Recipients::Steps;
        tx.effects.signals.push(Delivery { job: job.id, step: None, recipients, signal });
    }
}

/// Of an array, only the first task's events are told, unless `ARRAY_TASKS` asks for each one's.
pub(crate) fn mail(tx: &mut Transaction, job: &Job, events: &[MailEvent]) {
    let is_first = job.array.as_ref().is_none_or(|it| it.tasks.first() == Some(it.extent.min));
    if is_first || mails_tasks(job) {
        send(tx, job, events);
    }
}

/// Sends one message, for the first of these events that the job asked to hear of.
fn send(tx: &mut Transaction, job: &Job, events: &[MailEvent]) {
    let wanted = events.iter().find(|event| job.details.mail_events.contains(event));
    tx.effects.mail.extend(wanted.map(|&event| (job.clone(), event)));
}

fn mail_end(tx: &mut Transaction, job: &Job) {
    let events: &[_] = match job.state.outcome() {
        Some(Outcome::Completed) => &[MailEvent::End],
        Some(Outcome::Timeout) => &[MailEvent::Fail, MailEvent::End, MailEvent::TimeUsed(100)],
        Some(Outcome::Cancelled(_)) => &[MailEvent::End, MailEvent::Fail],
        _ => &[MailEvent::Fail, MailEvent::End],
    };
    send(tx, job, events);
}

fn mails_tasks(job: &Job) -> bool {
    job.details.mail_events.contains(&MailEvent::ArrayTasks)
}
