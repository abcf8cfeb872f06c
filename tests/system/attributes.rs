//! A job runs as it was submitted, whichever command wakes the queue.

use crate::harness::{PROMPT_REQUEUE, add_to_default, in_lab, kill, processes, until, with_users};
use crate::lab::Lab;

const ELSEWHERE: &str = "waiting for a command from where it was submitted";
/// Runs a command where `data/name` says `container` and not `host`.
const CONTAINER: &str = r#"#!/bin/sh
exec unshare --mount sh -c 'mount --bind image data && exec "$@"' - "$@"
"#;

fn with_container(test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        lab.configure(
            "NodeName=n1 CPUs=1 RealMemory=100\nPartitionName=main Nodes=ALL Default=YES",
        );
        lab.sh("mkdir data image; echo host >data/name; echo container >image/name");
        lab.script("container", CONTAINER);
        test(lab);
    });
}

fn await_text(lab: &Lab, file: &str) -> String {
    until(file, || lab.read(file).ends_with('\n'));
    lab.read(file).trim_end().into()
}

#[test]
fn a_container_cannot_release_the_hosts_job_into_itself() {
    with_container(|lab| {
        lab.sh("sbatch -H -o seen --wrap 'cat data/name'");
        assert!(lab.refused("./container scontrol release 1").contains("another mount namespace"));
        assert!(lab.refused("unshare --net scontrol release 1").contains("network namespace"));
        assert!(lab.refused("setpriv --no-new-privs scontrol release 1").contains("no_new_privs"));
        assert_eq!(lab.sh("./container squeue -h -o %r"), "JobHeldUser");
        lab.sh("scontrol release 1");
        assert_eq!(await_text(lab, "seen"), "host");
    });
}

#[test]
fn jobs_from_the_host_and_a_container_take_turns_with_no_command() {
    with_container(|lab| {
        lab.sh("sbatch gate");
        lab.await_file("up-1");
        lab.sh(
            "for by in ./container env ./container env; do $by sbatch --wrap 'cat data/name'; done",
        );
        lab.sh("touch go");
        let seen = [2, 3, 4, 5].map(|job| await_text(lab, &format!("slurm-{job}.out")));
        assert_eq!(seen, ["container", "host", "container", "host"]);
        lab.await_quiet();
    });
}

#[test]
fn a_job_that_nobody_can_start_holds_nothing_and_starts_with_the_next_fit_command() {
    with_container(|lab| {
        lab.sh("sbatch -H --wrap true; ./container sbatch -d afterany:1 --wrap 'cat data/name'");
        lab.sh("scancel 1");
        assert_eq!(lab.sh("squeue -h -o %r"), ELSEWHERE);
        let without_proc = "unshare --mount sh -c 'mount -t tmpfs none /proc; squeue -h -o %r'";
        assert_eq!(lab.sh(without_proc), ELSEWHERE);
        assert_eq!(lab.sh("srun cat data/name"), "host");
        // This container is another, made the same way.
        lab.sh("./container sinfo");
        assert_eq!(await_text(lab, "slurm-2.out"), "container");
    });
}

#[test]
fn a_job_whose_container_is_gone_for_good_can_be_moved() {
    with_container(|lab| {
        lab.sh("./container sbatch -H --wrap 'cat data/name'");
        assert!(lab.refused("scontrol release 1").contains("SLOTLINE_RUN_HERE=1"));
        lab.sh("SLOTLINE_RUN_HERE=1 scontrol release 1");
        assert_eq!(await_text(lab, "slurm-1.out"), "host");
    });
}

#[test]
fn a_job_submits_from_a_container_of_its_own() {
    with_container(|lab| {
        lab.sh(r#"sbatch --wrap "./container env -u SLURM_JOB_ID sbatch --wrap 'cat data/name'""#);
        assert_eq!(await_text(lab, "slurm-2.out"), "host");
    });
}

#[test]
fn a_job_leaves_a_private_tmp_and_never_enters_one() {
    with_container(|lab| {
        lab.script("service", &CONTAINER.replace("--bind image data", "-t tmpfs none /var/tmp"));
        lab.sh("./service sbatch -H --wrap 'echo ran'; sbatch -H --wrap true");
        lab.refused("./service scontrol release 2");
        lab.sh("scontrol release 1");
        assert_eq!(await_text(lab, "slurm-1.out"), "ran");
    });
}

const REPORT: &str =
    "'echo $(nice) $(ulimit -Hn) $(cat /proc/self/oom_score_adj) $(ionice) $(id -G)'";

#[test]
fn a_job_takes_on_its_submitters_limits_priorities_and_groups() {
    with_users(|lab| {
        add_to_default(lab, "LaunchParameters=no_yield");
        let lowered = "choom -n 500 -- ionice -c 3 nice -n 5 prlimit -n300 setpriv --groups 7";
        lab.sh(&format!("{lowered} sbatch -H --wrap {REPORT}; scontrol release 1"));
        assert_eq!(await_text(lab, "slurm-1.out"), lab.sh(&format!("{lowered} sh -c {REPORT}")));
    });
}

#[test]
fn a_job_gives_way_to_other_processes_and_its_supervisor_does_not() {
    in_lab(|lab| {
        let show =
            "for pid in $$ $PPID; do echo $(cat /proc/$pid/oom_score_adj) $(ps -o cls= $pid); done";
        lab.script("show", &format!("#!/bin/sh\n{show}"));
        let ordinary = lab.sh("./show | head -1");
        // The first is started without a fork, and the second with one.
        for launch in ["sbatch -Q -W -o out show; cat out", "srun --mpi=pmi2 ./show"] {
            assert_eq!(lab.sh(launch), format!("1000 B\n{ordinary}"));
        }
        add_to_default(lab, "LaunchParameters=no_yield");
        assert_eq!(lab.sh("drain; srun ./show"), format!("{ordinary}\n{ordinary}"));
    });
}

#[test]
fn a_users_command_that_has_less_is_refused_and_one_with_a_new_group_is_not() {
    with_users(|lab| {
        let user = "env -u SLURM_CONF SLOTLINE_STATE=$PWD/state setpriv --reuid=1 --regid=1";
        lab.sh(&format!("{user} --groups 7 sbatch -H --wrap 'echo ran'"));
        for (waker, cause) in [
            ("--groups 7 nice -n 7", "nice value"),
            ("--groups 7 prlimit -n256", "RLIMIT_NOFILE"),
            ("--clear-groups", "not in group 7"),
        ] {
            assert!(lab.refused(&format!("{user} {waker} scontrol release 1")).contains(cause));
        }
        lab.sh(&format!("{user} --groups 7,8 scontrol release 1"));
        assert_eq!(await_text(lab, "slurm-1.out"), "ran");
    });
}

const NEW_PIDS: &str = "unshare --pid --fork --mount-proc";

#[test]
fn a_command_that_cannot_see_a_jobs_processes_does_not_give_its_place_away() {
    in_lab(|lab| {
        add_to_default(lab, PROMPT_REQUEUE);
        lab.sh("sbatch -o /dev/null --wrap 'echo $PPID >supervisor; ./gate & wait'");
        lab.await_file("up-1");
        lab.sh(
            "rm up-1; pid=$(cat supervisor); kill -9 $pid; tail --pid=$pid -s 0.05 -f /dev/null",
        );
        let look =
            format!("{NEW_PIDS} sh -c 'squeue -h -o %T; squeue -h -o %T; pgrep -c slotline || :'");
        assert_eq!(lab.sh(&look), "COMPLETING\nCOMPLETING\n0");
        lab.sh("squeue");
        lab.await_file("up-1");
    });
}

#[test]
fn a_job_goes_on_after_each_container_that_ran_it_has_ended() {
    in_lab(|lab| {
        add_to_default(lab, PROMPT_REQUEUE);
        let step = |command: &str| {
            let wait = "until rm up-1 2>/dev/null; do sleep 0.05; done";
            lab.sh(&format!("timeout 100 {NEW_PIDS} --kill-child sh -c '{command}; {wait}'"))
        };
        step("sbatch gate");
        step("squeue");
        lab.sh("touch go; squeue");
        until("the job to end", || lab.states() == "COMPLETED");
    });
}

#[test]
fn under_hidepid_a_job_keeps_its_place_until_its_hidden_process_is_gone() {
    with_users(|lab| {
        let user = "env -u SLURM_CONF SLOTLINE_STATE=$PWD/state setpriv --reuid=1 --regid=1 --clear-groups";
        // A program that its user may not read is hidden from them.
        lab.sh("install -m 711 /bin/sleep hidden; mount -o remount,hidepid=2 /proc");
        lab.sh(&format!(
            "{user} sbatch --no-requeue --wrap './hidden 1000 & echo $PPID >up; wait'"
        ));
        let supervisor = await_text(lab, "up").parse().unwrap();
        until("the process", || !processes("./hidden").is_empty());
        kill([supervisor]);
        let state = || lab.sh(&format!("{user} squeue -h -t all -o %T"));
        until("a cleanup", || {
            state() == "COMPLETING" && lab.read("state/slotline.log").contains("has died")
        });
        assert_eq!(state(), "COMPLETING");
        kill(processes("./hidden"));
        until("the job to end", || state() == "NODE_FAIL");
    });
}
