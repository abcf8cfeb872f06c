//! Jobs with no time limit, planned by their owners' history.

use slotline_model::{
    Basis, Bottleneck, Clause, Condition, Dependency, Estimate, Job, JobId, Likeness, Progress,
    Reason, ReservationFlag, Seconds, Target,
};
use slotline_scheduler::{Expected, Lengths, estimates, forecast};

use crate::lab::{BEGINNING, Lab, Spec, job};

/// Two CPUs, at minute 100. Ada's `quick` has taken 5 minutes and her `slow` 90. Bob has run nothing.
fn lab(settings: &str) -> Lab {
    let mut lab = Lab::new(&format!("NodeName=n1 CPUs=2; {settings}"));
    lab.submit_each([job("quick").lasting(5), job("slow").lasting(90)]);
    lab.run_until(100);
    lab
}

/// One CPU is idle until minute 160, when `wide` starts.
fn with_gap(mut lab: Lab) -> Lab {
    lab.submit_each([job("busy").by("cy").minutes(60), job("wide").by("cy").cpus(2).minutes(10)]);
    lab
}

fn estimate(lab: &Lab, spec: &Spec) -> Option<Estimate> {
    let Ok(estimate) =
        estimates::of(lab.virtual_cluster.state(), lab.virtual_cluster.queue(), &spec.job);
    estimate
}

fn minutes(estimate: Option<Estimate>) -> Option<(Likeness, i64, i64)> {
    estimate.map(|it| (it.from, it.likely.minutes(), it.cautious.minutes()))
}

fn expected(lab: &Lab, waiting: &[Job], lengths: Lengths) -> Vec<Expected> {
    let Ok(all) =
        forecast(lab.virtual_cluster.state(), lab.virtual_cluster.queue(), waiting, lengths);
    all
}

/// In minutes.
fn window(it: &Expected) -> (i64, i64) {
    ((it.slot.start.at - BEGINNING).minutes(), (it.slot.end.at - BEGINNING).minutes())
}

#[test]
fn a_job_passes_only_if_its_history_says_that_it_will_be_gone() {
    let mut lab = with_gap(lab(""));
    lab.submit_each([job("slow"), job("quick").by("bob"), job("quick").lasting(5)]);
    assert_eq!((&*lab.running(), &*lab.planned()), ("busy quick", "wide slow quick"));
    lab.run_until(161);
    assert_eq!(lab.start("wide"), Some(160));
}

#[test]
fn nothing_is_estimated_when_that_is_turned_off() {
    let mut lab = with_gap(lab("SchedulerParameters=no_estimates"));
    lab.submit(job("quick"));
    assert_eq!((&*lab.running(), estimate(&lab, &job("quick"))), ("busy", None));
}

#[test]
fn a_job_with_a_limit_is_planned_by_it() {
    let mut lab = with_gap(lab(""));
    lab.submit(job("quick").minutes(70));
    assert_eq!((&*lab.running(), lab.start("quick")), ("busy", Some(170)));
    let likely = expected(&lab, &[], Lengths::Likely);
    assert_eq!(likely[2].slot.end.basis, Basis::Estimates);
    assert!(window(&likely[2]).1 < 240);
}

#[test]
fn the_closest_likeness_counts() {
    let mut lab = lab("");
    lab.submit_each([job("a").script(7).lasting(20), job("b").script(7).array("1-9").lasting(2)]);
    lab.run_until(103);
    let of = |spec| minutes(estimate(&lab, &spec));
    assert_eq!(
        of(Spec { job: lab.find("b").clone(), length: None }),
        Some((Likeness::Array, 2, 2))
    );
    assert_eq!(of(job("slow").script(7)).unwrap().0, Likeness::Script);
    assert_eq!(of(job("slow").script(8)), Some((Likeness::Name, 90, 90)));
    assert_eq!(of(job("slow").cpus(2)).unwrap().0, Likeness::Owner);
    assert_eq!(of(job("slow").by("bob")), None);
}

#[test]
fn a_run_that_is_cut_short_can_only_raise_an_estimate() {
    let mut lab = lab("");
    lab.submit_each([job("slow"), job("quick"), job("first").by("bob")]);
    lab.run_until(101);
    lab.cancel("slow");
    lab.run_until(130);
    ["quick", "first"].into_iter().for_each(|name| lab.cancel(name));
    assert_eq!(minutes(estimate(&lab, &job("slow"))), Some((Likeness::Name, 90, 90)));
    assert_eq!(estimate(&lab, &job("quick")).unwrap().cautious.minutes(), 30);
    assert_eq!(estimate(&lab, &job("first").by("bob")), None);
}

#[test]
fn a_job_that_outlives_its_estimate_runs_on_and_raises_it_for_its_like() {
    let mut lab = lab("");
    lab.submit(job("quick").lasting(1000));
    lab.run_until(400);
    let (own, like) = (Spec { job: lab.find("quick").clone(), length: None }, job("quick"));
    for estimate in [own, like].map(|it| estimate(&lab, &it).unwrap()) {
        assert!(estimate.raised && estimate.cautious > Seconds::from_minutes(300), "{estimate:?}");
    }
    lab.run_until(1101);
    assert!(lab.find("quick").succeeded());
}

#[test]
fn a_job_that_a_wrong_estimate_keeps_waiting_is_passed_only_on_limits() {
    let mut lab = Lab::new("NodeName=n1 CPUs=2");
    lab.submit_each([job("liar").lasting(5), job("honest").by("bob").lasting(1)]);
    lab.run_until(100);
    let mut lab = with_gap(lab);
    lab.submit(job("liar").lasting(500));
    lab.run_until(200);
    lab.submit(job("honest").by("bob").lasting(1));
    assert_eq!(lab.running(), "liar");
    assert_eq!(lab.diagnosis("honest").blockers[0].what, Bottleneck::Overrun);
    lab.submit(job("limited").minutes(5));
    assert_eq!(lab.running(), "liar limited");
    lab.run_until(601);
    assert_eq!(lab.start("wide"), Some(600));
}

#[test]
fn an_estimate_does_not_let_a_job_into_the_time_before_a_reservation() {
    let mut lab = lab("");
    lab.reserve("repairs", "n1", (200, 260), &[ReservationFlag::Maintenance]);
    lab.submit(job("quick"));
    assert_eq!((lab.reason("quick"), lab.start("quick")), (Reason::Maintenance, Some(260)));
}

#[test]
fn nobody_is_preempted_on_an_estimate() {
    let mut lab = lab("PreemptType=preempt/partition_prio; PreemptMode=CANCEL
        PartitionName=low Nodes=ALL; PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF");
    let high = |spec: Spec| spec.partition("high");
    lab.submit_each([job("victim").minutes(600), high(job("busy").minutes(60))]);
    lab.submit_each([high(job("wide").cpus(2).minutes(10)), high(job("quick"))]);
    assert_eq!(lab.running(), "victim busy");
}

#[test]
fn a_start_is_as_sure_as_the_end_that_it_waits_for() {
    for (first, basis, start) in [
        (job("first").minutes(30), Basis::Limits, Some(130)),
        (job("slow"), Basis::Estimates, Some(190)),
        (job("slow").by("bob"), Basis::Unknown, None),
    ] {
        let mut lab = lab("");
        lab.submit_each([first.with(|it| it.shape = Default::default()), job("wide").cpus(2)]);
        let found = lab.outlook("wide").slot.unwrap().start;
        assert_eq!(
            (found.basis, found.known().map(|it| (it - BEGINNING).minutes())),
            (basis, start)
        );
    }
}

#[test]
fn a_job_behind_a_long_array_starts_after_its_last_task() {
    for limit in [None, Some(2)] {
        let mut lab = Lab::new("NodeName=n1 CPUs=4; MaxArraySize=100000");
        let sweep = job("sweep").array("1-20004").lasting(2);
        lab.submit_each([limit.map_or(sweep.clone(), |it| sweep.minutes(it)), job("next").cpus(4)]);
        lab.run_until(2);
        assert_eq!(lab.start("next"), Some(10_002));
        assert!(expected(&lab, &[], Lengths::Limits).len() < 2000);
    }
}

#[test]
fn a_dependent_job_is_forecast_after_what_it_waits_for() {
    let mut lab = lab("");
    let first = lab.submit(job("slow"));
    let after = |id, condition| {
        let clauses = vec![Clause { condition, progress: Progress::Open }];
        let job = job("quick").partition("main").account("root").job;
        Job { id: JobId(id), dependency: Some(Dependency { any: false, clauses }), ..job }
    };
    let waiting = [
        after(10, Condition::AfterOk(Target::Job(first))),
        after(11, Condition::AfterNotOk(Target::Job(first))),
        after(12, Condition::AfterAny(Target::Job(JobId(10)))),
        after(13, Condition::After(Target::Job(first), Seconds::HOUR)),
        after(14, Condition::AfterOk(Target::Job(JobId(11)))),
    ];
    let all = expected(&lab, &waiting, Lengths::Limits);
    let found = Vec::from_iter(all[1..].iter().map(|it| (it.slot.job.0, window(it))));
    assert_eq!(found, [(10, (190, 195)), (12, (195, 200)), (13, (160, 165))]);
}

#[test]
fn short_first_orders_by_likely_length_until_a_job_is_overdue() {
    let mut lab = lab("SchedulerParameters=short_first=60");
    lab.submit_each([job("busy").by("cy").cpus(2).minutes(10), job("long").cpus(2).minutes(50)]);
    for arrival in 0..20 {
        lab.submit(job("short").by("bob").cpus(2).minutes(10));
        lab.run_until(105 + arrival * 5);
    }
    assert_eq!(lab.start("long"), Some(160));
}

#[test]
fn short_first_lets_brief_jobs_pass_an_overdue_one_but_not_for_ever() {
    let mut lab = lab("SchedulerParameters=short_first=60");
    lab.submit_each([job("busy").by("cy").cpus(2).minutes(4), job("long").cpus(2).minutes(50)]);
    for arrival in 0..100 {
        lab.submit(job("brief").by("bob").cpus(2).minutes(4));
        lab.run_until(103 + arrival * 3);
    }
    assert_eq!(lab.start("long"), Some(340));
}
