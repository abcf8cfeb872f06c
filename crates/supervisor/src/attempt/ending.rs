//! The end of an attempt: its processes go, its result is recorded, and then its Epilog runs.

use std::time::Instant;

use slotline_controller::attempts::{AttemptEvent, Ending};
use slotline_model::Outcome;
use slotline_runtime::children::{self, Children};
use slotline_runtime::{cgroup, signals};

use super::{Attempt, Phase};
use crate::countdown::duration;
use crate::handles::Handles;
use crate::hooks::Hooks;
use crate::meter;

impl Attempt {
    /// SIGTERM to every process, and SIGKILL after `KillWait`.
    pub(super) fn terminate(&mut self, outcome: Outcome) {
        if !self.is_under_way() {
            return;
        }
        self.begin_grace(outcome);
        let sent = match self.claimed.job.is_suspended() {
            // Its CPUs may be another job's, and it could act on SIGTERM only by running.
            true => &[signals::KILL][..],
            false => &[signals::TERMINATE, signals::CONTINUE],
        };
        sent.iter().for_each(|&signal| self.claimed.processes().signal_all(signal));
    }

    /// Tells the job why it is being ended, and gives it `KillWait`.
    pub(super) fn begin_grace(&mut self, outcome: Outcome) {
        if let Some((_, status)) = &mut self.script {
            let subject = format!("JOB {}", self.claimed.job.id);
            status.tell(&self.claimed.cancel_message(&subject, outcome));
        }
        self.connections.iter_mut().for_each(|it| it.tell_of_end(&self.claimed, outcome));
        self.lease = None;
        let kill_wait = duration(self.claimed.config.execution.kill_wait);
        self.phase = Phase::Terminating(Instant::now() + kill_wait);
    }

    pub(super) fn kill_all(&mut self) {
        cgroup::kill(self.claimed.cgroup.folders());
        let killed = self.claimed.processes().kill_all();
        self.events.extend(self.survivors.check(&killed));
    }

    /// Once the last of the job's own processes is gone.
    pub(super) fn prepare_epilog(&mut self, handles: &Handles) -> Phase {
        self.close_steps(handles);
        if self.claimed.job.runs_script() {
            self.claimed.job.exit = self.exit;
        }
        let hooks = Hooks::after(&self.claimed);
        if hooks.is_empty() {
            return self.conclude();
        }
        self.report_exit();
        Phase::Recording(hooks)
    }

    /// What it has reported is durable, or cannot be made so until it is over.
    pub(crate) fn note_recorded(&mut self) {
        if let Phase::Recording(hooks) = &mut self.phase {
            self.phase = Phase::Epilog(std::mem::take(hooks));
        }
    }

    /// Once the last hook has ended. `failed` are the nodes where one has failed.
    pub(super) fn end_epilog(&mut self, failed: Vec<String>) -> Phase {
        // A shutdown kills hooks too, and the node must not come back drained for that.
        if !self.shutting_down {
            self.events.extend(failed.into_iter().map(AttemptEvent::EpilogFailed));
        }
        self.conclude()
    }

    /// Kills what hooks have left behind. True if nothing was.
    pub(super) fn sweep_after_hooks(&mut self) -> bool {
        let clear = children::poll() == Children::None;
        if !clear {
            self.kill_all();
        }
        clear
    }

    /// For an end that will take a while. One that is over at once is recorded only then.
    pub(super) fn report_exit(&mut self) {
        self.exit_unreported = false;
        self.events.push(AttemptEvent::Exited(self.ending()));
    }

    fn conclude(&mut self) -> Phase {
        self.exit_unreported = false;
        self.events.push(AttemptEvent::Finished(self.ending()));
        self.claimed.cgroup.remove();
        self.lease = None;
        Phase::Over
    }

    fn ending(&self) -> Box<Ending> {
        let mut consumed = meter::consumption([(&self.meter, 0)].into_iter());
        self.claimed.cgroup.script.complete(&mut consumed, 1);
        Box::new(Ending { exit: self.exit, consumed, out_of_memory: self.out_of_memory })
    }
}
