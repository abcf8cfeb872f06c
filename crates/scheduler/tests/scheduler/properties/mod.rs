//! The scheduler's promises, over random clusters, policies and workloads.
//!
//! That nothing is ever over capacity or over a limit is checked throughout, by the lab's audit.
//! `PROPTEST_CASES=5000 cargo test --release -p slotline-scheduler` looks much further.

mod brute_force;
mod estimates;
mod gpus;
mod het;
mod scenario;

use std::cmp::Reverse;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use scenario::{Features, scenario};
use slotline_model::{Job, JobId, Outlook, PreemptMode, Reason, Sharing, Timestamp};
use slotline_scheduler::{
    Decision, Decisions, Depth, Entry, JobPolicy, VirtualCluster, diagnose, outlooks,
    outlooks_of_entries, plan,
};

use crate::lab::audit::Span;

fn seeded() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_job_that_can_run_does_in_the_end(scenario in scenario(Features::ALL)) {
        let mut lab = scenario.play(|_, _| {});
        lab.run_until(1000);
        prop_assert_eq!(lab.virtual_cluster.state().holders, &[]);
        for job in lab.virtual_cluster.queue().jobs() {
            let missed = job.reservation().is_some();
            prop_assert!(missed || !brute_force::fits_idle_cluster(&lab.virtual_cluster, job), "{} is stuck", job.name);
        }
    }

    #[test]
    fn no_start_delays_a_job_that_is_ahead(scenario in scenario(Features::PLAIN)) {
        scenario.play(starts_spare_those_ahead);
    }

    #[test]
    fn no_job_waits_that_could_start(scenario in scenario(Features { bounded: true, ..Features::PLAIN })) {
        scenario.play(waiting_is_needed);
    }

    #[test]
    fn each_slot_is_the_first_that_brute_force_finds(scenario in scenario(Features::PLAIN)) {
        scenario.play(plan_is_earliest);
    }

    #[test]
    fn no_victim_is_spare(scenario in scenario(Features { preemption: true, ..Features::PLAIN })) {
        scenario.play(victims_are_needed);
    }

    #[test]
    fn a_diagnosis_agrees_with_the_plan_and_names_a_cause(scenario in scenario(Features::ALL)) {
        scenario.play(diagnoses_agree);
    }

    #[test]
    fn reasons_need_only_the_start_of_the_plan(scenario in scenario(Features::ALL)) {
        scenario.play(short_plan_gives_same_reasons);
    }
}

/// The waiting jobs, the first in line first. Their priority here is their nice value.
fn in_order(virtual_cluster: &VirtualCluster) -> Vec<&Job> {
    let rank = |job: &&Job| {
        let tier = JobPolicy::each(&virtual_cluster.cluster, job)
            .next()
            .unwrap()
            .partition
            .unwrap()
            .priority_tier;
        (job.reservation().is_none(), Reverse(tier), job.ask.nice, Entry::of(job).position)
    };
    virtual_cluster.queue().jobs().sorted_by_key(rank).collect()
}

fn planned_starts(virtual_cluster: &VirtualCluster) -> Vec<(JobId, Timestamp)> {
    let Ok(slots) = plan(virtual_cluster.state(), virtual_cluster.queue());
    slots.iter().map(|slot| (slot.job, slot.start.at)).collect()
}

/// Compares the plan with each job started to the plan had that job never come.
fn starts_spare_those_ahead(before: &VirtualCluster, decisions: &Decisions) {
    let mut with = before.clone();
    for decided in &decisions.list {
        let Decision::Start { job, .. } = decided else { continue };
        let ahead = in_order(&with).iter().map(|it| it.id).take_while(|id| id != job).collect_vec();
        let mut without = with.clone();
        without.cancel(*job);
        with.carry_out(decided).unwrap();
        let of_those_ahead = |virtual_cluster| {
            planned_starts(virtual_cluster)
                .into_iter()
                .filter(|(id, _)| ahead.contains(id))
                .collect_vec()
        };
        assert_eq!(of_those_ahead(&with), of_those_ahead(&without), "by starting {job}");
    }
}

/// Takes each waiting job in order, beside the running jobs and the slots of those ahead of it.
fn with_those_ahead(
    virtual_cluster: &VirtualCluster,
    mut check: impl FnMut(&[Span], &Job, Option<&Span>),
) {
    let Ok(slots) = plan(virtual_cluster.state(), virtual_cluster.queue());
    let mut spans = Span::of_holders(virtual_cluster);
    for job in in_order(virtual_cluster) {
        let slot = slots.iter().find(|slot| slot.job == job.id);
        let planned = slot.map(|slot| Span::of_slot(virtual_cluster, slot.clone()));
        check(&spans, job, planned.as_ref());
        spans.extend(planned);
    }
}

fn waiting_is_needed(virtual_cluster: &VirtualCluster, decisions: &Decisions) {
    let mut after = virtual_cluster.clone();
    decisions.list.iter().for_each(|it| after.carry_out(it).unwrap());
    with_those_ahead(&after, |spans, job, _| {
        let fit = brute_force::fit_at(&after, spans, job, after.state().now);
        assert!(fit.is_none(), "{} could start on {:?}", job.name, fit.unwrap().run.nodes);
    });
}

fn plan_is_earliest(virtual_cluster: &VirtualCluster, decisions: &Decisions) {
    if decisions.list.is_empty() {
        with_those_ahead(virtual_cluster, |spans, job, planned| {
            let first = brute_force::earliest(virtual_cluster, spans, job);
            assert_eq!(
                planned.map(|it| &it.window),
                first.as_ref().map(|it| &it.window),
                "{}",
                job.name
            );
        });
    }
}

/// The first job in line is the only one that has no slots to keep clear of.
fn victims_are_needed(virtual_cluster: &VirtualCluster, decisions: &Decisions) {
    let victims = decisions.list.iter().map_while(|decided| match decided {
        Decision::Preempt { victim, mode, .. } => Some((*victim, *mode)),
        _ => None,
    });
    let victims = victims.collect_vec();
    let Some(Decision::Promise(job) | Decision::Start { job, .. }) =
        decisions.list.get(victims.len())
    else {
        return;
    };
    let holders = virtual_cluster.state().holders;
    let undisturbed = holders
        .iter()
        .all(|it| !it.is_suspended() && it.run.as_ref().unwrap().grace_ends.is_none());
    // Brute force would give it the GPUs that a suspended job keeps.
    let whole = virtual_cluster.queue().job(*job).unwrap().ask.shape.sharing == Sharing::Exclusive;
    let shares_node = whole && victims.iter().any(|&(_, mode)| mode == PreemptMode::Suspend);
    if victims.is_empty() || !undisturbed || shares_node || in_order(virtual_cluster)[0].id != *job
    {
        return;
    }
    let fits_without = |victims: &[(JobId, PreemptMode)]| {
        let mut after = virtual_cluster.clone();
        for &(victim, mode) in victims {
            let grace_ends = virtual_cluster.state().now;
            after
                .carry_out(&Decision::Preempt { victim, for_job: *job, mode, grace_ends })
                .unwrap();
        }
        let mut spans = Span::of_holders(&after);
        spans
            .retain(|span| span.job.is_suspended() || victims.iter().all(|it| it.0 != span.job.id));
        brute_force::fit_at(&after, &spans, after.queue().job(*job).unwrap(), after.state().now)
            .is_some()
    };
    assert!(fits_without(&victims), "{victims:?} are not enough for {job}");
    for fewer in victims.iter().copied().combinations(victims.len() - 1) {
        assert!(!fits_without(&fewer), "{fewer:?} would do for {job}, and not {victims:?}");
    }
}

fn diagnoses_agree(virtual_cluster: &VirtualCluster, decisions: &Decisions) {
    if !decisions.list.is_empty() {
        return;
    }
    let jobs = virtual_cluster.queue().jobs().collect_vec();
    let Ok((outlooks, _)) = outlooks(virtual_cluster.state(), virtual_cluster.queue(), &jobs);
    for (job, outlook) in jobs.into_iter().zip(outlooks) {
        let Ok(diagnosis) = diagnose(virtual_cluster.state(), virtual_cluster.queue(), job);
        assert_eq!(diagnosis.holds_slot, outlook.slot.is_some(), "{}", job.name);
        if diagnosis.holds_slot {
            assert_eq!(diagnosis.outlook, outlook);
        }
        let in_line =
            diagnosis.outlook.reason == Some(Reason::Priority) && !diagnosis.ahead.is_empty();
        let explained = in_line || !diagnosis.blockers.is_empty();
        assert!(explained || diagnosis.outlook.slot.is_none(), "{}: {diagnosis:?}", job.name);
    }
}

fn short_plan_gives_same_reasons(virtual_cluster: &VirtualCluster, _: &Decisions) {
    let [short, whole] = [Depth::Reasons, Depth::Starts].map(|depth| {
        let entries = virtual_cluster.queue().jobs().map(|job| (job, Entry::of(job)));
        let Ok((outlooks, decisions)) =
            outlooks_of_entries(virtual_cluster.state(), virtual_cluster.queue(), entries, depth);
        (outlooks.into_iter().map(|it: Outlook| (it.priority, it.reason)).collect_vec(), decisions)
    });
    assert_eq!(short, whole);
}
