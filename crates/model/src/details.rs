//! What a job carries that the scheduler never reads: how to run it, and notes about it.

use serde::{Deserialize, Serialize};

use crate::{BlobId, JobId, RawText, Seconds, Signal, Sweep, sparse};

/// What happens when a job gets its resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    /// sbatch: the script is run.
    Batch { script: BlobId, context: BlobId },
    /// srun and salloc: the resources are held for as long as the command that asked lives.
    #[default]
    Leased,
    /// `salloc --no-shell`: they are held until the job is cancelled or its time is up.
    Detached,
}

sparse! {
    pub struct Details {
        pub work_dir: RawText,
        /// The script or program as `scontrol show job` names it.
        pub command: Option<RawText>,
        /// The script's arguments.
        pub arguments: Vec<RawText>,
        /// File name patterns as given, before `%` is expanded or the working folder is joined on.
        pub stdin: Option<RawText>,
        pub stdout: Option<RawText>,
        pub stderr: Option<RawText>,
        pub open_mode: Option<OpenMode>,
        pub submit_line: RawText,
        pub submit_host: String,
        /// The session of the command that submitted the job.
        pub submit_session: u32,
        pub comment: Option<String>,
        pub admin_comment: Option<String>,
        pub extra: Option<String>,
        pub wckey: Option<String>,
        pub mail_user: Option<String>,
        pub mail_events: Vec<MailEvent>,
        pub warning: Option<Warning>,
        /// A command waits for this job to start or to end, and must be told.
        pub awaited: bool,
        pub sweep: Option<Box<Sweep>>,
        /// The first run, if `slotline rerun` submitted this one.
        pub rerun_of: Option<JobId>,
        /// It is an entry of its owner's crontab.
        pub recurs: bool,
        /// The OCI bundle that its script, and by default its steps, run in.
        pub container: Option<RawText>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OpenMode {
    Append,
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MailEvent {
    InvalidDependency,
    Begin,
    End,
    Fail,
    Requeue,
    StageOut,
    /// This percentage of the time limit has been used: 50, 80, 90 or 100.
    TimeUsed(u8),
    /// Mail about each task of an array, and not about the array as a whole.
    ArrayTasks,
}

/// `--signal`: a signal that is sent ahead of the time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub signal: Signal,
    pub lead: Seconds,
    /// To the batch shell alone (`B:`); else to the steps alone.
    pub batch_only: bool,
}

sparse! {
    /// What a job's or a step's processes inherit from the command that submitted them.
    pub struct Context {
        /// Names and values, after `--export`. Variables that only echo an option, such as
        /// `SLURM_EXPORT_ENV`, are here too; those that follow from the job's record are not.
        pub environment: Vec<(RawText, RawText)>,
        /// Start from the owner's login environment (`--export=NONE`, `--get-user-env`).
        pub login_environment: bool,
        pub umask: u32,
        pub limits: Vec<SoftLimit>,
    }
}

impl Context {
    /// Each variable as `NAME=value`, with this byte after it.
    pub fn assignments(&self, end: u8) -> Vec<u8> {
        let each = self.environment.iter();
        each.flat_map(|(name, value)| [&name.0[..], b"=", &value.0, &[end]].concat()).collect()
    }
}

/// A resource limit, soft unless it is said to be hard, by its name without `RLIMIT_`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SoftLimit {
    pub name: String,
    /// None is unlimited.
    pub value: Option<u64>,
}
