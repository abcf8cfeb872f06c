//! A job that no longer waits: how it is going, or why it ended.

use slotline_model::{AfterEnd, Exit, JobEvent, JobState, Outcome, Progress, Seconds, Suspender};
use slotline_runtime::{signals, users};
use slotline_syntax::{dependency, hostlist, pattern, time};

use super::Story;
use crate::phrases::{length, memory};

impl Story<'_> {
    /// All that follows the job's name.
    pub(super) fn course(&self) -> String {
        match self.it.job.state {
            JobState::Suspended(Suspender::Operator) => {
                "was suspended with scontrol suspend, and stays so until scontrol resume.".into()
            }
            JobState::Suspended(Suspender::Preemption) => {
                "was suspended for a job that may preempt it. \
                 It resumes when its CPUs are free again."
                    .into()
            }
            JobState::Stopping(disposition) => {
                let then = if disposition.then == AfterEnd::Nothing {
                    ""
                } else {
                    " It is then requeued."
                };
                format!(
                    "{} It ends once its processes are gone.{then}",
                    self.outcome(disposition.outcome)
                )
            }
            JobState::Ended(outcome) => format!("{} {}", self.outcome(outcome), self.aftermath()),
            JobState::Pending | JobState::Starting | JobState::Running => self.progress(),
        }
    }

    fn progress(&self) -> String {
        let (job, calendar) = (&self.it.job, self.calendar);
        let grace_ends = job.run.as_ref().and_then(|run| run.grace_ends);
        let time_ends = job.ask.time_limit.length().and(job.expected_end(calendar.now));
        let end = match [grace_ends, time_ends].map(|end| end.map(|it| calendar.moment(it))) {
            [Some(end), _] => {
                format!("It is being preempted, and its grace time runs out at {end}.")
            }
            [None, Some(end)] => format!("Its time is up at {end}."),
            [None, None] => "It has no time limit.".into(),
        };
        let nodes = hostlist::fold(job.nodes().iter().map(|it| &it.node));
        format!("has been running on {nodes} for {}. {end}", length(job.elapsed(calendar.now)))
    }

    fn aftermath(&self) -> String {
        let (job, calendar) = (&self.it.job, self.calendar);
        let ended = calendar.moment(job.ended.unwrap_or(calendar.now));
        if job.run.is_none() {
            return format!("It ended at {ended}, without having started.");
        }
        let ran = length(job.elapsed(calendar.now));
        let output = (job.is_batch() && job.exit != Exit::NotLaunched).then(|| {
            let file = pattern::Writer::batch(job).path(&pattern::output_of(job));
            format!(" Its output is in {file}")
        });
        format!("It ended at {ended}, after running for {ran}.{}", output.unwrap_or_default())
    }

    fn outcome(&self, outcome: Outcome) -> String {
        let job = &self.it.job;
        match outcome {
            Outcome::Completed => "completed, with exit code 0.".into(),
            Outcome::Failed => self.launch_failure().unwrap_or_else(|| failure(job.exit)),
            Outcome::Cancelled(Some(uid)) => format!("was cancelled by {}.", users::user_name(uid)),
            Outcome::Cancelled(None) => self.cancellation(),
            Outcome::Timeout => self.timeout(),
            Outcome::NodeFail => {
                "lost its node or its supervisor: a node was set down, or the host restarted."
                    .into()
            }
            Outcome::Preempted => "was preempted, to make room for a job that outranks it.".into(),
            Outcome::Deadline => "could no longer end by its --deadline.".into(),
            Outcome::OutOfMemory => {
                let given = job.run.as_ref().map_or(job.requested.memory, |run| run.tres.memory);
                format!("used more than its {} of memory. Ask for more with --mem.", memory(given))
            }
            Outcome::Requeued => "was requeued.".into(),
        }
    }

    /// None unless the last attempt came to nothing for a cause that was noted.
    fn launch_failure(&self) -> Option<String> {
        let latest = self.it.events.iter().rev().map(|event| &event.what);
        latest.take_while(|it| !matches!(it, JobEvent::Started { .. })).find_map(|it| match it {
            JobEvent::LaunchFailed(cause) => Some(format!("could not be launched: {cause}.")),
            _ => None,
        })
    }

    fn cancellation(&self) -> String {
        let failed = self.it.job.dependency.as_ref().filter(|it| it.progress() == Progress::Failed);
        match failed.map(dependency::write) {
            Some(it) => {
                format!("was cancelled because its dependency, {it}, could no longer be met.")
            }
            None => "was cancelled by the system, and not by a user.".into(),
        }
    }

    fn timeout(&self) -> String {
        let (limit, ran) = (self.it.job.ask.time_limit, self.it.job.elapsed(self.calendar.now));
        if limit.length().is_some_and(|length| ran + Seconds(2) >= length) {
            let limit = time::write_limit(limit);
            return format!("reached its time limit of {limit}. Ask for more with --time.");
        }
        "was stopped before its own time limit: \
         its reservation ended, or a budget of minutes was used up."
            .into()
    }
}

fn failure(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("failed: it exited with code {code}."),
        Exit::Signal(it) => format!("failed: signal {it} ({}) killed it.", signals::describe(it)),
        Exit::NotLaunched => {
            "failed before its script ran: its input, output or error file could not be opened."
                .into()
        }
    }
}
