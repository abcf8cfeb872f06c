//! Every way into the queue passes the same gate, in each of a job's partitions.

use crate::harness::{PROMPT_REQUEUE, in_lab, until, with_users};
use crate::lab::{DEFAULT_CONF, Lab};

/// Limits are enforced, and a requeued job may start at once.
fn with_limits(lab: &Lab, more: &str) {
    let more = more.replace("; ", "\n");
    lab.configure(&format!(
        "{DEFAULT_CONF}AccountingStorageEnforce=limits\n{PROMPT_REQUEUE}\n{more}\n"
    ));
}

/// A shared cluster, on which `daemon` is an ordinary user.
fn shared(test: impl FnOnce(&Lab)) {
    with_users(|lab| {
        with_limits(lab, "");
        lab.share();
        lab.sh("sacctmgr -i add user daemon account=root");
        test(lab);
    });
}

#[test]
fn a_requeue_counts_against_submit_limits_and_keeps_out_of_a_drained_partition() {
    shared(|lab| {
        lab.sh("sacctmgr -i modify user daemon set MaxSubmitJobs=1");
        lab.sh("as daemon sbatch -W --wrap true; as daemon sbatch -H gate");
        assert!(lab.refused("as daemon scontrol requeue 1").contains("job submit limit"));
        lab.sh("scancel 2; scontrol update PartitionName=main State=DRAIN");
        assert!(lab.refused("as daemon scontrol requeue 1").contains("inactive or drain"));
        lab.sh("scontrol update PartitionName=main State=UP; as daemon scontrol requeue 1; drain");
        assert_eq!(lab.sh("sacct -nXP -j 1 -o state,restarts"), "COMPLETED|1");
    });
}

#[test]
fn a_running_job_requeues_itself_at_its_submit_limit_in_a_draining_partition() {
    shared(|lab| {
        lab.sh("sacctmgr -i modify user daemon set MaxSubmitJobs=1; as daemon sbatch gate");
        lab.await_file("up-1");
        lab.sh("scontrol update PartitionName=main State=DRAIN; as daemon scontrol requeue 1");
        assert_eq!(lab.sh("touch go; drain; sacct -nXP -j 1 -o state,restarts"), "COMPLETED|1");
    });
}

#[test]
fn an_owner_undoes_no_hold_suspension_or_priority_of_an_administrators() {
    shared(|lab| {
        lab.sh("as daemon sbatch gate; as daemon sbatch gate; await 1 RUNNING; await 2 RUNNING");
        lab.sh("scontrol hold 1; as daemon scontrol requeuehold 1; await_reason 1 JobHeldAdmin");
        lab.sh("as daemon scancel 1; as daemon scontrol requeue 1; await_reason 1 JobHeldAdmin");
        lab.sh("scontrol suspend 2");
        assert!(lab.refused("as daemon scontrol requeue 2").contains("permission denied"));
        lab.sh("as daemon sbatch --begin=now+1hour gate; scontrol update job 3 Priority=7");
        assert_eq!(lab.sh("as daemon scontrol release 3; squeue -h -j 3 -o %Q"), "7");
    });
}

#[test]
fn a_requeue_takes_only_the_tasks_that_it_names() {
    in_lab(|lab| {
        with_limits(lab, "");
        lab.sh("sbatch -H -a 1-10 --wrap 'echo $SLURM_ARRAY_TASK_ID >>ran'; scancel 1");
        lab.sh("scontrol requeue 1_4,1_[7-8]; scontrol release 1; drain");
        assert_eq!(lab.sh("sort -n ran | xargs"), "4 7 8");
    });
}

#[test]
fn a_requeued_job_looks_at_its_dependency_again_and_keeps_its_begin_time() {
    in_lab(|lab| {
        with_limits(lab, "");
        lab.sh("sbatch gate; sbatch -d afterok:1 --wrap true; scancel 2; touch go; drain");
        lab.sh("scontrol requeue 2; await 2 COMPLETED");
        lab.sh("sbatch -H --wrap true; sbatch --kill-on-invalid-dep=yes -d afterok:3 --wrap true");
        lab.sh("scancel 3; await 4 CANCELLED; scontrol requeue 3,4; await_reason 4 Dependency");
        lab.sh("scontrol release 3; await 4 COMPLETED");
        lab.sh("sbatch --begin=now+1hour gate; scancel 5; scontrol requeue 5; await_reason 5 BeginTime");
    });
}

#[test]
fn a_second_partition_has_its_own_limits() {
    in_lab(|lab| {
        with_limits(
            lab,
            "PartitionName=few Nodes=n2 QOS=few; PartitionName=booked Nodes=n2 ReqResv=YES",
        );
        lab.sh(
            "sacctmgr -i add qos few MaxSubmitJobsPerUser=1 MaxTRESPerJob=cpu=1 Flags=DenyOnLimit",
        );
        assert!(lab.refused("sbatch -H -p main,few -c 2 gate").contains("QOSMaxCpuPerJobLimit"));
        assert!(lab.refused("sbatch -H -p main,booked gate").contains("requires a reservation"));
        lab.sh("sbatch -H -p main,few gate; sbatch -H gate");
        for command in [
            "sbatch -p main,few gate",
            "sbatch -p few gate",
            "scontrol update job 2 Partition=main,few",
        ] {
            assert!(lab.refused(command).contains("job submit limit"), "{command}");
        }
    });
}

#[test]
fn a_job_gets_the_defaults_of_the_partition_where_it_starts() {
    in_lab(|lab| {
        with_limits(
            lab,
            "PartitionName=brief Nodes=n1 State=DOWN MaxTime=5; \
             PartitionName=long Nodes=n2 DefaultTime=600 DefMemPerCPU=700 MaxMemPerCPU=1000",
        );
        lab.sh("sbatch -p brief,long gate; sbatch -p brief,long --mem-per-cpu=2000 gate");
        assert_eq!(
            lab.sh("squeue -h -S i -o '%T %P %l %C %m'"),
            "RUNNING long 10:00:00 1 700M\nRUNNING long 10:00:00 2 1000M"
        );
    });
}

#[test]
fn a_waiting_job_follows_the_defaults_but_keeps_what_it_asked_for() {
    in_lab(|lab| {
        with_limits(lab, "");
        lab.sh("sbatch -H -p short gate; sbatch -H -p short -t 25 --mem=300 gate");
        let sizes = || lab.sh("squeue -h -S i -o '%l %m' | xargs");
        lab.sh("scontrol update PartitionName=short DefaultTime=20");
        assert_eq!(sizes(), "20:00 100M 25:00 300M");
        lab.sh("sacctmgr -i modify qos normal set MaxWall=15");
        assert_eq!(sizes(), "15:00 100M 25:00 300M");
        lab.sh("sed -i s/^DefMemPerCPU.*/DefMemPerCPU=250/ $SLURM_CONF; scontrol reconfigure");
        assert_eq!(sizes(), "10:00 250M 25:00 300M");
    });
}

#[test]
fn a_job_that_would_now_be_refused_stays_but_is_not_released() {
    in_lab(|lab| {
        lab.sh("sbatch -H -p short -t 45 gate; echo EnforcePartLimits=ALL >>$SLURM_CONF; scontrol reconfigure");
        assert!(lab.sh("slotline why 1").contains("would now be refused: the time limit"));
        assert!(lab.refused("scontrol release 1").contains("time limit is invalid"));
        lab.sh("scontrol update job 1 TimeLimit=30; scontrol release 1; await 1 RUNNING");
    });
}

#[test]
fn no_number_makes_the_store_unreadable() {
    in_lab(|lab| {
        lab.sh("sacctmgr -i modify qos normal set UsageFactor=1e308; sbatch -c 4 gate");
        // A job is charged by whole seconds.
        until("two seconds' usage", || {
            lab.sh("sacct -nXP -o elapsedraw").parse::<u32>().unwrap() > 1
        });
        lab.sh("touch go; drain");
        lab.sh("sshare; sbatch -W gate");
        let weights = "scontrol update PartitionName=main TRESBillingWeights=Mem=1e308K";
        assert!(lab.refused(weights).contains("weight"));
        assert_eq!(lab.states(), "COMPLETED,COMPLETED");
    });
}
