//! Clearing away what the job of a dead supervisor left running. Until that is gone, the job keeps
//! its resources.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use slotline_model::Job;
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::{cgroup, signals};

use super::post::Post;

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Salvage {
    /// None after a reboot, which has left nothing.
    mark: Option<Mark>,
    cgroups: Vec<PathBuf>,
    began: Instant,
}

impl Salvage {
    pub fn of(job: &Job, post: &Post) -> Self {
        let custody = job.custody().filter(|custody| custody.boot == post.boot);
        let cgroups =
            custody.iter().flat_map(|it| &it.cgroups).map(|it| it.as_path().into()).collect();
        Self { mark: custody.map(|it| Mark(it.mark)), cgroups, began: Instant::now() }
    }

    /// Kills what is left. True if nothing was.
    pub fn sweep(&self) -> bool {
        let mut left = self.mark.map(processes::of_attempt).unwrap_or_default();
        left.retain(|process| !process.defunct);
        left.iter().for_each(|process| signals::send(process.pid, signals::KILL));
        let clear = !cgroup::kill(&self.cgroups) && left.is_empty();
        clear.then(|| cgroup::remove(&self.cgroups)).is_some()
    }

    /// When to sweep again. A process that is stuck in a driver may take any time to die.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.began.elapsed().min(LONGEST_PAUSE)
    }
}
