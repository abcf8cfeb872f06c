//! Who gets a signal that is sent to a job, and keeping a suspended job stopped.

use slotline_model::{Exit, Outcome, Signal, StepId};
use slotline_protocol::Recipients;
use slotline_protocol::supervisor::Delivery;
use slotline_runtime::errors::OrLog;
use slotline_runtime::processes::Process;
use slotline_runtime::signals;

use super::Attempt;
use crate::handles::Handles;
use crate::job_processes::SCRIPT_SERIAL;
use crate::sigterm::looks_terminated;
use crate::step::RunningStep;

impl Attempt {
    pub(super) fn deliver(&mut self, delivery: Delivery) {
        let Delivery { step, recipients, signal, .. } = delivery;
        let sent = signal.unwrap_or(signals::TERMINATE);
        self.sent_sigterm |= looks_terminated(Exit::Signal(sent));
        match (step, recipients) {
            (Some(StepId::Batch), _) => {
                self.signal_script(sent, self.claimed.config.execution.signal_children)
            }
            (None, Recipients::BatchShell) => self.signal_script(sent, false),
            (None, Recipients::All) => {
                self.signal_script(sent, true);
                self.signal_steps(None, Some(sent));
            }
            (Some(_), _) | (None, Recipients::Steps) => self.signal_steps(step, signal),
        }
    }

    fn signal_script(&mut self, signal: Signal, with_children: bool) {
        if !self.claimed.may_get(signal) {
            return;
        }
        let Some((pid, _)) = self.script else { return };
        match with_children {
            true => self.claimed.processes().signal_tasks(signal, |it| it == SCRIPT_SERIAL),
            false => signals::send(pid, signal),
        }
    }

    /// With no signal, it cancels them.
    fn signal_steps(&mut self, only: Option<StepId>, signal: Option<Signal>) {
        let named = |it: &RunningStep| {
            only.map_or(it.record.id != StepId::Interactive, |id| id == it.record.id)
        };
        for connection in &mut self.connections {
            match (connection.step().filter(|it| named(it)), signal) {
                (Some(step), Some(signal)) => step.signal(signal, &self.claimed),
                (Some(_), None) => connection.abort(&self.claimed, Outcome::Cancelled(None)),
                (None, _) => {}
            }
        }
    }

    /// Stops whatever of a suspended job runs: all of it at first, and later a task that was
    /// launched late or a process that something else has continued.
    pub(super) fn keep_stopped(&self, handles: &Handles) {
        let runs = |process: &Process| !process.stopped && !process.defunct;
        if self.claimed.job.is_suspended()
            && self.is_under_way()
            && self.claimed.processes().list().iter().any(runs)
        {
            // A command inside the job must not be stopped while it holds the writers' lock.
            let _lock = handles.controller.lock().or_log("take the writers' lock");
            self.claimed.processes().signal_all(signals::STOP);
            self.claimed.cgroup.set_frozen(true);
        }
    }

    pub(super) fn resume(&self) {
        self.claimed.cgroup.set_frozen(false);
        self.claimed.processes().signal_all(signals::CONTINUE);
    }
}
