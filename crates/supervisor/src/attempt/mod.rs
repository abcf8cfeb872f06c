//! One attempt of a job, from its Prolog until the last of its processes is gone.
//!
//! It acts at once on what it sees, and only then has it recorded. So a store that cannot be
//! written never keeps a job alive past its limit.

mod ending;
mod inspection;
mod limits;
mod rebinding;
mod requests;
mod shutdown;
mod signalling;
mod task_epilogs;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::is_worth_retrying;
use slotline_model::{Exit, Job, JobState, Outcome, StepId, Work};
use slotline_runtime::children::{self, Children};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::errors::OrLog;
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::wake_pipe::Waker;
use slotline_runtime::{signals, task};

use crate::claimed_job::{ClaimedJob, error_line};
use crate::connection::Connection;
use crate::countdown::Countdown;
use crate::gpu_meter::GpuMeter;
use crate::handles::Handles;
use crate::hooks::Hooks;
use crate::job_cgroup::JobCgroup;
use crate::job_processes::SCRIPT_SERIAL;
use crate::meter::Meter;
use crate::node_names::NodeNames;
use crate::survivors::Survivors;
use crate::watcher::Watcher;

/// How soon to look again at processes that were sent SIGKILL, which may have forked meanwhile.
const SWEEP_PERIOD: Duration = Duration::from_millis(100);
const UNKILLABLE_SWEEP_PERIOD: Duration = Duration::from_secs(1);
const SHORT_JOB: Duration = Duration::from_millis(100);
const LAUNCH_RETRY_DELAY: Duration = Duration::from_secs(1);

enum Phase {
    Prolog(Hooks),
    /// The script is to be started then. On a full disk that takes more than one try.
    Launch(Instant),
    Work,
    /// The script has failed. If the supervisor gets SIGTERM by then, a shutdown was the cause.
    Failed(Instant),
    /// Whatever is left then gets SIGKILL.
    Terminating(Instant),
    /// The Epilog waits until the result is durable.
    Recording(Hooks),
    Epilog(Hooks),
    Over,
}

pub(crate) struct Attempt {
    claimed: ClaimedJob,
    phase: Phase,
    script: Option<(u32, task::StartStatus)>,
    /// The process that runs its `TaskEpilog`, with the script's error stream.
    script_epilog: Option<(u32, task::StartStatus)>,
    exit: Exit,
    /// The script has exited, and no event says so yet.
    exit_unreported: bool,
    /// Someone has had SIGTERM sent to the job, which explains a death by it.
    sent_sigterm: bool,
    shutting_down: bool,
    /// The processes whose SIGTERM a shutdown has put off, and until when.
    spared: Option<(Instant, Vec<u32>)>,
    survivors: Survivors,
    meter: Meter,
    gpu_meter: Option<GpuMeter>,
    out_of_memory: bool,
    /// It hangs up when the srun or salloc that holds the job dies.
    lease: Option<Waker>,
    connections: Vec<Connection>,
    next_step: u32,
    next_serial: u64,
    countdown: Countdown,
    next_sample: Option<Instant>,
    events: Vec<AttemptEvent>,
    /// When starting the script first failed.
    failing_since: Option<Instant>,
    /// A watcher that is leaving has passed its duty to this supervisor.
    pub new_watcher: Option<Watcher>,
}

impl Attempt {
    pub(crate) fn begin(mut claimed: ClaimedJob, handles: &Handles) -> Self {
        claimed.cgroup = JobCgroup::build(&claimed.job, &claimed.config, handles);
        claimed.node_names = NodeNames::arrange(&claimed.job, handles);
        let leased = claimed.job.work == Work::Leased;
        let lease = leased.then(|| {
            Waker::open(&handles.controller.state_dir.waiter(claimed.job.id))
                .or_log("open the lease of a job")?
        });
        Self {
            phase: Phase::Prolog(Hooks::before(&claimed)),
            script: None,
            script_epilog: None,
            exit: Exit::SUCCESS,
            exit_unreported: false,
            sent_sigterm: false,
            shutting_down: false,
            spared: None,
            survivors: Survivors::new(claimed.job.id, &claimed.config),
            meter: Meter::default(),
            gpu_meter: GpuMeter::new(&claimed),
            out_of_memory: false,
            lease: lease.flatten(),
            connections: Vec::new(),
            next_step: 0,
            next_serial: SCRIPT_SERIAL + 1,
            countdown: Countdown::start(claimed.config.execution.over_time_limit),
            next_sample: claimed.next_sample(),
            events: Vec::new(),
            failing_since: None,
            new_watcher: None,
            claimed,
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over)
    }

    pub(crate) fn was_short(&self) -> bool {
        self.countdown.used() < SHORT_JOB
    }

    /// Does all that is due, and gives what is to be recorded.
    pub(crate) fn advance(&mut self, handles: &Handles) -> Vec<AttemptEvent> {
        loop {
            let children = self.reap(handles);
            self.serve_connections(handles);
            self.watch_lease();
            self.watch_clock();
            self.watch_usage();
            self.watch_gpus();
            self.advance_steps(handles);
            self.keep_stopped(handles);
            self.terminate_spared();
            match self.next_phase(children, handles) {
                Some(phase) => self.phase = phase,
                None => break,
            }
        }
        if self.exit_unreported {
            self.report_exit();
        }
        std::mem::take(&mut self.events)
    }

    /// Takes in the job's record as it now is in the store.
    pub(crate) fn follow(&mut self, job: Job, handles: &Handles) {
        if (job.id, job.restarts) != (self.claimed.job.id, self.claimed.job.restarts) {
            return;
        }
        self.rebind(&job);
        match (self.claimed.job.is_suspended(), job.state) {
            (false, _) | (true, JobState::Suspended(_)) => {}
            // Its CPUs may be another job's, so it is given no time to act on SIGTERM.
            (true, JobState::Stopping(_)) if self.is_under_way() => {
                self.claimed.processes().signal_all(signals::KILL)
            }
            (true, _) => self.resume(),
        }
        self.countdown.follow(&job);
        self.claimed.job = job;
        self.warn_of_preemption();
        self.keep_stopped(handles);
        if let JobState::Stopping(disposition) = self.claimed.job.state {
            self.terminate(disposition.outcome);
        }
    }

    pub(crate) fn descriptors(&self) -> impl Iterator<Item = (BorrowedFd<'_>, Interest)> {
        let connections =
            self.connections.iter().filter(|_| !self.is_over()).filter_map(Connection::descriptor);
        let gpus = self.gpu_meter.as_ref().and_then(GpuMeter::descriptor);
        let connections = connections.chain(gpus.map(|pipe| (pipe, Interest::Read)));
        connections.chain(self.lease.as_ref().map(|lease| (lease.as_fd(), Interest::HangUp)))
    }

    /// When there is next something to do although nothing has happened.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let own = match &self.phase {
            Phase::Prolog(hooks) | Phase::Epilog(hooks) => hooks.deadline(),
            Phase::Launch(time) | Phase::Failed(time) | Phase::Terminating(time) => Some(*time),
            Phase::Work | Phase::Recording(_) => None,
            Phase::Over => return None,
        };
        if self.connections.iter().any(Connection::has_backlog) {
            return Some(Instant::now());
        }
        let limit = self.countdown.deadline(&self.claimed.job).filter(|_| self.is_under_way());
        let steps = self
            .connections
            .iter()
            .filter_map(|connection| connection.step()?.deadline(&self.countdown));
        let spared = self.spared.as_ref().map(|(time, _)| *time);
        let period =
            if self.survivors.were_reported() { UNKILLABLE_SWEEP_PERIOD } else { SWEEP_PERIOD };
        let gpus = self.gpu_meter.as_ref().and_then(GpuMeter::deadline);
        let soonest = [own, limit, spared, self.next_sample, gpus]
            .into_iter()
            .flatten()
            .chain(steps)
            .min()?;
        // One that has passed is of a kill that has been sent, and is to be repeated.
        Some(if soonest <= Instant::now() { Instant::now() + period } else { soonest })
    }

    fn is_under_way(&self) -> bool {
        matches!(self.phase, Phase::Prolog(_) | Phase::Launch(_) | Phase::Work)
    }

    fn next_phase(&mut self, children: Children, handles: &Handles) -> Option<Phase> {
        let now = Instant::now();
        match &self.phase {
            Phase::Prolog(_) | Phase::Epilog(_) => self.run_hooks(),
            Phase::Launch(time) if *time > now || self.claimed.job.is_suspended() => None,
            Phase::Launch(_) => Some(self.launch(handles)),
            Phase::Work if self.script_epilog.is_some() => None,
            Phase::Work if self.claimed.job.runs_script() && self.script.is_none() => {
                let pause = self.pause_after_exit();
                Some(pause.map_or(Phase::Terminating(now), |pause| Phase::Failed(now + pause)))
            }
            Phase::Work => {
                let released = self.events.iter().any(|it| matches!(it, AttemptEvent::Released(_)));
                released.then_some(Phase::Terminating(now))
            }
            Phase::Failed(time) => (*time <= now).then_some(Phase::Terminating(now)),
            Phase::Terminating(_) if children == Children::None => {
                Some(self.prepare_epilog(handles))
            }
            Phase::Terminating(time) if *time <= now => {
                self.kill_all();
                None
            }
            Phase::Terminating(_) | Phase::Recording(_) | Phase::Over => None,
        }
    }

    fn run_hooks(&mut self) -> Option<Phase> {
        let (now, before) = (Instant::now(), self.is_under_way());
        let (Phase::Prolog(hooks) | Phase::Epilog(hooks)) = &mut self.phase else { return None };
        if hooks.is_overdue() {
            self.kill_all();
            return None;
        }
        if hooks.is_paused() {
            return None;
        }
        if before {
            let done = hooks.failures.is_empty() && hooks.advance(&self.claimed);
            let Some(node) = hooks.failures.pop() else {
                return done.then_some(Phase::Launch(now));
            };
            self.events.push(AttemptEvent::PrologFailed(node));
            return Some(Phase::Terminating(now));
        }
        let failed = hooks.advance(&self.claimed).then(|| hooks.failed_nodes())?;
        self.sweep_after_hooks().then(|| self.end_epilog(failed))
    }

    fn launch(&mut self, handles: &Handles) -> Phase {
        let known = self.claimed.look_up_owner();
        let error = match known.and_then(|()| self.claimed.start_script(handles).transpose()) {
            Ok(script) => {
                self.script = script;
                return Phase::Work;
            }
            Err(error) => error,
        };
        tracing::error!("cannot launch job {}: {error}", self.claimed.job.id);
        let now = Instant::now();
        if is_worth_retrying(&error, now - *self.failing_since.get_or_insert(now)) {
            self.countdown.restart();
            return Phase::Launch(now + LAUNCH_RETRY_DELAY);
        }
        self.events.push(AttemptEvent::LaunchFailed(error.to_string()));
        self.exit = Exit::NotLaunched;
        Phase::Terminating(now)
    }

    /// Collects the processes that have ended. Says whether any is left.
    fn reap(&mut self, handles: &Handles) -> Children {
        loop {
            let (pid, signalled) = match children::poll() {
                Children::Ended { pid, signalled } => (pid, signalled),
                rest => return rest,
            };
            let script = self.script.take_if(|(script, _)| *script == pid);
            let mark = script.as_ref().map_or_else(|| Mark::of_process(pid), |_| None);
            let serial = mark.map_or(SCRIPT_SERIAL, Mark::serial);
            let killed_before_exec =
                script.is_some() && signalled && processes::is_only_forked(pid);
            let (exit, used) = children::reap(pid);
            if let Some((_, mut status)) = script {
                (self.exit, self.exit_unreported) = (exit, true);
                if let Some(cause) = status.failure() {
                    tracing::warn!("cannot run the script of job {}: {cause}", self.claimed.job.id);
                    self.exit = Exit::NotLaunched;
                }
                let ClaimedJob { job, cgroup, .. } = &mut self.claimed;
                if let Some(text) = cgroup.script.oom_notice(job.id, StepId::Batch) {
                    status.tell(&error_line(&text));
                    self.out_of_memory = true;
                } else if killed_before_exec
                    && exit == Exit::Signal(signals::KILL)
                    && self.is_under_way()
                {
                    // It was killed while it still looked like a supervisor, and nothing has run.
                    (self.phase, self.exit_unreported) = (Phase::Launch(Instant::now()), false);
                }
                self.start_script_epilog(pid, status, handles);
            }
            self.follow_exit(pid, exit, handles);
            if let Phase::Prolog(hooks) | Phase::Epilog(hooks) = &mut self.phase {
                hooks.note_exit(pid, exit, self.claimed.job.id);
            } else if !self.connections.iter_mut().any(|it| it.note_exit(pid, serial, exit, used))
                // What a step that has ended left behind is not the script's.
                && serial == SCRIPT_SERIAL
            {
                self.meter.add_reaped(used);
            }
        }
    }

    fn watch_lease(&mut self) {
        let gone =
            |lease: &Waker| descriptors::ready_within(lease, Interest::HangUp, Duration::ZERO);
        let leased = self.claimed.job.work == Work::Leased;
        if leased && self.is_under_way() && self.lease.as_ref().is_none_or(gone) {
            self.events.push(AttemptEvent::Abandoned);
            self.terminate(Outcome::Cancelled(None));
        }
    }
}
