//! slotline restore.

use crate::harness::{in_lab, supervisors, until, with_users};
use crate::lab::Lab;

const STORE: &str = "../state/slotline.db";

fn next_id(lab: &Lab) -> u32 {
    lab.sh("sbatch --parsable -H gate").parse().unwrap()
}

#[test]
fn unfinished_jobs_come_back_held_and_ids_go_on() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap './gate; echo >>runs'; sbatch --no-requeue gate; srun ./gate &>/dev/null &");
        ["up-1", "up-2", "up-3"].iter().for_each(|name| lab.await_file(name));
        lab.sh(
            "sbatch -a 1-2 -d afterok:1 --wrap 'echo >>runs'; sbatch -H gate; slotline backup copy",
        );
        assert!(lab.refused("slotline restore copy").contains("while jobs run"));
        lab.sh("touch go; eventually 5 squeue -h -o %i");
        let (last, sum) = (next_id(lab), lab.sh("chmod 400 copy; cksum copy"));
        let said = lab.sh("slotline restore copy");
        for part in
            [&format!("are gone: {last}"), "ended: 2,3", "if released: 1,4", "scontrol release 1,4"]
        {
            assert!(said.contains(part), "{said}");
        }
        assert_eq!(lab.sh("cksum copy*"), sum);
        assert_eq!(lab.sh("squeue -h -o %T:%r | sort -u; wc -l <runs"), "PENDING:JobHeldUser\n3");
        assert_eq!(lab.sh("sacct -nXP -j 2,3 -o state | xargs"), "NODE_FAIL CANCELLED");
        assert!(lab.sh("slotline why 1").contains("backup"));
        lab.sh("slotline restore copy");
        assert_eq!(next_id(lab), last + 1);
        lab.sh("scontrol release 1,4; eventually 6 grep -c '' runs; eventually 2 sh -c 'squeue -h | wc -l'");
        lab.sh("slotline restore $(ls -d ../state/replaced-* | head -1)/slotline.db");
        assert_eq!(lab.sh("squeue -h -S i -o %i | xargs"), format!("5 {last}"));
        assert!(next_id(lab) > last + 1);
    });
}

#[test]
fn a_bad_copy_changes_nothing() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate; slotline backup copy; cp copy later; cp copy garbled");
        lab.sh("echo junk >junk; touch empty; head -c 12288 copy >short; mkfifo pipe");
        let change = |name, sql| {
            rusqlite::Connection::open(lab.work().join(name)).unwrap().execute_batch(sql).unwrap();
        };
        change("later", "PRAGMA user_version = 999");
        change("garbled", "UPDATE records SET record = '{'");
        change("foreign", "CREATE TABLE other (it)");
        for (name, cause) in [
            ("absent", "No such file"),
            ("pipe", "not a file"),
            ("junk", "not a database"),
            ("empty", "no cluster"),
            ("foreign", "no cluster"),
            ("short", "damaged"),
            ("garbled", "damaged"),
            ("later", "format 999"),
            ("copy --next-job-id 1", "have been given"),
        ] {
            let errors = lab.refused(&format!("slotline restore {name}"));
            assert!(errors.contains(cause), "{name}: {errors}");
        }
        assert_eq!(lab.sh("squeue -h -o %i; ! ls ../state | grep -e replaced -e restoring"), "1");
    });
}

#[test]
fn a_copy_of_format_2_is_migrated() {
    in_lab(|lab| {
        let copy = rusqlite::Connection::open(lab.work().join("copy")).unwrap();
        copy.execute_batch(include_str!("format-2.sql")).unwrap();
        drop(copy);
        let sum = lab.sh("cksum copy*");
        lab.sh("slotline restore copy; sacct -a -nX -S 2000-01-01 | grep -q COMPLETED");
        assert_eq!(lab.sh("squeue -h -t running,completing; cksum copy*"), sum);
    });
}

#[test]
fn a_lost_store_gives_no_id_twice() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate; slotline backup copy");
        let junk = "yes | dd of=$db conv=notrunc iflag=fullblock bs=4096";
        for (damage, recovered) in [
            ("rm -r ../state", false),
            ("rm -r ../state; squeue", false),
            ("rm $db", true),
            (": >$db", true),
            (&format!("rm $db-*; {junk} count=1"), false),
            (&format!("rm $db-*; {junk} count=3 seek=1"), false),
            ("rm $db-*; truncate -s 8192 $db", false),
        ] {
            lab.sh("rm -r ../state; slotline restore copy --next-job-id 7");
            let last = next_id(lab);
            let said = lab.sh(&format!("db={STORE}; {damage}; slotline restore copy"));
            assert!(said.contains("assumed"), "{damage}: {said}");
            assert!(!recovered || said.contains(&format!("found is {last},")), "{damage}: {said}");
            assert!(next_id(lab) > last && lab.sh("squeue -h | wc -l") == "2", "{damage}");
            assert_eq!(
                lab.sh(&format!("stat -c %a {STORE}* | sed s,^1,, | sort -u")),
                "600",
                "{damage}"
            );
            let check = lab.database().query_row("PRAGMA integrity_check", [], |row| row.get(0));
            assert_eq!(check, Ok("ok".to_owned()));
        }
    });
}

#[test]
fn a_job_of_a_lost_store_is_waited_for() {
    in_lab(|lab| {
        lab.sh("sbatch gate; slotline backup copy");
        lab.await_file("up-1");
        lab.sh(&format!(
            "for it in {STORE}*; do yes | dd of=$it conv=notrunc bs=4096 count=8; done"
        ));
        assert!(lab.refused("slotline restore copy").contains("jobs of the lost store"));
        lab.sh("touch go");
        until("the job to end", || lab.attempt("slotline restore copy").0);
        assert!(supervisors().is_empty());
        assert_eq!(lab.sh("squeue -h -o %r"), "JobHeldUser");
    });
}

#[test]
fn a_restore_that_is_killed_or_raced_gives_no_id_twice() {
    in_lab(|lab| {
        lab.needs("strace", "strace -o /dev/null true");
        lab.sh("sbatch -H gate; slotline backup copy");
        let mut last = next_id(lab);
        for damage in ["true", "rm $db-*; yes | dd of=$db conv=notrunc count=1"] {
            for call in 1.. {
                let calls = "fsync,fdatasync,rename,unlink";
                let kill = format!("strace -o /dev/null -e inject={calls}:signal=KILL:when={call}");
                let done =
                    lab.attempt(&format!("db={STORE}; {damage}; {kill} slotline restore copy")).0;
                lab.sh("slotline restore copy; squeue -h -j 1 | grep -q Held");
                assert!(std::mem::replace(&mut last, next_id(lab)) < last);
                if done {
                    break;
                }
            }
        }
        lab.sh("for _ in $(seq 40); do sbatch --parsable -H gate; done >ids &
            for _ in $(seq 8); do slotline restore copy; done; wait $!");
        assert_eq!(lab.sh("sort -u ids | wc -l"), "40");
    });
}

#[test]
fn a_shared_cluster_is_restored_only_by_root() {
    with_users(|lab| {
        lab.share();
        lab.sh("as daemon sbatch -b tomorrow gate; slotline backup copy; chmod 644 copy");
        assert!(lab.refused("as daemon slotline restore copy").contains("only root"));
        lab.sh("slotline restore copy; as daemon scontrol release 1; await_reason 1 BeginTime");
    });
}
