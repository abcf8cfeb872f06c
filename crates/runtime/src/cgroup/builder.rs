//! Making a job's cgroup, in just the hierarchies that its constraints need.

use std::io;
use std::path::{Path, PathBuf};

use slotline_model::CgroupVersion::{self, V1, V2};

use super::devices::{self, Device};
use super::hierarchy::{Hierarchy, unsupported};
use super::{Cgroup, Controlled, inherit_cpuset, make, set};
use crate::yielding::CPU_WEIGHT;

/// Each constraint gives the version that enforces it. It fails as
/// [`Unsupported`](io::ErrorKind::Unsupported) where this process has no such controller.
pub struct CgroupBuilder<'h> {
    hierarchy: &'h Hierarchy,
    name: String,
    cgroup: Cgroup,
}

impl<'h> CgroupBuilder<'h> {
    pub fn new(hierarchy: &'h Hierarchy, name: String) -> Self {
        Self { hierarchy, name, cgroup: Cgroup::default() }
    }

    /// Has its CPU time counted, and its processes listed.
    pub fn count_time(&mut self) -> io::Result<CgroupVersion> {
        let unified = self.hierarchy.unified.as_deref().map(|base| (V2, base));
        let base = unified.or(self.hierarchy.legacy("cpuacct").map(|base| (V1, base)));
        let made = self.make_in(base.ok_or_else(|| unsupported("cpuacct"))?)?;
        Ok(self.cgroup.accounts.insert(made).version)
    }

    /// Has its memory counted, and prepares for [`Cgroup::limit_memory`].
    pub fn count_memory(&mut self) -> io::Result<CgroupVersion> {
        let made = self.make_in(self.hierarchy.enable("memory")?)?;
        Ok(self.cgroup.memory.insert(made).version)
    }

    /// Prepares for [`Cgroup::pin`].
    pub fn limit_cpus(&mut self) -> io::Result<CgroupVersion> {
        let made = self.make_in(self.hierarchy.enable("cpuset")?)?;
        inherit_cpuset(&made)?;
        Ok(self.cgroup.cpuset.insert(made).version)
    }

    /// Gives it a low weight beside its siblings.
    pub fn yield_cpus(&mut self) -> io::Result<CgroupVersion> {
        let Controlled { version, folder } = self.make_in(self.hierarchy.enable("cpu")?)?;
        match version {
            V2 => set(&folder, "cpu.weight", CPU_WEIGHT)?,
            V1 => set(&folder, "cpu.shares", CPU_WEIGHT * 1024 / 100)?,
        }
        Ok(version)
    }

    pub fn deny(&mut self, denied: &[Device]) -> io::Result<CgroupVersion> {
        let unified = self.hierarchy.unified.as_deref().map(|base| (V2, base));
        let legacy = self.hierarchy.legacy("devices").map(|base| (V1, base));
        let mut failure = unsupported("devices");
        for base in unified.into_iter().chain(legacy) {
            let made = self.make_in(base)?;
            match devices::deny(&made, denied) {
                Ok(()) => return Ok(self.cgroup.devices.insert(made).version),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    pub fn finish(self) -> Cgroup {
        self.cgroup
    }

    fn make_in(&mut self, (version, base): (CgroupVersion, &Path)) -> io::Result<Controlled> {
        let folder: PathBuf = base.join(&self.name);
        if !self.cgroup.folders.contains(&folder) {
            make(&folder)?;
            self.cgroup.folders.push(folder.clone());
        }
        Ok(Controlled { version, folder })
    }
}
