//! What a supervisor listens to, which is also how others know what it is there for.
//!
//! They change only during its turn at the store, so that no pass counts on one that is leaving.

use std::io;

use slotline_model::Timestamp;
use slotline_runtime::wake_pipe::{WakePipe, Waker};

use slotline_controller::host::StateDir;

#[derive(Default)]
pub(crate) struct WakePipes {
    /// While it will see to jobs that need a supervisor.
    doorbell: Option<WakePipe>,
    /// While it would take one itself.
    bench: Option<WakePipe>,
    /// While it is the sleeper, with when the next pass is due.
    alarm: Option<(WakePipe, Timestamp)>,
}

impl WakePipes {
    pub(crate) fn open_door(&mut self, state_dir: &StateDir) -> io::Result<()> {
        if self.doorbell.is_none() {
            self.doorbell = Some(WakePipe::listen(&state_dir.doorbell())?);
        }
        Ok(())
    }

    pub(crate) fn sit_down(&mut self, state_dir: &StateDir) {
        self.bench = WakePipe::listen(&state_dir.bench()).ok();
    }

    pub(crate) fn stand_up(&mut self) {
        self.bench = None;
    }

    pub(crate) fn is_on_bench(&self) -> bool {
        self.bench.is_some()
    }

    /// Becomes the sleeper if one is needed and there is none, and stops being it if none is.
    pub(crate) fn set_alarm(
        &mut self,
        wake_at: Option<Timestamp>,
        state_dir: &StateDir,
    ) -> io::Result<()> {
        let mut wake_pipe = self.alarm.take().map(|(wake_pipe, _)| wake_pipe);
        if wake_pipe.is_none() && wake_at.is_some() && Waker::open(&state_dir.alarm())?.is_none() {
            wake_pipe = Some(WakePipe::listen(&state_dir.alarm())?);
        }
        self.alarm = wake_pipe.zip(wake_at);
        Ok(())
    }

    pub(crate) fn alarm(&self) -> Option<Timestamp> {
        self.alarm.as_ref().map(|(_, time)| *time)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &WakePipe> {
        self.doorbell
            .iter()
            .chain(&self.bench)
            .chain(self.alarm.iter().map(|(wake_pipe, _)| wake_pipe))
    }
}
