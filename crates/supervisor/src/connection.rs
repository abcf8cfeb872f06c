//! One connection to a supervisor, and the step that it may run.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use slotline_controller::attempts::{self, AttemptEvent};
use slotline_controller::host::Channel;
use slotline_model::{Exit, Outcome, Step, Uid};
use slotline_protocol::supervisor::{
    Launch, StepAsk, StepGrant, StepRefusal, SupervisorReply, SupervisorRequest,
};
use slotline_runtime::descriptors::Interest;
use slotline_runtime::errors::OrLog;
use slotline_runtime::processes::Usage;
use slotline_runtime::signals;

use crate::claimed_job::{ClaimedJob, error_line};
use crate::countdown::Countdown;
use crate::handles::Handles;
use crate::node_part::NodePart;
use crate::step::{Output, RunningStep};

pub(crate) struct Connection {
    pub uid: Uid,
    /// None once it has hung up.
    channel: Option<Channel>,
    state: ConnectionState,
}

enum ConnectionState {
    None,
    Waiting {
        ask: Box<StepAsk>,
        told: bool,
    },
    Running(Box<RunningStep>),
    /// Its step has ended the job. It hears so once that is on record.
    Leaving,
}

impl Connection {
    pub(crate) fn new(channel: Channel, uid: Uid) -> Self {
        Self { uid, channel: Some(channel), state: ConnectionState::None }
    }

    pub(crate) fn descriptor(&self) -> Option<(BorrowedFd<'_>, Interest)> {
        self.channel.as_ref().map(|channel| (channel.as_fd(), channel.interest()))
    }

    pub(crate) fn has_backlog(&self) -> bool {
        self.channel.as_ref().is_some_and(Channel::has_backlog)
    }

    pub(crate) fn is_silent(&self) -> bool {
        matches!(self.state, ConnectionState::None)
    }

    pub(crate) fn has_left(&self) -> bool {
        self.channel.is_none() && self.step().is_none()
    }

    pub(crate) fn wanted(&self) -> Option<&StepAsk> {
        if let ConnectionState::Waiting { ask, .. } = &self.state { Some(ask) } else { None }
    }

    pub(crate) fn told_to_wait(&self) -> Option<&StepAsk> {
        if let ConnectionState::Waiting { ask, told: true } = &self.state {
            Some(ask)
        } else {
            None
        }
    }

    pub(crate) fn step(&self) -> Option<&RunningStep> {
        if let ConnectionState::Running(step) = &self.state { Some(step) } else { None }
    }

    pub(crate) fn step_mut(&mut self) -> Option<&mut RunningStep> {
        if let ConnectionState::Running(step) = &mut self.state { Some(step) } else { None }
    }

    /// A client that hangs up takes its tasks with it.
    pub(crate) fn next_request(&mut self) -> Option<SupervisorRequest> {
        self.channel.as_mut()?.poll().unwrap_or_else(|_| {
            self.channel = None;
            self.step().into_iter().for_each(|step| step.signal_all(signals::KILL));
            None
        })
    }

    pub(crate) fn tell(&mut self, reply: &SupervisorReply) {
        self.channel.iter_mut().for_each(|channel| channel.send_or_queue(reply));
    }

    pub(crate) fn take_descriptor(&mut self) -> Option<OwnedFd> {
        self.channel.as_mut()?.take_descriptor()
    }

    /// Hands its srun a socket, without waiting. Gives its step's grant unless that fails.
    pub(crate) fn attach(&mut self, socket: Option<OwnedFd>) -> Option<StepGrant> {
        let grant =
            self.step().filter(|step| socket.is_none() || step.is_attachable())?.grant.clone();
        if let Some(socket) = socket {
            // A descriptor goes with the first bytes that are sent, so nothing may be queued.
            let channel = self.channel.as_mut().filter(|it| it.interest() == Interest::Read)?;
            let sent =
                channel.send(&SupervisorReply::Attached, &[socket.as_fd()], Some(Instant::now()));
            sent.or_log("pass sattach on to srun")?;
        }
        Some(grant)
    }

    pub(crate) fn ask_for(&mut self, ask: StepAsk) {
        if self.is_silent() {
            self.state = ConnectionState::Waiting { ask: Box::new(ask), told: false };
        }
    }

    pub(crate) fn keep_waiting(&mut self) {
        if let ConnectionState::Waiting { told: told @ false, .. } = &mut self.state {
            *told = true;
            self.tell(&SupervisorReply::Busy);
        }
    }

    pub(crate) fn refuse(&mut self, refusal: StepRefusal) {
        self.state = ConnectionState::None;
        self.tell(&SupervisorReply::Refused(refusal));
    }

    pub(crate) fn grant(
        &mut self,
        record: Step,
        parts: Vec<NodePart>,
        serial: &mut u64,
        clock: &Countdown,
        claimed: &ClaimedJob,
    ) {
        if let ConnectionState::Waiting { ask, .. } =
            std::mem::replace(&mut self.state, ConnectionState::None)
        {
            let step = RunningStep::new(*ask, record, parts, *serial, clock, claimed);
            *serial += u64::from(step.record.tasks);
            self.tell(&SupervisorReply::Granted(step.grant.clone()));
            self.state = ConnectionState::Running(Box::new(step));
        }
    }

    pub(crate) fn launch(&mut self, launch: Launch, claimed: &ClaimedJob, handles: &Handles) {
        let (Some(channel), ConnectionState::Running(step)) = (&mut self.channel, &mut self.state)
        else {
            return;
        };
        let task = launch.task;
        let exit = step.launch(launch, || channel.take_descriptor(), claimed, handles);
        for notice in step.notices(task, &claimed.config) {
            channel.send_or_queue(&SupervisorReply::Notice(notice));
        }
        if let Some(exit) = exit {
            self.tell(&SupervisorReply::Exited { task, exit });
        }
    }

    /// Whether the process was of this connection's step.
    pub(crate) fn note_exit(&mut self, pid: u32, serial: u64, exit: Exit, used: Usage) -> bool {
        let Some(step) = self.step_mut() else { return false };
        let task = step.note_exit(pid, exit);
        let serial = task.map_or(serial, |task| step.serial_of(task));
        let ours = step.meter_of(serial).map(|meter| meter.add_reaped(used)).is_some();
        task.into_iter().for_each(|task| self.tell(&SupervisorReply::Exited { task, exit }));
        ours
    }

    /// Starts the epilogs of the task that a process was, or says how they ended. It comes before
    /// [`note_exit`](Self::note_exit). True if some have been started.
    pub(crate) fn follow_exit(
        &mut self,
        pid: u32,
        exit: Exit,
        claimed: &ClaimedJob,
        handles: &Handles,
    ) -> bool {
        let Some(step) = self.step_mut() else { return false };
        if let Some(task) = step.task_of(pid) {
            return step.start_epilogs(task.global, pid, claimed, handles);
        }
        if step.note_epilog_exit(pid).is_some() && exit != Exit::SUCCESS {
            let text = format!("TaskEpilog failed status={}", exit.status());
            self.tell(&SupervisorReply::Notice(error_line(&text)));
        }
        false
    }

    /// The whole job is being ended, and the signals are the job's to send.
    pub(crate) fn tell_of_end(&mut self, claimed: &ClaimedJob, outcome: Outcome) {
        if let Some(step) = self.step_mut() {
            let line = step.mark_ending(claimed, outcome);
            self.tell(&SupervisorReply::Aborted(line));
        }
    }

    pub(crate) fn abort(&mut self, claimed: &ClaimedJob, outcome: Outcome) {
        self.tell_of_end(claimed, outcome);
        self.step_mut().into_iter().for_each(|step| step.cancel(claimed));
    }

    pub(crate) fn watch_clock(&mut self, claimed: &ClaimedJob, clock: &Countdown) {
        if self.step_mut().is_some_and(|step| step.check_clock(clock)) {
            self.abort(claimed, Outcome::Timeout);
        }
    }

    /// Blames a step that is about to end for what the kernel has killed. True if it ends the job.
    pub(crate) fn check_memory(&mut self) -> bool {
        let Some(step) = self.step_mut().filter(|step| step.is_done(true) && step.has_failed())
        else {
            return false;
        };
        let Some(text) = step.cgroup.oom_notice(step.record.job, step.record.id) else {
            return false;
        };
        step.record.outcome = Some(Outcome::OutOfMemory);
        let ends_job = step.ends_job();
        self.tell(&SupervisorReply::Notice(error_line(&text)));
        ends_job
    }

    /// Ends its step if that has nothing left to run, and gives what is still to be recorded.
    pub(crate) fn close_step(&mut self, regardless: bool, handles: &Handles) -> Vec<AttemptEvent> {
        let more_may_come = self.channel.is_some() && !regardless;
        let Some(step) = self.step().filter(|step| step.is_done(more_may_come)) else {
            return Vec::new();
        };
        step.signal_all(signals::KILL);
        if more_may_come && matches!(step.output, Output::Flowing | Output::Flushing) {
            self.ask_to_flush();
            return Vec::new();
        }
        let record = step.concluded();
        step.cgroup.clear();
        let (job, exit, ended) =
            (record.job, record.exit, AttemptEvent::StepEnded(Box::new(record)));
        if step.ends_job() && self.channel.is_some() {
            self.state = ConnectionState::Leaving;
            return vec![ended, AttemptEvent::Released(exit)];
        }
        // The script may look its step up as soon as srun returns.
        let noted = handles.controller.write_step(|tx| attempts::record(tx, job, ended.clone()));
        self.state = ConnectionState::None;
        self.tell(&SupervisorReply::Ended);
        // If it could not be, the supervisor's own transaction tries again and logs why.
        noted.map_or(vec![ended], |()| Vec::new())
    }

    fn ask_to_flush(&mut self) {
        if let Some(step) = self.step_mut().filter(|step| step.output == Output::Flowing) {
            step.output = Output::Flushing;
            self.tell(&SupervisorReply::TasksEnded);
        }
    }

    pub(crate) fn note_flushed(&mut self, lost: bool) {
        if let Some(step) = self.step_mut() {
            step.output = if lost { Output::Lost } else { Output::Settled };
        }
    }

    pub(crate) fn close(mut self, deadline: Instant) {
        match self.state {
            ConnectionState::Leaving => self.tell(&SupervisorReply::Ended),
            _ => self.tell(&SupervisorReply::Refused(StepRefusal::JobEnded)),
        }
        // A client that has left, or does not read, goes without.
        let _ = self.channel.map(|mut channel| channel.drain(deadline));
    }
}
