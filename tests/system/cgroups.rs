//! Jobs confined by cgroup.conf, under each version of cgroups that this host has.

use slotline_model::CgroupVersion;
use slotline_runtime::cgroup::Hierarchy;

use crate::harness::{kill, processes, supervisors, until, with_users};
use crate::lab::{Lab, skip};

/// Runs a test on a shared cluster, once for each version that has the controller.
fn with_controller(controller: &str, settings: &str, test: impl Fn(&Lab)) {
    with_users(|lab| {
        let offered = |version: &_| Hierarchy::find(Some(*version)).offers(controller).is_some();
        let versions: Vec<_> =
            [CgroupVersion::V2, CgroupVersion::V1].into_iter().filter(offered).collect();
        if versions.is_empty() {
            skip(&format!("it needs the {controller} controller"));
        }
        lab.share();
        for version in versions {
            lab.sh(&format!("rm -rf ../state up-* go*; printf '%s\\n' CgroupPlugin=cgroup/{version:?} {settings} >../etc/cgroup.conf"));
            test(lab);
            lab.sh("touch go; drain");
            lab.await_quiet();
        }
    });
}

#[test]
fn a_job_past_its_memory_dies_and_its_neighbour_lives() {
    with_controller("memory", "ConstrainRAMSpace=yes ConstrainSwapSpace=yes", |lab| {
        let hog = "dd if=/dev/zero of=/dev/null bs=200M count=1";
        lab.sh(&format!("as bin sbatch --mem=300 --wrap '{hog} && ./gate'; await 1 RUNNING"));
        lab.sh(&format!("as daemon sbatch --mem=50 --wrap '{hog}'; await 2 OUT_OF_MEMORY"));
        assert!(lab.refused(&format!("as daemon srun --mem=50 {hog}")).contains("oom_kill"));
        lab.await_file("up-1");
        assert_eq!(lab.states(), "RUNNING,OUT_OF_MEMORY,OUT_OF_MEMORY");
        assert!(lab.read("slurm-2.out").contains("Detected 1 oom_kill event in StepId=2.batch"));
        assert_eq!(lab.sh("sacct -a -nP -j 2.batch -o state,exitcode"), "OUT_OF_MEMORY|0:125");
    });
}

#[test]
fn a_job_opens_only_the_gpu_that_it_was_given() {
    with_controller("devices", "ConstrainDevices=yes", |lab| {
        lab.configure("GresTypes=gpu\nDefMemPerCPU=1\nNodeName=n1 CPUs=4 RealMemory=99 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES");
        lab.sh("printf 'Name=gpu File=/dev/%s\\n' zero full >../etc/gres.conf");
        lab.script("probe", "#!/bin/sh\nfor gpu in zero full; do head -c0 /dev/$gpu 2>/dev/null && echo $gpu $CUDA_VISIBLE_DEVICES; done; true");
        lab.sh("as bin sbatch --gpus=1 --wrap './probe; ./gate'");
        lab.await_file("up-1");
        assert_eq!(lab.read("slurm-1.out"), "zero 0\n");
        assert_eq!(lab.sh("as daemon srun --gpus=1 ./probe"), "full 0");
        assert_eq!(lab.sh("as daemon srun ./probe"), "");
    });
}

#[test]
fn jobs_get_cpus_of_their_own() {
    with_controller("cpuset", "ConstrainCores=yes", |lab| {
        let allowed = "grep Cpus_allowed_list /proc/self/status";
        lab.sh(&format!("sbatch --wrap '{allowed}; ./gate'"));
        lab.await_file("up-1");
        assert_eq!(lab.sh("srun nproc"), "1");
        let shared = lab.sh(&format!("srun {allowed}")) == lab.read("slurm-1.out").trim_end();
        assert_eq!(shared, lab.sh("nproc") == "1");
    });
}

#[test]
fn a_process_that_sheds_its_mark_is_still_cleared_away() {
    with_controller("memory", "", |lab| {
        lab.script("hide", "#!/bin/bash\n(ulimit -Sx unlimited; setsid sleep 7777 &); grep -o 'slotline-.*' /proc/self/cgroup | sort -u >name; ./gate");
        lab.sh("as bin sbatch --no-requeue hide");
        lab.await_file("up-1");
        until("the stray", || !processes("sleep 7777").is_empty());
        let find = format!("find /sys/fs/cgroup -name {}", lab.read("name").trim());
        assert_ne!(lab.sh(&find), "");
        kill(supervisors());
        lab.sh("await 1 NODE_FAIL");
        assert_eq!((processes("sleep 7777"), lab.attempt(&find).1), (Vec::new(), String::new()));
    });
}

#[test]
fn a_suspended_job_is_frozen_so_that_its_owner_cannot_continue_it() {
    with_users(|lab| {
        let Some(base) =
            Hierarchy::find(Some(CgroupVersion::V2)).bases().first().map(|it| it.to_path_buf())
        else {
            skip("it needs cgroup v2");
        };
        lab.sh("echo CgroupPlugin=cgroup/v2 >../etc/cgroup.conf");
        lab.sh("sbatch --wrap 'sed -n \"s|^0::.*/||p\" /proc/self/cgroup >name; ./gate'");
        lab.await_file("up-1");
        let events = base.join(lab.read("name").trim()).join("cgroup.events");
        let frozen =
            |value| format!("eventually 'frozen {value}' grep frozen {}", events.display());
        lab.sh(&format!("scontrol suspend 1; {}; scontrol resume 1; {}", frozen(1), frozen(0)));
        lab.sh(&format!("scontrol suspend 1; {}; scancel 1; drain", frozen(1)));
        lab.await_quiet();
    });
}
