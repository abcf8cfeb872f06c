//! The records of `scontrol show`.

pub mod assoc_mgr;
pub mod cluster;
pub mod job;
pub mod processes;
pub mod record;
