//! Where this process may make cgroups: below its own, in each hierarchy that it can write to.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nix::unistd::{self, AccessFlags};
use procfs::process::MountInfo;
use procfs::{FromRead, ProcessCGroup, ProcessCGroups};
use slotline_model::CgroupVersion;

use super::{figure, set};
use crate::errors::OrLog;
use crate::processes::{self, Process};
use crate::systemd;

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
        let (mounts, mut found) = (mounts(), Self::default());
        for ProcessCGroup { controllers, pathname, .. } in memberships() {
            let Some(mut folder) = mounts.iter().find_map(|it| locate(it, &controllers, &pathname))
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
                _ if unistd::access(&folder, AccessFlags::W_OK).is_err() => {}
                CgroupVersion::V2 => found.unified = Some(folder),
                CgroupVersion::V1 => {
                    found.legacy.extend(controllers.into_iter().map(|it| (it, folder.clone())))
                }
            }
        }
        found
    }

    /// The weight of all the jobs together, where the second version gives them one.
    pub fn cpu_weight(&self) -> Option<u32> {
        figure(self.unified.as_ref()?, "cpu.weight", "")?.try_into().ok()
    }

    /// Every folder that a job's cgroup could be made in.
    pub fn bases(&self) -> Vec<&Path> {
        let legacy = ["memory", "cpuset", "devices", "cpuacct", "cpu"]
            .into_iter()
            .filter_map(|it| self.legacy(it));
        self.unified.as_deref().into_iter().chain(legacy).collect()
    }

    pub(super) fn legacy(&self, controller: &str) -> Option<&Path> {
        self.legacy.iter().find(|(name, _)| name == controller).map(|(_, base)| base.as_path())
    }

    /// Turns a controller on for the jobs' cgroups, and says where they must be to have it.
    pub(super) fn enable(&self, controller: &str) -> io::Result<(CgroupVersion, &Path)> {
        let offers = |base: &&Path| lists(&base.join("cgroup.controllers"), controller);
        let Some(base) = self.unified.as_deref().filter(offers) else {
            let base = self.legacy(controller).ok_or_else(|| unsupported(controller))?;
            return Ok((CgroupVersion::V1, base));
        };
        if !lists(&base.join("cgroup.subtree_control"), controller) {
            vacate(base)?;
            set(base, "cgroup.subtree_control", format_args!("+{controller}"))?;
        }
        Ok((CgroupVersion::V2, base))
    }
}

pub(super) fn unsupported(controller: &str) -> io::Error {
    let text = format!("no cgroup that Slotline may write to has the {controller} controller");
    io::Error::new(ErrorKind::Unsupported, text)
}

/// Only the root cgroup may both hold processes and pass controllers on. The kernel refuses `memory`
/// to any other. It accepts `cpuset` and `cpu`, and then lets no process into the cgroups below.
fn vacate(base: &Path) -> io::Result<()> {
    if !base.join("cgroup.type").exists() {
        return Ok(());
    }
    let listed = fs::read_to_string(base.join("cgroup.procs"))?;
    let members = Vec::from_iter(listed.lines().flat_map(str::parse::<u32>));
    let is_ours = |&pid: &u32| {
        processes::is_named(pid, "slotline-supervisor")
            || pid == std::process::id() && systemd::has_own_scope()
    };
    // One in another PID namespace is listed as 0.
    let name = |&pid: &u32| {
        if pid == 0 { Some("one out of sight".into()) } else { Some(Process::read(pid)?.name) }
    };
    if let Some(name) = members.iter().filter(|pid| !is_ours(pid)).find_map(name) {
        let text = format!(
            "cgroup v2 passes no controller on from {}, which holds other processes, such as {name}",
            base.display()
        );
        return Err(io::Error::new(ErrorKind::ResourceBusy, text));
    }
    let leaf = base.join(SUPERVISORS);
    fs::create_dir_all(&leaf)?;
    let unless_gone = |pid: u32, error| Process::read(pid).map_or(Ok(()), |_| Err(error));
    members
        .into_iter()
        .try_for_each(|pid| set(&leaf, "cgroup.procs", pid).or_else(|it| unless_gone(pid, it)))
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
