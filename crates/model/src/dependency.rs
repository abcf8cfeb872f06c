//! What a job waits for other jobs to do.

use serde::{Deserialize, Serialize};

use crate::{JobId, Seconds};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    /// One met clause is enough (`?`); else all must be met (`,`).
    pub any: bool,
    pub clauses: Vec<Clause>,
}

impl Dependency {
    pub fn progress(&self) -> Progress {
        let (decisive, otherwise) = match self.any {
            true => (Progress::Met, Progress::Failed),
            false => (Progress::Failed, Progress::Met),
        };
        let some = |progress| self.clauses.iter().any(|clause| clause.progress == progress);
        if some(decisive) {
            decisive
        } else if some(Progress::Open) {
            Progress::Open
        } else {
            otherwise
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clause {
    pub condition: Condition,
    #[serde(default)]
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// This long has passed since the target started or was cancelled.
    After(Target, Seconds),
    AfterAny(Target),
    AfterOk(Target),
    AfterNotOk(Target),
    /// The target's task with the same index has succeeded.
    AfterCorr(Target),
    /// No earlier job of the same user and name is left.
    Singleton,
}

impl Condition {
    pub fn target(mut self) -> Option<Target> {
        self.target_mut().copied()
    }

    pub fn target_mut(&mut self) -> Option<&mut Target> {
        match self {
            Self::After(target, _)
            | Self::AfterAny(target)
            | Self::AfterOk(target)
            | Self::AfterNotOk(target)
            | Self::AfterCorr(target) => Some(target),
            Self::Singleton => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Job(JobId),
    /// Every task of an array. A bare id that names an array becomes this when it is submitted.
    Array(JobId),
    Task(JobId, u32),
}

impl Target {
    pub const fn id(self) -> JobId {
        match self {
            Self::Job(id) | Self::Array(id) | Self::Task(id, _) => id,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    #[default]
    Open,
    Met,
    Failed,
}
