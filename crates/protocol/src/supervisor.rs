//! What is said on a supervisor's socket.
//!
//! srun sends [`SupervisorRequest::Open`], and on [`SupervisorReply::Granted`] one [`SupervisorRequest::Launch`] for each task. It then
//! hears of each task's exit, answers [`SupervisorReply::TasksEnded`] with [`SupervisorRequest::Flushed`],
//! and last hears [`SupervisorReply::Ended`]. If it hangs up, its tasks are killed.

use serde::{Deserialize, Serialize};
use slotline_model::{
    BindAsk, Context, CpuBind, Distribution, Exit, GpuBind, HookPair, Job, JobId, Memory,
    MemoryBind, RawText, Shape, Signal, Step, StepId, TimeLimit,
};

use crate::Recipients;

#[derive(Debug, Serialize, Deserialize)]
pub enum SupervisorRequest {
    /// From the cluster itself: the job's record is now this.
    Changed(Box<Job>),
    /// From the cluster itself.
    Deliver(Delivery),
    Open(Box<StepAsk>),
    /// With the task's input, output and error, and then its channel if it has one.
    Launch(Launch),
    Signal(Signal),
    /// SIGTERM, and SIGKILL after `KillWait`.
    Cancel,
    /// srun has no more output to write. If some was `lost`, the step has failed.
    Flushed {
        lost: bool,
    },
    /// Asks for [`SupervisorReply::Measured`].
    Measure(JobId),
    /// From a watcher that is leaving: take its place. Asks for [`SupervisorReply::Watching`].
    Watch,
    /// Asks for [`SupervisorReply::Processes`].
    ListProcesses(JobId),
    /// A line for whoever reads the job's standard error. Asks for [`SupervisorReply::Notified`].
    Notify(JobId, String),
    /// Asks for the step's [`SupervisorReply::Granted`]. A socket that comes with it is handed to the
    /// step's srun, which sends [`TaskNews`] on it.
    Attach(JobId, StepId),
}

/// Something to tell a job's supervisor that its record does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub job: JobId,
    /// Only this step, in place of `recipients`.
    pub step: Option<StepId>,
    pub recipients: Recipients,
    /// None cancels the step: SIGTERM, and SIGKILL after `KillWait`.
    pub signal: Option<Signal>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StepAsk {
    pub job: JobId,
    pub name: String,
    pub shape: Shape,
    pub memory: Option<Memory>,
    pub time_limit: TimeLimit,
    /// It takes only the CPUs that its tasks need, and not all that the job has on its nodes.
    pub exact: bool,
    /// It neither waits for other steps nor keeps them waiting.
    pub overlap: bool,
    /// As `distribution` says. An earlier release knows only this.
    pub cyclic: bool,
    #[serde(default)]
    pub distribution: Distribution,
    /// For each task, its node, if the distribution is arbitrary.
    #[serde(default)]
    pub node_of_task: Vec<String>,
    #[serde(default)]
    pub cpu_bind: Option<BindAsk<CpuBind>>,
    #[serde(default)]
    pub memory_bind: Option<BindAsk<MemoryBind>>,
    /// Its `memory` is kept from other steps, and is not only a limit.
    #[serde(default)]
    pub takes_memory: bool,
    /// `--gres=none`.
    #[serde(default)]
    pub no_gpus: bool,
    /// None is what its shape implies.
    #[serde(default)]
    pub gpu_bind: Option<GpuBind>,
    /// Each task's standard error is told which GPUs it has.
    #[serde(default)]
    pub tells_gpus: bool,
    /// It is salloc's shell, and has no number.
    #[serde(default)]
    pub interactive: bool,
    /// Its number is no lower, so that its components in several jobs have the same.
    #[serde(default)]
    pub least_number: u32,
    /// Its place in a heterogeneous step of an ordinary job. All but the first have `least_number`.
    #[serde(default)]
    pub component: Option<u32>,
    /// The job was made for this step, and ends with it.
    pub ends_job: bool,
    /// It will answer [`SupervisorReply::TasksEnded`]. An srun of an earlier release does not.
    #[serde(default)]
    pub confirms_output: bool,
    /// `--task-prolog` and `--task-epilog`.
    #[serde(default)]
    pub task_hooks: HookPair,
    /// It knows [`SupervisorReply::Attached`].
    #[serde(default)]
    pub attachable: bool,
    /// The OCI bundle that its tasks run in.
    #[serde(default)]
    pub container: Option<RawText>,
    pub context: Context,
    pub work_dir: RawText,
    pub submit_line: RawText,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub task: u32,
    pub command: Vec<RawText>,
    /// Its input is to be its controlling terminal.
    pub terminal: bool,
    /// It is given a socket to srun, for PMI.
    pub channel: bool,
    /// Its own, beyond the step's.
    #[serde(default)]
    pub variables: Vec<(RawText, RawText)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum SupervisorReply {
    /// Other steps have what this one needs. It is granted when they are done.
    Busy,
    Refused(StepRefusal),
    Granted(StepGrant),
    Exited {
        task: u32,
        exit: Exit,
    },
    /// The step is being ended from outside. This is the line that says why.
    Aborted(String),
    /// A line for its standard error.
    Notice(String),
    /// The step ends once its output has been written, or when it is ended from outside.
    TasksEnded,
    Ended,
    /// The running steps, with what they have used so far.
    Measured(Vec<Step>),
    Watching,
    Processes(Vec<StepProcess>),
    /// With an sattach's socket.
    Attached,
    Notified {
        heard: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepGrant {
    pub id: StepId,
    pub nodes: Vec<String>,
    /// For each task, its node's place in `nodes`.
    pub node_of_task: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepRefusal {
    Denied,
    JobEnded,
    TooManyCpus,
    TooManyTasks,
    TooMuchMemory,
    /// It names nodes that the job does not have, or more than it has.
    Nodes,
    Gres,
    /// Its tasks cannot be bound as it asks, for this reason.
    Binding(String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StepProcess {
    pub step: StepId,
    /// None for what a task has started.
    pub task: Option<TaskIds>,
    pub pid: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TaskIds {
    /// Among the tasks on its node.
    pub local: u32,
    pub global: u32,
}

/// From srun to sattach.
#[derive(Debug, Serialize, Deserialize)]
pub enum TaskNews {
    Output { task: u32, is_error: bool, text: RawText },
    Exited { task: u32, exit: Exit },
    Ended,
}
