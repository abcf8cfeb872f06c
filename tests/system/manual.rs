//! The examples in the manual run as they are written.

use crate::gpus::with_cards;
use crate::harness::{add_to_default, in_lab, with_users};
use crate::lab::Lab;

const GUIDE: &str = include_str!("../../docs/guide.md");

/// A page's blocks of shell, as one script.
fn shell_blocks(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split_once("```"));
    blocks.map(|(block, _)| block).collect()
}

/// Runs a script for a user who has no configuration, and returns what it printed.
fn run(lab: &Lab, script: &str) -> String {
    lab.sh(&format!("unset SLURM_CONF; export TMPDIR=$PWD PATH=$PWD:$PATH\n{script}"))
}

/// The shell blocks under one heading of the guide.
fn recipe(heading: &str) -> String {
    let (_, rest) = GUIDE.split_once(&format!("### {heading}\n")).unwrap();
    shell_blocks(rest.split("\n##").next().unwrap())
}

#[test]
fn the_readmes_sweep_fails_twice_and_is_rerun() {
    in_lab(|lab| {
        let readme = include_str!("../../README.md");
        let printed = run(lab, &format!("set +e\n{}", shell_blocks(readme)));
        let (shown, _) = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap();
        assert!(
            printed.contains(&shown.replace("/home/ada", lab.work().to_str().unwrap())),
            "{printed}"
        );
        assert!(printed.ends_with("12 of 12 done"), "{printed}");
    });
}

#[test]
fn the_guides_examples_run() {
    in_lab(|lab| {
        let (before, rest) = GUIDE.split_once("## Recipes").unwrap();
        let (_, after) = rest.split_once("## When one host").unwrap();
        let printed = run(lab, &[shell_blocks(before), recipe("CI"), shell_blocks(after)].concat());
        assert!(printed.starts_with("job 1 has 1 CPU\n"), "{printed}");
        assert_eq!(lab.read("all.txt"), "1\n2\n3\n4\n5\n6\n");
        assert_eq!(lab.sh("sort test.log"), "node1\nnode2");
        assert!(lab.read("leaving/slurm.conf").contains("NodeName=node[1-4] "));
    });
}

#[test]
fn the_recipe_for_a_sweep_reruns_only_what_failed() {
    in_lab(|lab| {
        lab.script(
            "train",
            "#!/bin/sh\necho >>runs; [ $2 != 3 ] || [ \"$SLURM_MEM_PER_NODE\" = 200 ]\n",
        );
        run(lab, &recipe("A sweep and its reruns"));
        assert_eq!(lab.read("runs").len(), 8);
    });
}

#[test]
fn the_recipe_for_checkpoints_resumes() {
    in_lab(|lab| {
        let solve = "[ ! -e $2 ] || exec echo resumed; trap 'touch $2; exit' USR1; touch up; while :; do sleep 0.05; done";
        lab.script("solve", &format!("#!/bin/bash\n{solve}\n"));
        run(lab, &recipe("Checkpoint and resume"));
        lab.await_file("up");
        run(lab, "scancel --batch --signal=USR1 1; slotline wait 1");
        assert!(lab.read("slurm-1.out").ends_with("resumed\n"));
    });
}

#[test]
fn the_recipe_for_jupyter_gives_its_address_while_it_runs_on_a_card() {
    with_cards("", |lab| {
        lab.script("jupyter", "#!/bin/sh\necho \"  http://127.0.0.1:8888/?card=$CUDA_VISIBLE_DEVICES\" >&2; exec sleep 600\n");
        let address = run(lab, &recipe("Jupyter on a GPU"));
        assert!(address.starts_with("http://127") && !address.ends_with('='), "{address}");
        run(lab, "await 1 RUNNING; scancel -n notebook; drain");
    });
}

#[test]
fn the_recipe_for_sharing_runs_four_jobs_on_one_card() {
    in_lab(|lab| {
        lab.script("train", "#!/bin/sh\nexec sleep 600\n");
        run(lab, &recipe("Sharing one card"));
        assert_eq!(run(lab, "squeue -ho %T | uniq -c | xargs"), "4 RUNNING");
    });
}

#[test]
fn the_recipe_for_two_gpus_each_lends_the_rest_and_takes_them_back() {
    with_users(|lab| {
        add_to_default(lab, "NodeName=n3 CPUs=8 RealMemory=8000 Gres=gpu:4");
        lab.share();
        lab.sh(&recipe("At most two GPUs each, unless the rest are idle")
            .replace("user ada", "user daemon"));
        lab.sh("sbatch -G2 gate; sbatch -G1 gate; sbatch -G2 --qos=spare gate
                await_reason 2 QOSMaxGRESPerUser; await 3 RUNNING
                as daemon sbatch -G2 gate; await 4 RUNNING; await 3 PENDING");
    });
}

#[test]
fn the_recipe_for_maintenance_lets_only_short_jobs_start() {
    in_lab(|lab| {
        lab.sh(&format!("sbatch gate\n{}sbatch gate; sbatch -t60 gate", recipe("Maintenance")));
        assert_eq!(lab.sh("squeue -h -S i -o %t | xargs"), "R PD R");
        assert!(lab.sh("slotline why 2").contains("maintenance reservation repairs"));
    });
}

#[test]
fn the_recipe_for_upgrading_leaves_a_running_job_alone() {
    in_lab(|lab| {
        lab.sh("mkdir new; cp ../bin/s{batch,queue,lotline} new; PATH=$PWD/new:$PATH sbatch gate; await 1 RUNNING");
        let install = "install ../bin/s{batch,queue,lotline} new";
        lab.sh(&format!(
            "PATH=$PWD/new:$PATH\n{}",
            recipe("Upgrading").replace("# Install here.", install)
        ));
        lab.sh("test -s before-upgrade.db; touch go; slotline wait 1");
    });
}

#[test]
fn the_simulators_examples_run() {
    in_lab(|lab| {
        lab.sh("sbatch --wait --wrap 'sleep 1'; for name in new a b; do cp $SLURM_CONF $name.conf; done");
        lab.script("KTH-SP2.swf", include_str!("../fuzz/inputs/trace/swf"));
        lab.sh("gzip KTH-SP2.swf");
        let printed = lab.sh(&shell_blocks(include_str!("../../docs/seeing-the-plan.md")));
        assert!(printed.contains("b.conf") && printed.contains("conservative"), "{printed}");
        assert!(lab.read("report.html").contains("<svg"));
    });
}

#[test]
fn the_manual_pages_examples_run() {
    in_lab(|lab| {
        add_to_default(lab, "NodeName=n3 Gres=gpu:4");
        let pages = include_str!("../generated/examples.txt").split("\n[").skip(1);
        for (page, examples) in pages.filter_map(|section| section.split_once("]\n")) {
            lab.sh("sbatch --wrap 'srun ./gate'; sbatch -H -a 1-20 gate");
            lab.await_file("up-1");
            let (succeeded, _, errors) = lab.attempt(examples);
            assert!(succeeded, "{page}: {errors}");
            lab.sh("scancel --me");
            lab.await_quiet();
            lab.sh("rm -r ../state up-1");
        }
    });
}
