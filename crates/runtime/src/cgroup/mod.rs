//! A job's cgroup, over whichever hierarchies have the controllers that it needs.

mod container;
mod devices;
mod hierarchy;
mod membership;

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use slotline_model::CgroupVersion::{self, V1, V2};

pub use self::container::ContainerLimits;
pub use self::devices::Device;
pub use self::hierarchy::Hierarchy;
pub(crate) use self::hierarchy::memberships;
pub(crate) use self::membership::{joinable, limit_beyond, paths};
use crate::errors::{self, OrLog};
use crate::signals;

/// A cgroup being made. Each constraint gives None where this host has no way to it,
/// and logs a way that fails.
pub struct CgroupBuilder<'h> {
    hierarchy: &'h Hierarchy,
    name: String,
    cgroup: Cgroup,
}

/// A cgroup that is ready for processes. It is removed by [`remove`], not by being dropped.
#[derive(Debug, Default)]
pub struct Cgroup {
    /// One in each hierarchy that is used.
    pub folders: Vec<PathBuf>,
    memory: Option<(CgroupVersion, PathBuf)>,
    cpuset: Option<PathBuf>,
    accounts: Option<(CgroupVersion, PathBuf)>,
}

impl<'h> CgroupBuilder<'h> {
    pub fn new(hierarchy: &'h Hierarchy, name: String) -> Self {
        let mut cgroup = Self { hierarchy, name, cgroup: Cgroup::default() };
        let unified = hierarchy.unified.as_deref().map(|base| (V2, base));
        let base = unified.or(hierarchy.legacy("cpuacct").map(|base| (V1, base)));
        cgroup.cgroup.accounts =
            base.and_then(|(version, base)| Some((version, cgroup.make_in(base)?)));
        cgroup.cgroup.memory = cgroup.with("memory");
        cgroup
    }

    /// `swap` is beyond `bytes`. None leaves it unlimited.
    pub fn limit_memory(&mut self, bytes: u64, swap: Option<u64>) -> Option<()> {
        let (version, folder) = self.cgroup.memory.as_ref()?;
        let (memory_file, swap_file, swap) = match version {
            V2 => ("memory.max", "memory.swap.max", swap),
            V1 => (
                "memory.limit_in_bytes",
                "memory.memsw.limit_in_bytes",
                swap.map(|it| it.saturating_add(bytes)),
            ),
        };
        set(folder, memory_file, &bytes.to_string())?;
        // A kernel that does not account for swap has no such file.
        swap.filter(|_| folder.join(swap_file).exists())
            .and_then(|swap| set(folder, swap_file, &swap.to_string()));
        Some(())
    }

    /// Prepares for [`Cgroup::pin`].
    pub fn limit_cpus(&mut self) -> Option<()> {
        let (version, folder) = self.with("cpuset")?;
        if version == V1 {
            // A cpuset of the first version starts empty, and nothing can join it so.
            let inherit =
                |file| fs::write(folder.join(file), fs::read(folder.with_file_name(file))?);
            ["cpuset.cpus", "cpuset.mems"]
                .into_iter()
                .try_for_each(inherit)
                .or_log(format_args!("set up the cpuset {}", folder.display()))?;
        }
        self.cgroup.cpuset = Some(folder);
        Some(())
    }

    pub fn deny(&mut self, denied: &[Device]) -> Option<()> {
        let unified = self.cgroup.accounts.as_ref().filter(|(version, _)| *version == V2);
        let by_program = unified.map(|(_, folder)| devices::deny_by_program(folder, denied));
        let outcome = match (by_program, self.hierarchy.legacy("devices")) {
            (None | Some(Err(_)), Some(base)) => {
                devices::deny_by_list(&self.make_in(base)?, denied)
            }
            (by_program, _) => by_program?,
        };
        outcome.or_log(format_args!("deny devices to the cgroup {}", self.name))
    }

    pub fn finish(self) -> Cgroup {
        self.cgroup
    }

    fn with(&mut self, controller: &str) -> Option<(CgroupVersion, PathBuf)> {
        let (version, base) = self.hierarchy.enable(controller)?;
        Some((version, self.make_in(base)?))
    }

    fn make_in(&mut self, base: &Path) -> Option<PathBuf> {
        let folder = base.join(&self.name);
        if !self.cgroup.folders.contains(&folder) {
            // A job's programs read their limits here, to size their heaps and thread pools.
            let readable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
            let made =
                fs::create_dir(&folder).and_then(|()| fs::set_permissions(&folder, readable));
            made.or_log(format_args!("make the cgroup {}", folder.display()))?;
            self.cgroup.folders.push(folder.clone());
        }
        Some(folder)
    }
}

impl Cgroup {
    pub fn has_cpuset(&self) -> bool {
        self.cpuset.is_some()
    }

    pub fn pin(&self, cpus: &[u32]) {
        let list: Vec<_> = cpus.iter().map(u32::to_string).collect();
        // Refused, it leaves the job on the CPUs that it had.
        self.cpuset.as_ref().and_then(|folder| set(folder, "cpuset.cpus", &list.join(",")));
    }

    /// No signal but SIGKILL moves a frozen process. It takes cgroup v2 and Linux 5.2, and does
    /// nothing without them.
    pub fn set_frozen(&self, frozen: bool) {
        let unified = self.accounts.as_ref().filter(|(_, it)| it.join("cgroup.freeze").exists());
        unified
            .and_then(|(_, folder)| set(folder, "cgroup.freeze", if frozen { "1" } else { "0" }));
    }

    /// How many of its processes the kernel has killed for want of memory.
    pub fn oom_kills(&self) -> u64 {
        let file = |version| if version == V2 { "memory.events" } else { "memory.oom_control" };
        self.memory
            .as_ref()
            .and_then(|(version, folder)| figure(folder, file(*version), "oom_kill "))
            .unwrap_or(0)
    }

    /// The most memory that it has held at once, less the files that it has in the cache.
    pub fn peak_bytes(&self) -> Option<u64> {
        let (version, folder) = self.memory.as_ref()?;
        let (peak, cached) = if *version == V2 {
            ("memory.peak", "file ")
        } else {
            ("memory.max_usage_in_bytes", "cache ")
        };
        Some(figure(folder, peak, "")?.saturating_sub(figure(folder, "memory.stat", cached)?))
    }

    /// Its user and system time, with that of processes which nobody waited for.
    pub fn cpu_micros(&self) -> Option<(u64, u64)> {
        match self.accounts.as_ref()? {
            (V2, folder) => figure(folder, "cpu.stat", "user_usec ").zip(figure(
                folder,
                "cpu.stat",
                "system_usec ",
            )),
            (V1, folder) => {
                let micros = |file| figure(folder, file, "").map(|nanos| nanos / 1000);
                micros("cpuacct.usage_user").zip(micros("cpuacct.usage_sys"))
            }
        }
    }
}

fn set(folder: &Path, file: &str, value: &str) -> Option<()> {
    let path = folder.join(file);
    fs::write(&path, value).or_log(format_args!("write {value} to {}", path.display()))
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
    folders.iter().try_for_each(|folder| {
        fs::write(folder.join("cgroup.procs"), "0").map_err(errors::naming(folder))
    })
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
