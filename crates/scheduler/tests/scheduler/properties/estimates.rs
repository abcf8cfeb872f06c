//! What holds however wrong the estimates are.

use proptest::collection;
use proptest::prelude::*;
use proptest::sample::select;
use slotline_model::{Seconds, TimeLimit};

use super::scenario::{Features, scenario};
use super::seeded;
use crate::lab::{BEGINNING, Lab, job};

/// In minutes, of a narrow job.
const LONGEST_ESTIMATE: i64 = 14;
const LONGEST_OVERRUN: i64 = 25;

proptest! {
    #![proptest_config(seeded())]

    /// Each narrow job has a name that has just taken less than it will. Once the jobs ahead of the
    /// wide one have gone, it waits for at most the longest allowance and then the longest run.
    #[test]
    fn a_stream_of_wrong_estimates_starves_no_wide_job(
        nodes in 1..=2_u32,
        wide_cpus in 3..=4_u32,
        ahead in collection::vec((1..30_i64, any::<bool>()), 1..8),
        stream in collection::vec((1..4_i64, 1..=LONGEST_ESTIMATE, 1..=LONGEST_OVERRUN, 1..=2_u32), 120),
        order in select(vec!["", "SchedulerParameters=bf_max_job_test=1"]),
    ) {
        let mut lab = Lab::new(&format!("NodeName=n[1-{nodes}]; {order}"));
        let narrow = |number: usize, cpus| job(&format!("narrow{number}")).by("bob").cpus(cpus);
        for (number, &(_, estimate, _, cpus)) in stream.iter().enumerate() {
            lab.remember(narrow(number, cpus).lasting(estimate));
        }
        for &(length, limited) in &ahead {
            let spec = job("ahead").lasting(length);
            lab.submit(if limited { spec.minutes(length) } else { spec });
        }
        lab.submit(job("wide").by("cy").cpus(wide_cpus).minutes(10));
        let mut minute = 0;
        for (number, &(pause, estimate, overrun, cpus)) in stream.iter().enumerate() {
            if lab.find("wide").run.is_some() {
                break;
            }
            lab.submit(narrow(number, cpus).lasting(estimate + overrun));
            minute += pause;
            lab.run_until(minute);
        }
        let ahead_gone = lab.virtual_cluster.ended.iter().filter(|it| it.name == "ahead");
        let ahead_gone = ahead_gone.filter_map(|it| it.ended).max().unwrap_or(BEGINNING);
        let bound = ahead_gone + Seconds::from_minutes(2 * LONGEST_ESTIMATE + (LONGEST_ESTIMATE + LONGEST_OVERRUN));
        prop_assert!(lab.find("wide").started().is_some_and(|start| start <= bound));
    }

    /// The lab's audit sees to capacity, limits and reservations.
    #[test]
    fn an_estimate_ends_no_job(scenario in scenario(Features { unlimited: true, ..Features::ALL })) {
        let mut lab = scenario.play(|_, _| {});
        lab.run_until(2000);
        prop_assert_eq!(lab.virtual_cluster.state().holders, &[]);
        for job in &lab.virtual_cluster.ended {
            let run = job.run.as_ref().unwrap();
            let may_be_ended = job.ask.time_limit != TimeLimit::Unlimited
                || run.reservation.is_some()
                || run.preempted.is_some();
            prop_assert!(job.succeeded() || may_be_ended, "{} was ended", job.name);
        }
    }
}
