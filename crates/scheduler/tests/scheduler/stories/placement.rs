use slotline_model::{NodeRange, Outage, Reason, Shares, Sharing, Uid};
use slotline_syntax::{features, gres};

use crate::lab::{BEGINNING, Lab, job};

#[test]
fn a_node_is_kept_from_other_users_and_not_from_its_own() {
    let own = |name| job(name).minutes(10).with(|it| it.shape.sharing = Sharing::User);
    let mut lab = Lab::new("NodeName=n1");
    lab.submit_each([own("first"), own("second"), job("plain").minutes(5)]);
    lab.submit_each([job("bob").by("bob").minutes(10), own("cy").by("cy")]);
    assert_eq!(lab.running(), "first second plain");
    assert_eq!((lab.start("bob"), lab.start("cy")), (Some(10), Some(20)));
}

#[test]
fn lighter_nodes_fill_first_and_tasks_spill_over() {
    let mut lab = Lab::new("NodeName=n1 Weight=9; NodeName=n[2-3] Weight=1");
    lab.submit_each([job("a").cpus(3), job("spread").tasks(5), job("last")]);
    assert_eq!([lab.nodes("a"), lab.nodes("spread"), lab.nodes("last")], ["n2", "n[2-3]", "n1"]);
}

#[test]
fn a_range_of_nodes_takes_as_many_as_are_free() {
    let mut lab = Lab::new("NodeName=n[1-4]");
    lab.submit(job("one").whole_nodes(1));
    lab.submit(job("range").with(|ask| ask.shape.nodes = Some(NodeRange { min: 2, max: 4 })));
    assert_eq!(lab.nodes("range"), "n[2-4]");
}

#[test]
fn a_constraint_waits_and_a_preference_does_not() {
    let mut lab = Lab::new("NodeName=n1; NodeName=n2 Features=fast");
    let keen = |name| {
        job(name).cpus(4).minutes(10).with(|ask| ask.shape.prefer = features::parse("fast").ok())
    };
    lab.submit_each([keen("first"), job("needs").constraint("fast"), keen("second")]);
    assert_eq!([lab.nodes("first"), lab.nodes("second")], ["n2", "n1"]);
    assert_eq!(lab.start("needs"), Some(10));
}

#[test]
fn a_job_keeps_the_same_gpu_throughout() {
    let mut lab = Lab::new("NodeName=n1 CPUs=8 Gres=gpu:a100:1,gpu:t4:2");
    lab.submit_each([
        job("typed").gres("gpu:t4:1").minutes(10),
        job("any").gres("gpu:2").minutes(20),
    ]);
    lab.submit(job("a100").gres("gpu:a100:1").minutes(5));
    assert_eq!(
        (lab.gpus("typed"), lab.gpus("any"), lab.start("a100")),
        (vec![1], vec![0, 2], Some(20))
    );
}

#[test]
fn shards_and_whole_gpus_exclude_each_other() {
    let mut lab = Lab::new("NodeName=n1 CPUs=8 Gres=gpu:2");
    let shares = Some(Shares { name: "shard".into(), count: 4, typed: false });
    lab.change(|it| {
        it.config.nodes[0].devices.iter_mut().for_each(|it| it.shares = shares.clone())
    });
    lab.submit_each([job("a").gres("shard:3").minutes(10), job("whole").gres("gpu:1").minutes(20)]);
    lab.submit_each([job("b").gres("shard:1").minutes(30), job("c").gres("shard:1").minutes(5)]);
    assert_eq!((lab.gpus("b"), lab.gpus("whole"), lab.start("c")), (vec![0], vec![1], Some(10)));
}

#[test]
fn gpus_that_are_counted_by_the_job_span_nodes() {
    let mut lab = Lab::new("NodeName=n[1-3] Gres=gpu:2");
    lab.submit(job("three").with(|ask| ask.shape.gres_per_job = gres::parse("gpu:3").unwrap()));
    assert_eq!((&*lab.nodes("three"), lab.gpus("three")), ("n[1-2]", vec![0, 1, 0]));
}

#[test]
fn oversubscription_is_only_among_jobs_that_are_willing() {
    let mut lab = Lab::new("NodeName=n1; PartitionName=main Nodes=ALL OverSubscribe=YES:2");
    let willing =
        |name| job(name).cpus(4).minutes(10).with(|it| it.shape.sharing = Sharing::Oversubscribe);
    lab.submit_each([willing("a"), job("alone").cpus(4).minutes(10), willing("b"), willing("c")]);
    assert_eq!((&*lab.running(), lab.start("alone"), lab.start("c")), ("a b", Some(10), Some(20)));
}

#[test]
fn a_partition_keeps_to_its_cpus_of_each_node() {
    let mut lab = Lab::new(
        "NodeName=n1; PartitionName=cpu Nodes=n1 MaxCPUsPerNode=3; PartitionName=gpu Nodes=n1",
    );
    lab.submit_each([
        job("a").cpus(2).minutes(10),
        job("b").cpus(2),
        job("c").partition("gpu").cpus(2),
    ]);
    assert_eq!((&*lab.running(), lab.start("b")), ("a c", Some(10)));
}

#[test]
fn a_drained_node_is_left_out_until_it_returns() {
    let mut lab = Lab::new("NodeName=n[1-2]");
    let outage = Outage { down: false, reason: "fan".into(), by: Uid::ROOT, since: BEGINNING };
    lab.change(|cluster| _ = cluster.outages.insert("n1".into(), outage));
    lab.submit_each([job("pair").nodes(2), job("named").on("n1"), job("any")]);
    assert_eq!(lab.reason("pair"), Reason::NodesUnavailable);
    assert_eq!(lab.reason("named"), Reason::RequiredNodesUnavailable(vec!["n1".into()]));
    lab.change(|cluster| cluster.outages.clear());
    assert_eq!((&*lab.running(), &*lab.nodes("any")), ("any pair named", "n2"));
}
