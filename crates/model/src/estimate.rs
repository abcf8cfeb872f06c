//! How long a job will probably run. A [limit](crate::TimeLimit) ends a job; an estimate only plans it.

use serde::{Deserialize, Serialize};

use crate::{Seconds, sparse};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// What people are told.
    pub likely: Seconds,
    /// What the scheduler leaves room for.
    pub cautious: Seconds,
    /// What is added to that when the job starts. If it ends early the next job just starts sooner,
    /// whereas each end that is planned too soon shuts short jobs out of idle room.
    pub margin: Seconds,
    /// Which of its owner's jobs it is taken from, and from how many.
    pub from: Likeness,
    pub runs: usize,
    /// The job, or one like it, has run for longer than any of those.
    pub raised: bool,
}

/// What two jobs of one owner have in common, from the best evidence to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Likeness {
    Array,
    /// The script and the size.
    Script,
    /// The name, the size and the time limit.
    Name,
    Owner,
}

sparse! {
    /// For how long jobs that are alike have run.
    pub struct RunTimes {
        /// Of the last few that completed, oldest first.
        pub completed: Vec<Seconds>,
        /// The longest that has ended in another way since then. It would have needed at least that.
        pub cut_short: Seconds,
    }
}

/// What a time in the plan rests on, from the surest to the least sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    #[default]
    Limits,
    Estimates,
    /// The end of a job that has neither. Such a time only keeps the plan in order, and is not shown.
    Unknown,
}
