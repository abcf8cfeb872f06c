//! A job's cgroup, over whichever hierarchies have the controllers that it needs.

mod builder;
mod container;
mod devices;
mod hierarchy;
mod membership;
mod trial;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use slotline_model::CgroupVersion::{self, V1, V2};

pub use self::builder::CgroupBuilder;
pub use self::container::ContainerLimits;
pub use self::devices::Device;
pub use self::hierarchy::Hierarchy;
pub(crate) use self::hierarchy::memberships;
use self::hierarchy::unsupported;
pub(crate) use self::membership::{joinable, limit_beyond, paths};
pub use self::trial::Constraint;
use crate::errors::{self, OrLog};
use crate::signals;

/// It is removed by [`remove`], not by being dropped.
#[derive(Debug, Default)]
pub struct Cgroup {
    /// One in each hierarchy that is used.
    pub folders: Vec<PathBuf>,
    memory: Option<Controlled>,
    cpuset: Option<Controlled>,
    devices: Option<Controlled>,
    accounts: Option<Controlled>,
}

/// The folder in which one controller acts.
#[derive(Debug)]
struct Controlled {
    version: CgroupVersion,
    folder: PathBuf,
}

impl Controlled {
    /// The name of a file, or of a figure in one, in this version.
    fn pick<T>(&self, second: T, first: T) -> T {
        if self.version == V2 { second } else { first }
    }
}

impl Cgroup {
    /// One below it with the same controllers. In the second version this one can then hold no
    /// process itself.
    pub fn child(&self, name: &str) -> io::Result<Self> {
        let folders = Vec::from_iter(self.folders.iter().map(|folder| folder.join(name)));
        folders.iter().try_for_each(|folder| make(folder))?;
        for (controller, parent) in [("+memory", &self.memory), ("+cpuset", &self.cpuset)] {
            let unified = parent.iter().filter(|it| it.version == V2);
            unified
                .into_iter()
                .try_for_each(|it| set(&it.folder, "cgroup.subtree_control", controller))?;
        }
        let parts = [&self.memory, &self.cpuset, &self.devices, &self.accounts];
        let [memory, cpuset, devices, accounts] = parts.map(|part| {
            part.as_ref().map(|it| Controlled { version: it.version, folder: it.folder.join(name) })
        });
        cpuset.iter().try_for_each(inherit_cpuset)?;
        Ok(Self { folders, memory, cpuset, devices, accounts })
    }

    pub fn limit_memory(&self, bytes: u64) -> io::Result<()> {
        let memory = self.memory.as_ref().ok_or_else(|| unsupported("memory"))?;
        set(&memory.folder, memory.pick("memory.max", "memory.limit_in_bytes"), bytes)
    }

    /// `swap` is beyond the limit of `bytes` that has been set. A kernel that does not account for swap
    /// has no such file.
    pub fn limit_swap(&self, bytes: u64, swap: u64) -> io::Result<()> {
        let memory = self.memory.as_ref().ok_or_else(|| unsupported("memory"))?;
        let both = swap.saturating_add(bytes);
        let (file, most) =
            memory.pick(("memory.swap.max", swap), ("memory.memsw.limit_in_bytes", both));
        set(&memory.folder, file, most)
    }

    pub fn has_cpuset(&self) -> bool {
        self.cpuset.is_some()
    }

    /// In the first version they must be among its parent's, and include its children's.
    pub fn pin(&self, cpus: &[u32]) -> io::Result<()> {
        let cpuset = self.cpuset.as_ref().ok_or_else(|| unsupported("cpuset"))?;
        set(
            &cpuset.folder,
            "cpuset.cpus",
            Vec::from_iter(cpus.iter().map(u32::to_string)).join(","),
        )
    }

    /// For the [child](Self::child) of one that was built to deny some.
    pub fn deny(&self, denied: &[Device]) -> io::Result<()> {
        devices::deny(self.devices.as_ref().ok_or_else(|| unsupported("devices"))?, denied)
    }

    /// No signal but SIGKILL moves a frozen process. It takes cgroup v2 and Linux 5.2, and does
    /// nothing without them.
    pub fn set_frozen(&self, frozen: bool) -> io::Result<()> {
        let unified = self.accounts.iter().filter(|it| it.folder.join("cgroup.freeze").exists());
        unified.into_iter().try_for_each(|it| set(&it.folder, "cgroup.freeze", u8::from(frozen)))
    }

    /// How many of its processes the kernel has killed for want of memory.
    pub fn oom_kills(&self) -> u64 {
        let count = |it: &Controlled| {
            figure(&it.folder, it.pick("memory.events", "memory.oom_control"), "oom_kill ")
        };
        self.memory.as_ref().and_then(count).unwrap_or(0)
    }

    /// The most memory that it has held at once, file cache included.
    pub fn peak_bytes(&self) -> Option<u64> {
        let memory = self.memory.as_ref()?;
        figure(&memory.folder, memory.pick("memory.peak", "memory.max_usage_in_bytes"), "")
    }

    /// The file cache that it holds now.
    pub fn cache_bytes(&self) -> Option<u64> {
        let memory = self.memory.as_ref()?;
        figure(&memory.folder, "memory.stat", memory.pick("file ", "total_cache "))
    }

    /// Its user and system time, with that of processes which nobody waited for.
    pub fn cpu_micros(&self) -> Option<(u64, u64)> {
        let Controlled { version, folder } = self.accounts.as_ref()?;
        let micros = |label, file| match version {
            V2 => figure(folder, "cpu.stat", label),
            V1 => figure(folder, file, "").map(|nanos| nanos / 1000),
        };
        micros("user_usec ", "cpuacct.usage_user").zip(micros("system_usec ", "cpuacct.usage_sys"))
    }
}

/// A job's programs read their limits here, to size their heaps and thread pools.
fn make(folder: &Path) -> io::Result<()> {
    let readable = || fs::set_permissions(folder, Permissions::from_mode(0o755));
    fs::create_dir(folder).and_then(|()| readable()).map_err(errors::naming(folder))
}

/// A cpuset of the first version starts empty, and nothing can join it so.
fn inherit_cpuset(cpuset: &Controlled) -> io::Result<()> {
    let Controlled { version: V1, folder } = cpuset else { return Ok(()) };
    let inherit = |file| set(folder, file, fs::read_to_string(folder.with_file_name(file))?);
    ["cpuset.cpus", "cpuset.mems"].into_iter().try_for_each(inherit)
}

fn set(folder: &Path, file: &str, value: impl Display) -> io::Result<()> {
    let path = folder.join(file);
    let opened = fs::File::options().write(true).open(&path);
    let written = opened.and_then(|mut it| it.write_all(value.to_string().as_bytes()));
    written.map_err(errors::naming(&path))
}

/// None where this kernel does not keep it.
fn figure(folder: &Path, file: &str, label: &str) -> Option<u64> {
    fs::read_to_string(folder.join(file))
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(label)?.parse().ok())
}

/// Puts this process in a cgroup.
pub(crate) fn join(folders: &[PathBuf]) -> io::Result<()> {
    folders.iter().try_for_each(|folder| set(folder, "cgroup.procs", 0))
}

/// The processes in a cgroup and in those that its job has made below it. One that was never made,
/// or has been removed, has none.
pub fn members(folder: &Path) -> BTreeSet<u32> {
    let listed = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
    // One in another PID namespace is listed as 0.
    let own = listed.lines().flat_map(str::parse).filter(|&pid| pid != 0);
    own.chain(below(folder).iter().flat_map(|child| members(child))).collect()
}

fn below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()).collect()
}

/// Sends SIGKILL to all that is in a cgroup. False if nothing was.
pub fn kill(folders: &[PathBuf]) -> bool {
    let mut found = false;
    for folder in folders {
        // Where there is this file, not even a fork in progress escapes. Older kernels lack it.
        let _ = fs::write(folder.join("cgroup.kill"), "1");
        let members = members(folder);
        members.iter().for_each(|&pid| signals::send(pid, signals::KILL));
        found |= !members.is_empty()
            || fs::read(folder.join("cgroup.procs")).is_ok_and(|listed| !listed.is_empty());
    }
    found
}

pub fn remove(folders: &[PathBuf]) {
    for folder in folders {
        remove(&below(folder));
        let removed = errors::unless_missing(fs::remove_dir(folder));
        removed.or_log(format_args!("remove the cgroup {}", folder.display()));
    }
}
