//! The examples in the manual run as they are written, for a user who has no configuration.

use crate::harness::in_lab;

/// Runs a page's blocks of shell as one script, and hands on what it printed.
fn run_examples(page: &str, then: impl FnOnce(&crate::lab::Lab, &str)) {
    in_lab(|lab| {
        let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split_once("```"));
        let script: String = blocks.map(|(block, _)| block).collect();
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
