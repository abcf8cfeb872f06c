//! A step that has been granted, and its tasks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use itertools::Itertools;
use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::VisibleGpus;
use slotline_controller::host::environment::{self, TaskPlace, Variables};
use slotline_model::{Config, Exit, Mebibytes, NodeGrant, Outcome, Signal, Step, Timestamp};
use slotline_protocol::supervisor::{Launch, StepAsk, StepGrant, TaskIds};
use slotline_runtime::affinity::Binding;
use slotline_runtime::errors::OrLog;
use slotline_runtime::task::{CHANNEL, Streams};
use slotline_runtime::{host, signals};

use crate::binding::CpuMoves;
use crate::claimed_job::{ClaimedJob, Program};
use crate::countdown::{Countdown, duration};
use crate::handles::Handles;
use crate::job_processes::JobProcesses;
use crate::meter::{self, Meter};
use crate::node_part::NodePart;
use crate::step_cgroup::StepCgroup;
use crate::survivors::Survivors;
use crate::{placement, task_hooks};

pub(crate) struct RunningStep {
    pub record: Step,
    pub grant: StepGrant,
    parts: Vec<NodePart>,
    pub cgroup: StepCgroup,
    ask: StepAsk,
    processes: JobProcesses,
    /// The serial of its first task's mark.
    first_serial: u64,
    tasks: Vec<(Progress, Meter)>,
    /// The tasks whose epilogs run, by the process that runs them.
    epilogs: BTreeMap<u32, u32>,
    /// Its time limit, on the job's clock.
    ends_at: Option<Duration>,
    kill_at: Option<Instant>,
    survivors: Survivors,
    /// As it was at the start, to tell at the end how far the wall clock has jumped.
    monotonic_epoch: Timestamp,
    ending: bool,
    pub output: Output,
}

/// What srun has done with the tasks' output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Flowing,
    /// srun has been told that the tasks have ended.
    Flushing,
    /// It is written, or is not waited for.
    Settled,
    Lost,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unlaunched,
    Process(u32),
    Exited(Exit),
}

impl RunningStep {
    pub(crate) fn new(
        ask: StepAsk,
        record: Step,
        parts: Vec<NodePart>,
        first_serial: u64,
        clock: &Countdown,
        claimed: &ClaimedJob,
    ) -> Self {
        let shares = shares_of(&parts);
        let node_of_task = placement::deal(&shares, &ask);
        Self {
            tasks: vec![(Progress::Unlaunched, Meter::default()); node_of_task.len()],
            grant: StepGrant { id: record.id, nodes: record.nodes.clone(), node_of_task },
            ends_at: ask
                .time_limit
                .length()
                .map(|limit| clock.used().saturating_add(duration(limit))),
            epilogs: BTreeMap::new(),
            kill_at: None,
            survivors: Survivors::new(record.job, &claimed.config),
            monotonic_epoch: host::monotonic_epoch(),
            ending: false,
            output: if ask.confirms_output { Output::Flowing } else { Output::Settled },
            cgroup: claimed.cgroup.for_step(&record, &ask, &shares, &claimed.job, &claimed.config),
            record,
            parts,
            ask,
            processes: claimed.processes(),
            first_serial,
        }
    }

    /// What it keeps from other steps.
    pub(crate) fn held(&self) -> impl Iterator<Item = NodeGrant> {
        self.parts.iter().filter(|_| !self.ask.overlap).map(|NodePart { share, .. }| {
            let memory = if self.ask.takes_memory { share.memory } else { Mebibytes(0) };
            NodeGrant { memory, ..share.clone() }
        })
    }

    pub(crate) fn is_bound(&self) -> bool {
        self.parts.iter().any(|part| !part.bindings.0.is_empty())
    }

    pub(crate) fn rebind(&mut self, moves: &CpuMoves, config: &Config) {
        self.parts.iter_mut().for_each(|part| part.follow(moves));
        self.cgroup.pin(&NodeGrant::host_cpus_used(
            &shares_of(&self.parts),
            config,
            &self.ask.shape,
        ));
    }

    pub(crate) fn is_attachable(&self) -> bool {
        self.ask.attachable
    }

    pub(crate) fn ends_job(&self) -> bool {
        self.ask.ends_job
    }

    /// Starts a task. If it cannot be, this is its exit.
    pub(crate) fn launch(
        &mut self,
        launch: Launch,
        mut descriptor: impl FnMut() -> Option<OwnedFd>,
        claimed: &ClaimedJob,
        handles: &Handles,
    ) -> Option<Exit> {
        let open = [descriptor()?, descriptor()?, descriptor()?];
        let channel = launch.channel.then(descriptor).flatten();
        self.tasks.get(launch.task as usize).filter(|task| task.0 == Progress::Unlaunched)?;
        let ((part, nth), unbound) = (self.place_of(launch.task), Binding::default());
        let program = Program {
            command: launch.command.iter().map(|word| word.as_os_str().into()).collect(),
            variables: self.variables(&launch, claimed, handles),
            hooks: task_hooks::prologs(&claimed.config.execution, Some(&self.ask.task_hooks)),
            context: &self.ask.context,
            work_dir: self.ask.work_dir.as_path(),
            container: self.ask.container.as_ref(),
            serial: self.serial_of(launch.task),
            cgroup: &self.cgroup,
            binding: part.bindings.0.get(nth).unwrap_or(&unbound),
            streams: if launch.terminal { Streams::Terminal(open) } else { Streams::Open(open) },
            channel,
        };
        let progress = match self.ending {
            true => Progress::Exited(Exit::Signal(signals::TERMINATE)),
            false => claimed
                .start(program)
                .or_log(format_args!("start a task of step {}.{}", self.record.job, self.record.id))
                .map_or(Progress::Exited(Exit::NotLaunched), |it| Progress::Process(it.0)),
        };
        self.tasks[launch.task as usize].0 = progress;
        if let Progress::Exited(exit) = progress { Some(exit) } else { None }
    }

    /// The task that the process was, if it was one.
    pub(crate) fn note_exit(&mut self, pid: u32, exit: Exit) -> Option<u32> {
        let task = self.tasks.iter().position(|task| task.0 == Progress::Process(pid))?;
        self.tasks[task].0 = Progress::Exited(exit);
        Some(task as u32)
    }

    /// For a task that has ended. True if it has epilogs, which the step then waits for.
    pub(crate) fn start_epilogs(
        &mut self,
        task: u32,
        task_pid: u32,
        claimed: &ClaimedJob,
        handles: &Handles,
    ) -> bool {
        let execution = &claimed.config.execution;
        let Some(hooks) = task_hooks::epilogs(execution, Some(&self.ask.task_hooks)) else {
            return false;
        };
        let ((part, nth), unbound) = (self.place_of(task), Binding::default());
        let mut variables = self.variables(&Launch { task, ..Launch::default() }, claimed, handles);
        variables.set("SLURM_TASK_PID", task_pid);
        let started = claimed.start(Program {
            command: Vec::new(),
            variables,
            hooks,
            context: &self.ask.context,
            work_dir: self.ask.work_dir.as_path(),
            container: None,
            serial: self.serial_of(task),
            cgroup: &self.cgroup,
            binding: part.bindings.0.get(nth).unwrap_or(&unbound),
            streams: Streams::Null,
            channel: None,
        });
        let Some((pid, _)) = started.or_log(format_args!(
            "start a task epilog of step {}.{}",
            self.record.job, self.record.id
        )) else {
            return false;
        };
        self.epilogs.insert(pid, task);
        // A task that took SIGKILL has used the step's `KillWait` up.
        let now = Instant::now();
        self.kill_at =
            self.kill_at.map(|at| if at <= now { now + duration(execution.kill_wait) } else { at });
        true
    }

    /// The task whose epilogs the process ran, if it did.
    pub(crate) fn note_epilog_exit(&mut self, pid: u32) -> Option<u32> {
        self.epilogs.remove(&pid)
    }

    /// The task that a process is, with its place on its node.
    pub(crate) fn task_of(&self, pid: u32) -> Option<TaskIds> {
        let global = self.tasks.iter().position(|task| task.0 == Progress::Process(pid))? as u32;
        Some(TaskIds { local: self.place_of(global).1 as u32, global })
    }

    pub(crate) fn serial_of(&self, task: u32) -> u64 {
        self.first_serial + u64::from(task)
    }

    pub(crate) fn meter_of(&mut self, serial: u64) -> Option<&mut Meter> {
        let task = usize::try_from(serial.checked_sub(self.first_serial)?).ok()?;
        self.tasks.get_mut(task).map(|task| &mut task.1)
    }

    /// The meters of the tasks that run, with their serials.
    pub(crate) fn running_meters(&mut self) -> impl Iterator<Item = (u64, &mut Meter)> {
        let tasks = (self.first_serial..).zip(&mut self.tasks);
        tasks
            .filter(|(_, task)| matches!(task.0, Progress::Process(_)))
            .map(|(serial, task)| (serial, &mut task.1))
    }

    /// To its tasks alone, unless `SignalChildrenProcesses` is set.
    pub(crate) fn signal(&self, signal: Signal, claimed: &ClaimedJob) {
        if !claimed.may_get(signal) {
            return;
        }
        if claimed.config.execution.signal_children || signal == signals::KILL {
            return self.signal_all(signal);
        }
        for (progress, _) in &self.tasks {
            if let Progress::Process(pid) = progress {
                signals::send(*pid, signal);
            }
        }
    }

    /// To its tasks and all that they have started.
    pub(crate) fn signal_all(&self, signal: Signal) {
        self.processes.signal_tasks(signal, |serial| self.serials().contains(&serial));
    }

    pub(crate) fn serials(&self) -> Range<u64> {
        self.first_serial..self.serial_of(self.record.tasks)
    }

    /// Starts no more tasks. Returns the line that says why.
    pub(crate) fn mark_ending(&mut self, claimed: &ClaimedJob, outcome: Outcome) -> String {
        self.ending = true;
        self.output = Output::Settled;
        self.record.outcome = Some(outcome).filter(|&it| it == Outcome::OutOfMemory);
        claimed.cancel_message(&format!("STEP {}.{}", self.record.job, self.record.id), outcome)
    }

    pub(crate) fn cancel(&mut self, claimed: &ClaimedJob) {
        if self.kill_at.is_none() {
            self.ending = true;
            self.kill_at = Some(Instant::now() + duration(claimed.config.execution.kill_wait));
            if claimed.job.is_suspended() {
                // It could act on SIGTERM only by running.
                return self.signal_all(signals::KILL);
            }
            [signals::TERMINATE, signals::CONTINUE].into_iter().for_each(|it| self.signal_all(it));
        }
    }

    /// Kills what has outstayed its cancellation, and reports what outlasts even that.
    pub(crate) fn sweep(&mut self) -> Option<AttemptEvent> {
        self.kill_at.filter(|&time| time <= Instant::now())?;
        let killed = self.processes.kill_tasks(|serial| self.serials().contains(&serial));
        match self.survivors.check(&killed)? {
            AttemptEvent::Unkillable(names) => {
                Some(AttemptEvent::UnkillableStep(self.record.id, names))
            }
            other => Some(other),
        }
    }

    /// True, once, when its time is up.
    pub(crate) fn check_clock(&mut self, clock: &Countdown) -> bool {
        self.ends_at.take_if(|end| *end <= clock.used()).is_some()
    }

    pub(crate) fn deadline(&self, clock: &Countdown) -> Option<Instant> {
        self.kill_at.or(self.ends_at.and_then(|end| clock.when(end)))
    }

    pub(crate) fn is_done(&self, more_may_come: bool) -> bool {
        self.epilogs.is_empty()
            && self.tasks.iter().all(|task| match task.0 {
                Progress::Unlaunched => !more_may_come,
                Progress::Process(_) => false,
                Progress::Exited(_) => true,
            })
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.tasks
            .iter()
            .any(|task| matches!(task.0, Progress::Exited(exit) if exit != Exit::SUCCESS))
    }

    pub(crate) fn measured(&self) -> Step {
        let tasks =
            self.tasks.iter().map(|task| &task.1).zip(self.grant.node_of_task.iter().copied());
        Step { consumed: meter::consumption(tasks), ..self.record.clone() }
    }

    /// Its exit is its tasks' worst, and a failure if their output was lost.
    pub(crate) fn concluded(&self) -> Step {
        let exits = self.tasks.iter().map(|task| match task.0 {
            Progress::Exited(exit) => exit,
            _ => Exit::Signal(signals::KILL),
        });
        let exits = (self.output == Output::Lost).then_some(Exit::Code(1)).into_iter().chain(exits);
        let exit = exits.max_by_key(|exit| exit.status()).unwrap_or_default();
        let mut step = Step { exit, ended: Some(host::now()), ..self.measured() };
        self.cgroup.complete(&mut step.consumed, step.tasks);
        step.skip_time(host::clock_jump_since(self.monotonic_epoch).unwrap_or_default());
        step
    }

    /// The part of a task's node, and the task's place among those there.
    fn place_of(&self, task: u32) -> (&NodePart, usize) {
        let (nodes, task) = (&self.grant.node_of_task, task as usize);
        (
            &self.parts[nodes[task] as usize],
            nodes[..task].iter().filter(|&&it| it == nodes[task]).count(),
        )
    }

    /// The lines that `verbose` bindings ask for, once a task has been started.
    pub(crate) fn notices(&self, task: u32, config: &Config) -> Vec<String> {
        let Some((Progress::Process(pid), _)) = self.tasks.get(task as usize) else {
            return Vec::new();
        };
        let (part, nth) = self.place_of(task);
        let subject = format_args!("{}, task {task:2} {nth:2} [{pid}]", part.share.node);
        let mut lines = part.bindings.report(&self.ask, config, nth, subject);
        let gpus = self.ask.tells_gpus.then(|| part.gpus_of(nth, &self.ask, config));
        let list = gpus.filter(|it| !it.is_empty()).map(|it| it.iter().join(","));
        lines.extend(list.map(|list| format!("gpu-bind: task {task}: global_list={list}")));
        lines
    }

    fn variables(&self, launch: &Launch, claimed: &ClaimedJob, handles: &Handles) -> Variables {
        let (ClaimedJob { job, config, .. }, ask, task) = (claimed, &self.ask, launch.task);
        let (part, nth) = self.place_of(task);
        let mut variables = Variables::inherit(&ask.context);
        variables.allocation(job, config, &handles.controller.state_dir);
        let cpus_on_node = environment::cpus_used(&part.share, &ask.shape, config);
        variables.task(job, &ask.shape, &TaskPlace { grant: &self.grant, task, cpus_on_node });
        ask.memory.into_iter().for_each(|memory| variables.memory(memory));
        part.bindings.export(ask, config, &mut variables);
        variables.devices("SLURM_STEP_GPUS", &part.gpus);
        let whole = job.nodes().iter().find(|it| it.node == part.share.node).unwrap_or(&part.share);
        let gpus = part.gpus_of(nth, ask, config);
        let visible = claimed.visible_gpus(whole, &gpus);
        variables.gpus(&VisibleGpus {
            open: self.cgroup.open_gpus.as_deref().or(visible.open),
            ..visible
        });
        if launch.channel {
            variables.set("PMI_FD", CHANNEL);
            variables.pmi(task, self.record.tasks, format_args!("{}.{}", job.id, self.record.id));
        }
        variables.extend(&launch.variables);
        variables
    }
}

fn shares_of(parts: &[NodePart]) -> Vec<NodeGrant> {
    parts.iter().map(|part| part.share.clone()).collect()
}
