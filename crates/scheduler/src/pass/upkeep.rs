//! The part of a pass that concerns running jobs and the clock.

use slotline_model::{Cluster, Job, JobState, Limits, Seconds, Suspender, Timestamp};

use super::Pass;
use super::order::Subqueue;
use crate::planner::{Extent, Holding};
use crate::policy::JobPolicy;
use crate::route::{is_budget, spent_budget};
use crate::{Decision, State, limits, preemption};

/// The holders that preemption has suspended, the one to resume first last.
pub(super) fn resumable(holders: &[Job]) -> Vec<usize> {
    let suspended =
        |&index: &usize| holders[index].state == JobState::Suspended(Suspender::Preemption);
    let mut indices: Vec<_> = (0..holders.len()).rev().filter(suspended).collect();
    indices.sort_by_key(|&index| holders[index].run.as_ref().map(|run| run.priority));
    indices
}

/// Whether a pass has anything to do even if no job waits.
pub(super) fn is_needed(state: State) -> bool {
    state.holders.iter().any(|job| job.is_suspended() || may_be_overdue(state.cluster, job))
}

fn may_be_overdue(cluster: &Cluster, job: &Job) -> bool {
    !job.is_stopping() && (job.reservation().is_some() || cluster.config.enforce.limits)
}

impl Pass<'_> {
    /// Gives the suspended jobs that this subqueue could not preempt their turn before it: each
    /// resumes, or holds its CPUs from when it can.
    pub(super) fn resume_before(&mut self, next: Option<(&Subqueue, u32)>) {
        let State { holders, now, .. } = self.planner.state;
        let yields = |index: usize| {
            next.is_some_and(|(subqueue, priority)| {
                preemption::outranks(&subqueue.policy, priority, &holders[index])
            })
        };
        let due: Vec<_> = self.suspended.extract_if(.., |index| !yields(*index)).collect();
        for index in due.into_iter().rev() {
            self.planner.show_guards(false);
            let holding = &self.planner.holdings[index];
            let length = holding.window.end - now;
            let start =
                self.planner.timeline.first_fit_all(holding.claims(Extent::CpusOnly), now, length);
            if start == now {
                self.decisions.list.push(Decision::Resume(holding.job));
            }
            let mut cpus: Holding = holding.clone();
            cpus.window = start..start + length;
            cpus.basis = cpus.basis.max(self.planner.bases.moment(start).basis);
            self.planner.bases.note(cpus.end());
            self.planner.enter(cpus, Extent::CpusOnly);
        }
    }

    /// Ends the jobs whose reservation is over, or whose budget is used up.
    pub(super) fn end_overdue(&mut self) {
        let State { cluster, holders, now, .. } = self.planner.state;

        for (index, job) in
            holders.iter().enumerate().filter(|(_, job)| may_be_overdue(cluster, job))
        {
            let policy = JobPolicy::of_run(cluster, job);
            // Under `safe`, a job that was let start is let finish.
            let rules =
                if cluster.config.enforce.safe { Vec::new() } else { limits::rules(&policy) };
            let cut_off = self.planner.cut_off_of(&policy);
            if cut_off <= now || spent_budget(&self.planner, &rules).is_some() {
                self.decisions.list.push(Decision::TimeOut(job.id));
                self.ending.push(index);
                self.suspended.retain(|&other| other != index);
            } else if limits::binding(&rules).any(is_budget) {
                self.wake_every(Seconds::MINUTE);
            }
            self.wake_at(cut_off);
        }
    }

    /// Asks for a pass whenever time alone could let a waiting job start.
    pub(super) fn schedule_wake(&mut self, jobs_wait: bool) {
        let State { cluster, holders, now, .. } = self.planner.state;
        let (config, accounts) = (&cluster.config, &cluster.accounts);
        if !jobs_wait {
            return;
        }
        for window in cluster.reservations.iter().filter_map(|it| it.occurrences(now).next()) {
            self.wake_at(window.start);
            self.wake_at(window.end);
        }
        for terms in holders.iter().filter_map(|job| preemption::terms(cluster, job)) {
            self.wake_at(terms.from);
        }
        let weights = &config.priority.weights;
        if config.priority.multifactor && weights.age + weights.fair_share > 0 {
            self.wake_every(config.priority.calc_period);
        }
        let mut limits = (accounts.qoses.iter().map(|it| &it.limits))
            .chain(accounts.associations.values().map(|it| &it.limits));
        if config.enforce.limits && limits.any(eases_with_time) {
            self.wake_every(Seconds::MINUTE);
        }
    }

    /// On the multiples of a period, so that one pass after another asks for the same moment.
    fn wake_every(&mut self, period: Seconds) {
        let period = period.0.max(1);
        self.wake_at(Timestamp((self.planner.state.now.0.div_euclid(period) + 1) * period));
    }

    pub(super) fn wake_at(&mut self, time: Timestamp) {
        if self.planner.state.now < time
            && time < self.decisions.wake_at.unwrap_or(Timestamp::NEVER)
        {
            self.decisions.wake_at = Some(time);
        }
    }
}

fn eases_with_time(limits: &Limits) -> bool {
    let mut kinds = limits.0.keys().map(|key| key.kind);
    kinds.any(limits::sums_minutes)
}
