//! Jobs confined by cgroup.conf, under each version of cgroups that this host has.

use slotline_model::CgroupVersion;
use slotline_runtime::cgroup::{Constraint, Hierarchy};

use crate::harness::{kill, processes, supervisors, until, with_users};
use crate::lab::{Lab, skip};

/// Runs a test on a shared cluster, once for each version that has the controller.
fn with_controller(constraint: Constraint, settings: &str, test: impl Fn(&Lab)) {
    with_users(|lab| {
        let offered = |version: &_| constraint.prove(&Hierarchy::find(Some(*version))).is_ok();
        let versions: Vec<_> =
            [CgroupVersion::V2, CgroupVersion::V1].into_iter().filter(offered).collect();
        if versions.is_empty() {
            skip(&format!("it needs a cgroup that can hold {constraint:?}"));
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
    with_controller(Constraint::Memory, "ConstrainRAMSpace=yes ConstrainSwapSpace=yes", |lab| {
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
    with_controller(Constraint::Devices, "ConstrainDevices=yes", |lab| {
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
    with_controller(Constraint::Cpus, "ConstrainCores=yes", |lab| {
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
    with_controller(Constraint::Memory, "", |lab| {
        lab.script("hide", "#!/bin/bash\n(ulimit -Sx unlimited; setsid sleep 7777 &); grep -o 'slotline-[^/]*' /proc/self/cgroup | sort -u >name; ./gate");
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
        lab.sh("sbatch --wrap 'sed -n \"s|^0::.*/slotline-|slotline-|p\" /proc/self/cgroup >name; ./gate'");
        lab.await_file("up-1");
        let events = base.join(lab.read("name").trim()).join("cgroup.events");
        let frozen =
            |value| format!("eventually 'frozen {value}' grep frozen {}", events.display());
        lab.sh(&format!("scontrol suspend 1; {}; scontrol resume 1; {}", frozen(1), frozen(0)));
        lab.sh(&format!("scontrol suspend 1; {}; scancel 1; drain", frozen(1)));
        lab.await_quiet();
    });
}

#[test]
fn a_step_past_its_own_memory_dies_and_its_job_lives() {
    with_controller(Constraint::Memory, "ConstrainRAMSpace=yes ConstrainSwapSpace=yes", |lab| {
        let hog = "dd if=/dev/zero of=/dev/null bs=200M count=1";
        let job = format!(
            "srun --mem=50 {hog}; srun {hog}; srun grep -o 'step_.*' /proc/self/cgroup | sort -u"
        );
        lab.script("job", &format!("#!/bin/sh\n{job}"));
        lab.sh("as bin sbatch -W --mem=300 -o out -e errors job");
        assert!(lab.read("errors").contains("Detected 1 oom_kill event in StepId=1.0."));
        assert_eq!(lab.read("out"), "step_2\n");
        let states = lab.sh("sacct -a -nP -j 1 -o state | paste -sd,");
        assert_eq!(states, "COMPLETED,COMPLETED,OUT_OF_MEMORY,COMPLETED,COMPLETED");
    });
}

#[test]
fn max_rss_counts_processes_together_and_no_file_cache() {
    with_controller(Constraint::Memory, "", |lab| {
        lab.needs("a working folder on a disk", "[ $(stat -f -c %T .) != tmpfs ]");
        let write = "dd if=/dev/zero of=big-$SLURM_STEP_ID bs=1M count=200; rm big-$SLURM_STEP_ID";
        // Each dd keeps its 60 MiB until the reader, which has heard from both, lets go.
        let hold = "dd if=/dev/zero bs=60M count=1";
        let both = format!("exec 3< <({hold}) 4< <({hold}); head -c1 <&3; head -c1 <&4");
        lab.script(
            "job",
            &format!("#!/bin/bash\n{write}\nsrun sh -c '{write}'\nsrun bash -c '{both}'"),
        );
        lab.sh("as bin sbatch -W --mem=500 -o /dev/null job");
        let peak = |step| -> f64 {
            let text = lab.sh(&format!("sacct -a -nP -j 1.{step} --units=M -o maxrss"));
            text.trim_end_matches('M').parse().unwrap()
        };
        let peaks = ["batch", "0", "1"].map(peak);
        assert!(peaks[0] < 50.0 && peaks[1] < 50.0 && peaks[2] > 115.0, "{peaks:?}");
    });
}

#[test]
fn doctor_tries_each_constraint() {
    with_controller(Constraint::Memory, "ConstrainRAMSpace=yes", |lab| {
        let report = lab.sh("slotline doctor");
        assert!(report.contains("Memory         enforced by cgroup V"), "{report}");
        assert!(report.contains("CPUs           counted by the scheduler, and not"), "{report}");
        assert!(lab.sh("as bin slotline doctor").contains("only root can try it"));
        let read_only = "for it in $(findmnt -nr -t cgroup,cgroup2 -o target); do \
                         mount -o remount,bind,ro $it; done; ! slotline doctor";
        let report = lab.sh(&format!("unshare -m sh -c '{read_only}'"));
        assert!(report.contains("ConstrainRAMSpace is set, and not enforced"), "{report}");
    });
}

#[test]
fn doctor_does_not_call_a_gpu_fenced_that_has_no_file() {
    with_controller(Constraint::Devices, "ConstrainDevices=yes", |lab| {
        lab.configure("GresTypes=gpu\nNodeName=n1 Gres=gpu:1\nPartitionName=main Nodes=ALL");
        lab.sh("echo AutoDetect=off >../etc/gres.conf");
        assert!(lab.sh("! slotline doctor").contains("GPU 0 of n1 has no file to deny"));
        lab.sh("echo Name=gpu File=/dev/zero >>../etc/gres.conf");
        assert!(lab.sh("slotline doctor").contains("GPUs           enforced by cgroup"));
    });
}

/// The list of controllers is a mock, since this host may have them in the first version.
#[test]
fn a_cgroup_of_the_second_version_that_holds_a_shell_enforces_nothing_and_jobs_still_run() {
    with_users(|lab| {
        let hierarchy = Hierarchy::find(Some(CgroupVersion::V2));
        let Some(base) = hierarchy.bases().first().map(|it| it.display().to_string()) else {
            skip("it needs cgroup v2");
        };
        lab.sh("printf '%s\\n' CgroupPlugin=cgroup/v2 Constrain{Cores,RAMSpace}=yes >../etc/cgroup.conf");
        lab.sh("echo cpuset cpu memory >offered");
        let script = format!(
            r#"own=$(mktemp -d -p {base} lab-XXXXXX)
            (echo $BASHPID >$own/cgroup.procs; mount --bind offered $own/cgroup.controllers
             slotline doctor || echo failed; srun echo ran; cat $own/cgroup.subtree_control) || true
            umount $own/cgroup.controllers; eventually '' rmdir $own"#
        );
        let said = lab.sh(&script);
        for key in ["ConstrainCores", "ConstrainRAMSpace"] {
            let line = format!("{key} is set, and not enforced: cgroup v2 passes no controller on");
            assert!(said.contains(&line), "{said}");
        }
        assert!(said.contains("such as bash") && said.ends_with("failed\nran"), "{said}");
    });
}

#[test]
fn a_job_in_a_cgroup_has_a_low_weight() {
    with_controller(Constraint::Weight, "", |lab| {
        let name = "$(grep -om1 'slotline-[^/]*' /proc/self/cgroup)";
        let files = format!(
            "find /sys/fs/cgroup -path \"*/{name}/cpu.weight\" -o -path \"*/{name}/cpu.shares\""
        );
        lab.script("weigh", &format!("#!/bin/sh\ncat $({files} 2>/dev/null)"));
        let weight = lab.sh("srun ./weigh");
        assert!(weight == "20" || weight == "204", "{weight}");
        assert!(lab.sh("slotline doctor").contains("they weigh 20 to its 100"));
    });
}

#[test]
fn a_step_opens_only_its_own_gpus() {
    with_controller(Constraint::Devices, "ConstrainDevices=yes", |lab| {
        lab.configure("GresTypes=gpu\nDefMemPerCPU=1\nNodeName=n1 CPUs=4 RealMemory=99 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES");
        lab.sh("printf 'Name=gpu File=/dev/%s\\n' zero full >../etc/gres.conf");
        lab.script("probe", "#!/bin/sh\nfor gpu in zero full; do head -c0 /dev/$gpu 2>/dev/null && printf '%s ' $gpu; done; echo $CUDA_VISIBLE_DEVICES");
        lab.sh("sbatch -n2 --gpus=2 --wrap 'srun -n1 --exact --gpus=1 ./gate'");
        lab.await_file("up-1");
        let step = |options| lab.sh(&format!("srun --jobid=1 -n1 --exact {options} ./probe"));
        assert_eq!(["--gpus=1", "--gres=none", ""].map(step), ["full 0", "", "zero full 0,1"]);
    });
}

#[test]
fn a_step_cannot_leave_its_cpus_and_mpiruns_daemon_has_them_all() {
    with_controller(Constraint::Cpus, "ConstrainCores=yes", |lab| {
        lab.needs("two CPUs", "[ $(nproc) -ge 2 ]");
        let count = "taskset -c 0-1023 nproc";
        lab.script(
            "job",
            &format!("#!/bin/sh\nsrun -n1 {count}; srun -n1 $OMPI_MCA_plm_slurm_args {count}"),
        );
        assert_eq!(lab.sh("sbatch -Q -W -o out -n2 -c1 job; cat out"), "1\n2");
    });
}
