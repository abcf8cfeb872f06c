//! The first six are the clusters of the `planning` transcripts, at the moments when jobs wait.

use insta::assert_snapshot;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use slotline_model::{JobId, JobRef, Seconds};
use slotline_protocol::{Action, Explain, NodeTransition, Refusal, UpdateNodes};
use slotline_views::why::{Story, WIDTH};

use crate::commands::slotline::test_cluster::{CALENDAR, TestCluster};

const ENFORCED: &str = "AccountingStorageEnforce=limits,qos; PriorityWeightPartition=10000";

fn why(cluster: &TestCluster, jobs: impl IntoIterator<Item = u32>) -> String {
    let answer = |job| {
        format!(
            "$ slotline why {job}\n{}\n",
            Story::new(&cluster.explain(job), CALENDAR).text(WIDTH)
        )
    };
    jobs.into_iter().map(answer).join("\n")
}

#[test]
fn effective_qos_cpu_limit() {
    let cluster = TestCluster::new(
        &format!(
            "{ENFORCED}; NodeName=n[1-4] CPUs=4 RealMemory=4000; PartitionName=regular Nodes=ALL Default=YES QOS=capped"
        ),
        "QOS - capped:GrpTRES=cpu=8; QOS - large:GrpTRES=cpu=16:Flags=OverPartQOS; User - root:QOS=normal,large",
    );
    cluster.sbatch("early -n4 -t50; late -n4 -t100; capped -n8 -t30");
    assert_snapshot!(why(&cluster, [3]));
    assert_snapshot!("json", format!("{:#}", Story::new(&cluster.explain(3), CALENDAR).json()));
}

#[test]
fn idle_cpus_beside_gpu_jobs() {
    let cluster = TestCluster::new(
        "NodeName=g1 CPUs=8 RealMemory=64000 Gres=gpu:4; PartitionName=batch Nodes=g1 PriorityTier=50000 MaxTime=2-0
         PartitionName=cpubatch Nodes=g1 PriorityTier=5000 MaxTime=2-0 Default=YES",
        "",
    );
    cluster.sbatch("gpu1 -pbatch -n4 --gres=gpu:4 --mem=25G -t7:00:00; gpu2 -pbatch -n5 --gres=gpu:4 --mem=25G -t7:00:00");
    cluster.sbatch("four -c4 --mem=1G -t2-0; three -c3 --mem=1G -t2-0");
    assert_snapshot!(why(&cluster, [2, 3]));
}

#[test]
fn large_job_under_account_limit() {
    let cluster = TestCluster::new(
        "AccountingStorageEnforce=limits,qos; PriorityWeightPartition=1000000; NodeName=n[1-3] CPUs=16 RealMemory=16000
         PartitionName=largenode Nodes=ALL Default=YES MaxTime=7-0 DefaultTime=3-0",
        "Account - lab:GrpTRES=cpu=16; Account - other; Parent - lab; User - root; Parent - other; User - root",
    );
    cluster.sbatch("small1 -Alab -c8 -t5-0; small2 -Alab -c8 -t7-0; small3 -Alab -c8 -t7-0; large -Alab -c16 --nice=-2000000");
    assert_snapshot!(why(&cluster, [3, 4]));
}

#[test]
fn partition_qos_node_limit() {
    let cluster = TestCluster::new(
        &format!(
            "{ENFORCED}; NodeName=n[01-10] CPUs=2 RealMemory=2000
             PartitionName=regular Nodes=ALL Default=YES QOS=capped; PartitionName=debug Nodes=ALL"
        ),
        "QOS - capped:GrpTRES=node=6",
    );
    cluster.sbatch("first -N3 --exclusive -t50; second -N3 --exclusive -t100");
    cluster.sbatch("wide -N5 --exclusive -t30; long -N3 --exclusive -t200 --nice=200");
    cluster.act(1, Action::Cancel);
    assert_snapshot!(why(&cluster, [3, 4]));
}

#[test]
fn preempt_before_reserving() {
    let cluster = TestCluster::new(
        "PreemptType=preempt/partition_prio; PreemptMode=REQUEUE; NodeName=n1 CPUs=4 RealMemory=8000 Weight=1
         NodeName=n[2-3] CPUs=4 RealMemory=8000 Weight=10; PartitionName=restart Nodes=ALL
         PartitionName=campus Nodes=ALL Default=YES PriorityTier=10 PreemptMode=OFF",
        "",
    );
    cluster.sbatch(
        "guaranteed -wn1 -t4-0; small -prestart -wn2 -t1-0 -n4; wide -prestart -wn3 -c4 -t1-0",
    );
    cluster.sbatch("fits -c3 -t3-0; urgent -c4 -t3-0; next -prestart -c4 -t1-0");
    assert_snapshot!(why(&cluster, [3, 6]));
}

#[test]
fn reservation_jobs_pass_the_queue() {
    let cluster = TestCluster::new(
        "PriorityWeightPartition=10000; NodeName=n[1-4] CPUs=2 RealMemory=2000; PartitionName=main Nodes=ALL Default=YES",
        "",
    );
    cluster.reserve("mine", "n[3-4]", 0, 7 * 1440);
    cluster.sbatch(
        "busy -N2 --exclusive -t600; waits -N2 --exclusive -t600; whole -N4 --exclusive -t600",
    );
    (1..=3).for_each(|it| {
        cluster.sbatch(&format!("inside{it} --reservation=mine --exclusive -t2-0 --nice=5000"))
    });
    assert_snapshot!(why(&cluster, [2, 3, 6]));
}

#[test]
fn jobs_that_no_running_job_holds_up() {
    let cluster = TestCluster::new(
        &format!("{ENFORCED}; NodeName=n[1-2] CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES MaxTime=120
             PartitionName=closed Nodes=ALL State=DOWN"),
        "QOS - small:MaxTRESPerJob=cpu=2; User - root:QOS=normal,small",
    );
    let drain = Some(NodeTransition::Drain);
    cluster
        .call(UpdateNodes {
            names: vec!["n2".into()],
            state: drain,
            reason: Some("fan".into()),
            ..Default::default()
        })
        .unwrap();
    cluster.reserve("course", "n1", 600, 60);
    cluster.sbatch(
        "held -H; after -dafterok:1; slow -t1-0; vast -N3; pair -N2; named -wn2; shut -pclosed",
    );
    cluster
        .sbatch("big -qsmall -c3; student --reservation=course -t30; gone -H; orphan -dafterok:10");
    cluster.act(10, Action::Cancel);
    assert_snapshot!(why(&cluster, [1, 2, 3, 4, 5, 6, 7, 8, 9, 11]));
}

#[test]
fn arrays_licenses_and_jobs_with_no_time_limit() {
    let cluster = TestCluster::new(
        "Licenses=matlab:1; NodeName=n1 CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES",
        "",
    );
    cluster.sbatch(
        "server -Lmatlab --mem=3G; model -Lmatlab -t10; hungry --mem=2G; sweep -a1-9%1 -t10",
    );
    assert_snapshot!(why(&cluster, 1..=4));
}

#[test]
fn a_pipeline_with_no_time_limits() {
    assert_snapshot!(why(&TestCluster::pipeline(), 1..=3));
}

#[test]
fn the_likely_start_stands_beside_the_latest_and_no_limit_is_advised_below_the_estimate() {
    let cluster = TestCluster::new(
        "NodeName=n1 CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES",
        "",
    );
    cluster.sbatch("busy -c3 -t120; wide -c4 -t60; fits -t300; slow -t300");
    for (job, minutes) in [(1, 30), (2, 20), (3, 100), (4, 200)] {
        cluster.took(job, &[minutes]);
    }
    assert_snapshot!(why(&cluster, [2, 3, 4]));
}

#[test]
fn no_change_is_advised_that_only_jumps_the_queue() {
    let cluster = TestCluster::new(
        "NodeName=n1 CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES
         PartitionName=high Nodes=ALL PriorityTier=2",
        "",
    );
    cluster.sbatch("busy -c3; wide -c4 -t60; endless; after -dafterok:1");
    assert!([3, 4].iter().all(|&job| cluster.explain(job).suggestions.is_empty()));
}

#[test]
fn private_jobs_hold_things_but_have_no_names() {
    let mut cluster = TestCluster::new(
        "PrivateData=jobs; NodeName=n1 CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES",
        "",
    );
    cluster.user = "bob";
    cluster.sbatch("secret -c4 -t60; secret -c4 -t60");
    cluster.user = "ada";
    cluster.sbatch("mine -c4 -t90 --nice=5 -Jmine");
    let sent = serde_json::to_string(&(cluster.explain(3), cluster.plan())).unwrap();
    assert!(!sent.contains("secret") && !sent.contains("bob"), "{sent}");
    assert_eq!(cluster.call(Explain(JobId(1).into())).err(), Some(Refusal::UnknownJob));
    assert_snapshot!(why(&cluster, [3]));
}

#[test]
fn only_changes_that_the_caller_may_make_are_suggested() {
    let mut cluster = TestCluster::new(
        "NodeName=n1 CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES",
        "",
    );
    cluster.user = "ada";
    cluster.sbatch("busy -c3 -t60; waits -c2; held -H");
    cluster.user = "root";
    cluster.act(3, Action::Hold { releasable: false });
    let counts = ["root", "ada", "bob"].map(|user| {
        cluster.user = user;
        [2, 3].map(|job| cluster.explain(job).suggestions.len())
    });
    assert_eq!(counts, [[1, 1], [1, 0], [0, 0]]);
}

fn any_job() -> impl Strategy<Value = String> {
    let options: [&[&str]; 5] = [
        &["-c1", "-c2", "-c3", "-c4", "-n3", "-n6", "-N2 -c2", "--exclusive"],
        &["-t10", "-t45", "-t90", "-t300", "-t2-0"],
        &["", "", "--mem=3G", "--mem-per-cpu=900", "--gres=gpu:1", "--gres=gpu:2"],
        &["", "-phigh", "-Alab", "-qsmall", "--nice=9"],
        &["", "", "", "-H", "-wn1", "-Cfast", "-a1-3%1", "-dafterok:1", "--reservation=course"],
    ];
    options.map(|it| select(it.to_vec())).prop_map(|words| format!("job {}", words.join(" ")))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_suggestion_that_is_followed_does_what_it_says(jobs in prop::collection::vec(any_job(), 6..12), preempt: bool) {
        let preemption = if preempt { "PreemptType=preempt/partition_prio; PreemptMode=CANCEL" } else { "" };
        let cluster = TestCluster::new(
            &format!("{ENFORCED}; {preemption}; NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:2; NodeName=n2 CPUs=4 RealMemory=4000 Features=fast
                 PartitionName=low Nodes=ALL Default=YES MaxTime=1-0; PartitionName=high Nodes=ALL PriorityTier=2"),
            "QOS - small:MaxTRESPerUser=cpu=3; User - root:QOS=normal,small; Account - lab:GrpTRES=cpu=4; Parent - lab; User - root",
        );
        cluster.reserve("course", "n2", 200, 100);
        for id in jobs.iter().filter_map(|job| cluster.try_sbatch(job).ok()).collect_vec() {
            let before = cluster.explain(id.0);
            let first = before.job.array.as_ref().map(|it| it.tasks.to_set());
            for suggestion in before.suggestions {
                let after = cluster.supposing(JobRef { tasks: first.clone(), ..id.into() }, suggestion.remedy.clone().action());
                let task = before.job.array.as_ref().and_then(|it| it.tasks.first());
                let moved_on = after.job.array.as_ref().and_then(|it| it.tasks.first()) != task;
                let start = if moved_on { Some(CALENDAR.now) } else { after.job.started().or(after.slot.map(|it| it.start.at)) };
                // A victim here is gone at once, and is planned to take a second.
                let promised = suggestion.start.map(|it| it - Seconds((suggestion.victims > 0).into()));
                prop_assert_eq!(start, promised, "job {}: {:?}", id, suggestion);
            }
        }
    }
}
