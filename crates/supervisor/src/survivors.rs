//! Noticing processes that SIGKILL does not end, such as one that is stuck in a driver.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use slotline_controller::attempts::AttemptEvent;
use slotline_model::{Config, JobId};
use slotline_runtime::processes::Process;

use crate::countdown::duration;

/// Any process takes a moment to die, whatever `UnkillableStepTimeout` says.
const LEAST_TIMEOUT: Duration = Duration::from_secs(1);
const MOST_NAMED: usize = 3;

pub(crate) struct Survivors {
    job: JobId,
    timeout: Duration,
    first_killed: BTreeMap<u32, Instant>,
    reported: bool,
}

impl Survivors {
    pub(crate) fn new(job: JobId, config: &Config) -> Self {
        let timeout = duration(config.execution.unkillable_timeout).max(LEAST_TIMEOUT);
        Self { job, timeout, first_killed: BTreeMap::new(), reported: false }
    }

    pub(crate) fn were_reported(&self) -> bool {
        self.reported
    }

    /// Takes the processes that have just been sent SIGKILL. Names, once, those that had it long ago.
    pub(crate) fn check(&mut self, killed: &[Process]) -> Option<AttemptEvent> {
        let (now, before) = (Instant::now(), std::mem::take(&mut self.first_killed));
        let living = || killed.iter().filter(|process| !process.defunct);
        self.first_killed.extend(living().map(|it| (it.pid, *before.get(&it.pid).unwrap_or(&now))));
        let overdue =
            |it: &&Process| before.get(&it.pid).is_some_and(|&at| now - at >= self.timeout);
        // The name is the job's to choose, and is shown on others' terminals.
        let name = |it: &Process| format!("pid {} {}", it.pid, it.name.escape_debug());
        let names = living().filter(overdue).take(MOST_NAMED).map(name).join(", ");
        if self.reported || names.is_empty() {
            return None;
        }
        self.reported = true;
        tracing::error!("cannot kill processes of job {}: {names}", self.job);
        Some(AttemptEvent::Unkillable(names))
    }
}
