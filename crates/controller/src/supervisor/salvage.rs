//! Clearing away what the job of a dead supervisor left running.

use std::time::Duration;

use slotline_model::Job;
use slotline_runtime::processes::{self, Mark};
use slotline_runtime::{cgroup, signals};

use super::post::Post;

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Returns once none of its processes is left. Until then the job keeps its resources.
pub fn clear_away(job: &Job, post: &Post) {
    let Some(custody) = job.custody().filter(|custody| custody.boot == post.boot) else { return };
    let cgroups: Vec<_> = custody.cgroups.iter().map(|it| it.as_path().to_owned()).collect();
    let mut pause = Duration::from_millis(1);
    loop {
        let mut left = processes::of_attempt(Mark(custody.mark));
        left.retain(|process| !process.defunct);
        if !cgroup::kill(&cgroups) && left.is_empty() {
            return cgroup::remove(&cgroups);
        }
        left.iter().for_each(|process| signals::send(process.pid, signals::KILL));
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
