//! A supervisor's state, and the loop that waits for something to do.

mod transaction;
mod upgrade;

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::{Controller, Role, SupervisorArgs, SupervisorLocks};
use slotline_controller::{Error, Result};
use slotline_model::JobId;
use slotline_runtime::descriptors::{self, Interest, PollSet};
use slotline_runtime::errors::OrLog;
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::wake_pipe::WakePipe;
use slotline_runtime::{detach, host, systemd};

use crate::attempt::Attempt;
use crate::cleanup::Cleanup;
use crate::countdown::duration;
use crate::election::Duty;
use crate::gpu_check::GpuCheck;
use crate::handles::Handles;
use crate::launcher_pipe::LauncherPipe;
use crate::watcher::Watcher;

/// How long it waits after a transaction that failed, as on a full disk.
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// How soon after some work it gives back the memory that the work took.
const RELEASE_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Supervisor {
    handles: Handles,
    signals: SignalFd,
    duty: Duty,
    /// While it waits a moment for another job.
    idle_pipe: Option<WakePipe>,
    launcher_pipe: Option<LauncherPipe>,
    /// It has been asked to launch a job, so its next transaction tests every lock.
    asked_to_launch: bool,
    /// The job whose lock it holds, and which it runs or clears away.
    job: Option<JobId>,
    attempt: Option<Attempt>,
    cleanup: Option<Cleanup>,
    gpu_check: GpuCheck,
    /// What has happened to that job and is not yet in the store.
    events: Vec<AttemptEvent>,
    next_transaction: Option<Instant>,
    next_release: Option<Instant>,
    /// The next transaction is to look for supervisors and commands that have died.
    check_deaths: bool,
    /// It has asked another to be the watcher, and may leave whatever came of that.
    asked_successor: bool,
    /// It has had SIGTERM: it ends its job, starts no other, and leaves.
    shutting_down: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Woken,
    Connection,
    /// Something of the job's is ready. The attempt finds out what.
    Job,
    WatcherGone,
    SupervisorExited,
}

impl Supervisor {
    pub(crate) fn start(args: SupervisorArgs) -> io::Result<Self> {
        let [locks] = descriptors::inherited().ok_or(io::ErrorKind::InvalidInput)?;
        detach::become_supervisor()?;
        let locks = SupervisorLocks::inherit(locks, &args.state_dir, args.job)?;
        if args.first {
            systemd::leave_callers_unit(
                args.state_dir.socket.is_some(),
                duration(args.kill_wait),
                args.yields,
            );
        }
        let mut controller = Controller::open(args.state_dir, Role::Supervisor)?;
        controller.lineage.inherit(args.attributes);
        Ok(Self {
            // Neither a logout nor a limit on the size of files is to end it.
            signals: SignalFd::open(&[
                signals::CHILD,
                signals::TERMINATE,
                signals::HANGUP,
                signals::FILE_TOO_LARGE,
            ])?,
            handles: Handles::open(controller, locks)?,
            duty: Duty::None,
            idle_pipe: None,
            launcher_pipe: None,
            asked_to_launch: false,
            job: args.job,
            attempt: None,
            cleanup: None,
            gpu_check: GpuCheck::default(),
            events: args.events,
            next_transaction: Some(Instant::now()),
            next_release: None,
            check_deaths: false,
            asked_successor: false,
            shutting_down: false,
        })
    }

    pub(crate) fn run(mut self) {
        loop {
            if self.next_transaction.take_if(|time| *time <= Instant::now()).is_some() {
                if self.transact().unwrap_or_else(|error| self.recover(&error)).is_break() {
                    return;
                }
                self.release_memory_soon();
            } else {
                self.wait().into_iter().for_each(|event| self.handle(event));
            }
            self.advance_job();
            self.watch();
            if self.gpu_check.advance() {
                self.transact_soon();
            }
            if self.next_release.take_if(|time| *time <= Instant::now()).is_some() {
                self.handles.release_memory();
            }
        }
    }

    fn is_free(&self) -> bool {
        self.cleanup.is_none() && self.attempt.as_ref().is_none_or(Attempt::is_over)
    }

    /// A result is never dropped: the transaction is tried again, unless another will record it or
    /// the cluster has been deleted.
    fn recover(&mut self, error: &Error) -> ControlFlow<()> {
        let handed_over = error.is_newer_store() && self.hand_over();
        if !handed_over {
            match self.job {
                Some(job) => tracing::error!("cannot update the store for job {job}: {error}"),
                None => tracing::error!("cannot update the store: {error}"),
            }
            self.next_transaction = Some(Instant::now() + RETRY_DELAY);
        }
        if error.is_newer_store() || self.is_cluster_deleted() {
            self.attempt.iter_mut().for_each(Attempt::note_recorded);
        }
        let done = self.is_free() && (handed_over || self.is_cluster_deleted());
        if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn is_cluster_deleted(&self) -> bool {
        self.handles.controller.is_deleted()
    }

    /// Does all that is due for its job outside the store.
    fn advance_job(&mut self) {
        self.take_signals();
        match &mut self.attempt {
            Some(attempt) => self.events.extend(attempt.advance(&self.handles)),
            // With no job it has nothing to say, and hangs up.
            None => drop(self.handles.accept()),
        }
        if let Some(event) = self.cleanup.as_mut().and_then(Cleanup::sweep) {
            self.cleanup.take_if(|_| matches!(event, AttemptEvent::Lost));
            self.events.push(event);
        }
        if !self.events.is_empty() {
            self.transact_soon();
        }
        if let Some(watcher) = self.attempt.as_mut().and_then(|it| it.new_watcher.take()) {
            self.duty = Duty::Watcher(watcher);
            self.transact_soon();
        }
    }

    fn take_signals(&mut self) {
        while let Some((signal, sender)) = self.signals.take_with_sender() {
            if signal == signals::TERMINATE && !self.shutting_down {
                self.shutting_down = true;
                self.attempt.iter_mut().for_each(|attempt| attempt.shut_down(sender));
                self.transact_soon();
            } else if signal == signals::HANGUP && !self.is_free() && !self.is_cluster_deleted() {
                self.handles.listen().or_log("make a supervisor's socket again");
            }
        }
    }

    /// Does all that is due if it is the watcher.
    fn watch(&mut self) {
        let (now, jobless) = (Instant::now(), self.job.is_none());
        let Some(watcher) = self.duty.watcher_mut() else { return };
        // One that stays only for others' jobs asks at each check whether it still must.
        let may_leave = jobless && watcher.wake_at.is_none();
        let pass_is_due = watcher.wake_at.is_some_and(|time| time <= host::now());
        if watcher.next_check() <= now {
            let found = watcher.check(&self.handles.controller);
            self.follow_up(found.map(|found| found || may_leave || self.is_cluster_deleted()));
            self.next_release = Some(now);
        }
        if pass_is_due {
            self.transact_soon();
        }
    }

    /// If the store could not be read, the transaction meets the same error and deals with it.
    fn follow_up(&mut self, found_something: Result<bool>) {
        if found_something.unwrap_or(true) {
            self.check_deaths = true;
            self.transact_soon();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Woken => {
                let pipes = self.idle_pipe.iter().chain(self.duty.watcher().map(|it| &it.pipe));
                self.asked_to_launch |=
                    self.launcher_pipe.as_ref().is_some_and(|it| it.pipe.drain());
                if pipes.filter(|pipe| pipe.drain()).count() > 0 || self.asked_to_launch {
                    self.transact_soon();
                }
            }
            Event::Connection => {
                self.handles.listener_ready.set(true);
                self.release_memory_soon();
            }
            Event::Job => {}
            Event::WatcherGone => self.replace_watcher(),
            Event::SupervisorExited => {
                let watcher = self.duty.watcher_mut();
                let found = watcher.map(|it| it.note_exits(&self.handles.controller));
                self.follow_up(found.unwrap_or(Ok(false)));
            }
        }
    }

    /// Only the one that is elected goes on to open the store.
    fn replace_watcher(&mut self) {
        let controller = &self.handles.controller;
        let elected = controller.lock().and_then(|_lock| self.duty.elect(&controller.state_dir));
        if elected.or_log("take the watcher's place").is_none() {
            // The transaction tries again.
            self.duty = Duty::None;
        }
        self.follow_up(Ok(!matches!(self.duty, Duty::Standby(_))));
    }

    /// One that is being retried keeps its delay.
    fn transact_soon(&mut self) {
        if self.next_transaction.is_none() || self.idle_pipe.is_some() {
            self.next_transaction = Some(Instant::now());
        }
    }

    fn release_memory_soon(&mut self) {
        self.next_release = Some(Instant::now() + RELEASE_DELAY);
    }

    fn wait(&self) -> Vec<Event> {
        let mut set = PollSet::default();
        set.add(&self.signals, Interest::Read, Event::Job);
        self.idle_pipe.iter().for_each(|pipe| set.add(pipe, Interest::Read, Event::Woken));
        self.launcher_pipe.iter().for_each(|it| set.add(&it.pipe, Interest::Read, Event::Woken));
        match &self.duty {
            Duty::None => {}
            Duty::Standby(waker) => set.add(waker, Interest::HangUp, Event::WatcherGone),
            Duty::Watcher(watcher) => {
                set.add(&watcher.pipe, Interest::Read, Event::Woken);
                set.add_borrowed(watcher.exits(), Interest::Read, Event::SupervisorExited);
            }
        }
        if let Some(listener) = &self.handles.listener
            && self.attempt.as_ref().is_none_or(Attempt::accepts_connections)
        {
            set.add(listener, Interest::Read, Event::Connection);
        }
        for (descriptor, interest) in self.attempt.iter().flat_map(Attempt::descriptors) {
            set.add_borrowed(descriptor, interest, Event::Job);
        }
        if let Some(descriptor) = self.gpu_check.probe.descriptor() {
            set.add_borrowed(descriptor, Interest::Read, Event::Job);
        }
        set.until(self.deadline())
    }

    fn deadline(&self) -> Option<Instant> {
        let watcher = self.duty.watcher();
        let deadlines = [
            self.next_transaction.or(watcher.and_then(Watcher::next_pass)),
            watcher.map(Watcher::next_check),
            self.next_release,
            self.gpu_check.probe.deadline(),
            self.attempt.as_ref().and_then(Attempt::deadline),
            self.cleanup.as_ref().map(Cleanup::deadline),
        ];
        deadlines.into_iter().flatten().min()
    }
}
