//! A short configuration, notices, and limits that are easy to get right.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::harness::{add_to_default, in_lab, until, with_users};
use crate::terminal::Screen;

#[test]
fn a_file_that_defines_no_node_adds_to_what_is_detected() {
    in_lab(|lab| {
        let detected = lab.sh("unset SLURM_CONF; sinfo -ho '%N %c %m'; srun squeue -ho %m");
        lab.configure(
            "KillWait=5\nSchedulerParameters=no_estimates\nPartitionName=DEFAULT MaxTime=60",
        );
        assert_eq!(lab.sh("sinfo -ho '%N %c %m'; srun squeue -ho %m"), detected);
        assert_eq!(lab.sh("sinfo -ho '%P %l'"), "main* 1:00:00");
        let from = |key: &str| {
            lab.sh(&format!("slotline config | grep ^{key}= | sed 's/  *# / /; s|/.*/||'"))
        };
        assert_eq!(from("KillWait"), "KillWait=5 slurm.conf:3");
        assert_eq!(
            from("SchedulerParameters"),
            "SchedulerParameters=requeue_delay=0,no_estimates slurm.conf:4"
        );
        assert_eq!(from("MaxArraySize"), "MaxArraySize=1000001 detected");
        assert_eq!(from("FirstJobId"), "FirstJobId=1 default");
        lab.configure("PartitionName=own Nodes=ALL Default=YES\nDefMemPerNode=7");
        assert_eq!(lab.sh("sinfo -ho %P; srun squeue -ho %m"), "own*\n7M");
    });
}

#[test]
fn only_a_sites_file_has_a_job_take_all_the_memory() {
    in_lab(|lab| {
        let lines = "NodeName=n1 CPUs=4 RealMemory=4000\nPartitionName=p Nodes=ALL Default=YES";
        for (more, memory) in
            [("", "1000M"), ("SlurmctldHost=head", "4000M"), ("DefMemPerNode=0", "4000M")]
        {
            lab.configure(&format!("{lines}\n{more}"));
            assert_eq!(
                lab.sh("sacct -nXP -o reqmem -j $(sbatch --parsable -H gate); scancel --me"),
                memory
            );
        }
        lab.sh("scontrol update PartitionName=p MaxTime=5");
        let last = lab.sh("slotline config --json | jq -r '.settings[-1].from'");
        assert_eq!(last, "changed with scontrol");
    });
}

#[test]
fn a_dry_run_of_setup_shows_the_files() {
    in_lab(|lab| {
        let said = lab.sh("slotline setup --dry-run");
        assert!(
            said.contains("/slotline.socket\n    ") && said.contains("\n    RemoveIPC=no"),
            "{said}"
        );
    });
}

#[test]
fn a_program_is_told_once_of_a_whole_array_and_a_name_stays_text() {
    in_lab(|lab| {
        lab.script("told", "#!/bin/sh\ncd \"$SLURM_JOB_WORK_DIR\"; { echo \"$1\"; cat; } >>draft; mv draft notices\n");
        add_to_default(lab, "Notify=$PWD/told");
        lab.sh("srun true; sbatch -J '$(touch x)\"<!here>' -a 1-3 --wrap 'test $SLURM_ARRAY_TASK_ID != 2'");
        lab.await_file("notices");
        let notices = lab.read("notices");
        let (sentence, body) = notices.split_once('\n').unwrap();
        assert_eq!(sentence, "Job 2 ($(touch x)\"<!here>, root) has ended: 2 of 3 tasks completed");
        let body: Value = serde_json::from_str(body).unwrap();
        assert!(
            body["state"] == "FAILED" && body["text"].as_str().unwrap().contains("&lt;!here&gt;")
        );
    });
}

#[test]
fn a_webhook_is_told_and_what_cannot_be_sent_shows_in_doctor() {
    in_lab(|lab| {
        lab.needs("curl", "command -v curl");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        add_to_default(
            lab,
            &format!("MailProg=/bin/false\nNotify=http://{}/hook", listener.local_addr().unwrap()),
        );
        lab.sh("sbatch --mail-type=END --wrap 'exit 3'");
        let (stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "POST /hook HTTP/1.1");
        let body: Value =
            serde_json::from_str(&lines.find(|line| line.starts_with('{')).unwrap()).unwrap();
        assert_eq!(body["text"], "Job 1 (wrap, root) has failed with exit code 3");
        (&stream).write_all(b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n").unwrap();
        until("doctor to show both", || {
            let said = lab.attempt("slotline doctor").1;
            ["the notice of job 1: curl", "error: 503", "mail about job 1: /bin/false"]
                .iter()
                .all(|it| said.contains(it))
        });
        add_to_default(lab, "Notify=relative");
        assert!(lab.refused("scontrol reconfigure").contains("whole path"));
    });
}

#[test]
fn a_limit_that_nothing_enforces_is_warned_of_and_enforcing_names_who_is_shut_out() {
    with_users(|lab| {
        lab.share();
        let words = ["sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxJobsPerUser=1"];
        Screen::open(lab, &words).see("nothing enforces limits");
        assert!(lab.attempt("slotline doctor").1.contains("nothing enforces them: QOS normal"));
        lab.sh("sbatch -H gate");
        add_to_default(lab, "AccountingStorageEnforce=limits");
        Screen::open(lab, &["scontrol", "reconfigure"]).see("sacctmgr add user NAME");
        Screen::open(lab, &["setpriv", "--reuid=daemon", "sbatch", "gate"])
            .see("sacctmgr add user NAME");
        let said = lab.attempt("slotline doctor").1;
        assert!(
            said.contains("daemon could not submit") && !said.contains("nothing enforces"),
            "{said}"
        );
    });
}
