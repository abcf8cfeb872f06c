//! A folder for each command, with its `run` and the `definition` of its flags.

pub mod sacct;
pub mod sacctmgr;
pub mod salloc;
pub mod sattach;
pub mod sbatch;
pub mod sbcast;
pub mod scancel;
pub mod scontrol;
pub mod scrontab;
pub mod sdiag;
pub mod seff;
pub mod sinfo;
pub mod slotline;
pub mod sprio;
pub mod squeue;
pub mod sreport;
pub mod srun;
pub mod sshare;
pub mod sstat;
pub mod strigger;

use std::ffi::OsString;

use slotline_formats::exit::EarlyExit;

pub struct SlurmCommand {
    pub name: &'static str,
    /// Takes the arguments after the program's name.
    pub(crate) run: fn(Vec<OsString>) -> Result<(), EarlyExit>,
    pub definition: fn() -> clap::Command,
}

macro_rules! commands {
    ($($name:ident)*) => {
        pub const SLURM_COMMANDS: &[SlurmCommand] = &[$(SlurmCommand {
            name: stringify!($name),
            run: $name::run,
            definition: $name::definition,
        }),*];
        /// For `slotline`, into which the table would bring all their code.
        const SLURM_NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

// Each also has a file in `src/bin`.
commands! {
    sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol scrontab sdiag seff sinfo sprio
    squeue sreport srun sshare sstat strigger
}
