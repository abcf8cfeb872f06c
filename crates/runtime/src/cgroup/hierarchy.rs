//! Where this process may make cgroups: below its own, in each hierarchy that it can write to.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::{self, AccessFlags};
use procfs::process::MountInfo;
use procfs::{FromRead, ProcessCGroup, ProcessCGroups};
use slotline_model::CgroupVersion;

use crate::errors::OrLog;
use crate::processes;

/// In the second version a cgroup with controlled children can hold no process, so supervisors move
/// into this one beside their jobs'.
const SUPERVISORS: &str = "supervisors";

#[derive(Clone, Debug, Default)]
pub struct Hierarchy {
    pub(super) unified: Option<PathBuf>,
    /// Those of the first version, by controller.
    legacy: Vec<(String, PathBuf)>,
}

impl Hierarchy {
    pub fn find(version: Option<CgroupVersion>) -> Self {
        Self::search(version, None)
    }

    /// What there is at a path from the top, for another process to use.
    pub fn at(version: Option<CgroupVersion>, path: &str) -> Self {
        Self::search(version, Some(path))
    }

    fn search(version: Option<CgroupVersion>, elsewhere: Option<&str>) -> Self {
        let (mounts, mut found) = (mounts(), Self::default());
        for ProcessCGroup { controllers, pathname, .. } in memberships() {
            let path = elsewhere.unwrap_or(&pathname);
            let Some(mut folder) = mounts.iter().find_map(|it| locate(it, &controllers, path))
            else {
                continue;
            };
            if controllers.is_empty() && folder.ends_with(SUPERVISORS) {
                folder.pop();
            }
            let its_version =
                if controllers.is_empty() { CgroupVersion::V2 } else { CgroupVersion::V1 };
            match its_version {
                _ if version.is_some_and(|it| it != its_version) => {}
                _ if elsewhere.is_none() && unistd::access(&folder, AccessFlags::W_OK).is_err() => {
                }
                CgroupVersion::V2 => found.unified = Some(folder),
                CgroupVersion::V1 => {
                    found.legacy.extend(controllers.into_iter().map(|it| (it, folder.clone())))
                }
            }
        }
        found
    }

    /// The version that has a controller here, if one has. Nothing is changed.
    pub fn offers(&self, controller: &str) -> Option<CgroupVersion> {
        let lists = |base: &PathBuf| {
            controller == "devices" || lists(&base.join("cgroup.controllers"), controller)
        };
        match self.unified.as_ref().is_some_and(lists) {
            true => Some(CgroupVersion::V2),
            false => self.legacy(controller).map(|_| CgroupVersion::V1),
        }
    }

    /// Every folder that a job's cgroup could be made in.
    pub fn bases(&self) -> Vec<&Path> {
        let legacy =
            ["memory", "cpuset", "devices", "cpuacct"].into_iter().filter_map(|it| self.legacy(it));
        self.unified.as_deref().into_iter().chain(legacy).collect()
    }

    pub(super) fn legacy(&self, controller: &str) -> Option<&Path> {
        self.legacy.iter().find(|(name, _)| name == controller).map(|(_, base)| base.as_path())
    }

    /// Turns a controller on for the jobs' cgroups, and says where they must be to have it.
    pub(super) fn enable(&self, controller: &str) -> Option<(CgroupVersion, &Path)> {
        let Some(base) =
            self.unified.as_ref().filter(|it| lists(&it.join("cgroup.controllers"), controller))
        else {
            return Some((CgroupVersion::V1, self.legacy(controller)?));
        };
        let enable = || fs::write(base.join("cgroup.subtree_control"), format!("+{controller}"));
        let move_supervisors = |_| {
            fs::create_dir_all(base.join(SUPERVISORS))?;
            let members = fs::read_to_string(base.join("cgroup.procs"))?;
            let is_ours = |pid: &&str| {
                pid.parse().is_ok_and(|pid| processes::is_named(pid, "slotline-supervisor"))
            };
            members
                .lines()
                .filter(is_ours)
                .try_for_each(|pid| fs::write(base.join(SUPERVISORS).join("cgroup.procs"), pid))?;
            enable()
        };
        let action = format_args!("enable the {controller} controller in {}", base.display());
        enable()
            .or_else(move_supervisors)
            .or_log(action)
            .map(|()| (CgroupVersion::V2, base.as_path()))
    }
}

fn lists(file: &Path, controller: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|list| list.split_whitespace().any(|it| it == controller))
}

/// This process's cgroup in each hierarchy. A kernel without cgroups has no such file.
pub(crate) fn memberships() -> Vec<ProcessCGroup> {
    ProcessCGroups::from_file("/proc/self/cgroup").map_or(Vec::new(), |it| it.0)
}

/// Parsed a line at a time, since any mount's path may be something other than UTF-8.
pub(super) fn mounts() -> Vec<MountInfo> {
    let text = fs::read("/proc/self/mountinfo").or_log("read the mounts").unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    text.lines().filter(|line| line.contains(" - cgroup")).flat_map(MountInfo::from_line).collect()
}

/// Where a cgroup is, if this mount is its hierarchy's.
pub(super) fn locate(mount: &MountInfo, controllers: &[String], path: &str) -> Option<PathBuf> {
    let is_its = match controllers.first() {
        None => mount.fs_type == "cgroup2",
        Some(first) => mount.fs_type == "cgroup" && mount.super_options.contains_key(first),
    };
    is_its.then_some(mount.mount_point.join(Path::new(path).strip_prefix(&mount.root).ok()?))
}
