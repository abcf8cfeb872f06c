//! Identifiers, each its own type so that one cannot stand in for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

identifiers! {
    /// A job's number. Each task of an array gets its own when it leaves the array's record.
    JobId(u32);
    /// A Unix user.
    Uid(u32);
    /// A Unix group.
    Gid(u32);
    /// A node of the account tree.
    AssocId(u32);
    /// A stored script or context. Equal contents share one id.
    BlobId(i64);
    /// Waiting jobs that differ only in when they came, and in memory and time limit.
    ClassId(i64);
    /// Waiting jobs that differ only in when they came, their time limit and what they run.
    FamilyId(i64);
    /// A Unix signal, by its number on this host.
    Signal(i32);
}

impl Uid {
    pub const ROOT: Self = Self(0);
}

/// A step within a job. The batch script sorts first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum StepId {
    #[default]
    Batch,
    /// salloc's shell, under `use_interactive_step`.
    Interactive,
    Numbered(u32),
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Batch => f.write_str("batch"),
            Self::Interactive => f.write_str("interactive"),
            Self::Numbered(number) => number.fmt(f),
        }
    }
}

/// Jobs as a user names them: `7`, `7_3`, `7_[1-4]`, `7+1`, `7.0`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobRef {
    pub id: JobId,
    /// With none, the id of an array stands for all its tasks.
    pub tasks: Option<crate::TaskSet>,
    /// With none, the id of a heterogeneous job's leader stands for all its components.
    #[serde(default)]
    pub offset: Option<u32>,
    pub step: Option<StepId>,
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        Self { id, tasks: None, offset: None, step: None }
    }
}

/// A Unix user as the system vouches for them: the maker of a request, the owner of a job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub uid: Uid,
    pub gid: Gid,
    /// The login name, or the uid in digits where the system knows none.
    pub name: String,
}
