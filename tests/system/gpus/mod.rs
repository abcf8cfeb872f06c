//! GPUs, through a stand-in for NVML and a made-up sysfs.

mod faults;
mod identity;
mod policy;
mod usage;

use crate::harness::in_lab;
use crate::lab::Lab;

/// For each, NVML's index, its device file's number and its place in PCI order all differ:
///
/// | Card | NVML | File | PCI |
/// | --- | --- | --- | --- |
/// | GPU-a | 0 | 1 | 2 |
/// | GPU-t | 1 | 2 | 0 |
/// | GPU-b | 2 | 0 | 1 |
const CARDS: &str = "card GPU-a 1 b1 NVIDIA A100-SXM4-40GB
    card GPU-t 2 1a Tesla T4
    card GPU-b 0 3b NVIDIA A100-SXM4-40GB";

/// Runs a test on a host with [`CARDS`], and a node with these settings. Further lines may follow.
pub(crate) fn with_cards(node: &str, test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        lab.needs("a C compiler", "command -v cc");
        lab.script("nvml.c", include_str!("../nvml.c"));
        // The lab's own cache of libraries names it, since `slotline serve` inherits no variable.
        lab.sh(r#"mkdir ../lib; cc -Wall -Wextra -Werror -shared -fPIC -DHOST="\"$PWD/host\"" \
                      -Wl,-soname,libnvidia-ml.so.1 -o ../lib/libnvidia-ml.so.1 nvml.c
                  [ ! -d /var/cache/ldconfig ] || mount -t tmpfs tmpfs /var/cache/ldconfig
                  ldconfig -X -C "$PWD/../ld.so.cache" "$(realpath ../lib)"
                  mount --bind ../ld.so.cache /etc/ld.so.cache"#);
        lab.cards("");
        lab.configure(&format!(
            "DefMemPerCPU=10\nKillWait=1\nGresTypes=gpu\nAccountingStorageTRES=gres/gpu
             PartitionName=main Nodes=ALL Default=YES\nNodeName=DEFAULT CPUs=8 RealMemory=8000\n{node}"
        ));
        test(lab);
    });
}

/// The commands that follow this have no configuration.
const DETECTED: &str = "unset SLURM_CONF";
const NODE: &str = "NodeName=n1 Gres=gpu:3";

impl Lab {
    /// From now on NVML tells of [`CARDS`] and these lines, which nvml.c describes.
    pub(crate) fn cards(&self, more: &str) {
        self.host_is(&format!("{CARDS}\n{more}"));
    }

    fn host_is(&self, lines: &str) {
        self.script("host.new", &format!("{lines}\n"));
        self.sh("mv host.new host");
    }

    fn gres_conf(&self, lines: &str) {
        self.script("../etc/gres.conf", lines);
    }

    /// What CUDA is shown in a job with these options.
    fn visible(&self, options: &str) -> String {
        self.sh(&format!("srun -Q {options} printenv CUDA_VISIBLE_DEVICES"))
    }

    /// The variables whose names match, in a job with these options.
    fn variables(&self, options: &str, pattern: &str) -> String {
        self.sh(&format!(
            "srun -Q {options} env | grep -E '^[A-Z_]*({pattern})[A-Z_]*=' | sort | xargs"
        ))
    }

    /// A field of each GPU in `slotline gpus --json`.
    fn each_gpu(&self, field: &str) -> String {
        let listed: serde_json::Value =
            serde_json::from_str(&self.sh("slotline gpus --json")).unwrap();
        let values = listed["gpus"].as_array().unwrap().iter().map(|it| it[field].to_string());
        values.collect::<Vec<_>>().join(" ").replace('"', "")
    }
}
