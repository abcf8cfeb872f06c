//! One connection to a supervisor, and the step that it may run.

pub mod placement;
mod running;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use slotline_model::{Exit, NodeGrant, Outcome, Step, Uid};
use slotline_runtime::descriptors::Interest;
use slotline_runtime::processes::Usage;
use slotline_runtime::signals;

pub use self::running::Running;
use super::attempt::Brief;
use super::countdown::Countdown;
use super::post::Post;
use super::{Launch, News, Order, StepAsk, StepRefusal};
use crate::host::Channel;
use crate::ledger::Report;

pub struct Guest {
    pub uid: Uid,
    /// None once it has hung up.
    channel: Option<Channel>,
    errand: Errand,
}

enum Errand {
    None,
    Waiting {
        ask: Box<StepAsk>,
        told: bool,
    },
    Running(Box<Running>),
    /// Its step has ended the job. It hears so once that is on record.
    Leaving,
}

impl Guest {
    pub fn new(channel: Channel, uid: Uid) -> Self {
        Self { uid, channel: Some(channel), errand: Errand::None }
    }

    pub fn descriptor(&self) -> Option<(BorrowedFd<'_>, Interest)> {
        self.channel.as_ref().map(|channel| (channel.as_fd(), channel.interest()))
    }

    pub fn has_backlog(&self) -> bool {
        self.channel.as_ref().is_some_and(Channel::has_backlog)
    }

    pub fn is_silent(&self) -> bool {
        matches!(self.errand, Errand::None)
    }

    pub fn has_left(&self) -> bool {
        self.channel.is_none() && self.step().is_none()
    }

    pub fn wanted(&self) -> Option<&StepAsk> {
        if let Errand::Waiting { ask, .. } = &self.errand { Some(ask) } else { None }
    }

    pub fn step(&self) -> Option<&Running> {
        if let Errand::Running(step) = &self.errand { Some(step) } else { None }
    }

    pub fn step_mut(&mut self) -> Option<&mut Running> {
        if let Errand::Running(step) = &mut self.errand { Some(step) } else { None }
    }

    /// A guest that hangs up takes its tasks with it.
    pub fn next_order(&mut self) -> Option<Order> {
        self.channel.as_mut()?.poll().unwrap_or_else(|_| {
            self.channel = None;
            self.step().into_iter().for_each(|step| step.signal(signals::KILL));
            None
        })
    }

    pub fn tell(&mut self, news: &News) {
        self.channel.iter_mut().for_each(|channel| channel.post(news));
    }

    pub fn ask_for(&mut self, ask: StepAsk) {
        if self.is_silent() {
            self.errand = Errand::Waiting { ask: Box::new(ask), told: false };
        }
    }

    pub fn keep_waiting(&mut self) {
        if let Errand::Waiting { told: told @ false, .. } = &mut self.errand {
            *told = true;
            self.tell(&News::Busy);
        }
    }

    pub fn refuse(&mut self, refusal: StepRefusal) {
        self.errand = Errand::None;
        self.tell(&News::Refused(refusal));
    }

    pub fn grant(
        &mut self,
        record: Step,
        shares: Vec<NodeGrant>,
        serial: &mut u64,
        clock: &Countdown,
    ) {
        if let Errand::Waiting { ask, .. } = std::mem::replace(&mut self.errand, Errand::None) {
            let step = Running::new(*ask, record, shares, *serial, clock);
            *serial += u64::from(step.record.tasks);
            self.tell(&News::Granted(step.grant.clone()));
            self.errand = Errand::Running(Box::new(step));
        }
    }

    pub fn launch(&mut self, launch: Launch, brief: &Brief, post: &Post) {
        let (Some(channel), Errand::Running(step)) = (&mut self.channel, &mut self.errand) else {
            return;
        };
        let task = launch.task;
        if let Some(exit) = step.launch(launch, || channel.take_descriptor(), brief, post) {
            self.tell(&News::Exited { task, exit });
        }
    }

    /// Whether the process was of this guest's step.
    pub fn note_exit(&mut self, pid: u32, serial: u64, exit: Exit, used: Usage) -> bool {
        let Some(step) = self.step_mut() else { return false };
        let task = step.note_exit(pid, exit);
        let serial = task.map_or(serial, |task| step.serial_of(task));
        let ours = step.meter_of(serial).map(|meter| meter.add_reaped(used)).is_some();
        task.into_iter().for_each(|task| self.tell(&News::Exited { task, exit }));
        ours
    }

    /// The whole job is being ended, and the signals are the job's to send.
    pub fn tell_of_end(&mut self, brief: &Brief, outcome: Outcome) {
        if let Some(step) = self.step_mut() {
            let line = step.doom(brief, outcome);
            self.tell(&News::Aborted(line));
        }
    }

    pub fn abort(&mut self, brief: &Brief, outcome: Outcome) {
        self.tell_of_end(brief, outcome);
        self.step_mut().into_iter().for_each(|step| step.cancel(brief));
    }

    pub fn watch_clock(&mut self, brief: &Brief, clock: &Countdown) {
        if self.step_mut().is_some_and(|step| step.check_clock(clock)) {
            self.abort(brief, Outcome::Timeout);
        }
    }

    /// Blames a step that is about to end for what the kernel has killed. True if it ends the job.
    pub fn check_memory(&mut self, brief: &mut Brief) -> bool {
        let Some(step) = self.step_mut().filter(|step| step.is_done(true) && step.has_failed())
        else {
            return false;
        };
        let Some(line) = brief.oom_notice(step.record.id) else { return false };
        step.record.outcome = Some(Outcome::OutOfMemory);
        let ends_job = step.ends_job();
        self.tell(&News::Notice(line));
        ends_job
    }

    /// Ends its step if that has nothing left to run, and gives what is still to be recorded.
    pub fn close_step(&mut self, regardless: bool, post: &Post) -> Vec<Report> {
        let more_may_come = self.channel.is_some() && !regardless;
        let Some(step) = self.step().filter(|step| step.is_done(more_may_come)) else {
            return Vec::new();
        };
        step.signal(signals::KILL);
        let record = step.concluded();
        let (job, exit, ended) = (record.job, record.exit, Report::StepEnded(Box::new(record)));
        if step.ends_job() && self.channel.is_some() {
            self.errand = Errand::Leaving;
            return vec![ended, Report::Released(exit)];
        }
        // The script may look its step up as soon as srun returns.
        let noted = post.site.note(|ledger| ledger.record(job, ended.clone()));
        self.errand = Errand::None;
        self.tell(&News::Ended);
        noted.map_or(vec![ended], |()| Vec::new())
    }

    pub fn dismiss(mut self, deadline: Instant) {
        match self.errand {
            Errand::Leaving => self.tell(&News::Ended),
            _ => self.tell(&News::Refused(StepRefusal::JobEnded)),
        }
        let _ = self.channel.map(|mut channel| channel.drain(deadline));
    }
}
