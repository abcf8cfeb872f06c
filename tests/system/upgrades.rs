//! Earlier and later releases meet in one store.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use slotline_runtime::wake_pipe::Waker;

use crate::faults::is_sound;
use crate::harness::{in_lab, until};
use crate::lab::Lab;

/// Returns the format that it had.
fn set_format(lab: &Lab, format: u32) -> u32 {
    let before = lab.database().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    lab.database().pragma_update(None, "user_version", format).unwrap();
    before
}

/// Puts a later release in the place of `old/sbatch`, and returns the format that the store had. It
/// is this release, behind a script that waits for its "migration" to be undone.
fn upgrade(lab: &Lab) -> u32 {
    let later = "#!/bin/bash\ncd LAB; echo $SLOTLINE_MANDATE >handed-$$\nuntil [ -e migrated ]; do sleep 0.05; done\nexec -a slotline-supervisor ../bin/sbatch\n";
    lab.script("old/sbatch", &later.replace("LAB", lab.work().to_str().unwrap()));
    set_format(lab, 999)
}

fn load_format_2(lab: &Lab) {
    lab.sh("mkdir ../state");
    lab.database().execute_batch(include_str!("format-2.sql")).unwrap();
}

#[test]
fn a_store_of_format_2_opens_whole() {
    in_lab(|lab| {
        load_format_2(lab);
        let history =
            lab.sh("sacct -D -P -j 1,2 -o jobid,jobname,state,exitcode,start,end,alloctres");
        assert_eq!(history, include_str!("format-2.sacct").trim_end());
        // The job that ran has lost its supervisor, and is requeued.
        lab.sh("sbatch -J new -t 10 --wrap true; await 3 PENDING");
        assert_eq!(
            lab.sh("squeue -h -S i -o '%i %j %r'"),
            "3 running PartitionDown\n4 first PartitionDown\n5 either PartitionDown\n\
             6_[1-3] sweep PartitionDown\n7 after Dependency\n8 held JobHeldUser\n9 new PartitionDown"
        );
        assert_eq!(lab.sh("sacctmgr -nP show assoc account=physics format=GrpTRES"), "cpu=16");
        assert_eq!(
            lab.sh(
                "scontrol show node n2 | grep -o Reason=fan; scontrol -o show res | cut -d' ' -f1"
            ),
            "Reason=fan\nReservationName=later"
        );
        assert_eq!(lab.sh("slotline why --json 8 | jq -r .estimate.from"), "script");
        // Job 5 now counts in its second partition too.
        assert!(lab.refused("sbatch -p side --wrap true").contains("QOSMaxSubmitJobPerUserLimit"));
        lab.sh("scontrol update job 4 TimeLimit=5; scontrol release 8");
        lab.sh("scontrol update PartitionName=main State=UP; drain");
        assert_eq!(lab.states(), format!("FAILED{}", ",COMPLETED".repeat(10)));
        assert!(is_sound(lab));
    });
}

#[test]
fn a_store_of_format_2_whose_usage_overflowed_is_mended() {
    in_lab(|lab| {
        load_format_2(lab);
        let overflow = r#"UPDATE documents SET body = json_set(body, '$.qoses.normal.raw', NULL) WHERE name = 'usage'"#;
        assert_eq!(lab.database().execute(overflow, []), Ok(1));
        assert_eq!(lab.sh("squeue -h -j 8 -o %j"), "held");
    });
}

#[test]
fn a_store_from_a_later_release_is_refused_untouched() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate");
        set_format(lab, 999);
        let before = lab.sh("cksum ../state/slotline.db");
        for command in ["sbatch gate", "squeue", "scancel 1"] {
            assert!(lab.refused(command).contains("format 999"), "{command}");
        }
        assert_eq!(lab.sh("cksum ../state/slotline.db; cat ../state/*-wal"), before);
    });
}

#[test]
fn a_result_waits_for_a_store_that_its_supervisor_cannot_read() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap './gate; exit 3'");
        lab.await_file("up-1");
        let format = set_format(lab, 999);
        lab.sh("touch go");
        // It has tried its round once it has stopped offering to start others' jobs.
        until("the supervisor to stand aside", || {
            Waker::open(&lab.root.join("state/watcher")).unwrap().is_none()
        });
        set_format(lab, format);
        lab.await_quiet();
        assert_eq!(lab.sh("sacct -nXP -o state,exitcode"), "FAILED|3:0");
    });
}

#[test]
fn an_upgrade_under_running_jobs_loses_nothing() {
    in_lab(|lab| {
        lab.sh("mkdir old; cp ../bin/sbatch old; old/sbatch -N2 -c4 gate; old/sbatch --wrap './gate; exit 3'; old/sbatch --wrap './gate; exit 4'");
        lab.await_file("up-1");
        // With its file gone, the supervisor must still start another for the jobs behind.
        lab.sh("rm old/sbatch; touch go-1");
        ["up-2", "up-3"].into_iter().for_each(|name| lab.await_file(name));

        let format = upgrade(lab);
        lab.sh("touch go; eventually 2 eval 'cat handed-* | grep -c Finished'");
        set_format(lab, format);
        assert_eq!(
            lab.sh("touch migrated; drain; sacct -nXP -o exitcode,restarts"),
            "0:0|0\n3:0|0\n4:0|0"
        );
    });
}

#[test]
fn a_job_still_runs_steps_after_an_upgrade() {
    in_lab(|lab| {
        // The second srun has read the store already, and waits only for the first one's CPU.
        let steps =
            "srun ./gate & until [ -e up-1 ]; do sleep 0.05; done; srun -J late false; true";
        lab.sh(&format!("mkdir old; cp ../bin/sbatch old; old/sbatch --wrap '{steps}'"));
        lab.sh("eventually 1 grep -c retrying slurm-1.out; rm old/sbatch");
        let format = upgrade(lab);
        lab.sh("touch go; eventually 1 eval 'cat handed-* | grep -c Finished'");
        set_format(lab, format);
        lab.sh("touch migrated; eventually 4 eval 'sacct -nP -o state | grep -cE \"COMPLETED|FAILED\"'");
        assert_eq!(
            lab.sh("sacct -nP -o jobid,jobname,state,exitcode; sacct -nXP -o derivedexitcode"),
            "1|wrap|COMPLETED|0:0\n1.batch|batch|COMPLETED|0:0\n1.0|gate|COMPLETED|0:0\n\
             1.1|late|FAILED|1:0\n1:0"
        );
    });
}

#[test]
fn waiting_commands_live_through_an_upgrade() {
    in_lab(|lab| {
        lab.sh("mkdir old; cp ../bin/{sbatch,srun,salloc} old; scontrol update PartitionName=short State=DOWN");
        let commands = ["sbatch -W --wrap", "srun sh -c", "salloc sh -c"];
        for (command, job) in commands.into_iter().zip(1..) {
            let command = command.replacen(' ', " -p short ", 1);
            lab.sh(&format!("(old/{command} 'exit {job}' || echo $? >status-{job}) &>/dev/null & await {job} PENDING"));
        }
        // The later release is this one, which can answer only once the "migration" is undone.
        let later = "#!/bin/bash\ncd LAB; touch asked-$PPID\n[ -e migrated ] || exit\nexec -a slotline-proxy ../bin/sbatch\n";
        for name in ["old/sbatch", "old/srun", "old/salloc"] {
            lab.sh(&format!("rm {name}"));
            lab.script(name, &later.replace("LAB", lab.work().to_str().unwrap()));
        }
        let format = set_format(lab, 999);
        lab.sh("eventually 3 eval 'ls asked-* | wc -l'; touch migrated");
        set_format(lab, format);
        lab.sh("scontrol update PartitionName=short State=UP; eventually 123 eval 'cat status-* | tr -dc 0-9'");
    });
}

#[test]
fn a_later_release_answers_for_an_earlier_one() {
    in_lab(|lab| {
        lab.sh("sbatch -H -J kept gate");
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut proxy = lab.command(lab.root.join("bin/squeue"));
        let mut proxy = proxy.arg0("slotline-proxy").stdin(OwnedFd::from(theirs)).spawn().unwrap();
        // As this release spells it, which later ones must go on understanding.
        let filter = r#""ids":[{"id":1,"tasks":null,"step":null}],"users":[],"names":[],"partitions":[],"accounts":[],"qoses":[],"reservations":[],"wckeys":[],"licenses":[],"nodes":[],"statuses":[]"#;
        writeln!(
            &ours,
            r#"{{"ListJobs":{{"filter":{{{filter}}},"steps":false,"unplanned":true}}}}"#
        )
        .unwrap();
        let line = BufReader::new(&ours).lines().next().unwrap().unwrap();
        let answer: serde_json::Value = serde_json::from_str(&line).unwrap();
        assert_eq!(answer["Ok"]["ListJobs"]["jobs"][0]["job"]["name"], "kept");
        assert!(proxy.wait().unwrap().success());
    });
}
