//! At a clean shutdown every process gets SIGTERM, in any order.

use slotline_runtime::processes::Process;
use slotline_runtime::signals;

use crate::harness::{PROMPT_REQUEUE, add_to_default, in_lab, processes, supervisors, until};
use crate::lab::Lab;

/// Its first attempt runs until SIGTERM, and then runs its argument.
const JOB: &str = r#"#!/bin/bash
[ -z "$SLURM_RESTART_COUNT" ] || exit 0
trap "$1" TERM
echo $$ >"next-$SLURM_JOB_ID"; mv "next-$SLURM_JOB_ID" "pid-$SLURM_JOB_ID"
while :; do sleep 0.1; done
"#;

/// Two CPUs, and a grace that no test waits out.
fn prepare(lab: &Lab) {
    lab.configure(&format!(
        "KillWait=600\nMaxBatchRequeue=0\nDefMemPerCPU=1\n{PROMPT_REQUEUE}\n\
         NodeName=n1 CPUs=2 RealMemory=99\nPartitionName=main Nodes=ALL Default=YES"
    ));
    lab.script("job", JOB);
}

fn terminate_supervisors() {
    supervisors().into_iter().for_each(|pid| signals::send(pid, signals::TERMINATE));
}

fn attempts(lab: &Lab) -> String {
    lab.sh("drain; sacct -nXPD -o jobid,state | sort -s -t'|' -k1,1n | xargs")
}

#[test]
fn jobs_get_their_grace_and_run_again_and_none_starts_meanwhile() {
    in_lab(|lab| {
        prepare(lab);
        lab.sh("sbatch job './gate; touch saved; exit 1'; sbatch job 'exit 143'
                for _ in 3 4; do sbatch --no-requeue --wrap 'touch ran'; done");
        ["pid-1", "pid-2"].into_iter().for_each(|name| lab.await_file(name));
        terminate_supervisors();
        lab.await_file("up-1");
        // Not even a command starts one.
        lab.sh("await 2 PENDING; sbatch --wrap 'touch ran'; await 3 PENDING; touch go");
        lab.await_quiet();
        lab.sh("[ -e saved ] && ! [ -e ran ]");
        assert_eq!(
            attempts(lab),
            "1|REQUEUED 1|COMPLETED 2|REQUEUED 2|COMPLETED 3|COMPLETED 4|COMPLETED 5|COMPLETED"
        );
    });
}

#[test]
fn a_script_that_dies_of_sigterm_before_its_supervisor_has_not_failed() {
    in_lab(|lab| {
        prepare(lab);
        lab.sh("sbatch job -; sbatch job 'exit 143'");
        for name in ["pid-1", "pid-2"] {
            lab.await_file(name);
        }
        let pids = ["pid-1", "pid-2"].map(|name| lab.read(name).trim().parse().unwrap());
        pids.into_iter().for_each(|pid| signals::send(pid, signals::TERMINATE));
        let gone = |pid: &u32| !std::path::Path::new(&format!("/proc/{pid}")).exists();
        until("the scripts to be reaped", || pids.iter().all(gone));
        terminate_supervisors();
        lab.await_quiet();
        assert_eq!(attempts(lab), "1|REQUEUED 1|COMPLETED 2|REQUEUED 2|COMPLETED");
    });
}

#[test]
fn with_no_shutdown_a_death_by_sigterm_is_a_failure() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap 'kill -TERM $$'");
        assert_eq!(attempts(lab), "1|FAILED");
    });
}

#[test]
fn a_job_that_succeeds_is_completed_and_one_that_may_not_run_again_is_node_fail() {
    in_lab(|lab| {
        prepare(lab);
        lab.sh("sbatch job 'exit 0'; sbatch --no-requeue job 'exit 143'");
        ["pid-1", "pid-2"].into_iter().for_each(|name| lab.await_file(name));
        terminate_supervisors();
        assert_eq!(attempts(lab), "1|COMPLETED 2|NODE_FAIL");
    });
}

#[test]
fn a_prolog_that_dies_in_a_shutdown_drains_no_node_and_loses_no_job() {
    in_lab(|lab| {
        let once = "[ -e pid ] || { echo $$ >next; mv next pid; exec sleep 999; }";
        lab.script("prolog", &format!("#!/bin/sh\ncd $SLURM_JOB_WORK_DIR; {once}\n"));
        add_to_default(lab, &format!("Prolog=$PWD/prolog\n{PROMPT_REQUEUE}"));
        lab.sh("sbatch --no-requeue --wrap true");
        lab.await_file("pid");
        signals::send(lab.read("pid").trim().parse().unwrap(), signals::TERMINATE);
        until("its death", || lab.read("../state/slotline.log").contains("status 143"));
        terminate_supervisors();
        assert_eq!(attempts(lab), "1|REQUEUED 1|COMPLETED");
        assert_eq!(lab.sh("sinfo -hR"), "");
    });
}

#[test]
fn a_trap_that_is_saving_is_not_disturbed_by_a_second_sigterm_after_systemds() {
    in_lab(|lab| {
        prepare(lab);
        lab.sh("cp /bin/bash systemd; sbatch job './gate && touch saved; exit 143'");
        lab.await_file("pid-1");
        lab.sh("kill -TERM $(cat pid-1)");
        lab.await_file("up-1");
        let gate = processes("/bin/sh ./gate")[0];
        until("the trap to be no longer young", || {
            Process::read(gate).unwrap().age().as_secs() > 0
        });
        // It stays, as the real one does, until the supervisor has looked at it.
        let stay = "until [ $(squeue -ho %T) = COMPLETING ]; do sleep 0.05; done; :";
        lab.sh(&format!("./systemd -c 'kill -TERM {}; {stay}'; touch go", supervisors()[0]));
        assert_eq!(attempts(lab), "1|REQUEUED 1|COMPLETED");
        lab.sh("[ -e saved ]");
    });
}
