//! One attempt of a job, from its Prolog until the last of its processes is gone.
//!
//! It acts at once on what it sees, and only then has it recorded. So a store that cannot be
//! written never keeps a job alive past its limit.

mod brief;
pub mod enclosure;
mod guests;
mod watch;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use slotline_model::{Exit, Job, JobState, Outcome, Signal, StepId, Work};
use slotline_runtime::bell::BellPull;
use slotline_runtime::children::{self, Children};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::{cgroup, signals, task};

pub use self::brief::{Brief, Program, complaint};
use self::enclosure::Enclosure;
use super::countdown::{Countdown, duration};
use super::hooks::Hooks;
use super::meter::{self, Meter};
use super::post::Post;
use super::steps::Guest;
use crate::ledger::{Ending, Report};

/// How soon to look again at processes that were sent SIGKILL, which may have forked meanwhile.
const SWEEP_PERIOD: Duration = Duration::from_millis(100);
pub const BRIEF: Duration = Duration::from_millis(100);
const LAUNCH_RETRY_DELAY: Duration = Duration::from_secs(1);

enum Phase {
    Prolog(Hooks),
    /// The script is to be started then. On a full disk that takes more than one try.
    Launch(Instant),
    Work,
    /// Whatever is left then gets SIGKILL.
    Wind(Instant),
    Epilog(Hooks),
    Over,
}

pub struct Attempt {
    brief: Brief,
    phase: Phase,
    script: Option<(u32, task::Report)>,
    exit: Exit,
    meter: Meter,
    out_of_memory: bool,
    /// It hangs up when the srun or salloc that holds the job dies.
    lease: Option<BellPull>,
    guests: Vec<Guest>,
    next_step: u32,
    next_serial: u64,
    countdown: Countdown,
    next_sample: Option<Instant>,
    reports: Vec<Report>,
}

impl Attempt {
    pub fn begin(mut brief: Brief, post: &Post) -> Self {
        brief.user = post.credentials(&brief.job.owner);
        brief.enclosure = Enclosure::build(&brief.job, &brief.config, post);
        let leased = brief.job.work == Work::Leased;
        let lease = leased.then(|| BellPull::find(&post.site.folder.waiter(brief.job.id)).ok()?);
        Self {
            phase: Phase::Prolog(Hooks::before(&brief)),
            script: None,
            exit: Exit::SUCCESS,
            meter: Meter::default(),
            out_of_memory: false,
            lease: lease.flatten(),
            guests: Vec::new(),
            next_step: 0,
            next_serial: Brief::SCRIPT + 1,
            countdown: Countdown::start(brief.config.execution.over_time_limit),
            next_sample: watch::next_sample(&brief),
            reports: Vec::new(),
            brief,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over)
    }

    pub fn was_brief(&self) -> bool {
        self.countdown.used() < BRIEF
    }

    /// Does all that is due, and gives what is to be recorded.
    pub fn advance(&mut self, post: &Post) -> Vec<Report> {
        loop {
            let children = self.reap();
            self.hear_guests(post);
            self.watch_lease();
            self.watch_clock();
            self.watch_usage();
            self.tend_steps(post);
            match self.next_phase(children, post) {
                Some(phase) => self.phase = phase,
                None => return std::mem::take(&mut self.reports),
            }
        }
    }

    /// Takes in the job's record as it now is in the store.
    pub fn follow(&mut self, job: Job, post: &Post) {
        if (job.id, job.restarts) != (self.brief.job.id, self.brief.job.restarts) {
            return;
        }
        match (self.brief.job.is_suspended(), job.is_suspended()) {
            (false, true) => {
                // A command inside the job must not be stopped in its turn at the store.
                let _turn = post.site.turn();
                signal_where(signals::STOP, |_| true);
            }
            (true, false) => signal_where(signals::CONTINUE, |_| true),
            _ => {}
        }
        self.countdown.follow(&job);
        self.brief.enclosure.pin(&job, post);
        self.brief.job = job;
        if let JobState::Stopping(fate) = self.brief.job.state {
            self.terminate(fate.outcome);
        }
    }

    pub fn descriptors(&self) -> impl Iterator<Item = (BorrowedFd<'_>, Interest)> {
        let guests = self.guests.iter().filter(|_| !self.is_over()).filter_map(Guest::descriptor);
        guests.chain(self.lease.as_ref().map(|lease| (lease.as_fd(), Interest::HangUp)))
    }

    /// When there is next something to do although nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        let own = match &self.phase {
            Phase::Prolog(hooks) | Phase::Epilog(hooks) => hooks.deadline(),
            Phase::Launch(time) | Phase::Wind(time) => Some(*time),
            Phase::Work => None,
            Phase::Over => return None,
        };
        if self.guests.iter().any(Guest::has_backlog) {
            return Some(Instant::now());
        }
        let limit = self.countdown.deadline(&self.brief.job).filter(|_| self.is_under_way());
        let steps = self.guests.iter().filter_map(|guest| guest.step()?.deadline(&self.countdown));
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
        if let Some((_, report)) = &mut self.script {
            report.tell(&self.brief.farewell(&format!("JOB {}", self.brief.job.id), outcome));
        }
        self.guests.iter_mut().for_each(|guest| guest.tell_of_end(&self.brief, outcome));
        signal_where(signals::TERMINATE, |_| true);
        signal_where(signals::CONTINUE, |_| true);
        self.lease = None;
        self.phase = Phase::Wind(Instant::now() + duration(self.brief.config.execution.kill_wait));
    }

    fn next_phase(&mut self, children: Children, post: &Post) -> Option<Phase> {
        let now = Instant::now();
        if let Phase::Prolog(hooks) | Phase::Epilog(hooks) = &self.phase
            && hooks.deadline().is_some_and(|time| time <= now)
        {
            signal_where(signals::KILL, |_| true);
        }
        match &mut self.phase {
            Phase::Prolog(hooks) => {
                let done = hooks.failures.is_empty() && hooks.advance(&self.brief);
                let Some(node) = hooks.failures.pop() else {
                    return done.then_some(Phase::Launch(now));
                };
                self.reports.push(Report::PrologFailed(node));
                Some(Phase::Wind(now))
            }
            Phase::Launch(time) if *time > now || self.brief.job.is_suspended() => None,
            Phase::Launch(_) => Some(match self.brief.start_script(post).transpose() {
                Ok(script) => {
                    self.script = script;
                    Phase::Work
                }
                Err(_) => Phase::Launch(now + LAUNCH_RETRY_DELAY),
            }),
            Phase::Work => {
                let released = self.reports.iter().any(|it| matches!(it, Report::Released(_)));
                let done = released || self.brief.job.is_batch() && self.script.is_none();
                done.then_some(Phase::Wind(now))
            }
            Phase::Wind(_) if children == Children::None => {
                self.close_steps(post);
                if self.brief.job.is_batch() {
                    self.brief.job.exit = self.exit;
                }
                Some(Phase::Epilog(Hooks::after(&self.brief)))
            }
            Phase::Wind(time) if *time <= now => {
                cgroup::kill(self.brief.enclosure.folders());
                signal_where(signals::KILL, |_| true);
                None
            }
            Phase::Epilog(hooks) => {
                if !hooks.advance(&self.brief) {
                    return None;
                }
                if children::poll() != Children::None {
                    signal_where(signals::KILL, |_| true);
                    return None;
                }
                self.reports.extend(hooks.failures.drain(..).flatten().map(Report::EpilogFailed));
                self.conclude(post);
                Some(Phase::Over)
            }
            Phase::Wind(_) | Phase::Over => None,
        }
    }

    fn conclude(&mut self, post: &Post) {
        let mut consumed = meter::consumption([(&self.meter, 0)].into_iter());
        // The cgroup's figures are the script's only if it had no steps.
        if self.next_step == 0 {
            self.brief.enclosure.complete(&mut consumed);
        }
        self.brief.enclosure.dismantle(post);
        let ending = Ending { exit: self.exit, consumed, out_of_memory: self.out_of_memory };
        self.reports.push(Report::Finished(Box::new(ending)));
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
            let serial = mark.map_or(Brief::SCRIPT, Mark::serial);
            let stillborn = script.is_some() && signalled && processes::is_only_forked(pid);
            let (exit, used) = children::reap(pid);
            if let Some((_, mut report)) = script {
                self.exit = if report.failed() { Exit::NotLaunched } else { exit };
                if let Some(line) = self.brief.oom_notice(StepId::Batch) {
                    report.tell(&line);
                    self.out_of_memory = true;
                } else if stillborn && exit == Exit::Signal(signals::KILL) && self.is_under_way() {
                    // It was killed while it still looked like a supervisor, and nothing has run.
                    self.phase = Phase::Launch(Instant::now());
                }
            }
            if let Phase::Prolog(hooks) | Phase::Epilog(hooks) = &mut self.phase {
                hooks.note_exit(pid, exit);
            } else if !self.guests.iter_mut().any(|it| it.note_exit(pid, serial, exit, used)) {
                self.meter.add_reaped(used);
            }
        }
    }

    fn watch_lease(&mut self) {
        let gone =
            |lease: &BellPull| descriptors::ready_within(lease, Interest::HangUp, Duration::ZERO);
        let leased = self.brief.job.work == Work::Leased;
        if leased && self.is_under_way() && self.lease.as_ref().is_none_or(gone) {
            self.reports.push(Report::Abandoned);
            self.terminate(Outcome::Cancelled(None));
        }
    }
}

/// Signals the job's processes, chosen by the serial of the task that each descends from.
pub fn signal_where(signal: Signal, chosen: impl Fn(u64) -> bool) {
    if children::poll() == Children::None {
        return;
    }
    let processes = processes::descendants().into_iter();
    let chosen = processes.filter(|it| chosen(it.mark.map_or(Brief::SCRIPT, Mark::serial)));
    chosen.for_each(|process| signals::send(process.pid, signal));
}
