//! Limits on how many jobs may be in the queue, and on how many of those gain priority by age.

use slotline_model::{Holder, Job, Limit, Measure, Scope};
use slotline_scheduler::{Queue, Seat, limits};
use slotline_store::Tally;

use super::Given;
use crate::ledger::{Ledger, Result, require};
use slotline_protocol::Refusal;

impl Ledger<'_> {
    pub(super) fn admit_count(&self, job: &Job, given: &Given) -> Result<()> {
        let tallies = self.tx.tallies()?;
        let live: u64 = tallies.iter().map(|(_, jobs)| jobs).sum();
        let is_new = given.already_counted.is_none();
        require(
            !is_new || live + job.count() <= self.cluster.config.max_job_count,
            Refusal::QueueFull,
        )?;
        let counted = given.already_counted.clone().map(|ask| Job { ask, ..job.clone() });
        let counted_under =
            counted.map(|job| self.head_limits(&job, Measure::SubmittedJobs)).unwrap_or_default();
        for limit in self
            .head_limits(job, Measure::SubmittedJobs)
            .into_iter()
            .filter(|it| !counted_under.contains(it))
        {
            let room = self.headcount(&tallies, &limit, job) + job.count() <= limit.value;
            require(room, Refusal::OverLimit(Box::new(limit)))?;
        }
        Ok(())
    }

    pub(in crate::ledger) fn has_accrue_limit(&self, job: &Job) -> bool {
        self.cluster.config.enforce.limits
            && !self.head_limits(job, Measure::AccruingJobs).is_empty()
    }

    /// Lets waiting jobs begin to age, in their order, as far as accrue limits have room.
    pub(in crate::ledger) fn let_jobs_accrue(&mut self) -> Result<()> {
        if !self.cluster.config.enforce.limits {
            return Ok(());
        }
        let tx = self.tx;
        for class in tx.classes()? {
            while let Some(job) = tx.first_not_accruing(class.id)? {
                let mut tallies = tx.tallies()?;
                tallies.retain(|(tally, _)| tally.accruing);
                let full = |limit: &Limit| self.headcount(&tallies, limit, &job) >= limit.value;
                if self.head_limits(&job, Measure::AccruingJobs).iter().any(full) {
                    break;
                }
                self.save(Job { accruing: Some(self.now), ..job })?;
            }
        }
        Ok(())
    }

    fn head_limits(&self, job: &Job, measure: Measure) -> Vec<Limit> {
        let rules = limits::rules(&Seat::of(&self.cluster, job));
        limits::binding(&rules).filter(|it| it.key.kind.measure() == measure).cloned().collect()
    }

    /// How many of the tallied jobs count against a limit together with this job.
    fn headcount(&self, tallies: &[(Tally, u64)], limit: &Limit, job: &Job) -> u64 {
        let own = Seat::of(&self.cluster, job).association.map(|it| Holder::Association(it.id));
        let counts = |tally: &Tally| {
            let holders = self.holders_of(tally);
            match limit.key.kind.scope() {
                Scope::Association => own.as_ref().is_some_and(|own| holders.contains(own)),
                Scope::User => holders.contains(&limit.holder) && tally.uid == job.owner.uid,
                Scope::Account => {
                    holders.contains(&limit.holder) && tally.account == job.ask.account
                }
                Scope::Group | Scope::Job => holders.contains(&limit.holder),
            }
        };
        tallies.iter().filter(|(tally, _)| counts(tally)).map(|(_, jobs)| jobs).sum()
    }

    /// The associations and QOSes that some jobs count against.
    pub(in crate::ledger) fn holders_of(&self, tally: &Tally) -> Vec<Holder> {
        let accounts = &self.cluster.accounts;
        let own = tally
            .account
            .as_ref()
            .and_then(|it| accounts.of_user(&tally.user, it, &tally.partition));
        let lineage = own.into_iter().flat_map(|own| accounts.lineage(own.id));
        let partition_qos =
            self.cluster.config.partition(&tally.partition).and_then(|it| it.qos.clone());
        let qoses = [Some(tally.qos.clone()), partition_qos.filter(|it| *it != tally.qos)];
        lineage
            .map(|it| Holder::Association(it.id))
            .chain(qoses.into_iter().flatten().map(Holder::Qos))
            .collect()
    }
}
