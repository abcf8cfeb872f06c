use slotline_model::{Outcome, QosFlag, Reason};

use crate::lab::{Lab, job};

#[test]
fn every_level_of_the_account_tree_binds() {
    let mut lab = Lab::new("NodeName=n1 CPUs=64");
    lab.account("faculty", "root", "GrpTRES=cpu=10");
    lab.account("left", "faculty", "GrpTRES=cpu=8");
    lab.account("right", "faculty", "");
    lab.submit_each([
        job("a").account("left").cpus(6).minutes(10),
        job("b").account("left").cpus(3).minutes(10),
    ]);
    lab.submit(job("c").account("right").cpus(5).minutes(10));
    assert_eq!((&*lab.limit("b"), &*lab.limit("c")), ("GrpTRES=cpu=8", "GrpTRES=cpu=10"));
    assert_eq!((lab.start("b"), lab.start("c")), (Some(10), Some(10)));
}

#[test]
fn a_limit_for_each_user_holds_up_no_other() {
    let mut lab = Lab::new("NodeName=n1");
    lab.qos("normal", "MaxJobsPerUser=1");
    lab.submit_each([job("a").minutes(10), job("b").minutes(10), job("c").by("bob").minutes(10)]);
    assert_eq!(
        (&*lab.running(), &*lab.limit("b"), lab.start("b")),
        ("a c", "MaxJobsPerUser=1", Some(10))
    );
}

#[test]
fn a_qos_limit_takes_the_place_of_the_associations() {
    let mut lab = Lab::new("NodeName=n1");
    lab.account("lab", "root", "MaxJobs=1");
    lab.qos("more", "MaxJobsPerUser=2");
    lab.submit_each(["a", "b", "c"].map(|name| job(name).account("lab").qos("more")));
    assert_eq!((&*lab.running(), &*lab.limit("c")), ("a b", "MaxJobsPerUser=2"));
}

#[test]
fn a_limit_on_nodes_counts_each_node_once() {
    let mut lab = Lab::new("NodeName=n[1-3]");
    lab.account("lab", "root", "GrpTRES=node=1");
    lab.submit(job("a").account("lab").on("n2").minutes(10));
    lab.submit_each([
        job("b").account("lab").cpus(3).minutes(20),
        job("c").account("lab").minutes(5),
    ]);
    assert_eq!(
        (&*lab.nodes("b"), &*lab.limit("c"), lab.start("c")),
        ("n2", "GrpTRES=node=1", Some(10))
    );
}

#[test]
fn a_job_takes_the_node_or_the_gpu_that_a_limit_allows_and_not_the_first() {
    let mut lab = Lab::new("NodeName=n1 CPUs=8 Gres=gpu:a100:1,gpu:t4:1; NodeName=n2");
    lab.qos("normal", "MaxTRESPerJob=cpu=4 GrpTRES=gres/gpu:a100=0");
    lab.submit_each([job("whole").whole_nodes(1), job("any").gres("gpu:1")]);
    assert_eq!((&*lab.running(), &*lab.nodes("whole")), ("whole any", "n2"));
    assert_eq!(lab.find("any").nodes()[0].devices[0].kind.as_deref(), Some("t4"));
}

#[test]
fn run_minutes_come_free_as_a_job_runs() {
    let mut lab = Lab::new("NodeName=n1");
    lab.account("lab", "root", "GrpTRESRunMins=cpu=150");
    lab.submit_each(["a", "b"].map(|name| job(name).account("lab").minutes(100)));
    assert_eq!((&*lab.limit("b"), lab.start("b")), ("GrpTRESRunMins=cpu=150", Some(50)));
    lab.run_until(60);
    assert_eq!(lab.start("b"), Some(50));
}

#[test]
fn a_job_over_a_limit_by_itself_holds_nothing() {
    for limit in [
        "MaxTRESPerJob=cpu=3",
        "MaxWall=59",
        "GrpTRES=cpu=3",
        "MaxTRESPerNode=cpu=3",
        "MaxTRESMinsPerJob=cpu=239",
    ] {
        let mut lab = Lab::new("NodeName=n1");
        lab.qos("normal", limit);
        lab.submit_each([job("big").cpus(4).minutes(60), job("small").minutes(10)]);
        assert_eq!((&*lab.running(), &*lab.limit("big"), lab.start("big")), ("small", limit, None));
    }
}

#[test]
fn a_floor_that_stops_a_small_job_lets_a_larger_one_by() {
    let mut lab = Lab::new("NodeName=n1");
    lab.qos("normal", "MinTRESPerJob=mem=1000");
    lab.submit_each([job("small").memory(500), job("large").memory(1000)]);
    assert_eq!((&*lab.running(), &*lab.limit("small")), ("large", "MinTRESPerJob=mem=1000"));
}

#[test]
fn a_spent_budget_ends_running_jobs_unless_enforcement_is_safe() {
    let budget = |enforce: &str| {
        let mut lab = Lab::new(&format!(
            "NodeName=n1; PriorityDecayHalfLife=0; PriorityUsageResetPeriod=YEARLY; AccountingStorageEnforce={enforce}"
        ));
        lab.account("lab", "root", "GrpTRESMins=cpu=30");
        lab.submit_each([
            job("long").account("lab").minutes(40),
            job("short").account("lab").minutes(20),
        ]);
        lab.run_until(50);
        lab
    };
    let (strict, safe) = (budget("limits"), budget("limits,safe"));
    assert_eq!(strict.find("long").state.outcome(), Some(Outcome::Timeout));
    assert_eq!(strict.find("long").ended, Some(crate::lab::minute(15)));
    assert_eq!(
        (safe.find("short").succeeded(), &*safe.limit("long")),
        (true, "GrpTRESMins=cpu=30")
    );
}

#[test]
fn licenses_are_planned_like_anything_else() {
    let mut lab = Lab::new("NodeName=n1; Licenses=matlab:2");
    lab.submit_each([
        job("a").licenses("matlab").minutes(10),
        job("both").licenses("matlab:2").minutes(10),
    ]);
    lab.submit_each([job("long").licenses("matlab").minutes(11), job("none").minutes(99)]);
    assert_eq!(
        (&*lab.running(), lab.reason("both"), lab.start("long")),
        ("a none", Reason::Licenses, Some(20))
    );
}

#[test]
fn a_no_reserve_qos_holds_no_slot() {
    let mut lab = Lab::new("NodeName=n1");
    lab.edit_qos("meek", |qos| qos.flags = [QosFlag::NoReserve].into());
    lab.submit_each([
        job("busy").minutes(10),
        job("wide").cpus(4).qos("meek"),
        job("long").minutes(99),
    ]);
    assert_eq!(lab.running(), "busy long");
}

#[test]
fn the_example_in_the_manual() {
    let mut lab = Lab::new("NodeName=n1 CPUs=32");
    lab.account("lab", "root", "GrpTRES=cpu=16");
    let jobs = [("old", 8, 120), ("large", 16, 60), ("long", 8, 180), ("short", 8, 60)];
    lab.submit_each(
        jobs.map(|(name, cpus, time)| job(name).account("lab").cpus(cpus).minutes(time)),
    );
    lab.submit(job("outside").cpus(16).minutes(300));
    assert_eq!(
        (&*lab.running(), lab.start("large"), lab.start("long")),
        ("old short outside", Some(120), Some(180))
    );
}
