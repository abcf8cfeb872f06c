//! Submitting and queueing.

use std::collections::BTreeSet;

use crate::harness::{in_lab, supervisors, until, with_users};
use crate::lab::DEFAULT_CONF;

#[test]
fn an_ordinary_user_with_nothing_set_up_runs_a_job_and_nothing_stays() {
    with_users(|lab| {
        let bare = "as daemon env -i HOME=$PWD/home $PWD/../bin";
        lab.sh("as daemon mkdir home");
        // The substitution would hang if a supervisor or the job had kept its pipe.
        assert_eq!(lab.sh(&format!("id=$({bare}/sbatch --parsable gate); echo $id")), "1");
        lab.await_file("up-1");
        lab.sh("touch go");
        lab.await_quiet();
        assert_eq!(lab.sh(&format!("{bare}/sacct -nXP -o user,state")), "daemon|COMPLETED");
        assert_eq!(lab.sh("stat -c %a home/.local/state/slotline/*"), "700");
        assert_eq!(lab.sh(&format!("{bare}/sinfo -h -o %N")), lab.sh("hostname -s"));
    });
}

#[test]
fn five_hundred_clients_at_once_get_distinct_ids_and_the_log_stays_small() {
    in_lab(|lab| {
        let (_, ids, errors) = lab.attempt(
            "for i in {1..500}; do sbatch --parsable -o /dev/null --wrap true & done
             for i in {1..50}; do squeue >/dev/null; stat -c %s ../state/*-wal >>sizes 2>/dev/null || :; done
             wait",
        );
        assert_eq!(errors, "");
        let ids: Vec<u32> = ids.lines().map(|id| id.parse().unwrap()).collect();
        assert_eq!((ids.len(), BTreeSet::from_iter(ids)), (500, (1..=500).collect()));
        lab.await_quiet();
        assert_eq!(lab.states(), ["COMPLETED"; 500].join(","));
        let largest: u64 = lab.sh("sort -n sizes | tail -1").parse().unwrap();
        assert!(largest < 8 << 20, "the log grew to {largest} bytes");
    });
}

#[test]
fn jobs_outlive_the_job_that_submitted_them() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap 'unset SLURM_CONF; sbatch gate; sbatch gate; until [ -e up-2 -a -e up-3 ]; do sleep 0.05; done'");
        lab.sh("await 1 COMPLETED; touch go; drain");
        assert_eq!(lab.states(), "COMPLETED,COMPLETED,COMPLETED");
    });
}

#[test]
fn narrow_jobs_do_not_starve_a_wide_one() {
    for limit in ["", "-t 10"] {
        in_lab(|lab| {
            lab.sh("rm -rf ../state up-* go*");
            lab.configure("DefMemPerCPU=1\nNodeName=n1 CPUs=4 RealMemory=100\nPartitionName=main Nodes=ALL Default=YES");
            lab.sh(&format!("for cpus in 2 2 4; do sbatch {limit} -c $cpus gate; done"));
            // Whole seconds are planned, and a job begun in the same one would delay nobody.
            lab.sh("now=$(date +%s); while [ $(date +%s) = $now ]; do sleep 0.05; done");
            // A job that completed would be evidence that the narrow ones are brief.
            lab.sh(&format!(
                "for i in 4 5 6; do sbatch {limit} gate; done; scancel 1; await 1 CANCELLED"
            ));
            assert_eq!(lab.sh("squeue -h -t R -o %i"), "2");
            lab.sh("touch go-2; await 3 RUNNING; touch go");
            lab.await_quiet();
        });
    }
}

#[test]
fn a_begin_time_fires_with_no_command_typed() {
    in_lab(|lab| {
        lab.sh("sbatch --begin=now+2 --wrap 'touch ran'");
        lab.await_file("ran");
        lab.await_quiet();
    });
}

#[test]
fn the_sleeper_leaves_when_nothing_waits_on_the_clock() {
    in_lab(|lab| {
        lab.sh("sbatch --begin=now+1day --wrap true");
        until("a watcher", || supervisors().len() == 1);
        lab.sh("scancel 1");
        lab.await_quiet();
    });
}

#[test]
fn a_bad_configuration_is_named_with_its_line() {
    in_lab(|lab| {
        lab.configure("NodeName=n1 CPUs=many\n");
        let errors = lab.refused("sbatch --wrap true");
        assert!(
            errors.contains("etc/slurm.conf") && errors.contains('3') && errors.contains("many"),
            "{errors}"
        );
    });
}

#[test]
fn an_edit_waits_for_the_queue_to_empty() {
    in_lab(|lab| {
        lab.sh("sbatch gate; echo 'PartitionName=new Nodes=n1' >>$SLURM_CONF");
        assert_eq!(lab.sh("sinfo -h -o %R"), "main\nshort");
        assert_eq!(lab.sh("touch go; drain; sinfo -h -o %R"), "main\nshort\nnew");
    });
}

#[test]
fn mail_goes_through_mail_prog() {
    in_lab(|lab| {
        lab.script("mail", "#!/bin/sh\nprintf '%s|' \"$@\" >\"${0%/*}/tmp$$\"; mv \"${0%/*}/tmp$$\" \"${0%/*}/$SLURM_JOB_MAIL_TYPE\"\n");
        lab.configure(&format!("MailProg={}/mail\n{DEFAULT_CONF}", lab.work().display()));
        lab.sh(
            "sbatch -J 'a; b' --mail-type=BEGIN,FAIL --mail-user=ada@example.org --wrap 'exit 3'",
        );
        ["Began", "Failed"].into_iter().for_each(|name| lab.await_file(name));
        assert!(lab.read("Began").starts_with("-s|Slurm Job_id=1 Name=a; b Began, Queued time"));
        assert!(lab.read("Failed").ends_with("FAILED, ExitCode 3|ada@example.org|"));
    });
}

#[test]
fn a_large_array_is_one_row() {
    in_lab(|lab| {
        lab.configure(&format!("MaxArraySize=100001\nMaxJobCount=200000\n{DEFAULT_CONF}"));
        lab.sh("sbatch -H -a 1-100000 gate");
        assert_eq!(
            lab.database().query_one("SELECT count(*) FROM jobs", [], |row| row.get(0)),
            Ok(1)
        );
    });
}

#[test]
fn an_empty_folder_will_do_for_the_state() {
    in_lab(|lab| {
        assert_eq!(
            lab.sh("unset SLURM_CONF; mkdir state; SLOTLINE_STATE=state srun echo ran"),
            "ran"
        );
    });
}

#[test]
fn a_listing_from_the_outline_is_that_from_whole_records() {
    in_lab(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}PriorityWeightPartition=100\nLicenses=tool"));
        lab.sh("sbatch -N2 -c4 -t 60 -L tool gate; await 1 RUNNING
            for n in 1 2 3; do for options in '' -c2 '-n2 --mem-per-cpu=3000' '-n2 --mem-per-cpu=5000' \
                    -pshort,main --nice=5 -H -a1-3 -Ltool -dafterok:1; do
                sbatch -J job$n -t $n $options gate
            done; done; scancel 2");
        // No comment is in the summary, so asking for it has every record read.
        let outlined = "%a %F %K %i %A %m %j %N %C %D %P %p %Q %q %r %R %v %T %t %l %b %U %u";
        for options in ["", "-t all", "-n job2", "-P -p short", "-r -S -l,j", "-L tool", "--start"]
        {
            let format = if options == "--start" { "%i %S %Y" } else { outlined };
            let listed =
                |more| lab.sh(&format!("squeue {options} -o '{format} |{more}' | cut -d'|' -f1"));
            let summary = listed("");
            assert!(summary.lines().count() > 3, "{summary}");
            assert_eq!(summary, listed("%k"), "squeue {options}");
        }
    });
}
