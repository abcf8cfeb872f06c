//! The process that runs one job at a time, and leaves when there is none.
//!
//! It alternates between a round at the store and a wait. While jobs wait on the clock, one
//! supervisor is also the *sleeper*, which stays to make the pass when their time comes.

mod attempt;
mod claimed_job;
mod cleanup;
mod connection;
mod countdown;
mod handles;
mod hooks;
mod job_cgroup;
mod meter;
mod placement;
mod step;
mod transaction;
mod wake_pipes;

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_model::JobId;
use slotline_runtime::descriptors::{self, Interest, PollSet};
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::wake_pipe::WakePipe;
use slotline_runtime::{detach, host, systemd};

use self::attempt::Attempt;
use self::cleanup::Cleanup;
use self::handles::Handles;
use self::wake_pipes::WakePipes;
use slotline_controller::host::{Controller, Role, SupervisorArgs, SupervisorLocks};
use slotline_controller::{Error, attempts::AttemptEvent};

/// How often it looks for what a killed process has left undone.
const CHECK_PERIOD: Duration = Duration::from_secs(3);
/// How long it waits after a round that failed, as on a full disk.
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// Every `main` calls this first. In a process that was started as a supervisor it never returns.
pub fn run_if_asked() {
    if let Some(args) = SupervisorArgs::received() {
        std::process::exit(Supervisor::start(args).map(Supervisor::run).is_err().into());
    }
}

struct Supervisor {
    handles: Handles,
    children: SignalFd,
    pipes: WakePipes,
    /// The job whose lock it holds, and which it runs or salvages.
    job: Option<JobId>,
    attempt: Option<Attempt>,
    cleanup: Option<Cleanup>,
    /// What has happened to that job and is not yet in the store.
    reports: Vec<AttemptEvent>,
    next_round: Option<Instant>,
    next_check: Instant,
    /// When it gives back memory, which is not worth it for a brief job.
    next_rest: Option<Instant>,
    /// Its patrol has found something wrong.
    troubled: bool,
}

enum Event<'b> {
    Woken(&'b WakePipe),
    Connection,
    Other,
}

impl Supervisor {
    fn start(args: SupervisorArgs) -> io::Result<Self> {
        let [locks] = descriptors::inherited().ok_or(io::ErrorKind::InvalidInput)?;
        detach::become_supervisor()?;
        if args.first {
            systemd::leave_callers_unit(args.state_dir.socket.is_some());
        }
        Ok(Self {
            // Neither a logout nor a limit on the size of files is to end it.
            children: SignalFd::open(&[signals::CHILD, signals::HANGUP, signals::FILE_TOO_LARGE])?,
            handles: Handles::take(
                Controller::open(args.state_dir, Role::Supervisor)?,
                locks.into(),
            )?,
            pipes: WakePipes::default(),
            job: args.job,
            attempt: None,
            cleanup: None,
            reports: args.reports,
            next_round: Some(Instant::now()),
            next_check: Instant::now() + CHECK_PERIOD,
            next_rest: None,
            troubled: false,
        })
    }

    fn run(mut self) {
        loop {
            if self.next_round.take_if(|time| *time <= Instant::now()).is_some() {
                if self.round().unwrap_or_else(|error| self.recover(&error)).is_break() {
                    return;
                }
            } else {
                self.wait();
            }
            self.attend();
        }
    }

    fn is_free(&self) -> bool {
        self.cleanup.is_none() && self.attempt.as_ref().is_none_or(Attempt::is_over)
    }

    /// A result is never dropped: the round is tried again, unless another will record it or the
    /// cluster has been deleted.
    fn recover(&mut self, error: &Error) -> ControlFlow<()> {
        self.next_round = Some(Instant::now() + RETRY_DELAY);
        let relieved = error.is_newer_store() && self.hand_over().is_some();
        let done = self.is_free()
            && (relieved || !self.handles.controller.state_dir.supervisors_lock().exists());
        if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// A later release has migrated the store. Its program takes over the queue at once, and this
    /// one's job when that has ended. None if there is a result that nobody has taken.
    fn hand_over(&mut self) -> Option<()> {
        let was_listening = std::mem::take(&mut self.pipes).all().count() > 0;
        let (program, state_dir) = (detach::replacement(), &self.handles.controller.state_dir);
        let start = |job, reports, locks: &SupervisorLocks| {
            let args = SupervisorArgs { state_dir: state_dir.clone(), job, reports, first: false };
            args.start(program.as_ref()?.as_ref(), locks).ok()
        };
        let start_apart = |reports| start(None, reports, &SupervisorLocks::new(state_dir).ok()?);
        // Each step goes ahead by itself, since a mandate must fit in one variable.
        self.reports.retain(|report| {
            !matches!(report, AttemptEvent::StepEnded(_))
                || start_apart(vec![report.clone()]).is_none()
        });
        if self.is_free() && self.job.is_some() {
            return start(self.job, self.reports.clone(), &self.handles.locks);
        }
        was_listening.then(|| start_apart(Vec::new()));
        self.reports.is_empty().then_some(())
    }

    /// Does all that is due outside the store.
    fn attend(&mut self) {
        while self.children.take().is_some() {}
        match &mut self.attempt {
            Some(attempt) => self.reports.extend(attempt.advance(&self.handles)),
            None => drop(self.handles.accept()),
        }
        self.reports.extend(self.cleanup.take_if(|it| it.sweep()).map(|_| AttemptEvent::Lost));
        if !self.reports.is_empty() || self.pipes.alarm().is_some_and(|time| time <= host::now()) {
            self.call_round();
        }
        if self.next_check <= Instant::now() {
            self.next_check = Instant::now() + CHECK_PERIOD;
            self.next_rest.get_or_insert_with(Instant::now);
            self.check();
        }
        if self.next_rest.take_if(|time| *time <= Instant::now()).is_some() {
            self.handles.rest();
        }
    }

    fn check(&mut self) {
        let controller = &self.handles.controller;
        let seen = controller.read(|tx| {
            let job = self.job.map(|id| tx.job(id)).transpose()?.flatten();
            let alarm_moved = self.pipes.alarm().is_some_and(|time| Some(time) != tx.wake_at());
            Ok((job, alarm_moved || controller.needs_pass(tx)?))
        });
        let (job, troubled) = seen.unwrap_or((None, true));
        if let Some((attempt, job)) = self.attempt.as_mut().zip(job) {
            attempt.follow(job, &self.handles);
        }
        self.troubled |= troubled || !controller.state_dir.supervisors_lock().exists();
        if self.troubled {
            self.call_round();
        }
    }

    /// One that is being retried keeps its delay.
    fn call_round(&mut self) {
        if self.next_round.is_none() || self.pipes.is_on_bench() {
            self.next_round = Some(Instant::now());
        }
    }

    fn wait(&mut self) {
        let mut waiting = PollSet::default();
        waiting.add(&self.children, Interest::Read, Event::Other);
        self.pipes
            .all()
            .for_each(|wake_pipe| waiting.add(wake_pipe, Interest::Read, Event::Woken(wake_pipe)));
        if self.attempt.as_ref().is_none_or(Attempt::accepts_connections) {
            waiting.add(&self.handles.listener, Interest::Read, Event::Connection);
        }
        for (descriptor, interest) in self.attempt.iter().flat_map(Attempt::descriptors) {
            waiting.add_borrowed(descriptor, interest, Event::Other);
        }
        let mut woken = false;
        for event in waiting.until(Some(self.deadline())) {
            match event {
                Event::Woken(wake_pipe) => woken |= wake_pipe.drain(),
                Event::Connection => self.handles.listener_ready.set(true),
                Event::Other => {}
            }
        }
        if woken {
            self.call_round();
        }
    }

    /// The wall clock may be stepped meanwhile. The patrol bounds the harm of that.
    fn deadline(&self) -> Instant {
        let alarm = self.pipes.alarm().map(|time| Instant::now() + host::until(time));
        let work = self
            .attempt
            .as_ref()
            .and_then(Attempt::deadline)
            .or(self.cleanup.as_ref().map(Cleanup::deadline));
        [self.next_round.or(alarm), self.next_rest, work]
            .into_iter()
            .flatten()
            .fold(self.next_check, Instant::min)
    }
}
