//! Why a transaction did not go through.

use slotline_model::{JobState, Refusal, WrongState};

/// A store's failure is kept apart from a refusal, so that a supervisor can retry on a full disk.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] slotline_store::Error),
    /// Only for a transaction that has offered to be made again after a probe.
    #[error("the GPUs must be probed first")]
    GpusUnprobed,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn is_newer_store(&self) -> bool {
        matches!(self, Self::Store(slotline_store::Error::Newer { .. }))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<WrongState> for Error {
    fn from(WrongState(state): WrongState) -> Self {
        Self::Refused(match state {
            JobState::Pending => Refusal::JobPending,
            JobState::Stopping(_) | JobState::Ended(_) => Refusal::JobEnded,
            JobState::Starting | JobState::Running => Refusal::JobNotSuspended,
            JobState::Suspended(_) => Refusal::JobNotPending,
        })
    }
}

/// Refuses unless a condition holds.
pub(crate) fn require(condition: bool, otherwise: Refusal) -> Result<()> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}
