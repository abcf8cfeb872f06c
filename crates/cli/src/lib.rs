//! Slotline's commands: from flags to a request, and from the response to text.
//!
//! Each command is a module with a `run`, which its binary calls, and a `definition` of its
//! flags. The other modules are what the commands share.

// Slurm's JSON objects have over a hundred keys, and `json!` recurses for each.
#![recursion_limit = "1024"]

pub mod flags;
pub mod input;
pub mod job_options;
pub mod json;
pub mod keyword;
pub mod lease;
pub mod link;
pub mod page;
pub mod program;
pub mod remote;
pub mod shown;
pub mod table;
pub mod usage;
pub mod wording;

pub mod sacct;
pub mod sacctmgr;
pub mod salloc;
pub mod sbatch;
pub mod scancel;
pub mod scontrol;
pub mod seff;
pub mod sinfo;
pub mod slotline;
pub mod sprio;
pub mod squeue;
pub mod sreport;
pub mod srun;
pub mod sshare;
pub mod sstat;
