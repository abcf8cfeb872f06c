//! What `slotline why` tells of a job's or a node's past.

use crate::harness::{PROMPT_REQUEUE, in_lab, kill, supervisors};
use crate::lab::{DEFAULT_CONF, Lab};

fn story(lab: &Lab, subject: &str) -> Vec<String> {
    lab.needs("jq", "jq --version");
    let events = r#".events[] | .text + if .by then " by " + .by else "" end"#;
    lab.sh(&format!("slotline why --json {subject} | jq -r '{events}'"))
        .lines()
        .map(Into::into)
        .collect()
}

#[test]
fn an_ended_job_tells_who_did_what_to_it() {
    in_lab(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}{PROMPT_REQUEUE}\n"));
        lab.sh("sbatch -H -w n1 gate; scontrol update job 1 Comment=x; scontrol release 1");
        lab.await_file("up-1");
        lab.sh("scontrol suspend 1; scontrol resume 1; rm up-1; scontrol requeue 1");
        lab.await_file("up-1");
        lab.sh("rm up-1");
        kill(supervisors());
        lab.sh("eventually up-1 eval 'squeue >/dev/null; ls up-1'; scancel 1; drain");
        let started = "started on n1, in partition main";
        assert_eq!(
            story(lab, "1"),
            [
                "submitted by root",
                "held by root",
                "changed with scontrol update by root",
                "released by root",
                started,
                "suspended by root",
                "resumed by root",
                "told to end as REQUEUED by root",
                "requeued",
                started,
                "its supervisor was killed, or the host went down",
                "told to end as NODE_FAIL",
                "requeued after NODE_FAIL",
                started,
                "told to end as CANCELLED by root",
                "ended as CANCELLED, on signal 15",
            ]
        );
        assert!(lab.sh("slotline why 1").contains("told to end as CANCELLED (by root)"));
    });
}

#[test]
fn a_task_has_its_arrays_past_and_names_the_job_that_preempted_it() {
    in_lab(|lab| {
        lab.configure(&format!(
            "{DEFAULT_CONF}PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n\
             PartitionName=urgent Nodes=n1 PriorityTier=5\n"
        ));
        lab.sh("sbatch -w n1 -c 4 -a 1-2 gate");
        lab.await_file("up-2");
        lab.sh("scontrol hold 1_2; sbatch -W -p urgent --wrap true");
        assert_eq!(
            story(lab, "1_1")[..4],
            [
                "submitted by root",
                "started on n1, in partition main",
                "preempted to make room for job 3",
                "told to end as PREEMPTED"
            ]
        );
    });
}

#[test]
fn a_node_tells_who_took_it_out_of_service_and_why() {
    in_lab(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}Prolog=/bin/false\n"));
        lab.sh("sbatch -w n1 gate; await_reason 1 'launch failed requeued held'");
        assert!(lab.sh("slotline why 1").contains("not launched: its Prolog failed on n1"));
        lab.sh("scontrol update NodeName=n1 State=DOWN Reason=$'fan\\e[2J'");
        assert!(lab.sh("slotline why n1").starts_with("Node n1 is down: fan"));
        assert!(!lab.sh("slotline why n1").contains('\x1b'));
        lab.sh("scontrol update NodeName=n1 State=RESUME");
        assert_eq!(
            story(lab, "n1"),
            ["drained: Prolog error", "set down: fan\x1b[2J by root", "back in service by root"]
        );
        assert!(lab.refused("slotline why n9").contains("nor a node's name"));
    });
}
