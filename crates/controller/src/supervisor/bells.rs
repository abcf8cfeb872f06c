//! What a supervisor listens to, which is also how others know what it is there for.
//!
//! They change only during its turn at the store, so that no pass counts on one that is leaving.

use std::io;

use slotline_model::Timestamp;
use slotline_runtime::bell::{Bell, BellPull};

use crate::host::Folder;

#[derive(Default)]
pub struct Bells {
    /// While it will see to jobs that need a supervisor.
    doorbell: Option<Bell>,
    /// While it would take one itself.
    bench: Option<Bell>,
    /// While it is the sleeper, with when the next pass is due.
    alarm: Option<(Bell, Timestamp)>,
}

impl Bells {
    pub fn open_door(&mut self, folder: &Folder) -> io::Result<()> {
        if self.doorbell.is_none() {
            self.doorbell = Some(Bell::listen(&folder.doorbell())?);
        }
        Ok(())
    }

    pub fn sit_down(&mut self, folder: &Folder) {
        self.bench = Bell::listen(&folder.bench()).ok();
    }

    pub fn stand_up(&mut self) {
        self.bench = None;
    }

    pub fn is_on_bench(&self) -> bool {
        self.bench.is_some()
    }

    /// Becomes the sleeper if one is needed and there is none, and stops being it if none is.
    pub fn set_alarm(&mut self, wake_at: Option<Timestamp>, folder: &Folder) -> io::Result<()> {
        let mut bell = self.alarm.take().map(|(bell, _)| bell);
        if bell.is_none() && wake_at.is_some() && BellPull::find(&folder.alarm())?.is_none() {
            bell = Some(Bell::listen(&folder.alarm())?);
        }
        self.alarm = bell.zip(wake_at);
        Ok(())
    }

    pub fn alarm(&self) -> Option<Timestamp> {
        self.alarm.as_ref().map(|(_, time)| *time)
    }

    pub fn all(&self) -> impl Iterator<Item = &Bell> {
        self.doorbell.iter().chain(&self.bench).chain(self.alarm.iter().map(|(bell, _)| bell))
    }
}
