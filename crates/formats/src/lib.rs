//! Slurm's output: columns, records, JSON and messages. Scripts read it, so it is exact.
//!
//! A module that is named for a command has that command's columns or records. The others are what
//! they share.

// Slurm's JSON objects have over a hundred keys, and `json!` recurses for each.
#![recursion_limit = "1024"]

pub mod exit;
pub mod info;
pub mod invocation;
pub mod json;
pub mod output;
pub mod stderr;
pub mod table;
mod usage;
pub mod wording;

pub mod sacct;
pub mod sacctmgr;
pub mod scontrol;
pub mod sdiag;
pub mod seff;
pub mod sinfo;
pub mod sprio;
pub mod squeue;
pub mod sreport;
pub mod sshare;
pub mod sstat;
pub mod strigger;

/// The release of Slurm whose behaviour is followed. Clients parse it.
pub const SLURM_VERSION: &str = "26.05.3";
