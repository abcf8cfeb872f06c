//! How far an array or a pipeline has come.

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobId, JobRef, TaskSet, Timestamp};

use super::End;

/// With no `jobs`, those of the caller's that are live or have ended within a day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DescribeProgress {
    pub jobs: Vec<JobRef>,
    /// Also the jobs that these wait on or are waited on by, however far removed.
    pub pipelines: bool,
    /// Say when each will end, which takes a plan.
    pub ends: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProgressView {
    pub now: Timestamp,
    /// By id.
    pub stages: Vec<Stage>,
}

/// A job or an array. Of a task that `slotline rerun` has submitted again, the last run counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub id: JobRef,
    pub name: String,
    /// Any record of its last run.
    pub sample: Job,
    pub reruns: Vec<JobId>,
    pub counts: Counts,
    /// The commonest first.
    pub failures: Vec<Failure>,
    /// The waiting jobs that need it to succeed.
    pub dependents: Vec<JobId>,
    /// When the last task is planned to end and when that is likely, if each has a place in the plan.
    pub end: Option<End>,
}

/// Of tasks. A job that is no array is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub done: u64,
    pub failed: u64,
    pub running: u64,
    pub waiting: u64,
    /// Of those that wait, the ones whose dependency can no longer be met.
    pub stuck: u64,
}

impl Counts {
    pub fn all(self) -> u64 {
        self.done + self.failed + self.running + self.waiting
    }

    /// Whether any task may yet end by itself.
    pub fn is_under_way(self) -> bool {
        self.running + self.waiting > self.stuck
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, it| Self {
            done: sum.done + it.done,
            failed: sum.failed + it.failed,
            running: sum.running + it.running,
            waiting: sum.waiting + it.waiting,
            stuck: sum.stuck + it.stuck,
        })
    }
}

/// The tasks that have ended badly in the same way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// Task 0 stands for a job that is no array.
    pub tasks: TaskSet,
    /// The records of a few, and at least one.
    pub examples: Vec<Job>,
}

/// The values of some tasks of a sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadSweep(pub JobId, pub TaskSet);

/// Of so many jobs that ended last, within the hour, those that the caller may see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListLastEnded(pub u32);
