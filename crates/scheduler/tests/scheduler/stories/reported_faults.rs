//! What users of Slurm have reported for years. It checks group limits only against the present,
//! and reserves whole nodes.

use slotline_model::{QosFlag, Reason};

use crate::lab::{Lab, full_size, job};

#[test]
fn the_top_job_preempts_one_job_rather_than_reserve_a_busy_node() {
    let mut lab = Lab::new(
        "PreemptType=preempt/partition_prio; PreemptMode=REQUEUE; NodeName=n[1-3]
         PartitionName=campus Nodes=ALL PriorityTier=10 PreemptMode=OFF
         PartitionName=restart Nodes=ALL",
    );
    lab.submit(job("guaranteed").on("n1"));
    lab.submit_each(["a", "b", "c", "d"].map(|name| job(name).partition("restart").on("n2")));
    lab.submit(job("wide").partition("restart").on("n3").cpus(4));
    lab.submit_each([job("fits").cpus(3), job("urgent").cpus(4)]);
    assert_eq!(lab.running(), "guaranteed a b c d fits urgent");
    assert_eq!((&*lab.nodes("fits"), &*lab.nodes("urgent")), ("n1", "n3"));
}

#[test]
fn a_wide_job_is_planned_for_when_its_partitions_cap_allows_it() {
    let mut lab = Lab::new(
        "NodeName=n[01-10]; PartitionName=regular Nodes=ALL QOS=capped; PartitionName=debug Nodes=ALL",
    );
    lab.qos("capped", "GrpTRES=node=6");
    lab.submit_each([
        job("first").whole_nodes(3).minutes(50),
        job("second").whole_nodes(3).minutes(100),
    ]);
    lab.submit_each([
        job("wide").whole_nodes(5).minutes(30),
        job("long").whole_nodes(3).minutes(200),
    ]);
    assert_eq!((lab.start("wide"), &*lab.limit("wide")), (Some(100), "GrpTRES=node=6"));
    lab.cancel("first");
    lab.submit(job("brief").whole_nodes(3).minutes(20));
    lab.submit(job("outside").partition("debug").whole_nodes(4).minutes(500));
    assert_eq!(lab.running(), "second brief outside");
    lab.run_until(100);
    assert_eq!(lab.running(), "outside wide");
}

#[test]
fn a_waiting_gpu_job_leaves_the_cpus_that_it_will_not_need() {
    let mut lab = Lab::new(
        "NodeName=g1 CPUs=8 Gres=gpu:4; PartitionName=cpu Nodes=g1; PartitionName=gpu Nodes=g1 PriorityTier=9",
    );
    lab.submit(job("gpu1").partition("gpu").cpus(4).gres("gpu:4").minutes(420));
    lab.submit(job("gpu2").partition("gpu").cpus(5).gres("gpu:4").minutes(420));
    lab.submit_each([job("four").cpus(4).minutes(2880), job("three").cpus(3).minutes(2880)]);
    assert_eq!((&*lab.running(), lab.start("gpu2")), ("gpu1 three", Some(420)));
}

#[test]
fn jobs_of_a_reservation_pass_those_that_cannot_use_its_nodes() {
    let mut lab = Lab::new("NodeName=n[1-4]");
    lab.reserve("mine", "n[3-4]", (0, 10_000), &[]);
    lab.submit_each(
        [("busy", 2), ("waits", 2), ("whole", 4)]
            .map(|(name, n)| job(name).whole_nodes(n).minutes(600)),
    );
    lab.submit_each(
        ["a", "b", "c"]
            .map(|name| job(name).reservation("mine").whole_nodes(1).minutes(60).nice(5000)),
    );
    assert_eq!((&*lab.running(), lab.start("c")), ("busy a b", Some(60)));
    assert_eq!((lab.reason("whole"), lab.start("whole")), (Reason::NodesReserved, Some(10_000)));
}

#[test]
fn a_large_job_at_its_accounts_cap_has_a_start_that_small_ones_respect() {
    let mut lab = Lab::new("PriorityWeightPartition=1000; NodeName=n[1-3] CPUs=16");
    lab.account("lab", "root", "GrpTRES=cpu=16");
    lab.submit_each(
        [("a", 50), ("b", 70), ("c", 71)]
            .map(|(name, t)| job(name).account("lab").cpus(8).minutes(t)),
    );
    lab.submit(job("large").account("lab").cpus(16).minutes(30).nice(-100));
    assert_eq!((lab.start("large"), &*lab.limit("large")), (Some(70), "GrpTRES=cpu=16"));
    lab.cancel("a");
    lab.submit_each([job("short").account("lab").cpus(4).minutes(10), job("elsewhere").cpus(16)]);
    assert_eq!(lab.running(), "b short elsewhere");
    lab.run_until(70);
    assert_eq!(lab.running(), "elsewhere large");
}

fn capped_at_eight() -> Lab {
    let mut lab = Lab::new("NodeName=n[1-4]; PartitionName=regular Nodes=ALL QOS=capped");
    lab.qos("capped", "GrpTRES=cpu=8");
    lab.qos("large", "GrpTRES=cpu=16");
    lab.edit_qos("large", |qos| qos.flags = [QosFlag::OverPartQos].into());
    lab.submit_each([job("early").tasks(4).minutes(50), job("late").tasks(4).minutes(100)]);
    lab.submit(job("capped").tasks(8).minutes(30));
    lab
}

#[test]
fn the_plan_follows_the_cap_that_binds_each_job() {
    let mut lab = capped_at_eight();
    lab.submit(job("exempt").qos("large").tasks(8).minutes(20));
    assert_eq!((&*lab.running(), lab.start("capped")), ("early late exempt", Some(100)));
    lab.qos("capped", "GrpTRES=cpu=12");
    assert_eq!(lab.start("capped"), Some(50));
}

#[test]
fn a_job_that_a_cap_does_not_bind_still_spares_the_start_of_one_that_it_does() {
    let mut lab = capped_at_eight();
    lab.submit(job("exempt").qos("large").tasks(8).minutes(500));
    assert_eq!((lab.start("capped"), lab.start("exempt")), (Some(100), Some(100)));
    lab.run_until(100);
    assert_eq!(lab.running(), "capped exempt");
}

#[test]
fn at_full_size_the_wide_job_starts_no_later_than_first_planned() {
    let mut lab = full_size::crowded(30);
    assert_eq!((lab.start("wide"), &*lab.limit("wide")), (Some(162), "GrpTRES=node=1400"));
    while lab.find("wide").run.is_none() {
        lab.virtual_cluster.advance(lab.virtual_cluster.next_event().unwrap()).unwrap();
        lab.enqueue(job("stream").whole_nodes(200).minutes(45));
        lab.virtual_cluster.settle(|_, _| {}).unwrap();
        assert!(
            lab.virtual_cluster.state().holders.iter().map(|job| job.nodes().len()).sum::<usize>()
                <= 1400
        );
    }
    assert_eq!(lab.start("wide"), Some(162));
    assert!(lab.virtual_cluster.ended.len() > 7, "nothing was backfilled");
}
