//! Where this process may make cgroups: below its own, in each hierarchy that it can write to.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::{self, AccessFlags};
use slotline_model::CgroupVersion;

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
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let (memberships, mounts) = (read("/proc/self/cgroup"), read("/proc/self/mountinfo"));
        let mut found = Self::default();
        for (controllers, path) in
            memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'))
        {
            let Some(mut folder) = mounts
                .lines()
                .find_map(|mount| locate(mount, controllers, elsewhere.unwrap_or(path)))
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
                CgroupVersion::V1 => found
                    .legacy
                    .extend(controllers.split(',').map(|it| (it.into(), folder.clone()))),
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
        let step_aside = |_| {
            fs::create_dir_all(base.join(SUPERVISORS))?;
            let members = fs::read_to_string(base.join("cgroup.procs"))?;
            let is_ours = |pid: &&str| {
                fs::read(format!("/proc/{pid}/cmdline"))
                    .is_ok_and(|it| it.starts_with(b"slotline-supervisor\0"))
            };
            members
                .lines()
                .filter(is_ours)
                .try_for_each(|pid| fs::write(base.join(SUPERVISORS).join("cgroup.procs"), pid))?;
            enable()
        };
        enable().or_else(step_aside).ok().map(|()| (CgroupVersion::V2, base.as_path()))
    }
}

fn lists(file: &Path, controller: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|list| list.split_whitespace().any(|it| it == controller))
}

/// Where a cgroup is, if this line of `mountinfo` is its hierarchy's.
fn locate(mount: &str, controllers: &str, path: &str) -> Option<PathBuf> {
    let (place, system) = mount.split_once(" - ")?;
    let (mut place, mut system) = (place.split(' ').skip(3), system.split(' '));
    let (root, point, kind, options) =
        (place.next()?, place.next()?, system.next()?, system.nth(1)?);
    let is_its = match controllers.split(',').next()? {
        "" => kind == "cgroup2",
        first => kind == "cgroup" && options.split(',').any(|option| option == first),
    };
    is_its.then_some(Path::new(point).join(Path::new(path).strip_prefix(root).ok()?))
}
