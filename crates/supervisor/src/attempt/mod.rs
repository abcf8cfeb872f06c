//! One attempt of a job, from its Prolog until the last of its processes is gone.
//!
//! It acts at once on what it sees, and only then has it recorded. So a store that cannot be
//! written never keeps a job alive past its limit.

mod limits;
mod requests;
mod signalling;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use slotline_controller::attempts::{AttemptEvent, Ending};
use slotline_controller::host::is_worth_retrying;
use slotline_model::{Exit, Job, JobState, Outcome, StepId, Work};
use slotline_runtime::children::{self, Children};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::errors::OrLog;
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::wake_pipe::Waker;
use slotline_runtime::{cgroup, signals, task};

use crate::claimed_job::ClaimedJob;
use crate::connection::Connection;
use crate::countdown::{Countdown, duration};
use crate::handles::Handles;
use crate::hooks::Hooks;
use crate::job_cgroup::JobCgroup;
use crate::job_processes::SCRIPT_SERIAL;
use crate::meter::{self, Meter};
use crate::watcher::Watcher;

/// How soon to look again at processes that were sent SIGKILL, which may have forked meanwhile.
const SWEEP_PERIOD: Duration = Duration::from_millis(100);
const SHORT_JOB: Duration = Duration::from_millis(100);
const LAUNCH_RETRY_DELAY: Duration = Duration::from_secs(1);

enum Phase {
    Prolog(Hooks),
    /// The script is to be started then. On a full disk that takes more than one try.
    Launch(Instant),
    Work,
    /// Whatever is left then gets SIGKILL.
    Terminating(Instant),
    Epilog(Hooks),
    Over,
}

pub(crate) struct Attempt {
    claimed: ClaimedJob,
    phase: Phase,
    script: Option<(u32, task::StartStatus)>,
    exit: Exit,
    meter: Meter,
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
        claimed.user = handles.credentials(&claimed.job.owner);
        claimed.cgroup = JobCgroup::build(&claimed.job, &claimed.config, handles);
        let leased = claimed.job.work == Work::Leased;
        let lease = leased.then(|| {
            Waker::open(&handles.controller.state_dir.waiter(claimed.job.id))
                .or_log("open the lease of a job")?
        });
        Self {
            phase: Phase::Prolog(Hooks::before(&claimed)),
            script: None,
            exit: Exit::SUCCESS,
            meter: Meter::default(),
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
            let children = self.reap();
            self.serve_connections(handles);
            self.watch_lease();
            self.watch_clock();
            self.watch_usage(handles);
            self.advance_steps(handles);
            self.keep_stopped(handles);
            match self.next_phase(children, handles) {
                Some(phase) => self.phase = phase,
                None => return std::mem::take(&mut self.events),
            }
        }
    }

    /// Takes in the job's record as it now is in the store.
    pub(crate) fn follow(&mut self, job: Job, handles: &Handles) {
        if (job.id, job.restarts) != (self.claimed.job.id, self.claimed.job.restarts) {
            return;
        }
        match (self.claimed.job.is_suspended(), job.state) {
            (false, _) | (true, JobState::Suspended(_)) => {}
            // Its CPUs may be another job's, so it is given no time to act on SIGTERM.
            (true, JobState::Stopping(_)) if self.is_under_way() => {
                self.claimed.processes().signal_all(signals::KILL)
            }
            (true, _) => self.resume(),
        }
        self.countdown.follow(&job);
        self.claimed.cgroup.pin(&job, handles);
        self.claimed.job = job;
        self.keep_stopped(handles);
        if let JobState::Stopping(disposition) = self.claimed.job.state {
            self.terminate(disposition.outcome);
        }
    }

    pub(crate) fn descriptors(&self) -> impl Iterator<Item = (BorrowedFd<'_>, Interest)> {
        let connections =
            self.connections.iter().filter(|_| !self.is_over()).filter_map(Connection::descriptor);
        connections.chain(self.lease.as_ref().map(|lease| (lease.as_fd(), Interest::HangUp)))
    }

    /// When there is next something to do although nothing has happened.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let own = match &self.phase {
            Phase::Prolog(hooks) | Phase::Epilog(hooks) => hooks.deadline(),
            Phase::Launch(time) | Phase::Terminating(time) => Some(*time),
            Phase::Work => None,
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
        let soonest = [own, limit, self.next_sample].into_iter().flatten().chain(steps).min()?;
        // One that has passed is of a kill that has been sent, and is to be repeated.
        Some(if soonest <= Instant::now() { Instant::now() + SWEEP_PERIOD } else { soonest })
    }

    fn is_under_way(&self) -> bool {
        matches!(self.phase, Phase::Prolog(_) | Phase::Launch(_) | Phase::Work)
    }

    /// SIGTERM to every process, and SIGKILL after `KillWait`.
    fn terminate(&mut self, outcome: Outcome) {
        if !self.is_under_way() {
            return;
        }
        if let Some((_, status)) = &mut self.script {
            status.tell(
                &self.claimed.cancel_message(&format!("JOB {}", self.claimed.job.id), outcome),
            );
        }
        self.connections
            .iter_mut()
            .for_each(|connection| connection.tell_of_end(&self.claimed, outcome));
        if self.claimed.job.is_suspended() {
            self.claimed.processes().signal_all(signals::KILL);
        }
        self.claimed.processes().signal_all(signals::TERMINATE);
        self.claimed.processes().signal_all(signals::CONTINUE);
        self.lease = None;
        self.phase =
            Phase::Terminating(Instant::now() + duration(self.claimed.config.execution.kill_wait));
    }

    fn next_phase(&mut self, children: Children, handles: &Handles) -> Option<Phase> {
        let now = Instant::now();
        if let Phase::Prolog(hooks) | Phase::Epilog(hooks) = &self.phase
            && hooks.deadline().is_some_and(|time| time <= now)
        {
            self.claimed.processes().signal_all(signals::KILL);
        }
        match &mut self.phase {
            Phase::Prolog(hooks) => {
                let done = hooks.failures.is_empty() && hooks.advance(&self.claimed);
                let Some(node) = hooks.failures.pop() else {
                    return done.then_some(Phase::Launch(now));
                };
                self.events.push(AttemptEvent::PrologFailed(node));
                Some(Phase::Terminating(now))
            }
            Phase::Launch(time) if *time > now || self.claimed.job.is_suspended() => None,
            Phase::Launch(_) => Some(self.launch(handles)),
            Phase::Work => {
                let released = self.events.iter().any(|it| matches!(it, AttemptEvent::Released(_)));
                let done = released || self.claimed.job.is_batch() && self.script.is_none();
                done.then_some(Phase::Terminating(now))
            }
            Phase::Terminating(_) if children == Children::None => {
                self.close_steps(handles);
                if self.claimed.job.is_batch() {
                    self.claimed.job.exit = self.exit;
                }
                Some(Phase::Epilog(Hooks::after(&self.claimed)))
            }
            Phase::Terminating(time) if *time <= now => {
                cgroup::kill(self.claimed.cgroup.folders());
                self.claimed.processes().signal_all(signals::KILL);
                None
            }
            Phase::Epilog(hooks) => {
                if !hooks.advance(&self.claimed) {
                    return None;
                }
                if children::poll() != Children::None {
                    self.claimed.processes().signal_all(signals::KILL);
                    return None;
                }
                self.events
                    .extend(hooks.failures.drain(..).flatten().map(AttemptEvent::EpilogFailed));
                self.conclude(handles);
                Some(Phase::Over)
            }
            Phase::Terminating(_) | Phase::Over => None,
        }
    }

    fn launch(&mut self, handles: &Handles) -> Phase {
        let error = match self.claimed.start_script(handles).transpose() {
            Ok(script) => {
                self.script = script;
                return Phase::Work;
            }
            Err(error) => error,
        };
        tracing::error!("cannot launch job {}: {error}", self.claimed.job.id);
        let now = Instant::now();
        if is_worth_retrying(&error, now - *self.failing_since.get_or_insert(now)) {
            return Phase::Launch(now + LAUNCH_RETRY_DELAY);
        }
        self.events.push(AttemptEvent::LaunchFailed(error.to_string()));
        self.exit = Exit::NotLaunched;
        Phase::Terminating(now)
    }

    fn conclude(&mut self, handles: &Handles) {
        let mut consumed = meter::consumption([(&self.meter, 0)].into_iter());
        // The cgroup's figures are the script's only if it had no steps.
        if self.next_step == 0 {
            self.claimed.cgroup.complete(&mut consumed);
        }
        self.claimed.cgroup.remove(handles);
        let ending = Ending { exit: self.exit, consumed, out_of_memory: self.out_of_memory };
        self.events.push(AttemptEvent::Finished(Box::new(ending)));
        self.lease = None;
    }

    /// Collects the processes that have ended. Says whether any is left.
    fn reap(&mut self) -> Children {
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
                self.exit = exit;
                if let Some(cause) = status.failure() {
                    tracing::warn!("cannot run the script of job {}: {cause}", self.claimed.job.id);
                    self.exit = Exit::NotLaunched;
                }
                if let Some(line) = self.claimed.oom_notice(StepId::Batch) {
                    status.tell(&line);
                    self.out_of_memory = true;
                } else if killed_before_exec
                    && exit == Exit::Signal(signals::KILL)
                    && self.is_under_way()
                {
                    // It was killed while it still looked like a supervisor, and nothing has run.
                    self.phase = Phase::Launch(Instant::now());
                }
            }
            if let Phase::Prolog(hooks) | Phase::Epilog(hooks) = &mut self.phase {
                hooks.note_exit(pid, exit, self.claimed.job.id);
            } else if !self.connections.iter_mut().any(|it| it.note_exit(pid, serial, exit, used)) {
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
