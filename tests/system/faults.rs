//! Any process may die at any point, and the disk and the clock may do their worst.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use itertools::Itertools;

use crate::harness::{in_lab, kill, processes, supervisors, until, with_users};
use crate::lab::Lab;
use crate::processes::LEAVE_ONE;

/// Four CPUs, two GPUs, and failed jobs go straight back in the queue.
const PROMPT_REQUEUE: &str = "SchedulerParameters=requeue_delay=0\nMaxBatchRequeue=1000\n\
    SelectTypeParameters=CR_CPU\nGresTypes=gpu\nKillWait=1\nNodeName=n1 CPUs=4 Gres=gpu:2\n\
    PartitionName=main Nodes=ALL Default=YES\n";

/// Logs its attempt, and takes a lock for each CPU and GPU. The kernel frees those only when its
/// last process is gone, so a failure to get one means that something was given twice.
const WITNESS: &str = r#"#!/bin/bash
echo "$SLURM_JOB_ID ${SLURM_RESTART_COUNT-0}" >>attempts
hold() { exec {fd}>"$1"; flock -n $fd; }
for try in 1 2 3 4 5; do for cpu in 0 1 2 3; do hold cpu$cpu && break 2; done; [ $try != 5 ] || echo cpu >>twice; done
[ -z "$CUDA_VISIBLE_DEVICES" ] || hold gpu$CUDA_VISIBLE_DEVICES || echo gpu >>twice
sleep 0.01
"#;

pub(crate) fn is_sound(lab: &Lab) -> bool {
    lab.database().query_one("PRAGMA integrity_check", [], |row| row.get(0)) == Ok("ok".to_owned())
}

#[test]
fn random_kills_lose_nothing_and_repeat_nothing() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.script("witness", WITNESS);
        let submit = "exec 2>/dev/null; for i in {1..700}; do sbatch --parsable -o /dev/null $1 witness >>ids 2>>errors || :; done";
        let mut submitters = ["", "--gpus=1", "--begin=now+1"]
            .map(|flag| lab.command("bash").args(["-c", submit, "-", flag]).spawn().unwrap());
        let (mut dice, mut kills) = (DefaultHasher::new(), 0);
        while submitters.iter_mut().any(|it| it.try_wait().unwrap().is_none()) {
            kills.hash(&mut dice);
            let (roll, victims) = (dice.finish(), [supervisors(), processes("sbatch")].concat());
            kill(victims.get(roll as usize % victims.len().max(1)).copied());
            kills += 1;
            // The pace of the kills follows that of the work, however busy this host is.
            let (done, pause) = (lab.read("ids").len(), Duration::from_micros(roll % 20_000));
            let mut working = || submitters.iter_mut().any(|it| it.try_wait().unwrap().is_none());
            until("two more ids", || lab.read("ids").len() > done + 8 || !working());
            std::thread::sleep(pause);
        }
        until("the queue to empty", || lab.sh("squeue -h -o %i").is_empty());
        lab.await_quiet();

        let (printed, attempts) = (lab.read("ids"), lab.read("attempts"));
        assert_eq!((lab.read("errors"), lab.read("twice")), (String::new(), String::new()));
        assert!(printed.lines().all_unique() && attempts.lines().all_unique());
        let completed = lab.sh("sacct -nXP -S 2000-01-01 -o jobidraw");
        assert!(BTreeSet::from_iter(printed.lines()).is_subset(&completed.lines().collect()));
        let ends = lab.sh("sacct -nXP -S 2000-01-01 -o state,exitcode | sort -u");
        assert_eq!(ends, "COMPLETED|0:0");
        let requeued = attempts.lines().filter(|line| !line.ends_with(" 0")).count();
        assert!(printed.lines().count() > 1000 && requeued > 0, "{kills} kills proved too little");
        assert!(is_sound(lab));
    });
}

#[test]
fn a_dead_supervisors_processes_are_gone_before_their_cpus_are_reused() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.sh(&format!("sbatch --no-requeue -c4 --wrap '{LEAVE_ONE}; ./gate'"));
        lab.sh("sbatch --wrap 'pgrep -f \"^sleep 7777|^/bin/sh ./gate\" >left; touch ran'");
        until("the stray", || !processes("sleep 7777").is_empty());
        lab.await_file("up-1");
        kill(supervisors());
        lab.sh("drain");
        assert_eq!((lab.states(), lab.read("left")), ("NODE_FAIL,COMPLETED".into(), String::new()));
    });
}

#[test]
fn one_supervisor_notices_that_another_has_died() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.sh("sbatch gate; sbatch --wrap 'echo $PPID >pid; touch up${SLURM_RESTART_COUNT-0}; ./gate'");
        lab.await_file("up0");
        kill([lab.read("pid").trim().parse().unwrap()]);
        lab.await_file("up1");
    });
}

#[test]
fn after_everything_is_killed_the_next_command_resumes_the_queue() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.sh("sbatch -c2 gate; sbatch -c2 --no-requeue gate; sbatch gate; sbatch -b now+2 gate");
        ["up-1", "up-2"].into_iter().for_each(|name| lab.await_file(name));
        kill([supervisors(), processes("/bin/sh")].concat());
        lab.await_quiet();
        // The shared memory of the store's log does not outlast a reboot either.
        lab.sh("rm ../state/*-shm; touch go; squeue");
        lab.await_file("up-4");
        lab.await_quiet();
        assert_eq!(lab.states(), "COMPLETED,NODE_FAIL,COMPLETED,COMPLETED");
    });
}

#[test]
fn doctor_says_why_no_script_runs_from_a_noexec_folder() {
    in_lab(|lab| {
        lab.sh("mkdir ../state; mount -t tmpfs -o noexec tmpfs ../state");
        lab.refused("sbatch -W --wrap true");
        assert!(lab.sh("cat slurm-1.out").contains("slurm_script: Permission denied"));
        assert!(lab.sh("! slotline doctor").contains("PROBLEM        it is mounted noexec"));
    });
}

#[test]
fn a_job_that_cannot_be_launched_is_held_and_doctor_says_why() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.sh("sinfo; touch ../state/supervisors; sbatch --wrap 'touch ran'");
        lab.sh("await_reason 1 'launch failed requeued held'");
        lab.refused("srun true");
        let said = lab.sh("! slotline doctor");
        assert!(
            said.contains("state/supervisors") && said.contains("scontrol release 1"),
            "{said}"
        );
        lab.await_quiet();
        lab.sh("rm ../state/supervisors; scontrol release 1; await 1 COMPLETED; slotline doctor");
        assert_eq!(lab.states(), "COMPLETED,FAILED");
    });
}

#[test]
fn a_script_that_cannot_be_written_holds_its_job_unless_the_disk_is_full() {
    in_lab(|lab| {
        lab.configure(PROMPT_REQUEUE);
        lab.sh("sinfo; mkdir ../state/supervisors; mount -t tmpfs -o size=64k tmpfs ../state/supervisors");
        lab.sh("mkdir -p ../state/supervisors/0/slurm_script; sbatch --wrap true");
        lab.sh("await_reason 1 'launch failed requeued held'");
        lab.await_quiet();
        lab.refused("rm -r ../state/supervisors/0; cat /dev/zero >../state/supervisors/filler");
        lab.sh("scontrol release 1");
        until("a failed try", || lab.read("../state/slotline.log").contains("No space left"));
        lab.sh("rm ../state/supervisors/filler; await 1 COMPLETED");
    });
}

#[test]
fn a_job_is_held_if_no_supervisor_can_be_executed_for_it() {
    in_lab(|lab| {
        lab.sh("cp ../bin/sbatch .; ./sbatch gate");
        lab.await_file("up-1");
        lab.sh("chmod a-x sbatch; sbatch gate");
        // A command would find the launch overdue, and make it with its own program.
        until("the failure", || lab.read("../state/slotline.log").contains("supervisor for job 2"));
        lab.sh("await_reason 2 'launch failed requeued held'");
        assert!(lab.sh("! slotline doctor").contains("supervisor for job 2: Permission denied"));
    });
}

#[test]
fn failures_are_logged_a_line_each_and_only_then() {
    in_lab(|lab| {
        lab.configure(&format!("MailProg=/no/mail\nEpilog=/bin/false\n{PROMPT_REQUEUE}"));
        lab.sh(
            "sbatch -H --mail-type=END -o $'/dev/null/a\\nb' gate; test ! -e ../state/slotline.log",
        );
        lab.sh("scontrol release 1; eventually 3 grep -c '' ../state/slotline.log");
        let said = lab.attempt("slotline doctor").1;
        for cause in
            ["job 1: /dev/null/a\\nb", "/bin/false failed for job 1", "mail about job 1: /no/mail"]
        {
            assert!(said.contains(cause), "{said}");
        }
        assert_eq!(lab.sh("stat -c %a ../state/slotline.log"), "600");
    });
}

#[test]
fn a_full_disk_refuses_a_job_and_keeps_a_result() {
    in_lab(|lab| {
        lab.sh("mkdir ../state; mount -t tmpfs -o size=2m tmpfs ../state; sbatch --wrap './gate; srun touch ended; exit 3'");
        lab.await_file("up-1");
        lab.refused("cat /dev/zero >../state/filler");
        let errors = lab.refused("while sbatch -H gate >>accepted; do :; done; false");
        assert!(errors.contains("the disk is full") && errors.contains("/state"), "{errors}");
        lab.sh("touch go");
        lab.await_file("ended");
        until("the script to be reaped", || processes("/bin/sh").is_empty());
        assert_eq!(lab.sh("squeue -h -j1 -o %T"), "RUNNING");
        lab.sh("rm ../state/filler");
        lab.await_quiet();
        assert_eq!(lab.sh("sacct -nXP -j1 -o state,exitcode"), "FAILED|3:0");
        assert_eq!(lab.sh("sacct -nP -j1.0 -o jobname,state"), "touch|COMPLETED");
        assert_eq!(lab.sh("squeue -h | wc -l"), lab.sh("wc -l <accepted"));
        assert!(is_sound(lab));
    });
}

#[test]
fn a_read_only_or_damaged_store_says_the_way_out() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate; slotline backup copy; mount --bind -o ro ../state ../state");
        let errors = lab.refused("sbatch gate");
        assert!(errors.contains("Read-only") && errors.contains("SLOTLINE_STATE"), "{errors}");
        lab.sh("umount ../state");
        for damage in ["true", "rm ../state/*-wal; yes | head -c 9000"] {
            let errors = lab.refused(&format!("{damage} >../state/slotline.db; squeue"));
            assert!(errors.contains("damaged") && errors.contains("slotline restore"), "{errors}");
            let report = lab.sh("! slotline doctor");
            assert!(report.contains("backup") && !report.contains("systemctl"), "{report}");
        }
        assert_eq!(lab.sh("cp copy ../state/slotline.db; rm -f ../state/*-wal; sbatch --parsable -H gate; squeue -h -S i -o %i"), "2\n1\n2");
    });
}

#[test]
fn a_backup_of_a_busy_store_is_whole() {
    in_lab(|lab| {
        lab.sh("sbatch -a 1-200 -o /dev/null --wrap true; slotline backup copy");
        assert!(lab.refused("slotline backup copy").contains("exists"));
        assert_eq!(lab.sh("stat -c %a copy"), "600");
        lab.await_quiet();
        lab.sh("rm -r ../state; mkdir ../state; cp copy ../state/slotline.db");
        assert_eq!(lab.sh("sacct -nX --array | wc -l"), "200");
        assert!(is_sound(lab));
    });
}

#[test]
fn the_log_is_synced_before_an_id_is_printed_and_around_what_runs() {
    in_lab(|lab| {
        lab.needs("strace", "strace -o /dev/null true");
        lab.sh("sinfo; strace -f -y -o trace -e trace=pwrite64,fdatasync,write,execve \
                sbatch --wrap 'srun true && /bin/echo after'");
        let trace = lab.read("trace");
        let calls = |who: &str, before: &str| {
            let pid =
                trace.lines().find(|line| line.contains(who)).unwrap().split(' ').next().unwrap();
            let earlier = trace.lines().take_while(|line| !line.contains(before));
            let on_log = earlier
                .filter(|line| line.split(' ').next() == Some(pid) && line.contains("-wal>"));
            on_log
                .filter_map(|line| line.split_whitespace().nth(1)?.split('(').next())
                .dedup()
                .join(" ")
        };
        assert!(calls("Submitted", "Submitted").ends_with("pwrite64 fdatasync"), "{trace}");
        for next in ["slurm_script\", [", "[\"true\"]", "[\"/bin/echo\""] {
            assert!(trace.contains(next), "{trace}");
            let calls = calls("[\"slotline-supervisor", next);
            assert!(calls.ends_with("pwrite64 fdatasync"), "{next}: {trace}");
        }
    });
}

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate; echo 'Include loop.conf' >loop.conf");
        for (command, cause) in [
            ("(echo '#!/bin/sh'; yes) | sbatch", "large"),
            ("sbatch --export-file=/dev/zero gate", "large"),
            ("sbatch --nodefile=/dev/zero gate", "16 mib"),
            ("scontrol show hostlist /dev/zero", "16 mib"),
            ("srun --multi-prog /dev/zero", "16 mib"),
            ("sacctmgr -i load /dev/zero", "16 mib"),
            ("sbatch -a 1-999999999 gate", "array"),
            ("sbatch -w 'n[1-999999999]' gate", "node"),
            ("scontrol show hostnames 'n[1-999999999]'", "n[1-999999999]"),
            ("sbatch -d afterok$(printf ':1%.0s' {1..20000}) gate", "dependency"),
            ("SLURM_CONF=loop.conf sinfo", "16 deep"),
        ] {
            let errors = lab.refused(&format!("ulimit -v 200000 -t 5; {command}"));
            assert!(errors.to_lowercase().contains(cause), "{command}: {errors}");
        }
    });
}

#[test]
fn a_folder_that_is_not_ours_is_named() {
    with_users(|lab| {
        let errors = lab.refused("as daemon sbatch gate");
        assert!(errors.contains("/state") && errors.contains("SLOTLINE_STATE"), "{errors}");
    });
}

#[test]
fn a_supervisor_whose_socket_is_deleted_is_still_reached() {
    in_lab(|lab| {
        lab.script("job", "#!/bin/bash\ntrap 'touch told' USR1\necho $$ >pid-$SLURM_JOB_ID\n./gate &\nuntil wait; do :; done\n");
        lab.sh("sbatch job; sbatch job");
        ["up-1", "up-2"].into_iter().for_each(|name| lab.await_file(name));
        let (folders, sockets) = ("rm -r ../state/supervisors", "rm ../state/supervisors/*/socket");
        assert_eq!(lab.sh(&format!("{sockets}; srun --jobid=2 echo in")), "in");
        lab.sh(&format!("{folders}; scancel -b -s USR1 2"));
        lab.await_file("told");
        lab.sh(&format!(
            "{folders}; scontrol suspend 1; eventually T cut -d' ' -f3 /proc/$(cat pid-1)/stat"
        ));
        lab.sh(&format!("{folders}; scancel 1 2; drain"));
    });
}

#[test]
fn the_watcher_has_a_socket_made_again_for_a_user_who_cannot() {
    with_users(|lab| {
        lab.share();
        lab.sh("as bin sbatch gate");
        lab.await_file("up-1");
        assert_eq!(lab.sh("rm -r ../state/supervisors; as bin srun --jobid=1 id -un"), "bin");
    });
}
