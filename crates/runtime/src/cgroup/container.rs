//! The limits that a container sets on all that runs in it.
//!
//! They are those of the first process and of the cgroups above it. This process's own may be a
//! job's or a terminal's.

use std::fs;
use std::path::Path;

use procfs::{FromRead, ProcessCGroups};
use slotline_model::Mebibytes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContainerLimits {
    pub memory: Option<Mebibytes>,
    /// The whole CPUs that its quota of time comes to, and at least one.
    pub cpus: Option<u32>,
}

impl ContainerLimits {
    pub fn find() -> Self {
        // Under `hidepid`, the root of each mount still has the container's own.
        let cgroups = ProcessCGroups::from_file("/proc/1/cgroup").map_or(Vec::new(), |it| it.0);
        let path = |controller: &str| {
            let v1 = cgroups.iter().find(|it| it.controllers.iter().any(|it| it == controller));
            v1.or(cgroups.iter().find(|it| it.hierarchy == 0)).map_or("/", |it| &it.pathname)
        };
        Self::under(Path::new("/sys/fs/cgroup"), path("memory"), path("cpu"))
    }

    fn under(mounts: &Path, memory_path: &str, cpu_path: &str) -> Self {
        let bytes = least(mounts, "memory", memory_path, |folder| {
            numbers(folder, &["memory.max", "memory.limit_in_bytes"]).first().copied()
        });
        let cpus = least(mounts, "cpu", cpu_path, |folder| {
            match numbers(folder, &["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"])[..] {
                [quota, period] => quota.checked_div(period),
                _ => None,
            }
        });
        Self {
            memory: bytes.map(|bytes| Mebibytes(bytes >> 20)),
            cpus: cpus.map(|cpus| cpus.clamp(1, u32::MAX.into()) as u32),
        }
    }
}

/// Over a cgroup and those above it. A container may have only its own part mounted, so a folder
/// that is missing is no error.
fn least(
    mounts: &Path,
    controller: &str,
    path: &str,
    limit: impl Fn(&Path) -> Option<u64>,
) -> Option<u64> {
    let v1 = Some(mounts.join(controller)).filter(|it| it.is_dir());
    let root = v1.unwrap_or_else(|| mounts.into());
    let own = root.join(path.trim_start_matches('/'));
    own.ancestors().take_while(|it| it.starts_with(&root)).filter_map(limit).min()
}

/// Those in whichever of these files exist. No limit is written as `max` or `-1`.
fn numbers(folder: &Path, files: &[&str]) -> Vec<u64> {
    let text: String =
        files.iter().flat_map(|name| fs::read_to_string(folder.join(name))).collect();
    text.split_whitespace().flat_map(str::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(files: &[(&str, &str)], path: &str) -> (Option<u64>, Option<u32>) {
        let mounts = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = mounts.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        }
        let found = ContainerLimits::under(mounts.path(), path, path);
        (found.memory.map(|it| it.0), found.cpus)
    }

    #[test]
    fn the_least_limit_on_the_way_up_counts() {
        let files = [
            ("pod/memory.max", "1073741824"),
            ("pod/cpu.max", "max 100000"),
            ("pod/app/memory.max", "max"),
            ("pod/app/cpu.max", "250000 100000"),
        ];
        assert_eq!(limits(&files, "/pod/app"), (Some(1024), Some(2)));
        assert_eq!(limits(&files, "/init.scope"), (None, None));
    }

    #[test]
    fn a_container_of_the_first_version_has_only_its_own_part_mounted() {
        let files = |quota| {
            [
                ("memory/memory.limit_in_bytes", "536870912"),
                ("cpu/cpu.cfs_quota_us", quota),
                ("cpu/cpu.cfs_period_us", "100000"),
            ]
        };
        assert_eq!(limits(&files("50000"), "/docker/1"), (Some(512), Some(1)));
        assert_eq!(limits(&files("-1"), "/docker/1"), (Some(512), None));
    }
}
