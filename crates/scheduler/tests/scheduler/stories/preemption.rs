use slotline_model::{Outcome, Seconds};

use crate::lab::{Lab, Spec, job, minute};

/// One node, with partitions `high` over `mid` over `low`. `low` has these settings.
fn tiers(mode: &str, low: &str) -> Lab {
    Lab::new(&format!(
        "PreemptType=preempt/partition_prio; PreemptMode={mode}; NodeName=n1
         PartitionName=high Nodes=ALL PriorityTier=3; PartitionName=mid Nodes=ALL PriorityTier=2
         PartitionName=low Nodes=ALL {low}"
    ))
}

fn low(name: &str) -> Spec {
    job(name).partition("low").minutes(100)
}

#[test]
fn the_lowest_rank_goes_first_even_if_that_takes_more_victims() {
    let mut lab = tiers("CANCEL", "");
    lab.submit_each([
        job("mid").partition("mid").cpus(2),
        low("a"),
        low("b"),
        job("urgent").cpus(2),
    ]);
    assert_eq!(lab.running(), "mid urgent");
    assert_eq!(lab.find("a").state.outcome(), Some(Outcome::Preempted));
}

#[test]
fn among_equals_the_least_work_is_lost() {
    let mut lab = tiers("CANCEL", "");
    lab.submit(low("old").cpus(2));
    lab.run_until(30);
    lab.submit(low("young").cpus(2));
    lab.run_until(40);
    lab.submit(job("urgent"));
    assert_eq!(lab.running(), "old urgent");
}

#[test]
fn nobody_is_preempted_in_vain() {
    let mut lab = tiers("CANCEL", "");
    lab.submit_each([job("peer").minutes(10), low("small"), job("wide").cpus(4)]);
    assert_eq!(lab.running(), "peer small");
    lab.run_until(10);
    assert_eq!(lab.running(), "wide");
}

#[test]
fn a_requeued_victim_runs_again() {
    let mut lab = tiers("REQUEUE", "");
    lab.submit_each([low("victim").cpus(4), job("urgent").minutes(10)]);
    lab.run_until(10);
    assert_eq!((lab.start("victim"), lab.find("victim").restarts), (Some(10), 1));
}

#[test]
fn the_room_freed_over_a_grace_time_goes_to_the_job_that_it_was_freed_for() {
    let mut lab = tiers("CANCEL", "GraceTime=300");
    lab.submit_each([low("victim").cpus(3), job("first").cpus(4).minutes(10)]);
    lab.submit(job("pushy").minutes(10).nice(-1000));
    assert_eq!((&*lab.running(), lab.start("first")), ("victim", Some(5)));
    lab.run_until(5);
    assert_eq!(lab.running(), "first");
}

#[test]
fn a_job_that_ends_within_its_grace_time_is_left_alone() {
    let mut lab = tiers("CANCEL", "GraceTime=300");
    lab.submit_each([low("brief").cpus(4).minutes(4), job("urgent")]);
    assert_eq!(
        (lab.find("brief").run.as_ref().unwrap().preempted, lab.start("urgent")),
        (None, Some(4))
    );
}

#[test]
fn a_job_that_ends_with_its_reservation_is_not_suspended_as_well() {
    let mut lab = tiers("SUSPEND,GANG", "");
    lab.reserve("course", "n1", (0, 10), &[]);
    lab.submit_each([low("student").reservation("course"), job("urgent").cpus(4)]);
    lab.run_until(10);
    assert_eq!(
        (lab.find("student").state.outcome(), &*lab.running()),
        (Some(Outcome::Timeout), "urgent")
    );
}

#[test]
fn a_job_is_safe_for_its_exempt_time() {
    let mut lab = tiers("CANCEL", "");
    lab.change(|cluster| cluster.config.preempt.exempt_time = Seconds::from_minutes(7));
    lab.submit_each([low("victim").cpus(4), job("urgent")]);
    lab.run_until(20);
    assert_eq!(lab.start("urgent"), Some(7));
}

#[test]
fn a_suspended_job_keeps_its_memory_and_resumes_before_its_peers_start() {
    let mut lab = tiers("SUSPEND,GANG", "");
    lab.submit_each([low("victim").cpus(4).memory(3000), low("peer").cpus(4)]);
    lab.submit_each([job("hungry").memory(2000).minutes(500), job("urgent").minutes(10)]);
    assert_eq!(lab.running(), "urgent");
    lab.run_until(110);
    assert_eq!((lab.find("victim").ended, &*lab.running()), (Some(minute(110)), "hungry"));
}

#[test]
fn a_suspended_job_that_would_run_into_a_reservation_resumes_after_it() {
    let mut lab = tiers("SUSPEND,GANG", "");
    lab.reserve("course", "n1", (105, 120), &[]);
    lab.submit_each([low("victim").cpus(4), job("urgent").minutes(10)]);
    lab.run_until(300);
    assert_eq!(lab.find("victim").ended, Some(minute(220)));
}

#[test]
fn without_backfill_a_suspended_job_still_resumes_to_give_up_its_gpu() {
    let mut lab = Lab::new(
        "SchedulerType=sched/builtin; PreemptType=preempt/partition_prio; PreemptMode=SUSPEND,GANG
         NodeName=n1 Gres=gpu:1; PartitionName=high Nodes=ALL PriorityTier=2; PartitionName=low Nodes=ALL",
    );
    lab.submit_each([
        low("victim").gres("gpu"),
        job("urgent").cpus(4).minutes(10),
        job("next").gres("gpu"),
    ]);
    lab.run_until(200);
    assert_eq!(lab.start("next"), Some(110));
}

#[test]
fn suspending_is_no_way_round_a_limit_on_the_gpus_of_a_whole_node() {
    let mut lab = Lab::new(
        "PreemptType=preempt/partition_prio; PreemptMode=SUSPEND,GANG; NodeName=n1 Gres=gpu:2
         PartitionName=high Nodes=ALL PriorityTier=2; PartitionName=low Nodes=ALL",
    );
    lab.account("lab", "root", "GrpTRES=gres/gpu=1");
    lab.submit_each([job("capped").account("lab").whole_nodes(1), low("victim").gres("gpu")]);
    assert_eq!((&*lab.running(), lab.start("capped")), ("victim", None));
    lab.submit(job("free").whole_nodes(1));
    assert_eq!(lab.running(), "free");
}

#[test]
fn a_qos_preempts_to_make_room_under_a_limit() {
    let mut lab = Lab::new("PreemptType=preempt/qos; PreemptMode=CANCEL; NodeName=n1 CPUs=64");
    lab.account("lab", "root", "GrpTRES=cpu=4");
    lab.edit_qos("urgent", |qos| qos.preempts = ["normal".into()].into());
    lab.submit_each([job("outside").cpus(4), job("inside").account("lab").cpus(4)]);
    lab.submit(job("urgent").account("lab").qos("urgent"));
    assert_eq!(lab.running(), "outside urgent");
}

#[test]
fn among_many_victims_the_fewest_are_taken() {
    let mut lab = Lab::new(
        "PreemptType=preempt/partition_prio; PreemptMode=CANCEL; NodeName=n[1-4]
         PartitionName=high Nodes=ALL PriorityTier=2; PartitionName=low Nodes=ALL",
    );
    lab.submit_each([
        low("small").array("1-8"),
        low("pair").cpus(2).array("1-2"),
        low("small").array("1-4"),
    ]);
    lab.submit(job("urgent").cpus(4));
    assert_eq!((&*lab.nodes("urgent"), lab.virtual_cluster.ended.len()), ("n3", 2));
}
