//! The examples in the manual run as they are written.

use crate::harness::{add_to_default, in_lab};

/// A page's blocks of shell, as one script.
fn shell_blocks(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split_once("```"));
    blocks.map(|(block, _)| block).collect()
}

/// Runs those for a user who has no configuration, and hands on what they printed.
fn run_examples(page: &str, then: impl FnOnce(&crate::lab::Lab, &str)) {
    in_lab(|lab| {
        let script = shell_blocks(page);
        then(lab, &lab.sh(&format!("unset SLURM_CONF; export TMPDIR=$PWD\n{script}")));
    });
}

#[test]
fn the_readmes_examples_run() {
    run_examples(include_str!("../../README.md"), |lab, printed| {
        assert_eq!(lab.read("slurm-2.out"), "hello\n");
        assert_eq!(printed.matches("COMPLETED").count(), 2, "{printed}");
    });
}

#[test]
fn the_guides_examples_run() {
    run_examples(include_str!("../../docs/guide.md"), |lab, printed| {
        assert!(printed.starts_with("job 1 has 1 CPU\n"), "{printed}");
        assert_eq!(lab.read("all.txt"), "1\n2\n3\n4\n5\n6\n");
        assert_eq!(lab.sh("sort test.log"), "node1\nnode2");
        assert!(lab.read("leaving/slurm.conf").contains("NodeName=node[1-4] "));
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
