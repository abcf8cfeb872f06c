//! Clearing away what the job of a dead supervisor left running. Until that is gone, the job keeps
//! its resources.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::output_is_open;
use slotline_model::{Config, Job};
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::{cgroup, pid_namespace, signals};

use crate::handles::Handles;
use crate::survivors::Survivors;

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Cleanup {
    /// None after a reboot, which has left nothing.
    mark: Option<Mark>,
    cgroups: Vec<PathBuf>,
    /// The job, where `hidepid` may hide some of its processes.
    partly_hidden: Option<Box<Job>>,
    began: Instant,
    survivors: Survivors,
}

impl Cleanup {
    pub(crate) fn of(job: &Job, config: &Config, handles: &Handles) -> Self {
        let supervisor = job.supervisor().filter(|supervisor| supervisor.boot == handles.boot);
        let cgroups =
            supervisor.iter().flat_map(|it| &it.cgroups).map(|it| it.as_path().into()).collect();
        let survivors = Survivors::new(job.id, config);
        let personal = handles.controller.state_dir.socket.is_none();
        let hidden = personal && supervisor.is_some() && pid_namespace::created().is_none();
        let partly_hidden = hidden.then(|| Box::new(job.clone()));
        Self {
            mark: supervisor.map(|it| Mark(it.mark)),
            cgroups,
            partly_hidden,
            began: Instant::now(),
            survivors,
        }
    }

    /// Kills what is left. Gives [`AttemptEvent::Lost`] when nothing was.
    pub(crate) fn sweep(&mut self) -> Option<AttemptEvent> {
        let mut left = self.mark.map(processes::of_attempt).unwrap_or_default();
        left.retain(|process| !process.defunct);
        left.iter().for_each(|process| signals::send(process.pid, signals::KILL));
        if cgroup::kill(&self.cgroups) || !left.is_empty() {
            return self.survivors.check(&left);
        }
        if self.partly_hidden.as_deref().and_then(output_is_open) == Some(true) {
            return None;
        }
        cgroup::remove(&self.cgroups);
        Some(AttemptEvent::Lost)
    }

    /// When to sweep again. A process that is stuck in a driver may take any time to die.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.began.elapsed().min(LONGEST_PAUSE)
    }
}
