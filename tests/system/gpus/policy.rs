//! Who gets which card: links, shares, outsiders, drains, reservations and defaults.

use super::{DETECTED, NODE, with_cards};
use crate::terminal::Screen;

#[test]
fn cards_that_nvlink_joins_go_together() {
    with_cards(NODE, |lab| {
        lab.cards("link GPU-a GPU-t");
        assert_eq!(lab.visible("--gpus=2"), "0,2");
    });
}

#[test]
fn shares_come_with_their_part_of_the_card() {
    with_cards("NodeName=n1 Gres=gpu:1,shard:8\nNodeName=n2 Gres=gpu:1,mps:200", |lab| {
        let told = |gres: &str| lab.variables(gres, "MPS|SLOTLINE_GPU|VISIBLE");
        assert_eq!(
            told("--gres=shard:2"),
            "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=0=10240M CUDA_VISIBLE_DEVICES=0 \
             SLOTLINE_GPU_FRACTION=0.2500 SLOTLINE_GPU_MEMORY=10240"
        );
        assert!(told("--gres=mps:58").starts_with("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=29 "));
        lab.sh("srun --gres=mps:58 sbatch -W -w n1 --gpus=1 -o whole --wrap env");
        assert!(
            !lab.read("whole").contains("CUDA_MPS") && !lab.read("whole").contains("SLOTLINE_GPU")
        );
    });
}

#[test]
fn a_card_that_an_outsider_uses_waits_and_a_desktop_does_not_count() {
    with_cards(NODE, |lab| {
        let start = |name: &str| {
            lab.sh(&format!("cp /bin/sleep {name}; ./{name} 999 &>/dev/null & echo $!"))
        };
        let (python, xorg, browser) = (start("python"), start("Xorg"), start("browser"));
        let desktop = format!("process GPU-b {xorg} 2000 1 G\nprocess GPU-b {browser} 200 1 G");
        lab.cards(&format!("process GPU-t {python} 2048 90 C\n{desktop}"));
        assert_eq!(lab.visible("--gpus=2"), "1,2");
        lab.sh("sbatch --gpus=3 gate; await_reason 2 Resources");
        let (why, by) = (lab.sh("slotline why 2"), format!("pid {python} (python, root, 2G)"));
        assert!(
            why.contains(&format!("GPU 0 of n1 is in use outside the queue, by {by}")),
            "{why}"
        );
        assert_eq!(lab.each_gpu("state"), "outsider free free");
        assert!(
            lab.sh("slotline gpus").contains(&format!("90%  2G/40G    outside the queue: {by}"))
        );
        lab.cards(&desktop);
        lab.await_file("up-2");
    });
}

#[test]
fn outsiders_can_be_ignored() {
    with_cards(&format!("{NODE}\nSchedulerParameters=ignore_gpu_processes"), |lab| {
        lab.cards("process GPU-t 99999 2048 90 C");
        assert_eq!(lab.visible("--immediate --gpus=3"), "0,1,2");
    });
}

#[test]
fn an_administrator_takes_a_card_out_of_service_and_back() {
    with_cards(NODE, |lab| {
        lab.sh("sbatch --gpus=1 gate; slotline gpus drain 0 GPU-a --reason $'fan\\e[31m'; scontrol reconfigure");
        assert_eq!(lab.each_gpu("state"), "draining free drained");
        lab.sh("touch go-1; await 1 COMPLETED; sbatch --gpus=2 gate; await_reason 2 Resources");
        assert!(
            lab.sh("slotline why 2").contains("GPU 2 of n1 is out of service: fan\\u{1b}[31m.")
        );
        assert!(lab.sh("slotline why n1").contains("GPU 0 drained: fan"));
        assert!(!lab.sh("slotline gpus").contains('\x1b'));
        assert!(lab.refused("slotline gpus drain 7 --reason x").contains("there is no GPU 7"));
        assert!(lab.refused("slotline gpus drain 1").contains("--reason"));
        assert!(lab.refused("slotline gpus resume 0 1").contains("GPU 1 is not drained"));
        assert_eq!(lab.each_gpu("state"), "drained free drained");
        lab.sh("slotline gpus resume 0000:b1:00.0");
        lab.await_file("up-2");
    });
}

#[test]
fn users_cannot_drain_and_see_no_private_job() {
    with_cards(&format!("{NODE}\nPrivateData=jobs"), |lab| {
        lab.needs_users();
        lab.sh("chmod 1777 .");
        lab.share();
        lab.sh("as bin sbatch -J secret --gpus=1 gate; await 1 RUNNING");
        lab.refused("as daemon slotline gpus drain 0 --reason mine");
        let seen = lab.sh(
            "as daemon slotline gpus; as daemon slotline gpus --json; as daemon slotline metrics",
        );
        assert!(
            seen.contains("another user's job")
                && !seen.contains("secret")
                && !seen.contains("\"bin\"")
        );
        assert!(lab.sh("as bin slotline gpus").contains("job 1 (secret, bin)"));
    });
}

#[test]
fn a_reservation_keeps_its_cards_for_its_own_jobs() {
    with_cards("NodeName=n1 Gres=gpu:a100:2,gpu:t4:1", |lab| {
        let create = "scontrol create reservation StartTime=now Duration=60 Users=root";
        lab.sh(&format!("{create} ReservationName=course CoreCnt=2 TRES=gres/gpu:a100=1"));
        let record = lab.sh("scontrol show reservation");
        assert!(
            record.contains("GRES=gpu:a100:1(IDX:1)") && record.contains("TRES=cpu=2,gres/gpu=1"),
            "{record}"
        );
        assert_eq!(
            [lab.visible("--gpus=2"), lab.visible("--gpus=1 --reservation=course")],
            ["0,2", "1"]
        );
        let plan = lab.sh(
            "slotline gpus drain 2 --reason fan; slotline plan --by gpu; slotline gpus resume 2",
        );
        let row = |gpu: &str| plan.lines().find(|it| it.contains(gpu)).unwrap();
        assert!(!row("GPU 0").contains('╱') && row("GPU 1").contains("reserved: course"), "{plan}");
        assert!(row("GPU 2").contains("out of service: fan"), "{plan}");
        assert!(lab.refused(&format!("{create} TRES=gres/gpu=3")).contains("busy"));
        assert!(lab.refused(&format!("{create} TRES=gres/fpga=1")).contains("Invalid TRES"));
        lab.sh(&format!("scontrol update ReservationName=course CoreCnt=3; {create} ReservationName=rest TRES=gres/gpu=2"));
        assert_eq!(lab.visible("--gpus=2 --reservation=rest"), "0,2");
        lab.sh("sbatch --gpus=1 gate; await 4 PENDING; scontrol update ReservationName=rest TRES=gres/gpu=1; await 4 RUNNING");
    });
}

#[test]
fn with_no_configuration_a_card_gets_cpus_and_is_never_short_of_one() {
    with_cards(NODE, |lab| {
        lab.host_is("card GPU-t 0 1a Tesla T4");
        let detected = |command: &str| lab.sh(&format!("{DETECTED}; {command}"));
        let cpus: u32 = detected("sinfo -h -o %c").parse().unwrap();
        lab.needs(
            "two cores",
            &format!("{DETECTED}; [ $(sinfo -h -o '%X * %Y' | xargs expr) -gt 1 ]"),
        );
        let given = detected("srun --gpus=1 printenv SLURM_CPUS_ON_NODE").parse::<u32>().unwrap();
        assert!(given * 4 >= cpus * 3 && given > 1, "{given} of {cpus}");
        detected(&format!("sbatch -a 1-{cpus} gate; srun --immediate --gpus=1 true"));
        assert_ne!(detected("squeue -h -t pending"), "");
    });
}

#[test]
fn top_has_a_pane_of_gpus() {
    with_cards(NODE, |lab| {
        lab.sh("sbatch -J notebook --gpus=1 gate; await 1 RUNNING");
        let mut screen = Screen::open(lab, &["slotline", "top"]);
        screen.see("notebook");
        screen.press("g");
        screen.see("idle");
        screen.press("q");
    });
}

#[test]
fn a_job_with_a_node_to_itself_starts_at_once_with_the_cards_that_are_free() {
    with_cards(NODE, |lab| {
        lab.cards("process GPU-b 99999 2048 90 C");
        assert_eq!(
            lab.sh("srun --immediate --exclusive printenv CUDA_VISIBLE_DEVICES 2>&1"),
            "0,2"
        );
    });
}

#[test]
fn a_job_gets_the_cpus_near_its_card_and_a_task_the_cards_near_its_cpus() {
    with_cards(
        "TaskPlugin=task/affinity\nNodeName=n1 CPUs=2 Sockets=1 CoresPerSocket=2 Gres=gpu:2",
        |lab| {
            lab.needs("CPUs 0 and 1", "taskset -pc 0,1 1 && [ $(taskset -c 0,1 nproc) = 2 ]");
            lab.sh(
                "cd /sys/bus/pci; mount -t tmpfs tmpfs devices; cd devices; mkdir 0000:{1a,3b}:00.0
                echo 1 | tee 0000:1a:00.0/{numa_node,local_cpulist}
                echo 0 | tee 0000:3b:00.0/{numa_node,local_cpulist}",
            );
            assert_eq!(
                lab.sh("srun --gpus=1 grep Cpus_allowed_list /proc/self/status"),
                "Cpus_allowed_list:\t1"
            );
            let closest =
                "srun -l -n2 --gpus=2 --gpu-bind=closest printenv CUDA_VISIBLE_DEVICES | sort";
            assert_eq!(lab.sh(closest), "0: 1\n1: 0");
            assert!(
                lab.sh("srun --gres-flags=enforce-binding true 2>&1").contains("only a preference")
            );
        },
    );
}
