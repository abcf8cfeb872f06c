//! slotline metrics.

use crate::gpus::with_cards;
use crate::lab::Lab;

fn with_a_queue(test: impl FnOnce(&Lab)) {
    with_cards("NodeName=n1 Gres=gpu:3\nPartitionName=empty Nodes=n1", |lab| {
        lab.cards("card GPU-q 3 ff Odd \"name\" \\ 9\nprocess GPU-a 99999 1024 50 C");
        lab.sh("sed -i s/gpu:3/gpu:4/ $SLURM_CONF; srun false || true; sbatch -c2 --gpus=1 gate
                sbatch -a 1-5 -c8 gate; for n in 1 2 3; do sbatch -c8 gate; done; sbatch -H gate; await 2 RUNNING");
        test(lab);
    });
}

#[test]
fn jobs_nodes_and_cards_are_counted_under_slurms_names() {
    with_a_queue(|lab| {
        lab.sh("slotline metrics -o new.prom");
        let text = lab.read("new.prom");
        let card = r#"{gpu="2",uuid="GPU-a",model="NVIDIA A100-SXM4-40GB"}"#;
        for line in [
            "slurm_jobs 11",
            "slurm_jobs_pending 9",
            "slurm_jobs_hold 1",
            "slurm_jobs_failed 1",
            "slurm_jobs_memory_alloc 20971520",
            r#"slurm_partition_jobs{partition="empty"} 0"#,
            r#"slurm_user_jobs_gpus_alloc{username="root"} 1"#,
            r#"slurm_node_cpus_idle{node="n1"} 6"#,
            "slurm_nodes_mixed 1",
            &format!("slotline_gpu_utilization_ratio{card} 0.5"),
            &format!("slotline_gpu_outside_processes{card} 1"),
            r#"slotline_gpu_jobs{gpu="3",uuid="GPU-q",model="Odd \"name\" \\ 9"} 0"#,
        ] {
            assert!(text.lines().any(|it| it == line), "{line}\n{text}");
        }
        assert_eq!(lab.sh("slotline metrics"), text.trim_end());
        assert_eq!(lab.sh("umask 022; slotline metrics -o new.prom; stat -c %a new.prom"), "644");
        assert!(lab.refused("slotline metrics -o nowhere/x").contains("cannot write nowhere/x"));
    });
}

#[test]
fn promtool_accepts_it() {
    with_a_queue(|lab| {
        let promtool = std::env::var("PROMTOOL").unwrap_or("promtool".into());
        lab.needs("promtool", &format!("command -v {promtool}"));
        lab.sh(&format!("slotline metrics >text; {promtool} check metrics <text"));
    });
}
