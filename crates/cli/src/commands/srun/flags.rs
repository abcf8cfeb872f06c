//! The flags that srun has beside the job options.

use std::ffi::OsString;

use clap::{Parser, arg};

use crate::flags::{Flags, Support};

/// Run tasks: as a step of the job that this is in, or else as a job of their own
#[derive(Parser)]
#[command(name = "srun", args = [
    arg!(--"bcast-exclude" <PATHS> "The program is already on every node"),
    arg!(--compress [TYPE] "The program is already on every node").require_equals(true),
    arg!(--"msg-timeout" <SECONDS> "There is no network between nodes"),
    arg!(--"send-libs" [WHETHER] "The program is already on every node").require_equals(true),
    arg!(--"slurmd-debug" <LEVEL> "There is no slurmd"),
    arg!(-T --threads <COUNT> "Tasks are started by one process"),
].map(|arg| Support::Needless.mark(arg)), args = [
    arg!(--"accel-bind" <TYPE> "Use --gpu-bind"),
    arg!(--bcast [PATH] "The program runs from where it is").require_equals(true),
].map(|arg| Support::Warned.mark(arg)), args = [
    arg!(-Z --"no-allocate" "Every task runs in a job"),
].map(|arg| Support::Refused.mark(arg)))]
pub(super) struct Srun {
    /// The CPUs of each task: threads, cores, sockets, ldoms, none, rank, map_cpu:LIST or mask_cpu:LIST
    #[arg(long, alias = "cpu_bind", value_name = "TYPE")]
    pub(super) cpu_bind: Option<String>,
    /// Pass Ctrl-C on to the tasks at once
    #[arg(short = 'X', long)]
    pub(super) disable_status: bool,
    /// Run this after the step, in place of SrunEpilog; none runs nothing
    #[arg(long, value_name = "PROGRAM")]
    pub(super) epilog: Option<OsString>,
    /// Take only the CPUs that the tasks need, so that other steps can have the rest
    #[arg(long)]
    pub(super) exact: bool,
    /// Start an MPI launcher's daemons, which take none of the job's resources
    #[arg(long)]
    pub(super) external_launcher: bool,
    /// Run in these components of a heterogeneous job, such as 0,2-3
    #[arg(long, alias = "pack-group", value_name = "OFFSETS")]
    pub(super) het_group: Option<String>,
    /// Give up unless the resources come at once, or within so many seconds
    #[arg(short = 'I', long, value_name = "SECONDS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "0")]
    pub(super) immediate: Option<u64>,
    /// Run as the job's interactive step, which takes none of its resources
    #[arg(long)]
    pub(super) interactive: bool,
    /// Run as a step of this job
    #[arg(long, value_name = "JOB")]
    pub(super) jobid: Option<u32>,
    /// End all the tasks when one fails
    #[arg(short = 'K', long, value_name = "0|1", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1")]
    pub(super) kill_on_bad_exit: Option<u8>,
    /// Start each line of output with its task's number
    #[arg(short, long)]
    pub(super) label: bool,
    /// How MPI ranks find each other: pmix, pmi2 or none. Several tasks get both by default
    #[arg(long, value_name = "TYPE")]
    pub(super) mpi: Option<String>,
    /// The command is a file that gives each task its program
    #[arg(long)]
    pub(super) multi_prog: bool,
    /// Share CPUs, memory and GPUs with the job's other steps
    #[arg(long)]
    pub(super) overlap: bool,
    /// Run this before the step, in place of SrunProlog; none runs nothing
    #[arg(long, value_name = "PROGRAM")]
    pub(super) prolog: Option<OsString>,
    /// Leave SLURM_NNODES and SLURM_NTASKS as they are, and not as the step has them
    #[arg(short = 'E', long)]
    pub(super) preserve_env: bool,
    /// Give the first task a terminal
    #[arg(long)]
    pub(super) pty: bool,
    /// End the tasks at the first Ctrl-C
    #[arg(long)]
    pub(super) quit_on_interrupt: bool,
    /// Leave out so many of the job's first nodes
    #[arg(short, long, value_name = "COUNT")]
    pub(super) relative: Option<usize>,
    /// Run this after each task, for up to 5 seconds
    #[arg(long, value_name = "PROGRAM")]
    pub(super) task_epilog: Option<OsString>,
    /// Run this before each task, and obey the export, unset and print lines of its output
    #[arg(long, value_name = "PROGRAM")]
    pub(super) task_prolog: Option<OsString>,
    /// Pass output on as it is written
    #[arg(short, long)]
    pub(super) unbuffered: bool,
    /// End the tasks that are left so long after the first has ended
    #[arg(short = 'W', long, value_name = "SECONDS")]
    pub(super) wait: Option<u32>,
    /// The program and its arguments. After a colon come the options and program of another component
    #[arg(trailing_var_arg = true)]
    pub(super) command: Vec<OsString>,
}

impl Flags for Srun {
    const VARIABLES: &[(&str, &str)] = &[
        ("SLURM_CPU_BIND", "cpu-bind"),
        ("SLURM_DISABLE_STATUS", "disable-status"),
        ("SLURM_EPILOG", "epilog"),
        ("SLURM_EXACT", "exact"),
        ("SLURM_IMMEDIATE", "immediate"),
        ("SLURM_JOBID", "jobid"),
        ("SLURM_JOB_ID", "jobid"),
        ("SLURM_KILL_BAD_EXIT", "kill-on-bad-exit"),
        ("SLURM_LABELIO", "label"),
        ("SLURM_MPI_TYPE", "mpi"),
        ("SLURM_OVERLAP", "overlap"),
        ("SLURM_PROLOG", "prolog"),
        ("SLURM_TASK_EPILOG", "task-epilog"),
        ("SLURM_TASK_PROLOG", "task-prolog"),
        ("SLURM_UNBUFFEREDIO", "unbuffered"),
        ("SLURM_WAIT", "wait"),
    ];
}
