//! Estimating a job's run time from its owner's history.

mod history;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

pub use history::{Peers, learned};
use slotline_model::{Estimate, Job, Likeness, RunTimes, Seconds, Timestamp};

use crate::limits::{self, Rule};
use crate::policy::JobPolicy;
use crate::queue::Queue;
use crate::state::State;

/// How much less a run counts than the one after it.
const DECAY: f64 = 0.8;

/// A waiting job needs room for the longest of so many latest runs.
const LATEST: usize = 8;

/// So many runs are steady if none took twice as long as another.
const STEADY: usize = 3;

/// None if the job's owner has completed none, or the cluster makes no estimates.
pub fn of<Q: Queue>(state: State, queue: &Q, job: &Job) -> Result<Option<Estimate>, Q::Error> {
    Estimator::new(state).map_or(Ok(None), |mut it| it.estimate(queue, job))
}

/// Reads each row of the history once.
pub(crate) struct Estimator {
    now: Timestamp,
    rows: HashMap<u64, RunTimes>,
    /// For how long the oldest running job among some peers has run.
    running: HashMap<u64, Seconds>,
}

/// The best row that a job has.
struct Evidence {
    from: Likeness,
    completed: Vec<Seconds>,
    /// Jobs that are at least as like it have run for so long without completing.
    cut_short: Seconds,
    running: Seconds,
}

impl Estimator {
    pub(crate) fn new(state: State) -> Option<Self> {
        if !state.cluster.config.scheduler.estimates {
            return None;
        }
        let mut running = HashMap::<_, Seconds>::new();
        for job in state.holders {
            for peers in Peers::of(job).filter(|it| it.likeness() != Likeness::Owner) {
                let oldest = running.entry(peers.key()).or_default();
                *oldest = job.elapsed(state.now).max(*oldest);
            }
        }
        Some(Self { now: state.now, rows: HashMap::new(), running })
    }

    /// Whether the job's owner has completed any, and so has an estimate for every one.
    pub(crate) fn knows_owner<Q: Queue>(&mut self, queue: &Q, job: &Job) -> Result<bool, Q::Error> {
        Ok(!self.row(queue, &Peers::owner_of(job))?.completed.is_empty())
    }

    /// Of the whole run, so for a running job it is more than has passed.
    pub(crate) fn estimate<Q: Queue>(
        &mut self,
        queue: &Q,
        job: &Job,
    ) -> Result<Option<Estimate>, Q::Error> {
        let Some(evidence) = self.evidence(queue, job)? else { return Ok(None) };
        let estimate = match job.run.as_ref().map(|_| job.elapsed(self.now)) {
            Some(elapsed) => {
                evidence.estimate_after(elapsed, &self.row(queue, &Peers::owner_of(job))?.completed)
            }
            None => evidence.estimate(),
        };
        let limit = job.ask.time_limit.length().unwrap_or(Seconds(i64::MAX));
        let [likely, cautious] = [estimate.likely, estimate.cautious].map(|it| it.min(limit));
        Ok(Some(Estimate { likely, cautious, ..estimate }))
    }

    fn evidence<Q: Queue>(&mut self, queue: &Q, job: &Job) -> Result<Option<Evidence>, Q::Error> {
        let (mut cut_short, mut running) = (Seconds::ZERO, Seconds::ZERO);
        for peers in Peers::of(job) {
            running = running.max(self.running.get(&peers.key()).copied().unwrap_or_default());
            let row = self.row(queue, &peers)?;
            cut_short = cut_short.max(row.cut_short);
            if !row.completed.is_empty() {
                let (from, completed) = (peers.likeness(), row.completed.clone());
                return Ok(Some(Evidence { from, completed, cut_short, running }));
            }
        }
        Ok(None)
    }

    fn row<Q: Queue>(&mut self, queue: &Q, peers: &Peers) -> Result<&RunTimes, Q::Error> {
        Ok(match self.rows.entry(peers.key()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unread) => unread.insert(queue.run_times(peers)?),
        })
    }
}

impl Evidence {
    /// For a job that has not started.
    fn estimate(&self) -> Estimate {
        let latest = &self.completed[self.completed.len().saturating_sub(LATEST)..];
        let needed = longest(latest).max(self.cut_short);
        let unfinished = self.cut_short.max(self.running);
        let raised = unfinished > longest(&self.completed);
        let runs = [&self.completed[..], raised.then_some(unfinished).as_slice()].concat();
        Estimate {
            likely: self.typical(&runs),
            cautious: doubled_past(needed, self.running),
            margin: self.margin(needed),
            from: self.from,
            runs: self.completed.len(),
            raised,
        }
    }

    /// For one that has run for so long. Once it has outlived its like, its owner's longer jobs are
    /// the better guide to plan by.
    fn estimate_after(&self, elapsed: Seconds, owners: &[Seconds]) -> Estimate {
        let (own, owners) = (longest(&self.completed).max(self.cut_short), longest(owners));
        let cautious = match elapsed {
            _ if elapsed < own => own + self.margin(own),
            _ if elapsed < owners => owners + owners,
            _ => own + own,
        };
        let longer = Vec::from_iter(self.completed.iter().copied().filter(|&it| it >= elapsed));
        let likely = if longer.is_empty() { own } else { self.typical(&longer) };
        Estimate {
            likely: doubled_past(likely, elapsed - Seconds(1)),
            cautious: doubled_past(cautious, self.running),
            margin: Seconds::ZERO,
            raised: elapsed > own,
            ..self.estimate()
        }
    }

    /// As much again, or just the spread of runs that are known to be steady.
    fn margin(&self, length: Seconds) -> Seconds {
        let shortest = self.completed.iter().copied().min().unwrap_or_default();
        let steady =
            self.completed.len() >= STEADY && shortest + shortest >= longest(&self.completed);
        if steady { length - shortest } else { length }
    }

    /// Tasks run one after another, so it is their mean that tells when an array ends. Other run
    /// times differ by factors, and the latest say most.
    fn typical(&self, runs: &[Seconds]) -> Seconds {
        let seconds = runs.iter().rev().map(|run| run.0.max(1) as f64);
        let typical = if self.from == Likeness::Array {
            seconds.sum::<f64>() / runs.len() as f64
        } else {
            let weights = std::iter::successors(Some(1.0), |weight| Some(weight * DECAY));
            let logs = seconds.zip(weights.clone()).map(|(run, weight)| weight * libm::log(run));
            libm::exp(logs.sum::<f64>() / weights.take(runs.len()).sum::<f64>())
        };
        Seconds(typical.round() as i64)
    }
}

/// Whether decisions may rest on a job's estimate. A reservation that is still to begin and a limit
/// on minutes must be kept, and only a time limit can see to that.
pub(crate) fn may_decide(policy: &JobPolicy, rules: &[Rule], now: Timestamp) -> bool {
    let own = policy.reservation.map(|it| &it.name);
    let nodes = policy.partition.map_or(&[][..], |it| &it.nodes);
    let mut rivals = policy.cluster.reservations.iter().filter(|it| {
        Some(&it.name) != own
            && (it.nodes.iter().any(|node| nodes.contains(&node.name))
                || policy.shape.licenses.iter().any(|ask| it.licenses.contains_key(&ask.name)))
    });
    !rules.iter().any(|rule| limits::sums_minutes(rule.limit.key.kind))
        && !rivals.any(|it| it.occurrences(now).any(|window| window.start > now))
}

/// The clock counts whole seconds, so no job is planned for less than one.
fn longest(runs: &[Seconds]) -> Seconds {
    runs.iter().copied().fold(Seconds(1), Seconds::max)
}

/// In steps, so that a plan stands still between them.
fn doubled_past(mut length: Seconds, outlived: Seconds) -> Seconds {
    while length <= outlived {
        length += length;
    }
    length
}
