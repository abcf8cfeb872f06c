//! Where a pass takes estimates in. They are read only for the jobs that it comes to, and for no
//! more than a bounded number.

use slotline_model::{Basis, Estimate, Job, Moment, TimeLimit};

use super::order::{Subqueue, Turn};
use super::{Goal, Lengths, Pass};
use crate::estimates::{self, Estimator};
use crate::policy::JobPolicy;
use crate::{Class, Queue, State, limits};

/// A pass estimates at least this many waiting jobs, however few of them may hold slots.
const LEAST_DEPTH: u32 = 500;

/// How far down the queue a pass estimates, sorts and forecasts.
pub(super) fn depth(state: State) -> u32 {
    state.cluster.config.scheduler.max_slots.max(LEAST_DEPTH)
}

/// Whether any estimate could change the plan.
pub(super) fn matters(state: State, classes: &[Class]) -> bool {
    let config = &state.cluster.config.scheduler;
    let mut jobs = classes.iter().map(|class| &*class.first).chain(state.holders);
    config.estimates && (config.short_first.is_some() || jobs.any(has_no_limit))
}

fn has_no_limit(job: &Job) -> bool {
    let mut others = job.partition_asks.iter().map(|it| it.time_limit);
    job.ask.time_limit == TimeLimit::Unlimited || others.any(|it| it == TimeLimit::Unlimited)
}

impl<'j> Pass<'j> {
    /// Brings each running job's end forward to its estimate, and returns those.
    pub(super) fn estimate_holders<Q: Queue>(
        &mut self,
        queue: &Q,
    ) -> Result<Vec<Option<Estimate>>, Q::Error> {
        let state = self.planner.state;
        self.estimator = Estimator::new(state);
        let mut found = Vec::with_capacity(state.holders.len());
        for (index, job) in state.holders.iter().enumerate() {
            let wanted = has_no_limit(job) || self.goal == Goal::Forecast(Lengths::Likely);
            let estimate = if wanted { self.estimate(queue, job)? } else { None };
            estimate.into_iter().for_each(|it| self.shorten_holder(index, job, it));
            found.push(estimate);
        }
        self.planner.note_holders_ends();
        Ok(found)
    }

    fn shorten_holder(&mut self, index: usize, job: &Job, estimate: Estimate) {
        let State { cluster, now, .. } = self.planner.state;
        let length = if matches!(self.goal, Goal::Forecast(_)) {
            estimate.likely
        } else {
            let policy = JobPolicy::of_run(cluster, job);
            if !estimates::may_decide(&policy, &limits::rules(&policy), now) {
                return;
            }
            estimate.cautious
        };
        let at = now + (length - job.elapsed(now));
        self.planner.cut_short(index, Moment { at, basis: Basis::Estimates });
    }

    /// Notes which subqueues have jobs that may be shorter than their limits say.
    pub(super) fn mark_estimable<Q: Queue>(
        &mut self,
        queue: &Q,
        subqueues: &mut [Subqueue<'j>],
    ) -> Result<(), Q::Error> {
        let Some(estimator) = &mut self.estimator else { return Ok(()) };
        for subqueue in subqueues.iter_mut().filter(|it| it.has_no_limit()) {
            subqueue.estimable = estimator.knows_owner(queue, subqueue.policy.job)?;
        }
        Ok(())
    }

    /// Whether the subqueue's next job would be given an estimate to plan by.
    pub(super) fn is_estimating(&self, subqueue: &Subqueue) -> bool {
        subqueue.estimable && self.estimates_left > 0
    }

    /// The turn with its job's estimate, if the pass has a use for that.
    pub(super) fn estimated<Q: Queue>(
        &mut self,
        queue: &Q,
        subqueue: &Subqueue,
        turn: Turn,
    ) -> Result<Turn, Q::Error> {
        let of_all = self.goal == Goal::Forecast(Lengths::Likely)
            || self.planner.state.cluster.config.scheduler.short_first.is_some();
        let wanted = turn.estimate.is_none() && (subqueue.estimable || of_all);
        if !wanted || self.estimates_left == 0 || self.estimator.is_none() {
            return Ok(turn);
        }
        self.estimates_left -= 1;
        let job = subqueue.record(queue, &turn.entry)?;
        let estimate = job.map(|job| self.estimate(queue, &job)).transpose()?.flatten();
        Ok(Turn { estimate, ..turn })
    }

    pub(super) fn estimate<Q: Queue>(
        &mut self,
        queue: &Q,
        job: &Job,
    ) -> Result<Option<Estimate>, Q::Error> {
        self.estimator.as_mut().map_or(Ok(None), |it| it.estimate(queue, job))
    }

    /// A job is planned for longer once it runs, and again each time that it outlives its estimate.
    /// Either may open a gap for a job that waits.
    pub(super) fn ask_for_next_pass(&mut self) {
        self.decisions.unsettled |= self.started_on_estimate && !self.waits.is_empty();
        let holders = &self.planner.holdings[..self.planner.state.holders.len()];
        let ends = holders.iter().map(|it| it.end()).filter(|end| end.is_estimated());
        if let Some(first) = ends.min().filter(|_| !self.waits.is_empty()) {
            self.wake_at(first.at);
        }
    }
}
