//! All that is known of a claimed job, and how a process of its owner's is started.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use chrono::Local;
use slotline_controller::attempts::Claimed;
use slotline_controller::host::VisibleGpus;
use slotline_controller::host::environment::Variables;
use slotline_model::{
    Config, Context, Job, NodeGrant, Outcome, ProcessAttributes, RawText, Refusal, Signal,
};
use slotline_runtime::affinity::Binding;
use slotline_runtime::errors::OrLog;
use slotline_runtime::processes::Mark;
use slotline_runtime::task::{self, Credentials, LoginShell, Streams, Task, TaskHooks};
use slotline_runtime::{signals, users};
use slotline_syntax::pattern::{self, Writer};

use crate::container::Container;
use crate::countdown::duration;
use crate::handles::Handles;
use crate::job_cgroup::JobCgroup;
use crate::job_processes::{JobProcesses, SCRIPT_SERIAL};
use crate::node_names::NodeNames;
use crate::step_cgroup::StepCgroup;
use crate::task_hooks;

/// The longest that a job may go unmeasured where that is what enforces its memory.
const ENFORCING_PERIOD: Duration = Duration::from_secs(1);

pub(crate) struct ClaimedJob {
    pub job: Job,
    /// As it was when the job was claimed.
    pub config: Config,
    pub batch: Option<(RawText, Context)>,
    components: Vec<Job>,
    changes_user: bool,
    credentials: OnceCell<Credentials>,
    /// Its submitter's, where they differ from this supervisor's.
    attributes: Option<ProcessAttributes>,
    pub cgroup: JobCgroup,
    pub node_names: NodeNames,
}

/// A batch script, or a task of a step.
pub(crate) struct Program<'a> {
    pub command: Vec<OsString>,
    /// The OCI bundle to run that in.
    pub container: Option<&'a RawText>,
    pub variables: Variables,
    pub hooks: TaskHooks<'a>,
    pub context: &'a Context,
    pub work_dir: &'a Path,
    pub serial: u64,
    pub cgroup: &'a StepCgroup,
    pub binding: &'a Binding,
    pub streams: Streams,
    pub channel: Option<OwnedFd>,
}

impl ClaimedJob {
    pub(crate) fn new(
        claimed: Claimed,
        config: Config,
        attributes: Option<ProcessAttributes>,
        handles: &Handles,
    ) -> Self {
        let changes_user = handles.changes_user(&claimed.job.owner);
        Self {
            job: claimed.job,
            config,
            batch: claimed.batch,
            components: claimed.components,
            changes_user,
            credentials: OnceCell::new(),
            attributes,
            cgroup: JobCgroup::default(),
            node_names: NodeNames::default(),
        }
    }

    pub(crate) fn processes(&self) -> JobProcesses {
        JobProcesses { cgroup: self.cgroup.folders().first().cloned() }
    }

    /// A suspended job's CPUs may be another's, so only its resumption continues it.
    pub(crate) fn may_get(&self, signal: Signal) -> bool {
        signal != signals::CONTINUE || !self.job.is_suspended()
    }

    /// When its processes are next to be measured, if they ever are.
    pub(crate) fn next_sample(&self) -> Option<Instant> {
        let execution = &self.config.execution;
        let enforcing = execution.over_memory_kill.then_some(ENFORCING_PERIOD);
        let period = execution.sample_period.map(duration).into_iter().chain(enforcing).min()?;
        Some(Instant::now() + period)
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.job.supervisor().map_or(0, |supervisor| supervisor.mark))
    }

    /// Asks the system for all that the job's processes will need to know of its owner.
    pub(crate) fn look_up_owner(&self) -> io::Result<()> {
        users::look_up_group_name(self.job.owner.gid)?;
        self.credentials().map(drop)
    }

    fn credentials(&self) -> io::Result<Option<&Credentials>> {
        if !self.changes_user || self.credentials.get().is_some() {
            return Ok(self.credentials.get());
        }
        let owner = &self.job.owner;
        let found = Credentials { uid: owner.uid, gid: owner.gid, groups: users::groups(owner)? };
        Ok(Some(self.credentials.get_or_init(|| found)))
    }

    pub(crate) fn start(&self, mut program: Program) -> io::Result<(u32, task::StartStatus)> {
        let (context, owner) = (program.context, &self.job.owner);
        let login =
            context.login_environment.then(|| users::login(owner.uid)).transpose()?.flatten();
        let commands =
            || Some(std::env::current_exe().or_log("find the commands")?.parent()?.to_owned());
        let mut limits = context.limits.clone();
        limits.retain(|limit| !self.config.execution.unpropagated_limits.contains(&limit.name));
        self.node_names.export(&mut program.variables);
        if let Some(bundle) = program.container.filter(|_| !program.command.is_empty()).cloned() {
            let runtime = self.config.execution.containers.clone();
            let runtime = runtime.ok_or_else(|| io::Error::other(Refusal::NoContainerRuntime))?;
            let is_script = program.serial == SCRIPT_SERIAL;
            program.command = Container { runtime, bundle, is_script }.around(program.command)?;
        }
        // An epilog is told the id of the task that it follows.
        let pid_variable =
            matches!(program.hooks, TaskHooks::Prologs(_)).then_some("SLURM_TASK_PID");
        let task = Task {
            command: program.command,
            environment: program.variables.0,
            hooks: program.hooks,
            login: login.map(|login| LoginShell {
                user: owner.name.clone(),
                login,
                commands: commands(),
            }),
            pid_variable,
            work_dir: program.work_dir,
            umask: context.umask,
            limits: &limits,
            attributes: self.attributes.as_ref(),
            user: self.credentials()?,
            mark: self.mark().of_task(program.serial),
            cgroup: program.cgroup.folders(),
            binding: program.binding,
            yields: self.config.execution.yields,
            mounts: self.node_names.namespace(),
            streams: program.streams,
            channel: program.channel,
            error_prefix: error_line(""),
        };
        task.start()
    }

    /// None if it is no batch job.
    pub(crate) fn start_script(
        &self,
        handles: &Handles,
    ) -> Option<io::Result<(u32, task::StartStatus)>> {
        let (text, _) = self.batch.as_ref()?;
        let arguments = self.job.arguments().map(|word| word.as_os_str().to_owned());
        let script = self.credentials().and_then(|owner| handles.write_script(text, owner));
        let command = match script {
            Ok(script) => [script.into()].into_iter().chain(arguments).collect(),
            Err(error) => return Some(Err(error)),
        };
        let prologs = task_hooks::prologs(&self.config.execution, None);
        self.start_as_script(command, prologs, self.files(), None, handles)
    }

    /// Starts the `TaskEpilog` of a batch script that has ended, if there is one.
    pub(crate) fn start_script_epilog(&self, script_pid: u32, handles: &Handles) -> Option<u32> {
        let epilogs = task_hooks::epilogs(&self.config.execution, None)?;
        let started =
            self.start_as_script(Vec::new(), epilogs, Streams::Null, Some(script_pid), handles)?;
        Some(started.or_log(format_args!("start the TaskEpilog of job {}", self.job.id))?.0)
    }

    fn start_as_script(
        &self,
        command: Vec<OsString>,
        hooks: TaskHooks,
        streams: Streams,
        ended_pid: Option<u32>,
        handles: &Handles,
    ) -> Option<io::Result<(u32, task::StartStatus)>> {
        let ((_, context), job) = (self.batch.as_ref()?, &self.job);
        let first = job.nodes().first()?;
        let mut variables = Variables::inherit(context);
        variables.allocation(job, &self.config, &handles.controller.state_dir);
        variables.components(&self.components, &self.config);
        variables.batch(job, &self.config, first);
        variables.offer("SLURM_TASK_PID", ended_pid);
        variables.gpus(&self.visible_gpus(first, &Vec::from_iter(first.gpus())));
        let is_bound = self.config.execution.affinity.enabled;
        let cpus =
            is_bound.then(|| NodeGrant::host_cpus_used(job.nodes(), &self.config, &job.ask.shape));
        Some(self.start(Program {
            command,
            variables,
            hooks,
            context,
            work_dir: job.details.work_dir.as_path(),
            container: job.details.container.as_ref(),
            serial: SCRIPT_SERIAL,
            cgroup: &self.cgroup.script,
            binding: &Binding { cpus: cpus.unwrap_or_default(), memory: None },
            streams,
            channel: None,
        }))
    }

    /// Those with these indices, of its part of a node.
    pub(crate) fn visible_gpus<'a>(
        &'a self,
        grant: &'a NodeGrant,
        indices: &'a [u32],
    ) -> VisibleGpus<'a> {
        VisibleGpus { config: &self.config, grant, indices, open: self.cgroup.open_gpus.as_deref() }
    }

    /// The line that tells a job or a step why it is being ended.
    pub(crate) fn cancel_message(&self, subject: &str, outcome: Outcome) -> String {
        let cause = match outcome {
            Outcome::Timeout => "DUE TO TIME LIMIT",
            Outcome::Requeued => "DUE TO JOB REQUEUE",
            Outcome::Preempted => "DUE TO PREEMPTION",
            Outcome::NodeFail => "DUE TO NODE FAILURE",
            Outcome::OutOfMemory => "DUE TO MEMORY LIMIT",
            _ => "DUE to SIGNAL Terminated",
        };
        let node = self.job.nodes().first().map_or("", |grant| &grant.node);
        let now = Local::now().format("%FT%T");
        error_line(&format!("*** {subject} ON {node} CANCELLED AT {now} {cause} ***"))
    }

    pub(crate) fn files(&self) -> Streams {
        let (details, writer) = (&self.job.details, Writer::batch(&self.job));
        let path = |pattern: &RawText| writer.path(pattern).as_path().to_owned();
        let output = path(&pattern::output_of(&self.job));
        Streams::Files {
            input: details.stdin.as_ref().map_or("/dev/null".into(), path),
            error: details.stderr.as_ref().map_or(output.clone(), path),
            output,
            mode: self.config.execution.open_mode(details.open_mode),
        }
    }
}

/// A line of ours in a job's own output, in the form that Slurm gives its own.
pub(crate) fn error_line(text: &str) -> String {
    format!("[{}] error: {text}", Local::now().format("%FT%T%.3f"))
}
