//! The requests that change nothing.

pub(crate) mod cluster;
pub(crate) mod history;
pub(crate) mod loads;
pub(crate) mod progress;
pub(crate) mod queue;
pub(crate) mod statistics;
pub(crate) mod summary;
