//! why, plan, top and simulate.

use serde_json::Value;

use crate::harness::{in_lab, until, with_users};
use crate::lab::{DEFAULT_CONF, Lab};
use crate::terminal::Screen;

fn json(lab: &Lab, command: &str) -> Value {
    serde_json::from_str(&lab.sh(command)).unwrap()
}

#[test]
fn every_command_that_why_prints_starts_its_job() {
    in_lab(|lab| {
        lab.configure(
            "SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100\nKillWait=1\nGresTypes=gpu\nAccountingStorageEnforce=limits,qos
             NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:2 Features=fast\nNodeName=n2 CPUs=2 RealMemory=1000
             PartitionName=main Nodes=ALL Default=YES MaxTime=120\nPartitionName=closed Nodes=ALL State=DOWN",
        );
        lab.sh("sacctmgr -i add qos none GrpJobs=0; sacctmgr -i modify user root set qos+=none
                sacctmgr -i add account broke GrpJobs=0; sacctmgr -i add user root account=broke
                scontrol create reservation ReservationName=later StartTime=now+1day Duration=60 Nodes=n2 Users=root
                sbatch -Q -w n1 -c2 --mem=2000 --gres=gpu:1 -t60 gate");
        let cases = [
            ("-H", "release"),
            ("--begin=now+1hour", "StartTime="),
            ("--reservation=later", "ReservationName="),
            ("-C fast --exclusive", "Features="),
            ("-w n1 --exclusive", "ReqNodeList="),
            ("-t 200", "TimeLimit="),
            ("--mem=3G", "MinMemoryNode="),
            ("--mem-per-cpu=3G", "MinMemoryCPU="),
            ("-c3", "CPUsPerTask="),
            ("-n5", "NumTasks="),
            ("-N2 --exclusive", "NumNodes="),
            ("--gres=gpu:2", "Gres="),
            ("-p closed", "Partition="),
            ("-q none", "QOS="),
            ("-A broke", "Account="),
            ("-a 1-2%1", "ArrayTaskThrottle="),
            ("-a 1-2 -H", "release"),
        ];
        for (options, word) in cases {
            let id = lab.sh(&format!("sbatch --parsable -t10 {options} gate"));
            let answer = json(lab, &format!("scontrol --json why {id}"));
            let mut suggestions = answer["suggestions"].as_array().unwrap().iter();
            let found = suggestions.find(|it| it["command"].as_str().unwrap().contains(word));
            let suggestion = found.unwrap_or_else(|| panic!("{options}: {answer:#}"));
            assert_eq!(suggestion["expected_start"], answer["now"], "{options}");
            lab.sh(suggestion["command"].as_str().unwrap());
            assert_eq!(
                lab.sh(&format!("squeue -h -j {id} -o %T | sort -u")),
                "RUNNING",
                "{options}"
            );
            lab.sh(&format!("scancel {id}"));
            until("it to go", || lab.sh("squeue -h -o %i") == "1");
        }
    });
}

#[test]
fn why_says_how_a_job_ended() {
    in_lab(|lab| {
        lab.sh("sbatch -Q --wrap true; sbatch -Q --wrap 'exit 3'; sbatch -Q --wrap 'kill -9 $$'
                sbatch -Q -o /dev/null/out --wrap true; sbatch -Q -H --wrap true
                sbatch -Q -d afterok:5 --kill-on-invalid-dep=yes --wrap true; scancel 5");
        lab.await_quiet();
        let ends = [
            "completed, with exit code 0",
            "failed: it exited with code 3",
            "failed: signal 9 (Killed) killed it",
            "file could not be opened",
            "was cancelled by root",
            "its dependency, afterok:5, could no longer be met",
        ];
        for (id, end) in (1..).zip(ends) {
            let answer = lab.sh(&format!("slotline why {id}")).replace('\n', " ");
            assert!(answer.contains(end), "{answer}");
        }
        assert_eq!(lab.refused("slotline why 7"), "slotline: error: there is no job 7");
    });
}

#[test]
fn over_the_socket_a_user_sees_what_is_taken_and_not_by_whom() {
    with_users(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}PrivateData=jobs"));
        lab.share();
        lab.sh("sbatch -Q -J secret -N2 -c4 -t60 gate; as nobody sbatch -Q -t5 gate");
        let seen = lab.sh(
            "as nobody slotline why 2; as nobody slotline plan; as nobody slotline plan --json",
        );
        assert!(
            seen.contains("another user's job has 8 CPUs") && !seen.contains("secret"),
            "{seen}"
        );
        assert!(lab.refused("as nobody slotline why 1").contains("no job 1"));
    });
}

#[test]
fn top_shows_output_and_reasons_and_cancels() {
    in_lab(|lab| {
        lab.sh(r#"sbatch -Q -J $'\e]0;title\a' -N2 -c4 -t60 --wrap 'echo Greetings; exec ./gate'; sbatch -Q -t5 gate"#);
        lab.await_file("up-1");
        let mut screen = Screen::open(lab, &["slotline", "top"]);
        screen.see("\\u{1b}]0;");
        screen.press("o");
        screen.see("Greetings");
        screen.press("jw");
        screen.see("planned");
        screen.press("cy");
        until("the cancellation", || lab.sh("squeue -h -o %i") == "1");
        screen.press("q");
        screen.see("\x1b[?1049l");
        assert!(lab.refused("slotline top").contains("needs a terminal"));
    });
}

#[test]
fn a_clusters_past_replays_under_another_policy() {
    in_lab(|lab| {
        lab.sh("for job in 1 2 3; do sbatch -Q -c2 -t5 --wrap true; done");
        lab.await_quiet();
        lab.sh("sacctmgr -i add qos one MaxTRESPerJob=cpu=1; sacctmgr dump lab file=dump
                { echo AccountingStorageEnforce=limits; sed 's/Default=YES/& QOS=one/' $SLURM_CONF; } > '<b>.conf'");
        let own = json(
            lab,
            "slotline simulate --history --conf '<b>.conf' --accounts dump --html page --json",
        );
        let [current, tried] = &own["runs"].as_array().unwrap()[..] else { panic!("{own}") };
        assert_eq!(
            (&current["users"]["root"]["jobs"], &tried["never_started"]),
            (&3.into(), &3.into())
        );
        assert!(lab.read("page").contains("&lt;b&gt;.conf") && !lab.read("page").contains("<b>."));
        lab.sh("sacct -P -o JobID,Submit,Elapsed,NCPUS | gzip | slotline simulate - --processors 2 --starts csv");
        assert_eq!(lab.sh("cut -d, -f1 csv | xargs"), "job 1 2 3");
    });
}
