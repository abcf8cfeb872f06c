//! A task's epilogs are started as it is reaped, so that its job is never seen without a process.

use std::time::Instant;

use slotline_model::Exit;
use slotline_runtime::task::StartStatus;

use super::{Attempt, Phase};
use crate::claimed_job::error_line;
use crate::countdown::duration;
use crate::handles::Handles;

impl Attempt {
    pub(super) fn start_script_epilog(&mut self, pid: u32, status: StartStatus, handles: &Handles) {
        if self.exit == Exit::NotLaunched || matches!(self.phase, Phase::Launch(_)) {
            return;
        }
        if let Some(epilog) = self.claimed.start_script_epilog(pid, handles) {
            self.script_epilog = Some((epilog, status));
            self.make_time_for_epilog();
        }
    }

    /// For any process that has ended.
    pub(super) fn follow_exit(&mut self, pid: u32, exit: Exit, handles: &Handles) {
        if let Some((_, mut status)) = self.script_epilog.take_if(|it| it.0 == pid)
            && exit != Exit::SUCCESS
        {
            status.tell(&error_line(&format!("TaskEpilog failed status={}", exit.status())));
        }
        if self.connections.iter_mut().any(|it| it.follow_exit(pid, exit, &self.claimed, handles)) {
            self.make_time_for_epilog();
        }
    }

    /// A task that took SIGKILL has used the job's `KillWait` up.
    fn make_time_for_epilog(&mut self) {
        let now = Instant::now();
        if let Phase::Terminating(time) = &mut self.phase
            && *time <= now
        {
            *time = now + duration(self.claimed.config.execution.kill_wait);
        }
    }
}
