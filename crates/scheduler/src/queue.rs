//! The waiting jobs, as the scheduler reads them: never whole.
//!
//! Jobs that differ only in when they came and in their [`Size`] form a class. Within a class the
//! order of arrival is the order of priority, so the queue is a merge of one cursor for each
//! class. And a job that cannot start rules out every job of its class that is no smaller.

use std::borrow::Cow;

use serde::Serialize;
use slotline_model::{
    Ask, ClassId, Config, Job, JobId, Mebibytes, Seconds, TimeLimit, Timestamp, TresKind,
};

/// What varies within a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub time: TimeLimit,
    /// For each node, CPU or GPU, as the class counts it.
    pub memory: Mebibytes,
}

impl Size {
    pub fn of(job: &Job) -> Self {
        Self { time: job.ask.time_limit, memory: job.ask.memory.amount().unwrap_or_default() }
    }

    /// Whether this needs at least as much as `other` in every way.
    pub fn covers(self, other: Self) -> bool {
        self.time >= other.time && self.memory >= other.memory
    }
}

/// A job's place in its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Since when it has been ageing, or [`Timestamp::NEVER`].
    pub since: Timestamp,
    pub id: JobId,
}

/// A waiting job, less all that it shares with its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    pub size: Size,
    /// How many tasks of an array it stands for; else 1.
    pub count: u64,
}

impl Entry {
    pub fn of(job: &Job) -> Self {
        let position = Position { since: job.accruing.unwrap_or(Timestamp::NEVER), id: job.id };
        Self { position, size: Size::of(job), count: job.count() }
    }
}

#[derive(Clone, Debug)]
pub struct Class<'q> {
    pub id: ClassId,
    /// Its first job, which speaks for all.
    pub first: Cow<'q, Job>,
    /// The shortest time and the least memory among its jobs.
    pub least: Size,
}

/// The jobs that are eligible to start.
pub trait Queue {
    type Error;

    fn classes(&self) -> Result<Vec<Class<'_>>, Self::Error>;

    /// The next `count` jobs of a class, in order. Those that cover `hopeless` may be left out.
    fn entries(
        &self,
        class: ClassId,
        after: Position,
        hopeless: Option<Size>,
        count: usize,
    ) -> Result<Vec<Entry>, Self::Error>;
}

/// Equal for two jobs exactly when they are of one class under this configuration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassKey {
    user: String,
    ask: Ask,
    throttled_array: Option<(JobId, u32)>,
    promised: bool,
}

impl ClassKey {
    pub fn of(job: &Job, config: &Config) -> Self {
        let mut ask = job.ask.clone();
        let weights = &config.priority.weights;
        // Whatever priority depends on must be the same throughout a class.
        if !weights.tres.contains_key(&TresKind::Memory) {
            ask.memory = ask.memory.with_amount(Mebibytes(0));
        }
        if weights.job_size == 0 || !config.priority.flags.small_relative_to_time {
            ask.time_limit = TimeLimit::Limited(Seconds::ZERO);
        }
        let throttled_array = job.array.as_ref().and_then(|it| Some((it.id, it.throttle?)));
        Self { user: job.owner.name.clone(), ask, throttled_array, promised: job.promised }
    }
}
