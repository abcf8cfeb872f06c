//! slotline run, status, wait, logs and rerun.

use serde_json::{Value, json};

use crate::harness::{add_to_default, in_lab, until, with_users};
use crate::lab::Lab;
use crate::terminal::Screen;

fn status(lab: &Lab, job: &str) -> Value {
    serde_json::from_str(&lab.sh(&format!("slotline status --json {job}"))).unwrap()
}

/// Fails for the values that have a file `bad-VALUE`.
const FLAKY: &str = "#!/bin/bash
echo \"$1 $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT $SLURM_MEM_PER_NODE $TOKEN\" >>runs
[ ! -e \"bad-$1\" ] || { echo \"cannot do $1\" >&2; exit 3; }";

#[test]
fn values_reach_the_command_as_text_and_show_in_slurms_listings() {
    in_lab(|lab| {
        lab.script("rows.csv", "\u{feff}text;note\r\n\"$(touch hacked); {n} %j\";first\r\n");
        lab.sh("slotline run -W --rows rows.csv --each n=1..2 -o 'out-{n}' -- printf '[%s]' 'x{text}' {n} {}");
        assert_eq!(lab.read("out-2"), "[x$(touch hacked); {n} %j][2][{}]");
        assert!(!lab.work().join("hacked").exists());
        lab.sh("slotline run -W -J fit --each lr=0.1 -- true {lr}");
        assert_eq!(
            lab.sh("sacct -nXP -o jobname,comment | tail -2"),
            "text=$(touch hacked); {n} %j note=first n=2|text=$(touch hacked); {n} %j note=first n=2\nfit|lr=0.1"
        );
        assert!(lab.sh("slotline why 3").starts_with("Job 3_1 (fit lr=0.1) completed"));
    });
}

#[test]
fn bad_input_is_refused_by_name_and_nothing_is_queued() {
    in_lab(|lab| {
        lab.script("short.csv", "a,b\n1,2\n3\n");
        for (words, cause) in [
            ("run", "no command"),
            ("run --each lr=1,2 -- echo {lrr}", "no {lr}"),
            ("run --each lr -- echo {lr}", "is not NAME=VALUE"),
            ("run --each a=1..1000 --each b=1..1000 -- echo {a}{b}", "at most 100000 tasks"),
            ("run --each a=1 --each a=2 -- echo {a}", "twice"),
            ("run --rows short.csv -- echo {a}", "short.csv: line 3"),
            ("run --rows missing.csv -- echo {a}", "missing.csv: No such file"),
            ("run -a 1-2 --each a=1 -- echo {a}", "--array"),
            ("run --at-once 2 -- true", "--at-once needs"),
            ("run --snapshot -- true", "cannot take a snapshot"),
            ("run --mem=1T -- true", "Memory specification"),
            ("status 9", "no job 9"),
            ("wait 9", "no job 9"),
            ("wait", "no job in the last day"),
            ("logs -f 9", "no job 9"),
            ("logs x", "is not"),
            ("rerun 9", "no job 9"),
            ("rerun", "no job was named"),
        ] {
            let said = lab.refused(&format!("slotline {words}"));
            assert!(said.contains(cause), "{words}: {said}");
        }
        assert_eq!(lab.states(), "");
    });
}

#[test]
fn a_rerun_has_the_old_environment_ids_and_extent_long_after_the_end() {
    in_lab(|lab| {
        add_to_default(lab, "MinJobAge=1");
        lab.script("flaky", FLAKY);
        lab.sh(
            "touch bad-b bad-d; TOKEN=old slotline run --mem=10M --each x=a,b,c,d -- ./flaky {x}",
        );
        let (_, said, _) = lab.attempt("slotline wait 1 || echo status $?");
        assert!(said.contains("2 of 4 done, 2 failed") && said.ends_with("status 3"), "{said}");
        assert!(said.contains("1_4 x=d") && said.contains("cannot do b"), "{said}");
        until("the queue to forget it", || lab.sh("squeue -h -t all").is_empty());
        lab.sh("rm bad-b runs; SBATCH_MEM_PER_NODE=1 slotline rerun 1 --mem=20M; drain");
        assert_eq!(lab.sh("sort runs"), "b 2/4 20 old\nd 4/4 20 old");
        assert_eq!(status(lab, "1")["jobs"][0]["failures"][0]["tasks"], "4");
        lab.sh("rm bad-d runs; slotline rerun 1 --wait; slotline wait 1");
        assert_eq!(lab.read("runs"), "d 4/4 20 old\n");
        assert!(lab.refused("slotline rerun 1").contains("has completed"));
    });
}

#[test]
fn a_rerun_passes_the_gate_and_takes_its_pipeline_along() {
    in_lab(|lab| {
        add_to_default(lab, "AccountingStorageEnforce=limits");
        lab.script("flaky", FLAKY);
        lab.sh(
            "touch bad-a; sbatch flaky a; sbatch -d afterok:1 flaky b; sbatch -d afterok:2 flaky c",
        );
        assert!(lab.attempt("slotline wait 1 2").1.contains("can no longer be met"));
        assert_eq!(
            status(lab, "3")["counts"],
            json!({ "done": 0, "failed": 1, "running": 0, "waiting": 2, "stuck": 1 })
        );
        lab.sh("sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=2");
        assert!(lab.refused("slotline rerun 1").contains("QOSMaxSubmitJobPerUserLimit"));
        lab.sh(
            "sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=-1; rm bad-a; slotline rerun 1",
        );
        lab.sh("slotline wait 3");
        assert_eq!(lab.sh("cut -c1 runs | xargs"), "a a b c");
        assert_eq!(status(lab, "4")["counts"]["done"], 3);
    });
}

#[test]
fn a_job_that_never_had_its_input_is_not_rerun_without_a_word() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate; sbatch -d afterok:1 --wrap true; scancel 2");
        assert!(lab.refused("slotline rerun 2").contains("--dependency"));
        assert!(lab.refused("slotline rerun 1").contains("nothing that has failed"));
        lab.sh("slotline rerun 2 --dependency= --wait");
    });
}

#[test]
fn more_time_is_suggested_after_a_timeout() {
    in_lab(|lab| {
        lab.sh("sbatch -t 1 gate; await 1 RUNNING");
        let timed_out = r#"UPDATE records SET record = json_set(record, '$.state', json('{"Ended":"Timeout"}'))"#;
        lab.sh("scancel 1; drain");
        assert_eq!(lab.database().execute(timed_out, []), Ok(1));
        assert_eq!(status(lab, "1")["jobs"][0]["rerun"], "slotline rerun 1 --time=00:02:00");
        assert!(lab.sh("slotline rerun -H 1 2>&1").contains("ran out of time"));
        assert_eq!(
            lab.sh("scancel 2; slotline rerun -H -t5 1 2>&1; squeue -ho %l"),
            "Submitted job 3\n5:00"
        );
    });
}

#[test]
fn logs_wait_for_the_start_and_show_python_as_it_prints() {
    in_lab(|lab| {
        lab.needs("Python", "command -v python3");
        lab.script("slow.py", "import os, time\nprint('early')\nwhile not os.path.exists('go'): time.sleep(0.05)\nprint('late')\n");
        let detected = "unset SLURM_CONF";
        lab.sh(&format!("{detected}; sbatch -H --wrap 'python3 slow.py'"));
        assert!(lab.refused(&format!("{detected}; slotline logs 1")).contains("has not started"));
        lab.sh(&format!("{detected}; (slotline logs -f 1 >seen; touch ended) >/dev/null 2>&1 & scontrol release 1"));
        until("its first line", || lab.read("seen") == "early\n");
        assert_eq!(lab.sh(&format!("{detected}; slotline logs -f 1 | head -1; touch go")), "early");
        lab.await_file("ended");
        assert_eq!(lab.read("seen"), "early\nlate\n");
    });
}

#[test]
fn an_arrays_logs_say_whose_each_line_is() {
    in_lab(|lab| {
        lab.sh("slotline run --at-once 1 -e 'err-%a' --each n=1..2 -- sh -c 'echo out; printf err >&2' {n}");
        assert_eq!(
            lab.sh("slotline logs -f 1"),
            "1_1 n=1: out\n1_1 n=1: err\n1_2 n=2: out\n1_2 n=2: err"
        );
        assert_eq!(lab.sh("slotline logs --json 1_2 | jq -r .line"), "out\nerr");
    });
}

#[test]
fn on_a_terminal_a_log_steers_nothing_and_sbatch_points_to_run() {
    in_lab(|lab| {
        lab.sh(r"slotline run -W -- printf '\033]0;title\007\033[31mred\n'");
        let mut screen = Screen::open(lab, &["slotline", "logs", "1"]);
        screen.see("\\u{1b}]0;title\\u{7}\x1b[31mred");
        Screen::open(lab, &["sbatch", "true", "a b"]).see("slotline run -- true 'a b'");
        let mut top = Screen::open(lab, &["slotline", "top"]);
        top.see("completed");
        top.press("o");
        top.see("]0;title");
    });
}

#[test]
fn a_snapshot_keeps_the_code_as_it_was_and_links_what_git_ignores() {
    in_lab(|lab| {
        lab.needs("git", "command -v git");
        lab.sh("git init -q 'a%j'; cd 'a%j'; mkdir data src; echo data/ >.gitignore; echo old >src/code; git add .
                echo untracked >src/new; echo rows >data/set; cd src
                slotline run -H --snapshot -- cat code new ../data/set
                echo edited >code; rm new; echo more >>../data/set; scontrol release 1; slotline wait 1");
        assert_eq!(lab.read("a%j/src/slurm-1.out"), "old\nuntracked\nrows\nmore\n");
        lab.refused("cd 'a%j'; slotline run --snapshot -p none -- true");
        assert_eq!(
            lab.sh("cd 'a%j'; ls .slotline | wc -l; git status --short | grep -c slotline || true"),
            "1\n0"
        );
    });
}

#[test]
fn in_shared_mode_nobody_is_shown_anothers_log_or_reruns_their_job() {
    with_users(|lab| {
        lab.share();
        lab.sh("as daemon slotline run --each n=1 -- sh -c 'echo sec\"\"ret; false' {n}; drain; chmod a+r slurm-*");
        assert!(lab.sh("as daemon slotline status 1").contains("secret"));
        let seen = lab.sh(
            "as bin slotline status 1; as bin slotline status --json 1; as bin slotline status",
        );
        assert!(
            seen.contains("1 failed") && !seen.contains("secret") && !seen.contains("echo"),
            "{seen}"
        );
        assert!(lab.refused("as bin slotline logs 1").contains("another user's"));
        for user in ["bin", "root"] {
            assert!(lab.refused(&format!("as {user} slotline rerun 1")).contains("another user's"));
        }
    });
}
