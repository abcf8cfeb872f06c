//! What follows a commit: the sync, and then word to supervisors, waiting commands and mailboxes.
//!
//! A process may die before it has told anyone. So supervisors and waiters also look for themselves
//! now and then, and a failure to tell them is no error.

use std::fs;
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, SupervisorInfo};
use slotline_runtime::wake_pipe::Waker;

use super::Controller;
use super::mail::Mail;
use crate::{Result, Transaction};
use slotline_protocol::supervisor::SupervisorRequest;

const SEND_TIMEOUT: Duration = Duration::from_secs(2);

#[must_use]
#[derive(Default)]
pub struct AfterCommit {
    requests: Vec<(SupervisorInfo, SupervisorRequest)>,
    /// Jobs whose waiters are to look again, and whether for the last time.
    awaited: Vec<(JobId, bool)>,
    mails: Vec<Mail>,
}

impl AfterCommit {
    pub(super) fn of(mut tx: Transaction) -> Result<Self> {
        let (effects, mut after_commit) = (std::mem::take(&mut tx.effects), Self::default());
        let held = |job: Job| Some((job.supervisor()?.clone(), job));
        for id in effects.changed {
            let request =
                |(supervisor, job)| (supervisor, SupervisorRequest::Changed(Box::new(job)));
            after_commit.requests.extend(tx.job(id)?.and_then(held).map(request));
        }
        for delivery in effects.signals {
            let request = |(supervisor, _)| (supervisor, SupervisorRequest::Deliver(delivery));
            after_commit.requests.extend(tx.job(delivery.job)?.and_then(held).map(request));
        }
        for id in effects.awaited {
            after_commit.awaited.push((id, tx.job(id)?.is_none_or(|job| job.ended.is_some())));
        }
        let compose = |(job, event)| Mail::about(&job, event, &tx.cluster().config);
        after_commit.mails = effects.mail.into_iter().filter_map(compose).collect();
        Ok(after_commit)
    }

    /// Whether a supervisor is to end its job, and so to have a turn of its own soon.
    pub(super) fn stops_a_job(&self) -> bool {
        self.requests.iter().any(
            |(_, request)| matches!(request, SupervisorRequest::Changed(job) if job.is_stopping()),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.awaited.is_empty() && self.mails.is_empty()
    }

    pub fn carry_out(self, controller: &Controller) -> Result<()> {
        controller.store()?.sync()?;
        for (supervisor, request) in self.requests {
            let deadline = Some(Instant::now() + SEND_TIMEOUT);
            let _ = controller
                .state_dir
                .connect_to(&supervisor)
                .and_then(|mut it| it.send(&request, &[], deadline));
        }
        for (job, last) in self.awaited {
            let path = controller.state_dir.waiter(job);
            Waker::open(&path).into_iter().flatten().for_each(|waiter| waiter.wake());
            if last {
                let _ = fs::remove_file(path);
            }
        }
        self.mails.into_iter().for_each(Mail::send);
        Ok(())
    }
}
