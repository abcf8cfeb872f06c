//! Feeds a job log to the real scheduler on a virtual clock.
//!
//! A [`Trace`] is read from a log, [`replay`]ed on a cluster, and summed up in a [`Summary`].

mod policy;
mod replay;
mod submission;
mod summary;
mod trace;

pub use policy::{Policy, pool};
pub use replay::{Replay, replay};
pub use summary::{Figures, Predictions, Series, Summary};
pub use trace::{Record, Trace, TraceError};
