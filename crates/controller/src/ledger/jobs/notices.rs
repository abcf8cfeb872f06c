//! Telling those who care that a job has started or ended: other jobs, waiting commands, mail.

use slotline_model::{Job, MailEvent, Outcome};

use crate::ledger::{Ledger, Result};

impl Ledger<'_> {
    pub(in crate::ledger) fn announce_start(&mut self, job: &Job) -> Result<()> {
        if job.array.as_ref().is_none_or(|array| job.task() == Some(array.extent.min))
            || mails_tasks(job)
        {
            self.mail(job, &[MailEvent::Begin]);
        }
        self.publish(job)
    }

    /// The job must have been saved.
    pub(super) fn announce_end(&mut self, job: &Job) -> Result<()> {
        let noticed = job.details.awaited || !job.details.mail_events.is_empty();
        let last = noticed && (job.array.is_none() || !self.tx.array_is_live(job.array_id())?);
        if last && job.details.awaited {
            self.effects.awaited.push(job.array_id());
        }
        if job.array.is_none() || mails_tasks(job) {
            self.mail_end(job);
        } else if last && !job.details.mail_events.is_empty() {
            // An array has failed if any task has.
            let failure = self.tx.array(job.array_id())?.into_iter().find(|task| !task.succeeded());
            self.mail_end(failure.as_ref().unwrap_or(job));
        }
        self.publish(job)
    }

    pub(super) fn announce_requeue(&mut self, job: &Job) {
        self.mail(job, &[MailEvent::Requeue]);
    }

    /// Sends one message, for the first of these events that the job asked to hear of.
    pub(super) fn mail(&mut self, job: &Job, events: &[MailEvent]) {
        let wanted = events.iter().find(|event| job.details.mail_events.contains(event));
        self.effects.mail.extend(wanted.map(|&event| (job.clone(), event)));
    }

    fn mail_end(&mut self, job: &Job) {
        let events: &[_] = match job.state.outcome() {
            Some(Outcome::Completed) => &[MailEvent::End],
            Some(Outcome::Timeout) => &[MailEvent::Fail, MailEvent::End, MailEvent::TimeUsed(100)],
            Some(Outcome::Cancelled(_)) => &[MailEvent::End, MailEvent::Fail],
            _ => &[MailEvent::Fail, MailEvent::End],
        };
        self.mail(job, events);
    }
}

fn mails_tasks(job: &Job) -> bool {
    job.details.mail_events.contains(&MailEvent::ArrayTasks)
}
