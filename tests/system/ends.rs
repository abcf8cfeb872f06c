//! How a job begins and ends: its Prolog and Epilog, its result, and what it leaves behind.

use crate::harness::{PROMPT_REQUEUE, add_to_default, in_lab, kill, supervisors, until};
use crate::lab::Lab;

/// Notes its job's state in `seen`, and waits for `go`.
const EPILOG: &str = r#"#!/bin/sh
cd "$SLURM_JOB_WORK_DIR"
../bin/squeue -h -j "$SLURM_JOB_ID" -o %T >next; mv next seen
until [ -e go ]; do sleep 0.05; done
"#;

fn run_until_epilog(lab: &Lab, submit: &str) {
    lab.script("epilog", EPILOG);
    add_to_default(lab, &format!("Epilog=$PWD/epilog\n{PROMPT_REQUEUE}"));
    lab.sh(submit);
    lab.await_file("seen");
    assert_eq!(lab.read("seen"), "COMPLETING\n");
}

fn results(lab: &Lab) -> String {
    lab.sh("drain; sacct -nPD -o state,exitcode | xargs")
}

#[test]
fn a_supervisor_killed_in_the_epilog_changes_no_result() {
    in_lab(|lab| {
        run_until_epilog(lab, "sbatch --wrap 'echo ran >>runs; exit 3'");
        kill(supervisors());
        assert_eq!(results(lab), "FAILED|3:0 FAILED|3:0");
        assert_eq!(lab.read("runs"), "ran\n");
    });
}

#[test]
fn neither_scancel_nor_the_time_limit_changes_a_result_in_the_epilog() {
    in_lab(|lab| {
        run_until_epilog(lab, "sbatch -t 1 --wrap true");
        lab.attempt("scancel 1; scancel -f -s TERM 1; scontrol update JobId=1 EndTime=now");
        let now = lab.sh("date +%s");
        lab.sh(&format!("until [ $(date +%s) -gt $(({now} + 1)) ]; do sleep 0.1; done; touch go"));
        assert_eq!(results(lab), "COMPLETED|0:0 COMPLETED|0:0");
        assert!(
            lab.sh("SLURM_TIME_FORMAT=%s sacct -nXP -o end") <= now,
            "the Epilog is not charged"
        );
    });
}

/// Freezes the process whose id is in `pid`. Under cgroup v1, SIGKILL then leaves it there.
struct Frozen<'l>(&'l Lab, String);

impl<'l> Frozen<'l> {
    fn new(lab: &'l Lab) -> Self {
        let own = "/sys/fs/cgroup/freezer$(sed -n 's/^[0-9]*:freezer://p' /proc/self/cgroup)";
        lab.needs("the freezer of cgroup v1", &format!("[ -w {own}/cgroup.procs ]"));
        let frozen = Self(lab, lab.sh(&format!("mktemp -d {own}/lab-XXXXXX")));
        until("the process", || !lab.read("pid").is_empty());
        lab.sh(&format!(
            "eventually sleep cat /proc/$(cat pid)/comm; cat pid >{0}/cgroup.procs; cd {0}
             echo FROZEN >freezer.state; eventually FROZEN cat freezer.state",
            frozen.1
        ));
        frozen
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        let folder = &self.1;
        self.0.attempt(&format!(
            "echo THAWED >{folder}/freezer.state; kill -KILL $(cat {folder}/cgroup.procs) || :
             eventually '' rmdir {folder}"
        ));
    }
}

fn await_named(lab: &Lab) {
    let reason = format!("Kill task failed (JobId=1: pid {} sleep)", lab.read("pid").trim());
    lab.sh(&format!("eventually 'draining {reason}' sinfo -h -n n1 -p main -o '%T %E'"));
    let (healthy, said, _) = lab.attempt("slotline doctor");
    assert!(!healthy && said.contains(&format!("n1 is drained: {reason}")), "{said}");
}

#[test]
fn a_leftover_that_cannot_be_killed_is_named_and_changes_no_result() {
    for_leftover(|_| {});
}

#[test]
fn a_supervisor_killed_while_it_kills_leftovers_changes_no_result() {
    for_leftover(|_| kill(supervisors()));
}

fn for_leftover(meanwhile: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        add_to_default(lab, &format!("UnkillableStepTimeout=2\n{PROMPT_REQUEUE}"));
        lab.sh("sbatch --wrap 'sleep 999 & echo $! >pid; ./gate'");
        let frozen = Frozen::new(lab);
        lab.sh("touch go; await 1 COMPLETING");
        meanwhile(lab);
        await_named(lab);
        drop(frozen);
        assert_eq!(results(lab), "COMPLETED|0:0 COMPLETED|0:0");
    });
}

#[test]
fn a_task_that_cannot_be_killed_is_named_while_its_job_runs() {
    in_lab(|lab| {
        lab.script("report", "#!/bin/sh\necho $SLURM_JOB_ID.$SLURM_STEP_ID >${0%/*}/reported\n");
        add_to_default(lab, "UnkillableStepTimeout=1\nUnkillableStepProgram=$PWD/report");
        lab.script("task", "#!/bin/sh\necho $$ >pid; exec sleep 999\n");
        lab.sh("sbatch --wrap 'srun ./task'");
        let _frozen = Frozen::new(lab);
        lab.sh("scancel 1.0");
        await_named(lab);
        lab.sh("eventually 1.0 cat reported");
    });
}

#[test]
fn a_pattern_runs_each_match_in_reverse_order() {
    in_lab(|lab| {
        lab.sh("mkdir hooks empty");
        for name in ["a", "b", ".hidden"] {
            let note = format!("echo {name}:$SLURM_SCRIPT_CONTEXT >>{}/ran", lab.work().display());
            lab.script(&format!("hooks/{name}"), &format!("#!/bin/sh\n{note}\n"));
        }
        add_to_default(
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
