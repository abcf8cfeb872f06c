//! Feeds a job log to the real scheduler on a virtual clock.
//!
//! A [`Trace`] is read from a log, [`replay`]ed on a cluster, and summed up in a [`Report`].

mod intake;
mod policy;
mod replay;
mod report;
mod trace;

pub use policy::{Policy, pool};
pub use replay::{Replay, replay};
pub use report::{Figures, Report, Series};
pub use trace::{Record, Trace, TraceError};
