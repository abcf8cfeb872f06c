use slotline_model::{Advantage, Bottleneck, Reason, Seconds, TimeLimit};
use slotline_scheduler::Ahead;

use crate::lab::{Lab, Spec, job};

/// Three of four CPUs are busy for an hour.
fn nearly_full(settings: &str) -> Lab {
    let mut lab = Lab::new(&format!("NodeName=n1; {settings}"));
    lab.submit(job("busy").cpus(3).minutes(60));
    lab
}

fn wide(name: &str) -> Spec {
    job(name).cpus(4).minutes(10)
}

#[test]
fn a_job_passes_another_only_if_it_ends_in_time() {
    let mut lab = nearly_full("");
    lab.submit_each([wide("wide"), job("long").minutes(61), job("short").minutes(60)]);
    assert_eq!(
        (&*lab.running(), lab.start("wide"), lab.start("long")),
        ("busy short", Some(60), Some(70))
    );
    assert_eq!((lab.reason("wide"), lab.reason("long")), (Reason::Resources, Reason::Priority));
    assert!(lab.find("short").run.as_ref().unwrap().backfilled);
}

#[test]
fn every_slot_is_kept_and_not_only_the_first() {
    let mut lab = nearly_full("");
    lab.submit_each([job("first").cpus(3).minutes(10), wide("second"), job("long").minutes(100)]);
    assert_eq!((lab.start("second"), lab.start("long")), (Some(70), Some(80)));
}

#[test]
fn an_early_end_brings_the_plan_forward() {
    let mut lab = Lab::new("NodeName=n1");
    lab.submit_each([wide("quick").lasting(2), wide("next"), wide("last")]);
    lab.run_until(2);
    assert_eq!((&*lab.running(), lab.start("last")), ("next", Some(12)));
}

#[test]
fn narrow_jobs_do_not_starve_a_wide_one_with_or_without_time_limits() {
    let (none, off) = (TimeLimit::Unlimited, "SchedulerParameters=no_estimates");
    for (time_limit, setting) in [(TimeLimit::minutes(10), ""), (none, ""), (none, off)] {
        let mut lab = Lab::new(&format!("NodeName=n1; {setting}"));
        (0..3).for_each(|_| lab.remember(job("narrow").lasting(10)));
        let limited = |spec: Spec| spec.lasting(10).with(|ask| ask.time_limit = time_limit);
        for minute in 0..10 {
            lab.run_until(3 * minute);
            lab.submit_each((minute == 3).then(|| limited(wide("wide"))));
            lab.submit(limited(job("narrow")));
        }
        assert_eq!(lab.start("wide"), Some(16), "{time_limit:?}");
    }
}

#[test]
fn a_job_that_can_never_run_holds_nothing() {
    let mut lab = nearly_full("PartitionName=main Nodes=ALL MaxTime=100");
    lab.submit_each([wide("slow").minutes(101), wide("vast").nodes(2), job("small").minutes(100)]);
    assert_eq!((&*lab.running(), &*lab.planned()), ("busy small", ""));
    assert_eq!(lab.reason("slow"), Reason::PartitionTimeLimit);
    assert_eq!(lab.reason("vast"), Reason::PartitionNodeLimit);
}

#[test]
fn time_min_takes_the_longest_limit_that_fits() {
    let mut lab = nearly_full("");
    lab.submit(wide("wide"));
    lab.submit(
        job("supple").minutes(600).with(|ask| ask.time_min = Some(Seconds::from_minutes(5))),
    );
    assert_eq!(lab.find("supple").ask.time_limit, TimeLimit::minutes(60));
}

#[test]
fn a_job_in_two_partitions_starts_in_either_and_holds_one_slot() {
    let mut lab = Lab::new("NodeName=n[1-2]; PartitionName=a Nodes=n1; PartitionName=b Nodes=n2");
    lab.submit_each([
        wide("first"),
        wide("second").partition("a,b"),
        wide("third").partition("a,b"),
    ]);
    assert_eq!(
        (&*lab.running(), &*lab.nodes("second"), &*lab.planned()),
        ("first second", "n2", "third")
    );
}

#[test]
fn an_array_starts_as_many_tasks_as_its_throttle_allows() {
    let mut lab = Lab::new("NodeName=n1");
    lab.submit_each([job("task").array("1-5%2").minutes(10), job("other")]);
    assert_eq!((&*lab.running(), lab.reason("task")), ("task task other", Reason::ArrayThrottle));
    lab.run_until(30);
    assert_eq!(
        lab.virtual_cluster.ended.iter().filter_map(|job| job.task()).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5]
    );
}

#[test]
fn a_diagnosis_names_what_is_short_who_has_it_and_who_is_ahead() {
    let mut lab = Lab::new("NodeName=n1");
    let hog = lab.submit(job("hog").memory(3000).minutes(60));
    let ahead = lab.submit(job("ahead").memory(3500).minutes(10));
    lab.submit(job("stuck").memory(2000).minutes(90));
    let diagnosis = lab.diagnosis("stuck");
    let [blocker] = &diagnosis.blockers[..] else { panic!("{diagnosis:?}") };
    assert_eq!(blocker.what, Bottleneck::Memory);
    assert_eq!(blocker.holders.iter().map(|it| it.job).collect::<Vec<_>>(), [hog, ahead]);
    assert!(
        matches!(&diagnosis.ahead[..], [Ahead { slot, by: Advantage::Arrival, .. }] if slot.job == ahead)
    );
    assert_eq!(diagnosis.outlook, lab.outlook("stuck"));
}

#[test]
fn sched_builtin_lets_no_job_pass_within_a_partition() {
    let mut lab = Lab::new(
        "SchedulerType=sched/builtin; NodeName=n[1-2]; PartitionName=a Nodes=n1; PartitionName=b Nodes=n2",
    );
    lab.submit_each([job("busy").cpus(3).minutes(60), wide("wide"), job("short").minutes(1)]);
    lab.submit(job("apart").partition("b"));
    assert_eq!((&*lab.running(), lab.start("short")), ("busy apart", Some(70)));
}

#[test]
fn each_bound_on_the_plan_leaves_the_right_jobs_in_it() {
    let cases = [
        ("bf_max_job_test=2", "a1 a2"),
        ("bf_max_job_user=1", "a1 b1"),
        ("bf_max_job_assoc=1", "a1 a2 b1"),
        ("bf_max_job_part=1", "a1 b1"),
        ("bf_job_part_count_reserve=2", "a1 a2 b1 b1"),
        ("bf_max_job_array_resv=1", "a1 a2 a3 b1"),
        ("bf_min_prio_reserve=998", "a1 a2"),
        ("bf_min_age_reserve=60", ""),
        ("bf_interval=30", "a1 a2 a3 b1 b1 b1"),
    ];
    for (parameter, planned) in cases {
        let mut lab = nearly_full(&format!(
            "SchedulerParameters={parameter}; PriorityWeightPartition=1000
             PartitionName=a Nodes=ALL; PartitionName=b Nodes=ALL"
        ));
        lab.account("lab", "root", "");
        lab.submit_each([
            wide("a1").nice(1),
            wide("a2").account("lab").nice(2),
            wide("a3").nice(3),
        ]);
        lab.submit(wide("b1").by("bob").partition("b").array("1-3").nice(4));
        assert_eq!(lab.planned(), planned, "{parameter}");
    }
}

#[test]
fn a_job_beyond_the_plan_starts_if_it_fits_around_it() {
    let mut lab = nearly_full("SchedulerParameters=bf_max_job_test=1");
    lab.submit_each([
        job("first").cpus(3).minutes(10),
        wide("unprotected"),
        job("long").minutes(100),
    ]);
    assert_eq!((&*lab.running(), lab.start("unprotected")), ("busy long", None));
    assert_eq!(
        lab.diagnosis("unprotected").outlook.slot.unwrap().start.at,
        crate::lab::minute(100)
    );
}

#[test]
fn a_young_job_gains_its_slot_with_age() {
    let mut lab = nearly_full("SchedulerParameters=bf_min_age_reserve=120");
    lab.submit(wide("wide"));
    lab.run_until(2);
    lab.submit(job("long").minutes(100));
    assert_eq!((&*lab.running(), lab.start("wide")), ("busy", Some(60)));
}

#[test]
fn bf_busy_nodes_keeps_idle_nodes_for_other_jobs() {
    for (parameters, nodes) in [("bf_continue", "n[1-2]"), ("bf_busy_nodes", "n[2-3]")] {
        let mut lab = Lab::new(&format!("NodeName=n[1-3]; SchedulerParameters={parameters}"));
        lab.submit_each([job("busy").on("n[2-3]").cpus(4).minutes(60), wide("pair").nodes(2)]);
        assert_eq!(lab.nodes("pair"), nodes);
    }
}

#[test]
fn a_job_with_no_limit_passes_another_only_by_fitting_beside_it() {
    let mut lab = Lab::new("NodeName=n");
    lab.submit_each([job("first"), job("wide").cpus(4), job("narrow")]);
    assert_eq!(lab.running(), "first");

    // It fits beside the next job, and not beside the one after, however far off that is.
    let mut lab = Lab::new("NodeName=n");
    lab.submit_each([job("first").cpus(2), job("next").cpus(3), job("wide").cpus(4)]);
    lab.run_until(1);
    lab.submit(job("narrow"));
    assert_eq!(lab.running(), "first");

    let mut lab = Lab::new("NodeName=n");
    lab.submit_each([job("first").cpus(2), job("next").cpus(3), job("narrow")]);
    assert_eq!(lab.running(), "first narrow");
}
