//! This host's CPUs, as sysfs describes them.

use std::fs;
use std::path::Path;

use slotline_model::{Cpu, CpuInventory, TaskSet};

use crate::host;

pub fn probe() -> CpuInventory {
    let found = read(Path::new("/sys/devices/system"), host::usable_cpus().collect());
    CpuInventory { boot: host::boot_id(), ..found }
}

/// A kernel that shows no topology, as in some containers, has a core for each CPU and one NUMA node.
fn read(system: &Path, usable: TaskSet) -> CpuInventory {
    let text = |path: String| fs::read_to_string(system.join(path)).ok();
    let list = |path: String| text(path).map(|it| parse_list(&it));
    let numa_nodes = list("node/online".into()).unwrap_or_default();
    let members = |node| Some((node, list(format!("node/node{node}/cpulist"))?));
    let numa_nodes = Vec::from_iter(numa_nodes.iter().filter_map(members));
    let describe = |id: u32| {
        let siblings = list(format!("cpu/cpu{id}/topology/thread_siblings_list"));
        let siblings = siblings.unwrap_or_default().intersection(&usable);
        // It is -1 where the firmware does not say.
        let package = text(format!("cpu/cpu{id}/topology/physical_package_id"));
        Cpu {
            socket: package.and_then(|it| it.trim().parse().ok()).unwrap_or(0),
            numa_node: numa_nodes.iter().find(|it| it.1.contains(id)).map_or(0, |it| it.0),
            core: siblings.first().unwrap_or(id),
            thread: siblings.iter().take_while(|&other| other < id).count() as u32,
            id,
        }
    };
    let mut threads = Vec::from_iter(usable.iter().map(describe));
    threads.sort_unstable();
    let memory_nodes = list("node/has_memory".into()).unwrap_or(TaskSet::single(0));
    CpuInventory { boot: String::new(), threads, memory_nodes }
}

/// The kernel's form, such as `0-3,8`.
pub(crate) fn parse_list(text: &str) -> TaskSet {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    TaskSet::from_ranges(text.trim().split(',').filter_map(range))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two sockets of two cores, numbered as on a Dell: sockets alternate, and second threads come last.
    #[test]
    fn threads_are_in_the_order_of_their_sockets_and_cores() {
        let system = tempfile::tempdir().unwrap();
        let write = |path: String, text: String| {
            let file = system.path().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text + "\n").unwrap();
        };
        for id in 0..8 {
            write(format!("cpu/cpu{id}/topology/physical_package_id"), (id % 2).to_string());
            write(
                format!("cpu/cpu{id}/topology/thread_siblings_list"),
                format!("{},{}", id % 4, id % 4 + 4),
            );
        }
        for (file, text) in
            [("online", "0-1"), ("node0/cpulist", "0,2,4,6"), ("node1/cpulist", "1,3,5,7")]
        {
            write(format!("node/{file}"), text.into());
        }
        let found = read(system.path(), (1..8).collect());
        assert_eq!(Vec::from_iter(found.threads.iter().map(|it| it.id)), [2, 6, 4, 1, 5, 3, 7]);
        assert_eq!(
            (found.layout(), read(system.path(), (0..8).collect()).layout()),
            (None, Some([2, 2, 2]))
        );
        assert_eq!(found.threads[2], Cpu { socket: 0, numa_node: 0, core: 4, thread: 0, id: 4 });
        assert_eq!(found.threads[6], Cpu { socket: 1, numa_node: 1, core: 3, thread: 1, id: 7 });
    }

    #[test]
    fn with_no_topology_each_cpu_is_a_core() {
        let found = read(Path::new("/nonexistent"), (0..2).collect());
        assert_eq!(found.threads, [[0, 0, 0, 0, 0].into(), [0, 0, 1, 0, 1].into()]);
    }
}
