//! A job's time, on a clock that cannot be stepped and that stops while the job is suspended.

use std::time::{Duration, Instant};

use slotline_model::{Job, MailEvent, Seconds, TimeLimit};
use slotline_runtime::host;

/// A moment in a job's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Milestone {
    /// `--signal`.
    Warning,
    /// So many percent of the limit, which the job wants mail about.
    Used(u8),
    /// The time limit, or the end of a preempted job's grace.
    End,
}

pub(crate) struct Countdown {
    /// What was used up to the last suspension.
    banked: Duration,
    /// None while it is suspended.
    running_since: Option<Instant>,
    grace_ends: Option<Duration>,
    overrun: TimeLimit,
    passed: Vec<Milestone>,
}

impl Countdown {
    pub(crate) fn start(overrun: TimeLimit) -> Self {
        let running_since = Some(Instant::now());
        Self {
            banked: Duration::ZERO,
            running_since,
            grace_ends: None,
            overrun,
            passed: Vec::new(),
        }
    }

    /// For a job that could not be launched yet, and so has had none of its time.
    pub(crate) fn restart(&mut self) {
        self.grace_ends = self.grace_ends.map(|end| end.saturating_sub(self.used()));
        self.banked = Duration::ZERO;
        self.running_since = self.running_since.map(|_| Instant::now());
    }

    pub(crate) fn used(&self) -> Duration {
        self.banked + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(crate) fn follow(&mut self, job: &Job) {
        self.banked = self.used();
        self.running_since = (!job.is_suspended()).then(Instant::now);
        let grace_ends = job.run.as_ref().and_then(|run| run.grace_ends);
        self.grace_ends = self.grace_ends.or(grace_ends.map(|end| self.banked + host::until(end)));
    }

    /// A milestone that has come and was not yet taken.
    pub(crate) fn take_due(&mut self, job: &Job) -> Option<Milestone> {
        let (due, _) = self.ahead(job).find(|&(_, at)| at <= self.used())?;
        self.passed.push(due);
        Some(due)
    }

    /// Brings the warning forward to now. False if it has been given.
    pub(crate) fn take_warning(&mut self) -> bool {
        let is_ahead = !self.passed.contains(&Milestone::Warning);
        self.passed.extend(is_ahead.then_some(Milestone::Warning));
        is_ahead
    }

    pub(crate) fn deadline(&self, job: &Job) -> Option<Instant> {
        self.when(self.ahead(job).map(|(_, at)| at).min()?)
    }

    /// When so much will have been used, unless the job is suspended.
    pub(crate) fn when(&self, used: Duration) -> Option<Instant> {
        self.running_since?.checked_add(used.saturating_sub(self.banked))
    }

    fn ahead(&self, job: &Job) -> impl Iterator<Item = (Milestone, Duration)> {
        let sooner = |one: Option<Duration>| one.into_iter().chain(self.grace_ends).min();
        let limit = job.ask.time_limit.length().map(duration);
        let warning = sooner(limit).zip(job.details.warning);
        let warning =
            warning.map(|(end, it)| (Milestone::Warning, end.saturating_sub(duration(it.lead))));
        let mails = job.details.mail_events.iter().filter_map(move |event| match *event {
            MailEvent::TimeUsed(percent @ ..100) => {
                Some((Milestone::Used(percent), limit? / 100 * percent.into()))
            }
            _ => None,
        });
        let end = limit
            .zip(self.overrun.length())
            .map(|(limit, over)| limit.saturating_add(duration(over)));
        let all =
            warning.into_iter().chain(mails).chain(sooner(end).map(|at| (Milestone::End, at)));
        all.filter(|(milestone, _)| !self.passed.contains(milestone))
    }
}

pub(crate) fn duration(length: Seconds) -> Duration {
    Duration::from_secs(length.unsigned())
}
