//! A job that no longer waits: how it is going, or why it ended.

use slotline_model::{Exit, JobState, Outcome, Progress, Seconds, Sequel, Suspender};
use slotline_runtime::{signals, users};
use slotline_syntax::{dependency, hostlist, pattern, time};

use super::Story;
use crate::slotline::phrases::{length, memory};

impl Story<'_> {
    /// All that follows the job's name.
    pub(super) fn course(&self) -> String {
        let (job, calendar) = (&self.it.job, self.calendar);
        let ran = length(job.elapsed(calendar.now));
        match job.state {
            JobState::Suspended(Suspender::Operator) => "was suspended with scontrol suspend, and stays so until scontrol resume.".into(),
            JobState::Suspended(Suspender::Preemption) => "was suspended for a job that may preempt it. It resumes when its CPUs are free again.".into(),
            JobState::Stopping(fate) => {
                let then = if fate.then == Sequel::Nothing { "" } else { " It is then requeued." };
                format!("{} It ends once its processes are gone.{then}", self.outcome(fate.outcome))
            }
            JobState::Ended(outcome) => {
                let ended = calendar.moment(job.ended.unwrap_or(calendar.now));
                let ran = if job.run.is_some() { format!("after running for {ran}") } else { "without having started".into() };
                let file = (job.is_batch() && job.run.is_some()).then(|| pattern::Writer::batch(job).path(&pattern::output_of(job)));
                let output = file.filter(|_| job.exit != Exit::NotLaunched).map(|it| format!(" Its output is in {it}"));
                format!("{} It ended at {ended}, {ran}.{}", self.outcome(outcome), output.unwrap_or_default())
            }
            JobState::Pending | JobState::Starting | JobState::Running => {
                let nodes = hostlist::fold(job.nodes().iter().map(|it| &it.node));
                let end = match (job.run.as_ref().and_then(|run| run.grace_ends), job.ask.time_limit.length().and(job.expected_end(calendar.now))) {
                    (Some(end), _) => format!("It is being preempted, and its grace time runs out at {}.", calendar.moment(end)),
                    (None, Some(end)) => format!("Its time is up at {}.", calendar.moment(end)),
                    (None, None) => "It has no time limit.".into(),
                };
                format!("has been running on {nodes} for {ran}. {end}")
            }
        }
    }

    fn outcome(&self, outcome: Outcome) -> String {
        let (job, limit) = (&self.it.job, self.it.job.ask.time_limit);
        let used_its_time =
            limit.length().is_some_and(|it| job.elapsed(self.calendar.now) + Seconds(2) >= it);
        match (outcome, job.exit) {
            (Outcome::Completed, _) => "completed, with exit code 0.".into(),
            (Outcome::Failed, Exit::Code(code)) => format!("failed: it exited with code {code}."),
            (Outcome::Failed, Exit::Signal(signal)) => format!("failed: signal {signal} ({}) killed it.", signals::describe(signal)),
            (Outcome::Failed, Exit::NotLaunched) => "failed before its script ran: its input, output or error file could not be opened.".into(),
            (Outcome::Cancelled(Some(uid)), _) => format!("was cancelled by {}.", users::user_name(uid)),
            (Outcome::Cancelled(None), _) => match job.dependency.as_ref().filter(|it| it.progress() == Progress::Failed) {
                Some(failed) => format!("was cancelled because its dependency, {}, could no longer be met.", dependency::write(failed)),
                None => "was cancelled by the system, and not by a user.".into(),
            },
            (Outcome::Timeout, _) if used_its_time => format!("reached its time limit of {}. Ask for more with --time.", time::write_limit(limit)),
            (Outcome::Timeout, _) => "was stopped before its own time limit: its reservation ended, or a budget of minutes was used up.".into(),
            (Outcome::NodeFail, _) => "lost its node or its supervisor: a node was set down, or the host restarted.".into(),
            (Outcome::Preempted, _) => "was preempted, to make room for a job that outranks it.".into(),
            (Outcome::Deadline, _) => "could no longer end by its --deadline.".into(),
            (Outcome::OutOfMemory, _) => {
                let given = job.run.as_ref().map_or(job.requested.memory, |run| run.tres.memory);
                format!("used more than its {} of memory. Ask for more with --mem.", memory(given))
            }
            (Outcome::Requeued, _) => "was requeued.".into(),
        }
    }
}
