//! A folder for each command, with the `run` that its binary calls and the `definition` of its flags.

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
