//! What would start a job sooner. Each change is made to a copy of the job by the code that makes
//! it for `scontrol`, checked as the caller's, and planned in the job's place.

use itertools::Itertools;
use slotline_model::{
    Basis, Bottleneck, Estimate, GresAsk, Job, JobState, Mebibytes, Memory, Reason, Seconds, Slot,
    TimeLimit, Timestamp,
};
use slotline_protocol::{Action, Remedy, Suggestion};
use slotline_scheduler::{Diagnosis, diagnose};

use crate::authority;
use crate::authority::Caller;
use crate::error::{Error, Result};
use crate::jobs::{records, update};
use crate::transaction::Transaction;

/// A job that can run as it is is not advised to do with less than this part of its time or memory.
const LEAST_PART: u64 = 8;

/// The longest limit that is advised for a job that waits, and for one that cannot run as it is.
const LONGEST_TO_WAIT: Seconds = Seconds::WEEK;
const LONGEST_TO_RUN: Seconds = Seconds(30 * Seconds::DAY.0);

/// How many other partitions, QOSes and accounts are tried, of each.
const ALTERNATIVES: usize = 16;

struct Adviser<'a, 't> {
    tx: &'a Transaction<'t>,
    caller: &'a Caller,
    job: &'a Job,
    holders: &'a [Job],
    diagnosis: &'a Diagnosis,
    /// Where it goes as it is. None if it cannot run so.
    slot: Option<&'a Slot>,
    estimate: Option<Estimate>,
}

pub(crate) fn advise(
    tx: &Transaction,
    caller: &Caller,
    job: &Job,
    holders: &[Job],
    diagnosis: &Diagnosis,
    estimate: Option<Estimate>,
) -> Result<Vec<Suggestion>> {
    let slot = diagnosis.outlook.slot.as_ref().filter(|_| job.is_queued(tx.now));
    let adviser = Adviser { tx, caller, job, holders, diagnosis, slot, estimate };
    let mut found = match &diagnosis.outlook.reason {
        None => Vec::new(),
        Some(_) if job.state != JobState::Pending => Vec::new(),
        Some(Reason::Held(_)) => vec![adviser.trial(Remedy::Release)?],
        Some(Reason::BeginTime) => vec![adviser.trial(Remedy::BeginNow)?],
        // It would run without what it needs.
        Some(Reason::Dependency | Reason::DependencyNeverSatisfied) => Vec::new(),
        Some(_) => {
            let others: Vec<_> =
                adviser.alternatives().map(|it| adviser.trial(it)).try_collect()?;
            [adviser.reductions()?, others].concat()
        }
    };
    found.sort_by_key(|it| it.as_ref().map(start_of));
    Ok(found.into_iter().flatten().collect())
}

impl Adviser<'_, '_> {
    /// None if the change would be refused, or would not help.
    fn trial(&self, remedy: Remedy) -> Result<Option<Suggestion>> {
        let tx = self.tx;
        let job = match self.changed(&remedy.clone().action()) {
            Ok(job) if job.is_queued(tx.now) => job,
            Ok(_) | Err(Error::Refused(_)) => return Ok(None),
            Err(failure) => return Err(failure),
        };
        let diagnosis = diagnose(tx.state(self.holders), tx.store, &job)?;
        let Some(slot) = &diagnosis.outlook.slot else { return Ok(None) };
        // A start that rests on estimates, or on less, is no reason to change a job.
        let start = Some(slot.start.at).filter(|_| slot.start.basis == Basis::Limits);
        let helps = self.slot.is_none_or(|old| {
            let sooner =
                |start| start <= tx.now + Seconds(1) || start + Seconds::MINUTE <= old.start.at;
            start.is_some_and(sooner) && !self.jumps_queue(&remedy, &diagnosis, slot)
        });
        Ok(helps.then_some(Suggestion { remedy, start, victims: diagnosis.victims.len() }))
    }

    /// Whether the job would get its `slot` by rank alone, at another job's cost.
    fn jumps_queue(&self, remedy: &Remedy, changed: &Diagnosis, slot: &Slot) -> bool {
        let of_rank = matches!(remedy, Remedy::Partition(_) | Remedy::Qos(_) | Remedy::Account(_));
        let is_passed = |other: &&Slot| changed.ahead.iter().all(|it| it.slot.job != other.job);
        let competes = |other: &Slot| {
            let shared = |node: &String| slot.nodes.iter().any(|it| it.node == *node);
            other.start.known().is_none_or(|start| start < slot.end.at)
                && other.nodes.iter().any(|it| shared(&it.node))
        };
        (of_rank && !changed.victims.is_empty())
            || self.diagnosis.ahead.iter().map(|it| &it.slot).filter(is_passed).any(competes)
    }

    fn changed(&self, action: &Action) -> Result<Job> {
        authority::authorise_action(self.tx, self.caller, self.job, action)?;
        let mut job = match action {
            Action::Update(update) => update::revised(self.tx, self.caller, self.job, update)?,
            _ => update::released(self.tx, self.caller, self.job)?,
        };
        records::settle_eligibility(self.tx, &mut job);
        Ok(job)
    }

    /// For each thing that the job asks for, the most with which it starts sooner.
    fn reductions(&self) -> Result<Vec<Option<Suggestion>>> {
        let (ask, shape) = (&self.job.ask, &self.job.ask.shape);
        let fewer = |count: Option<u32>, remedy: fn(u32) -> Remedy| {
            self.least_cut(1, count.unwrap_or(1).into(), |count| remedy(count as u32))
        };
        let mut found = vec![
            self.less_time()?,
            self.less_memory()?,
            fewer(shape.cpus_per_task, Remedy::CpusPerTask)?,
            fewer(shape.tasks, Remedy::Tasks)?,
            fewer(shape.nodes.map(|range| range.min), Remedy::Nodes)?,
        ];
        if let [gres] = &ask.shape.gres_per_node[..] {
            let remedy = |count| Remedy::Gres(vec![GresAsk { count: Some(count), ..gres.clone() }]);
            found.push(self.least_cut(1, gres.amount(), remedy)?);
        }
        Ok(found)
    }

    /// Never less than the job is estimated to need.
    fn less_time(&self) -> Result<Option<Suggestion>> {
        let remedy = |minutes: u64| Remedy::Time(TimeLimit::minutes(minutes.cast_signed()));
        let minutes = |length: Seconds| length.minutes().unsigned_abs();
        let (limit, needed) = (self.job.ask.time_limit, self.estimate.map(|it| it.cautious));
        let least = limit.length().map_or(1, |asked| self.floor(minutes(asked)));
        let least = least.max(needed.map_or(0, |it| minutes(it + Seconds(1))));
        let most = minutes(if self.slot.is_some() { LONGEST_TO_WAIT } else { LONGEST_TO_RUN });
        let found = self.least_cut(least, minutes(limit.planned()).min(most + 1), remedy)?;
        let Some(Suggestion { remedy: Remedy::Time(limit), .. }) =
            found.as_ref().filter(|_| self.slot.is_some())
        else {
            return Ok(found);
        };
        let gap = minutes(limit.planned());
        if gap == most {
            // If any limit would do, the job ahead has no known start, and would only be delayed.
            let mut blockers = self.diagnosis.blockers.iter();
            let reserved = blockers.any(|it| matches!(it.what, Bottleneck::Reservation { .. }));
            return Ok(found.filter(|_| reserved));
        }
        // The gap that it fills is closing while the advice is read.
        self.trial(remedy(least.max(if gap > 31 { (gap - 1) / 5 * 5 } else { gap - 1 })))
    }

    fn less_memory(&self) -> Result<Option<Suggestion>> {
        let (memory, asked) = match self.job.ask.memory {
            Memory::PerGpu(_) => return Ok(None),
            Memory::WholeNode => {
                let all = self.job.requested.memory / self.job.requested.nodes.max(1);
                (Memory::PerNode(Mebibytes(all)), all)
            }
            other => (other, other.amount().unwrap_or_default().0),
        };
        self.least_cut(self.floor(asked), asked, |amount| {
            Remedy::Memory(memory.with_amount(Mebibytes(amount)))
        })
    }

    fn floor(&self, asked: u64) -> u64 {
        if self.slot.is_some() { asked.div_ceil(LEAST_PART).max(1) } else { 1 }
    }

    /// The greatest amount below what was `asked` that does as well as the `least` does. For a job
    /// that cannot run at all, any start is as good.
    fn least_cut(
        &self,
        least: u64,
        asked: u64,
        remedy: impl Fn(u64) -> Remedy,
    ) -> Result<Option<Suggestion>> {
        let Some(mut best) =
            (least < asked).then(|| self.trial(remedy(least))).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let (mut good, mut bad) = (least, asked);
        while good + 1 < bad {
            let amount = good.midpoint(bad);
            match self
                .trial(remedy(amount))?
                .filter(|it| start_of(it) <= start_of(&best) || self.slot.is_none())
            {
                Some(suggestion) => (best, good) = (suggestion, amount),
                None => bad = amount,
            }
        }
        Ok(Some(best))
    }

    /// The changes that take nothing from the job's size.
    fn alternatives(&self) -> impl Iterator<Item = Remedy> {
        let (ask, shape, cluster) = (&self.job.ask, &self.job.ask.shape, &self.tx.cluster);
        let partitions = cluster
            .config
            .partitions
            .iter()
            .filter(|it| !it.hidden && !ask.partitions.contains(&it.name));
        let listed = !authority::withholds(self.tx, self.caller, cluster.config.private.partitions);
        let own = cluster
            .accounts
            .associations
            .values()
            .filter(|it| it.user.as_ref() == Some(&self.job.owner.name));
        let current = own.clone().filter(|it| Some(&it.account) == ask.account.as_ref());
        let qoses = current
            .flat_map(|it| cluster.accounts.allowed_qoses(it.id))
            .filter(|it| *it != ask.qos);
        let accounts =
            own.map(|it| it.account.clone()).filter(|it| Some(it) != ask.account.as_ref());
        let throttle = self.job.array.as_ref().and_then(|it| it.throttle);
        let loosenings = [
            throttle.map(|tasks| Remedy::Throttle(tasks.saturating_add(1))),
            ask.reservation.as_ref().map(|_| Remedy::NoReservation),
            shape.constraint.as_ref().map(|_| Remedy::NoConstraint),
            shape.required_nodes.first().map(|_| Remedy::AnyNodes),
        ];
        (loosenings.into_iter().flatten())
            .chain(
                partitions
                    .filter(move |_| listed)
                    .map(|it| Remedy::Partition(it.name.clone()))
                    .take(ALTERNATIVES),
            )
            .chain(qoses.unique().map(Remedy::Qos).take(ALTERNATIVES))
            .chain(accounts.unique().map(Remedy::Account).take(ALTERNATIVES))
    }
}

fn start_of(suggestion: &Suggestion) -> Timestamp {
    suggestion.start.unwrap_or(Timestamp::NEVER)
}
