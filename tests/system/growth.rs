//! Costs that must not grow faster than the work. They are counted in bytes, never in time.

use crate::harness::{add_to_default, in_lab};

#[test]
fn an_array_stores_a_long_comment_once_and_each_task_has_it() {
    in_lab(|lab| {
        lab.sh("sbatch -H -a 0-199 --comment=$(printf %0100000d 7) gate; scontrol hold 1_[1-199]");
        let pages: u32 = lab.database().query_row("PRAGMA page_count", [], |it| it.get(0)).unwrap();
        assert!(pages < 500, "{pages} pages");
        lab.sh("scontrol update job 1_5 Comment=short; scancel 1_6");
        let lengths = "for t in 4 5 6; do sacct -nXP -j 1_$t -o comment | wc -c; done";
        assert_eq!(lab.sh(lengths), "100001\n6\n100001");
    });
}

#[test]
fn a_job_that_names_many_is_judged_by_all_of_them() {
    in_lab(|lab| {
        lab.sh("sbatch -H -a 1-300 gate; scontrol hold 1_[2-300]");
        lab.sh("sbatch -d afterany:$(seq -s: 2 300) --wrap 'touch any'");
        lab.sh("sbatch -d afterok:$(seq -s: 2 300) --wrap 'touch ok'");
        lab.sh("scancel 1_[2-299]");
        assert_eq!(lab.sh("squeue -h -j 301 -o %E"), "afterany:300(unfulfilled)");
        assert_eq!(lab.sh("squeue -h -j 302 -o %r"), "DependencyNeverSatisfied");
        lab.sh("scancel 1_300");
        lab.await_file("any");
    });
}

#[test]
fn a_job_that_names_many_counts_their_ends_and_is_rewritten_only_by_the_last() {
    in_lab(|lab| {
        lab.sh("for _ in {1..6}; do sbatch -H --wrap true; done");
        lab.sh("sbatch -d afterok:1:2:3:4 --wrap 'touch ok'; sbatch -d afterany:1:5:6 --wrap 'touch any'");
        lab.sh("sbatch -d afterok:2:5:6 gate");
        let record = |job: u32| -> String {
            let sql = "SELECT record FROM records WHERE job = ?";
            lab.database().query_row(sql, [job], |it| it.get(0)).unwrap()
        };
        let before = [record(7), record(8)];
        lab.sh("for job in 1 2; do scontrol release $job; await $job COMPLETED; done; scancel 5");
        assert_eq!([record(7), record(8)], before);
        assert_eq!(
            lab.sh("squeue -h -j 7,8,9 -S i -o '%r %E'"),
            "Dependency afterok:3(unfulfilled),afterok:4(unfulfilled)\n\
             Dependency afterany:6(unfulfilled)\n\
             DependencyNeverSatisfied afterok:5(failed),afterok:6(unfulfilled)"
        );
        // What was counted is no part of a new dependency.
        lab.sh("scontrol requeuehold 1; scontrol update job 7 Dependency=afterok:1:3; scancel 6");
        lab.await_file("any");
        lab.sh("scontrol release 3; await 3 COMPLETED");
        assert_eq!(lab.sh("squeue -h -j 7 -o %E"), "afterok:1(unfulfilled)");
        lab.sh("scontrol update job 1 StartTime=now; scontrol release 1");
        lab.await_file("ok");
    });
}

#[test]
fn the_end_of_a_task_rewrites_no_job_that_waits_for_its_array_or_another_task() {
    in_lab(|lab| {
        lab.sh("sbatch -H -a 1-3 gate; for _ in {1..100}; do sbatch -d afterany:1 -J $(printf %0900d 1) gate; done");
        lab.sh("sbatch -d afterany:1_2 --wrap 'touch second'");
        lab.database()
            .execute_batch(
                "CREATE TABLE rewritten (id);
             CREATE TRIGGER count AFTER UPDATE ON jobs WHEN new.array IS NULL
             BEGIN INSERT INTO rewritten VALUES (new.id); END",
            )
            .unwrap();
        lab.sh("scancel 1_1");
        let count = "SELECT count(*) FROM rewritten";
        assert_eq!(lab.database().query_row(count, [], |it| it.get(0)), Ok(0));
        lab.sh("scancel 1_2");
        lab.await_file("second");
        lab.sh("scancel 1_3; await 2 RUNNING; scancel --me");
        lab.await_quiet();
    });
}

#[test]
fn an_array_with_a_stride_stays_small_and_splits_into_the_right_tasks() {
    in_lab(|lab| {
        add_to_default(lab, "MaxArraySize=100000\nMaxJobCount=100000");
        lab.sh("sbatch -H -a 1-99999:2 gate; scontrol hold 1_[100-106]");
        let longest = "SELECT max(length(record)) FROM records";
        let longest: u32 = lab.database().query_row(longest, [], |it| it.get(0)).unwrap();
        assert!(longest < 2000, "{longest} bytes");
        assert_eq!(lab.sh("squeue -h -j 2,3,4 -S A -o %K"), "101\n103\n105");
        assert_eq!(lab.sh("squeue -h -r | wc -l"), "50000");
    });
}

#[test]
fn a_long_history_is_listed_whole_and_in_order() {
    in_lab(|lab| {
        lab.sh("sbatch -a 1-600 -b tomorrow gate; scontrol hold 1_[1-590]; sbatch -H -J last gate; scancel 1_[1-300]");
        let tasks = (1..=590).map(|task| format!("1_{task}\n")).collect::<String>();
        assert_eq!(lab.sh("sacct -nXP -j 1,592 -o jobid"), tasks + "1_[591-600]\n592");
        assert_eq!(lab.sh("sacct -XP -j 1,592 -o jobid | grep -c JobID"), "1");
        assert_eq!(lab.sh("sacct -nXP -j 1,592 --name last -o jobid"), "592");
        let document: serde_json::Value =
            serde_json::from_str(&lab.sh("sacct --json -j 1")).unwrap();
        assert_eq!(document["jobs"].as_array().unwrap().len(), 591);
    });
}

#[test]
fn a_task_that_leaves_its_array_while_a_pager_waits_is_still_listed() {
    in_lab(|lab| {
        lab.sh("sbatch -H -a 1-600 gate; scontrol hold 1_[1-590]");
        // The first page is more than a pipe holds, so sacct is still printing it.
        let pager = "{ read -r _; scancel 1_595; cat; }";
        let listed = lab.sh(&format!(
            "sacct -nX -j 1 -o jobid%30,jobname%999 | {pager} | tail -2 | awk '{{ print $1 }}'"
        ));
        assert_eq!(listed, "1_[591-594,596-600]\n1_[595]");
    });
}

#[test]
fn among_many_kinds_of_job_one_that_fits_starts_with_no_further_command() {
    in_lab(|lab| {
        lab.configure("DefMemPerCPU=1\nNodeName=n1 CPUs=64 RealMemory=100\nPartitionName=main Nodes=ALL Default=YES");
        lab.sh("sbatch -c63 -t60 gate; for cpus in {2..40}; do sbatch -c$cpus -t9 gate; done");
        lab.sh("sbatch -t1 --wrap 'touch passed'");
        lab.await_file("passed");
        lab.sh("scancel --me");
        lab.await_quiet();
    });
}

#[test]
fn many_steps_take_turns_and_a_smaller_one_passes_those_that_wait() {
    in_lab(|lab| {
        lab.script(
            "steps",
            "#!/bin/bash\nfor i in {1..30}; do srun -n1 -c3 ./gate 2>>said & done\n\
             until [ $(grep -c 'temporarily disabled' said) = 29 ]; do sleep 0.1; done\n\
             srun -n1 -c1 touch go\nwait\n",
        );
        lab.sh("touch said; sbatch --wait -N1 -n4 steps");
        assert_eq!(lab.sh("sacct -nP -o jobid,state | grep -c '^1\\.[0-9]*|COMPLETED'"), "31");
    });
}
