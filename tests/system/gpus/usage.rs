//! What jobs do with their cards.

use super::{NODE, with_cards};
use crate::harness::until;
use crate::lab::Lab;

/// It writes its process id to `pid-TASK`.
const WORKER: &str = "#!/bin/sh\necho $$ >new-$$; mv new-$$ pid-$SLURM_PROCID; exec ./gate";

fn pid(lab: &Lab, task: u32) -> String {
    lab.await_file(&format!("pid-{task}"));
    lab.read(&format!("pid-{task}")).trim().into()
}

#[test]
fn each_tasks_peak_is_in_sstat_sacct_and_seff() {
    with_cards(NODE, |lab| {
        lab.script("worker", WORKER);
        lab.sh("sbatch -n2 --gpus-per-task=1 --wrap 'srun ./worker'");
        let (first, second) = (pid(lab, 0), pid(lab, 1));
        let sstat = |field: &str| lab.sh(&format!("sstat -nP -j 1.0 -o {field}"));
        lab.cards(&format!("process GPU-t {first} 1024 90 C\nprocess GPU-b {second} 3072 40 C"));
        until("a sample", || sstat("TRESUsageInMax").contains("gres/gpumem=3G,gres/gpuutil=90"));
        assert_eq!(lab.each_gpu("state"), "allocated allocated free");
        lab.cards(&format!("process GPU-t {first} 512 0 C"));
        assert_eq!(lab.each_gpu("state"), "idle idle free");
        assert!(lab.sh("slotline gpus").contains("job 1 (wrap, root), not using it"));
        lab.sh("touch go; drain");
        let record = lab.sh("sacct -nP -j 1.0 -o TRESUsageInMax,TRESUsageInMaxTask,TRESUsageInTot");
        for part in ["gpumem=3G,gres/gpuutil=90", "gpumem=1,gres/gpuutil=0", "gpumem=4G"] {
            assert!(record.contains(part), "{record}");
        }
        let json: String = lab.sh("sacct --json -j 1").split_whitespace().collect();
        assert!(json.contains(r#""name":"gpumem","id":0,"count":3221225472"#), "{json}");
        let seff = lab.sh("seff 1");
        assert!(
            seff.contains("GPU Memory Efficiency: 5.00% of 80.00 GB")
                && seff.contains("GPU-walltime"),
            "{seff}"
        );
    });
}

#[test]
fn a_job_with_shards_is_charged_only_its_own_and_told_when_it_is_over() {
    with_cards("NodeName=n1 Gres=gpu:1,shard:8\nJobAcctGatherFrequency=1", |lab| {
        lab.script("worker", WORKER);
        lab.sh("sbatch --gres=shard:1 worker");
        lab.cards(&format!("process GPU-t {} 6144 10 C\nprocess GPU-t 1 9000 80 C", pid(lab, 0)));
        until("the warning", || {
            lab.read("slurm-1.out")
                .contains("has 6144 MiB of GPU memory, more than its share of 5120 MiB")
        });
        lab.sh("touch go; drain");
        assert!(
            lab.sh("sacct -nP -j 1.batch -o TRESUsageInMax")
                .contains("gres/gpumem=6G,gres/gpuutil=10")
        );
        lab.sh("srun true");
        assert!(!lab.sh("sacct -nP -j 2 -o TRESUsageInMax; seff 2").to_lowercase().contains("gpu"));
    });
}
