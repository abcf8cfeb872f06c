//! The waiting jobs, as the scheduler reads them: never whole.
//!
//! Jobs that differ only in when they came and in their [`Size`] form a class. Within a class the
//! order of arrival is the order of priority, so the queue is a merge of one cursor for each
//! class. And a job that cannot start rules out every job of its class that is no smaller.

mod in_memory;

use std::borrow::Cow;

pub use in_memory::InMemory;
use serde::Serialize;
use slotline_model::{
    Ask, ClassId, Config, HetPart, Job, JobId, Mebibytes, Memory, PartitionAsk, PriorityConfig,
    RunTimes, Seconds, Shape, TimeLimit, Timestamp, TresKind,
};

use crate::estimates::Peers;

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
    pub(crate) fn covers(self, other: Self) -> bool {
        self.time >= other.time && self.memory >= other.memory
    }
}

/// A job's place in its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Since when it has been ageing, or [`Timestamp::NEVER`].
    pub since: Timestamp,
    /// Its array's id and then its first task, so that a task keeps its place when it is given a
    /// record and an id of its own.
    pub ticket: i64,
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
        let task = job.array.as_ref().and_then(|array| array.tasks.first()).unwrap_or(0);
        let (since, ticket) =
            (job.accruing.unwrap_or(Timestamp::NEVER), ticket(job.array_id(), task));
        Self {
            position: Position { since, ticket, id: job.id },
            size: Size::of(job),
            count: job.count(),
        }
    }

    /// Of a job that is no array.
    pub fn single(id: JobId, since: Timestamp, size: Size) -> Self {
        Self { position: Position { since, ticket: ticket(id, 0), id }, size, count: 1 }
    }
}

fn ticket(array: JobId, task: u32) -> i64 {
    i64::from(array.0) << 31 | i64::from(task)
}

#[derive(Clone, Debug)]
pub struct Class<'q> {
    pub id: ClassId,
    /// Its first job, which speaks for all.
    pub first: Cow<'q, Job>,
    /// The shortest time and the least memory among its jobs.
    pub least: Size,
}

/// The jobs that are eligible to start, and for how long earlier ones ran.
pub trait Queue {
    type Error;

    fn classes(&self) -> Result<Vec<Class<'_>>, Self::Error>;

    /// The next `count` jobs of a class, in order. Those that cover `too_large` may be left out.
    fn entries(
        &self,
        class: ClassId,
        after: Position,
        too_large: Option<Size>,
        count: usize,
    ) -> Result<Vec<Entry>, Self::Error>;

    /// All that an entry leaves out.
    fn record(&self, id: JobId) -> Result<Option<Cow<'_, Job>>, Self::Error>;

    fn run_times(&self, peers: &Peers) -> Result<RunTimes, Self::Error>;
}

/// Equal for two jobs exactly when they are of one class under this configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ClassKey<'j> {
    user: &'j str,
    names: (&'j [String], &'j Option<String>, &'j str, &'j Option<String>),
    shape: &'j Shape,
    memory: Memory,
    time: (Option<TimeLimit>, Option<Seconds>),
    priority: (i32, i32, Option<u32>, bool),
    throttled_array: Option<(JobId, u32)>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    partition_asks: &'j [PartitionAsk],
    /// Such a job may be planned for less than one that has a limit, so sizes would not compare.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    no_limit: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    other_qoses: &'j [String],
    /// Each component is a class, so that a pass has all their records at hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    het: Option<HetPart>,
}

impl<'j> ClassKey<'j> {
    pub fn of(job: &'j Job, config: &Config) -> Self {
        let Ask {
            partitions,
            account,
            qos,
            other_qoses,
            reservation,
            shape,
            memory,
            time_limit,
            time_min,
            nice,
            site_factor,
            fixed_priority,
        } = &job.ask;
        // Whatever priority depends on must be the same throughout a class.
        let PriorityConfig { weights, flags, .. } = &config.priority;
        let memory_counts =
            [TresKind::Memory, TresKind::Billing].iter().any(|it| weights.tres.contains_key(it));
        let time_counts = weights.job_size > 0 && flags.small_relative_to_time;
        Self {
            user: &job.owner.name,
            names: (partitions, account, qos, reservation),
            shape,
            memory: if memory_counts { *memory } else { memory.with_amount(Mebibytes(0)) },
            time: (time_counts.then_some(*time_limit), *time_min),
            priority: (*nice, *site_factor, *fixed_priority, job.promised),
            throttled_array: job.array.as_ref().and_then(|it| Some((it.id, it.throttle?))),
            partition_asks: &job.partition_asks,
            no_limit: *time_limit == TimeLimit::Unlimited,
            other_qoses,
            het: job.het,
        }
    }
}
