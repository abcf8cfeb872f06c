//! Comparing this process's cgroups with those of a job's submitter.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::{self, AccessFlags};
use procfs::ProcessCGroup;

use super::hierarchy::{locate, memberships, mounts};

/// Each holds `max`, `-1` or a number beyond any real one where there is no limit.
const LIMITS: [&str; 4] = ["memory.max", "cpu.max", "memory.limit_in_bytes", "cpu.cfs_quota_us"];

/// By the first controller of each hierarchy. One user's login sessions all count as the same.
pub(crate) fn paths() -> Vec<(String, String)> {
    let entry = |ProcessCGroup { controllers, pathname, .. }| {
        let path = pathname.split_once("/session-").map_or(pathname.as_str(), |(slice, _)| slice);
        (controllers.into_iter().next().unwrap_or_default(), path.to_owned())
    };
    memberships().into_iter().map(entry).collect()
}

/// The folders of those of `theirs` that this process is not in, and may enter.
pub(crate) fn joinable(theirs: &[(String, String)]) -> Vec<PathBuf> {
    let open = |it: &PathBuf| unistd::access(&it.join("cgroup.procs"), AccessFlags::W_OK).is_ok();
    differences(theirs).into_iter().map(|(_, theirs)| theirs).filter(open).collect()
}

/// The file of a limit on memory or CPU time that binds this process and not `theirs`.
pub(crate) fn limit_beyond(theirs: &[(String, String)]) -> Option<PathBuf> {
    differences(theirs).iter().find_map(|(ours, theirs)| {
        let apart = ours.ancestors().take_while(|folder| !theirs.starts_with(folder));
        apart.flat_map(|folder| LIMITS.map(|name| folder.join(name))).find(|file| is_set(file))
    })
}

/// A file that is not there sets no limit.
fn is_set(limit: &Path) -> bool {
    let text = fs::read_to_string(limit).unwrap_or_default();
    text.split_whitespace().next().is_some_and(|it| it.parse().is_ok_and(|it: u64| it < 1 << 62))
}

/// Our folder and theirs, in each hierarchy where they differ.
fn differences(theirs: &[(String, String)]) -> Vec<(PathBuf, PathBuf)> {
    let mounts = mounts();
    let pair = |(controller, ours): (String, String)| {
        let (_, theirs) = theirs.iter().find(|it| it.0 == controller && it.1 != ours)?;
        let controllers = Vec::from_iter(Some(controller).filter(|it| !it.is_empty()));
        let folder = |path: &str| mounts.iter().find_map(|it| locate(it, &controllers, path));
        folder(&ours).zip(folder(theirs))
    };
    paths().into_iter().filter_map(pair).collect()
}
