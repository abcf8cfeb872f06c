//! A replay in figures. Lengths of time are in seconds.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use slotline_model::Timestamp;

use crate::{Replay, Trace};

/// A shorter job counts as this long in its slowdown, so that the shortest do not swamp the mean.
const SLOWDOWN_BOUND: f64 = 10.0;
/// How many equal stretches a series has.
const STRETCHES: usize = 120;

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub name: String,
    pub cpus: u64,
    /// From the first arrival to the last end.
    pub makespan: u64,
    /// The part of all CPU time in that span that jobs had.
    pub utilisation: f64,
    pub preemptions: usize,
    pub never_started: usize,
    pub overall: Figures,
    pub predicted_starts: Predictions,
    pub users: BTreeMap<String, Figures>,
    pub series: Series,
}

/// Of the jobs that ran. A job waits for all the time from its arrival to its end in which its
/// last attempt is not running.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub jobs: usize,
    pub cpu_hours: f64,
    pub mean_wait: f64,
    pub median_wait: u64,
    pub p95_wait: u64,
    pub p99_wait: u64,
    pub max_wait: u64,
    pub mean_bounded_slowdown: f64,
    pub p95_bounded_slowdown: f64,
}

/// How far from its real start the one was that a job was given on arrival, for a sample of those
/// that had to wait.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Predictions {
    pub jobs: usize,
    /// Of those, how many were given none, and how many started later than they were told.
    pub unknown: usize,
    pub late: usize,
    pub mean_error: f64,
    pub median_error: u64,
    pub p95_error: u64,
}

/// For charts.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    /// The mean of each equal stretch of the makespan.
    pub utilisation: Vec<f64>,
    pub jobs_waiting: Vec<f64>,
    /// From the shortest wait to the longest.
    pub wait_percentiles: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Sample {
    wait: u64,
    ran: u64,
    cpus: u64,
}

impl Summary {
    pub fn new(name: String, trace: &Trace, replay: &Replay) -> Self {
        let runs = || {
            trace
                .records
                .iter()
                .zip(&replay.runs)
                .filter_map(|(record, run)| Some((record, run.as_ref()?)))
        };
        let (mut all, mut by_user) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (record, run) in runs() {
            let wait = (run.window.end - record.arrives - run.ran).unsigned();
            let sample = Sample { wait, ran: run.ran.unsigned(), cpus: run.cpus };
            all.push(sample);
            by_user.entry(&record.user).or_default().push(sample);
        }
        let first = trace.records.first().map(|record| record.arrives).unwrap_or_default();
        let span = first..runs().map(|(_, run)| run.window.end).fold(first, Ord::max);
        let attempts = runs().map(|(_, run)| run).chain(&replay.repeated).map(|it| {
            let running = it.ran.0 as f64 / (it.window.end - it.window.start).0.max(1) as f64;
            (it.window.clone(), running * it.cpus as f64 / replay.cpus as f64)
        });
        let waits = sorted(all.iter().map(|it| it.wait));
        let series = Series {
            utilisation: means(&span, attempts),
            jobs_waiting: means(
                &span,
                runs().map(|(record, run)| (record.arrives..run.window.start, 1.0)),
            ),
            wait_percentiles: (0..=100).map(|rank| percentile(&waits, rank)).collect(),
        };
        Self {
            name,
            cpus: replay.cpus,
            makespan: (span.end - span.start).unsigned(),
            utilisation: series.utilisation.iter().sum::<f64>() / STRETCHES as f64,
            preemptions: replay.preemptions,
            never_started: replay.stranded.len() + replay.refused.len(),
            overall: Figures::of(&all),
            predicted_starts: Predictions::of(replay),
            users: by_user
                .into_iter()
                .map(|(user, own)| (user.clone(), Figures::of(&own)))
                .collect(),
            series,
        }
    }
}

impl Figures {
    fn of(samples: &[Sample]) -> Self {
        let slowdown = |it: &Sample| {
            ((it.wait as f64 + it.ran as f64) / SLOWDOWN_BOUND.max(it.ran as f64)).max(1.0)
        };
        let (waits, slowdowns) =
            (sorted(samples.iter().map(|it| it.wait)), sorted(samples.iter().map(slowdown)));
        let count = samples.len().max(1) as f64;
        Self {
            jobs: samples.len(),
            cpu_hours: samples.iter().fold(0.0, |sum, it| sum + it.cpus as f64 * it.ran as f64)
                / 3600.0,
            mean_wait: waits.iter().fold(0.0, |sum, &wait| sum + wait as f64) / count,
            median_wait: percentile(&waits, 50),
            p95_wait: percentile(&waits, 95),
            p99_wait: percentile(&waits, 99),
            max_wait: percentile(&waits, 100),
            mean_bounded_slowdown: slowdowns.iter().fold(0.0, |sum, it| sum + it) / count,
            p95_bounded_slowdown: percentile(&slowdowns, 95),
        }
    }
}

impl Predictions {
    fn of(replay: &Replay) -> Self {
        let delays = replay.predictions.iter().filter_map(|&(place, predicted)| {
            let start = replay.runs[place].as_ref()?.window.start;
            Some(predicted.map(|it| (start - it).0))
        });
        let delays = Vec::from_iter(delays);
        let errors = sorted(delays.iter().flatten().map(|delay| delay.unsigned_abs()));
        Self {
            jobs: delays.len(),
            unknown: delays.len() - errors.len(),
            late: delays.iter().flatten().filter(|&&delay| delay > 0).count(),
            mean_error: errors.iter().fold(0.0, |sum, &it| sum + it as f64)
                / errors.len().max(1) as f64,
            median_error: percentile(&errors, 50),
            p95_error: percentile(&errors, 95),
        }
    }
}

fn sorted<T: PartialOrd>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values
}

/// By nearest rank.
fn percentile<T: Copy + Default>(sorted: &[T], rank: usize) -> T {
    sorted.get((sorted.len() * rank).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

/// The mean, in each stretch of a span, of the sum of the amounts that are under way.
fn means(
    span: &Range<Timestamp>,
    amounts: impl Iterator<Item = (Range<Timestamp>, f64)>,
) -> Vec<f64> {
    let mut means = vec![0.0; STRETCHES];
    let place = |at: Timestamp| {
        (at - span.start).0 as f64 * STRETCHES as f64 / (span.end - span.start).0.max(1) as f64
    };
    for (window, amount) in amounts {
        let (from, until) = (place(window.start), place(window.end));
        for (index, mean) in
            means.iter_mut().enumerate().take(until.ceil() as usize).skip(from as usize)
        {
            *mean += amount * (until.min(index as f64 + 1.0) - from.max(index as f64));
        }
    }
    means
}
