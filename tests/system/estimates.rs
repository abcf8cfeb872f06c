//! Jobs with no time limit, planned by their owners' history.

use serde_json::Value;

use crate::harness::{in_lab, until};
use crate::lab::Lab;

/// Two CPUs, and a script that has completed at once. It waits for the file that it is given.
fn set_up(lab: &Lab, settings: &str) {
    lab.configure(&format!(
        "DefMemPerCPU=10\nKillWait=1\nNodeName=n1 CPUs=2 RealMemory=1000
         PartitionName=main Nodes=ALL Default=YES\n{settings}"
    ));
    lab.script("work", "#!/bin/bash\nuntil [ -e \"${1:-.}\" ]; do sleep 0.05; done\n");
    lab.sh("sbatch -W work");
}

/// Jobs 2 and 3, which leave a CPU idle until `free` exists.
const GAP: &str = "sbatch -J busy -t60 work free; sbatch -J wide -c2 -t60 work";

fn why(lab: &Lab, job: u32) -> Value {
    serde_json::from_str(&lab.sh(&format!("slotline why --json {job}"))).unwrap()
}

#[test]
fn a_script_that_is_known_to_be_short_fills_a_gap_unless_estimates_are_off() {
    in_lab(|lab| {
        set_up(lab, "");
        lab.sh(&format!("{GAP}; sbatch work; await 4 COMPLETED"));
        set_up_again(lab, "SchedulerParameters=no_estimates");
        lab.sh("sbatch work; await_reason 5 Priority");
        assert_eq!(why(lab, 5)["estimate"], Value::Null);
    });
}

fn set_up_again(lab: &Lab, line: &str) {
    lab.sh(&format!("echo {line} >>$SLURM_CONF; scontrol reconfigure"));
}

#[test]
fn a_job_outlives_its_estimate_and_nobody_passes_the_job_that_it_keeps_waiting() {
    in_lab(|lab| {
        set_up(lab, "");
        lab.sh("sbatch -W --wrap true");
        lab.sh(&format!("{GAP}; sbatch work done; await 5 RUNNING; touch free; await 3 COMPLETED"));
        until("the estimate to be raised", || why(lab, 5)["estimate"]["raised"] == true);
        until("its allowance to be over", || lab.sh("squeue -h -j5 -o %M").as_str() > "0:04");
        lab.sh("sbatch --wrap true");
        assert_eq!(lab.sh("squeue -h -S i -o '%i %t'"), "4 PD\n5 R\n6 PD");
        lab.sh("touch done; drain");
        assert_eq!(lab.sh("sacct -nXP -j5 -o state,timelimit"), "COMPLETED|UNLIMITED");
    });
}

#[test]
fn a_start_that_nothing_tells_is_no_date() {
    in_lab(|lab| {
        lab.sh("sbatch -Q -N2 --exclusive gate; sbatch -Q gate; sbatch -Q -t5 gate");
        assert_eq!(
            lab.sh("squeue -h --start -o %S; field 3 StartTime EndTime"),
            "N/A\nN/A\nStartTime=Unknown\nEndTime=Unknown"
        );
        assert!(lab.sh("sbatch --test-only gate 2>&1").contains("to start at Unknown"));
        let answer = why(lab, 2);
        assert_eq!(
            (&answer["expected_start"], answer["suggestions"].as_array().unwrap().len()),
            (&Value::Null, 0)
        );
    });
}

#[test]
fn a_failure_is_no_evidence() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap false; drain; sbatch -H --wrap false");
        assert_eq!(why(lab, 2)["estimate"], Value::Null);
        lab.sh("sbatch -W --wrap true");
        assert_eq!(why(lab, 2)["estimate"]["from"], "name");
    });
}

#[test]
fn a_pipeline_has_a_finishing_time_and_its_later_jobs_hold_nothing() {
    in_lab(|lab| {
        set_up(lab, "");
        lab.sh("sbatch -a 1-50 work go; sbatch -d afterok:2 -c2 work");
        let plan: Value = serde_json::from_str(&lab.sh("slotline plan --json")).unwrap();
        let (last, tasks) = plan["jobs"].as_array().unwrap().split_last().unwrap();
        assert_eq!((&last["state"], tasks.len()), (&"DEPENDENT".into(), 50));
        let array_end = tasks.iter().map(|it| it["end"].as_i64().unwrap()).max();
        assert_eq!((last["start"].as_i64(), &last["end_is_estimate"]), (array_end, &true.into()));
        assert_eq!(lab.sh("squeue -h --start -n work -o %S -t PD | grep -c N/A"), "1");
    });
}

#[test]
fn short_first_is_a_word_of_the_configuration() {
    in_lab(|lab| {
        set_up(lab, "SchedulerParameters=short_first");
        lab.sh("sbatch -c2 work free; sbatch -c2 -t90 gate; sbatch -c2 -t10 gate");
        // Both have only their owner's history, and so the same estimate.
        assert_eq!(why(lab, 4)["ahead"][0]["by"], "shorter");
        lab.sh("sed -i s/short_first/short_first=soon/ $SLURM_CONF");
        assert!(lab.refused("scontrol reconfigure").contains("SchedulerParameters"));
    });
}
