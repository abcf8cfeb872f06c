//! Drivers that fail or stall, and cards that fall off the bus.

use super::{DETECTED, NODE, with_cards};
use crate::harness::{kill, processes, until};

/// `NVML_ERROR_LIB_RM_VERSION_MISMATCH`, as after an upgrade of the driver, and `GPU_IS_LOST`.
const MISMATCH: &str = "fail init 18";
const LOST: &str = "fail GPU-b 15";

#[test]
fn a_driver_that_fails_is_not_taken_for_a_host_with_no_gpus() {
    with_cards(NODE, |lab| {
        lab.cards(MISMATCH);
        let refusal = lab.refused(&format!("{DETECTED}; sbatch --gpus=1 gate"));
        assert!(
            refusal.contains("NVML does not start") && refusal.contains("mismatch"),
            "{refusal}"
        );
        assert!(
            lab.refused(&format!("{DETECTED}; slotline doctor >&2"))
                .contains("NVML does not start")
        );
        assert!(lab.refused("slotline setup --dry-run").contains("cannot list this host's GPUs"));
        lab.cards("");
        lab.sh(&format!("{DETECTED}; eventually gpu:t4:1,gpu:a100:2 sinfo -h -o %G"));
    });
}

#[test]
fn a_job_waits_for_the_driver_and_starts_with_no_further_command() {
    with_cards(NODE, |lab| {
        lab.sh("sinfo");
        lab.cards(MISMATCH);
        lab.sh("sbatch --gpus=1 gate; await_reason 1 Resources; srun true");
        assert!(
            lab.sh("slotline why 1").contains("GPU 0 of n1 is not working: NVML does not start")
        );
        lab.cards("");
        lab.await_file("up-1");
    });
}

#[test]
fn a_lost_card_is_skipped_and_the_rest_go_by_uuid() {
    with_cards(NODE, |lab| {
        lab.sh("sinfo");
        lab.cards(LOST);
        assert_eq!(lab.visible("--gpus=2"), "GPU-t,GPU-a");
        assert_eq!(lab.each_gpu("state"), "free failed free");
        assert!(lab.sh("scontrol -d show node").contains("GresDrain=gpu:1(IDX:1)"));
        assert!(lab.refused("slotline doctor >&2").contains("fell off the bus"));
        lab.await_quiet();
    });
}

#[test]
fn a_running_job_keeps_its_card_when_another_comes_back_before_it() {
    with_cards(NODE, |lab| {
        lab.needs("two CPUs", "[ $(nproc) -gt 1 ]");
        lab.cards(LOST);
        lab.sh(&format!("{DETECTED}; sbatch -c1 --gpus=a100:1 gate; await 1 RUNNING"));
        lab.cards("");
        let uuids = "scontrol -d show job | grep -o 'GPU-.$' | xargs";
        let second =
            format!("{DETECTED}; sbatch -c1 --mem=1 --gpus=a100:1 gate; await 2 RUNNING; {uuids}");
        assert!(lab.sh(&second).ends_with("GPU-a GPU-b"));
    });
}

#[test]
fn a_stalled_driver_holds_up_only_the_jobs_that_need_it() {
    with_cards(NODE, |lab| {
        lab.sh("sbatch -H --gpus=1 gate");
        lab.cards(&format!("stall {}/stalled", lab.work().display()));
        lab.sh("scontrol release 1");
        lab.await_file("stalled");
        assert_eq!(lab.sh("srun echo ran; squeue -h -j 1 -o %T"), "ran\nPENDING");
        lab.cards("");
        lab.sh("rm stalled");
        lab.await_file("up-1");
    });
}

#[test]
fn a_queue_of_gpu_jobs_runs_through_and_leaves_no_process() {
    with_cards(NODE, |lab| {
        lab.sh("sbatch -W -a 1-12 --gpus=1 --wrap 'flock -n card$CUDA_VISIBLE_DEVICES sleep 0.05'");
        lab.await_quiet();
    });
}

#[test]
fn a_card_on_the_bus_waits_for_its_driver_until_it_is_given_up() {
    with_cards(NODE, |lab| {
        let detected = |command: &str| lab.sh(&format!("{DETECTED}; {command}"));
        detected(
            "sinfo; cd /sys/bus/pci; mount -t tmpfs tmpfs devices; cd devices
                  mkdir 0000:3b:00.0; echo 0x10de >0000:3b:00.0/vendor",
        );
        lab.host_is("card GPU-t 2 1a Tesla T4");
        detected("srun --gpus=1 true");
        assert_eq!(detected("sinfo -h -o %G"), "gpu:t4:1,gpu:a100:1");
        assert!(detected("slotline gpus").contains("no driver lists it"));
        assert_eq!(detected("scontrol reconfigure; sinfo -h -o %G"), "gpu:t4:1");
    });
}

#[test]
fn a_card_that_was_fitted_is_found_after_the_boot() {
    with_cards(NODE, |lab| {
        lab.host_is("");
        assert_eq!(lab.each_gpu("uuid"), "null null null");
        lab.cards("");
        assert_eq!(lab.each_gpu("uuid"), "null null null");
        let long_ago = "UPDATE documents SET body = json_set(body, '$.gpus_resting.start', 0)
                        WHERE name = 'clock'";
        lab.database().execute(long_ago, []).unwrap();
        assert_eq!(lab.each_gpu("uuid"), "GPU-t GPU-b GPU-a");
    });
}

#[test]
fn a_probe_that_is_killed_is_made_again() {
    with_cards(NODE, |lab| {
        lab.sh("sbatch -H --gpus=1 gate");
        lab.cards(&format!("stall {}/stalled", lab.work().display()));
        lab.sh("scontrol release 1");
        lab.await_file("stalled");
        kill(processes("slotline-gpu-probe"));
        lab.sh("eventually 1 eval 'slotline why 1 | grep -c \"GPU 0 .*probe\"'");
        lab.cards("");
        lab.await_file("up-1");
        lab.sh("touch go");
        until("the probes to leave", || processes("slotline-").is_empty());
    });
}
