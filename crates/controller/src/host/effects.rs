//! What follows a commit and its sync: word to supervisors, waiting commands and mailboxes.
//!
//! A process may die before it has told anyone. So the watcher tells supervisors of each change
//! again, and waiting commands look for themselves now and then.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId};
use slotline_protocol::supervisor::{Delivery, SupervisorRequest};
use slotline_runtime::errors::OrLog;
use slotline_runtime::wake_pipe::Waker;

use super::launch::Delegated;
use super::mail;
use super::message::Message;
use super::state_dir::StateDir;
use crate::{Result, Transaction};

const SEND_TIMEOUT: Duration = Duration::from_secs(2);

#[must_use]
#[derive(Default)]
pub struct AfterCommit {
    changed: Vec<Job>,
    signals: Vec<(Job, Delivery)>,
    /// Jobs whose waiters are to look again, and whether for the last time.
    awaited: Vec<(JobId, bool)>,
    messages: Vec<Message>,
    pub(super) delegated: Option<Delegated>,
}

impl AfterCommit {
    pub(super) fn of(mut tx: Transaction) -> Result<Self> {
        let (effects, mut after_commit) = (std::mem::take(&mut tx.effects), Self::default());
        for id in effects.changed {
            after_commit.changed.extend(tx.job(id)?.filter(Job::needs_supervisor));
        }
        for delivery in effects.signals {
            after_commit.signals.extend(tx.job(delivery.job)?.map(|job| (job, delivery)));
        }
        for id in effects.awaited {
            after_commit.awaited.push((id, tx.job(id)?.is_none_or(|job| job.ended.is_some())));
        }
        let config = &tx.cluster().config;
        let mails = effects.mail.iter().filter_map(|(job, event)| mail::about(job, *event, config));
        let notices = effects.notices.iter().filter_map(|notice| notice.message(config));
        let hooks = effects.hooks.into_iter().map(|hook| Message::of_hook(hook, config));
        after_commit.messages = mails.chain(notices).chain(hooks).collect();
        Ok(after_commit)
    }

    /// Whether a supervisor is to end its job, and so to make a transaction of its own soon.
    pub(super) fn stops_a_job(&self) -> bool {
        self.changed.iter().any(Job::is_stopping)
    }

    pub(super) fn carry_out(self, state_dir: &StateDir) {
        for job in &self.changed {
            tell_of_change(state_dir, job);
        }
        for (job, delivery) in self.signals {
            let sent = send(state_dir, &job, &SupervisorRequest::Deliver(delivery));
            sent.or_log(format_args!("pass a signal to the supervisor of job {}", job.id));
        }
        for (job, last) in self.awaited {
            let waiter = Waker::open(&state_dir.waiter(job));
            let waiter = waiter.or_log(format_args!("wake the command that waits for job {job}"));
            waiter.flatten().iter().for_each(Waker::wake);
            if last {
                state_dir.remove_waiter(job);
            }
        }
        self.messages.into_iter().for_each(|message| message.start(state_dir));
    }
}

/// Has a job's supervisor read its record again. False if that should be tried again.
pub fn tell_of_change(state_dir: &StateDir, job: &Job) -> bool {
    let sent = send(state_dir, job, &SupervisorRequest::Changed(Box::new(job.clone())));
    sent.or_log(format_args!("tell the supervisor of job {} of a change", job.id)).is_some()
}

fn send(state_dir: &StateDir, job: &Job, request: &SupervisorRequest) -> io::Result<()> {
    let Some(supervisor) = job.supervisor() else { return Ok(()) };
    let deadline = Some(Instant::now() + SEND_TIMEOUT);
    match state_dir.connect_to(supervisor).and_then(|mut it| it.send(request, &[], deadline)) {
        // It has ended or died meanwhile, and has no need to know.
        Err(it) if matches!(it.kind(), ErrorKind::ConnectionRefused | ErrorKind::BrokenPipe) => {
            Ok(())
        }
        sent => sent,
    }
}
