//! How a job begins and ends: its Prolog and Epilog, its result, and what it leaves behind.

use crate::harness::in_lab;
use crate::lab::{DEFAULT_CONF, Lab};

/// Adds to the default configuration. `$PWD` is the working folder.
fn configure(lab: &Lab, lines: &str) {
    let lines = lines.replace("$PWD", &lab.work().to_string_lossy());
    lab.configure(&format!("{DEFAULT_CONF}{lines}"));
}

#[test]
fn a_pattern_runs_each_match_in_reverse_order() {
    in_lab(|lab| {
        lab.sh("mkdir hooks empty");
        for name in ["a", "b", ".hidden"] {
            let note = format!("echo {name}:$SLURM_SCRIPT_CONTEXT >>{}/ran", lab.work().display());
            lab.script(&format!("hooks/{name}"), &format!("#!/bin/sh\n{note}\n"));
        }
        configure(
            lab,
            "PrologSlurmctld=$PWD/hooks/[a]\nProlog=$PWD/hooks/*\n\
             Epilog=$PWD/empty/*\nEpilogSlurmctld=$PWD/hooks/?",
        );
        assert_eq!(
            lab.sh("sbatch -Q --wait --wrap true; xargs <ran; sinfo -hR"),
            "a:prolog_slurmctld b:prolog_slurmd a:prolog_slurmd b:epilog_slurmctld a:epilog_slurmctld"
        );
    });
}
