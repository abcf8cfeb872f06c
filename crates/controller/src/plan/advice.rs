//! What would start a job sooner. Each change is made to a copy of the job by the code that makes
//! it for `scontrol`, checked as the caller's, and planned in the job's place.

use itertools::Itertools;
use slotline_model::{
    GresAsk, Job, JobState, Mebibytes, Memory, Outlook, Reason, Seconds, TimeLimit,
};
use slotline_protocol::{Action, Remedy, Suggestion};
use slotline_scheduler::diagnose;

use crate::authority;
use crate::authority::Caller;
use crate::error::{Error, Result};
use crate::jobs::{records, update};
use crate::transaction::Transaction;

/// A job that can run as it is is not advised to do with less than this part of its time or memory.
const LEAST_PART: u64 = 8;

/// How many other partitions, QOSes and accounts are tried, of each.
const ALTERNATIVES: usize = 16;

struct Adviser<'a, 't> {
    tx: &'a Transaction<'t>,
    caller: &'a Caller,
    job: &'a Job,
    holders: &'a [Job],
    outlook: &'a Outlook,
}

pub(crate) fn advise(
    tx: &Transaction,
    caller: &Caller,
    job: &Job,
    holders: &[Job],
    outlook: &Outlook,
) -> Result<Vec<Suggestion>> {
    let adviser = Adviser { tx, caller, job, holders, outlook };
    let mut found = match &outlook.reason {
        None => Vec::new(),
        Some(_) if job.state != JobState::Pending => Vec::new(),
        Some(Reason::Held(_)) => vec![adviser.trial(Remedy::Release)?],
        Some(Reason::BeginTime) => vec![adviser.trial(Remedy::BeginNow)?],
        Some(Reason::Dependency | Reason::DependencyNeverSatisfied) => {
            vec![adviser.trial(Remedy::NoDependency)?]
        }
        Some(_) => {
            let others: Vec<_> =
                adviser.alternatives().map(|it| adviser.trial(it)).try_collect()?;
            [adviser.reductions()?, others].concat()
        }
    };
    found.sort_by_key(|it| it.as_ref().map(|it| it.start));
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
        let Some(start) = diagnosis.outlook.slot.map(|slot| slot.start) else { return Ok(None) };
        // A start that waits for a job with no time limit is no promise.
        let helps = self.outlook.slot.as_ref().is_none_or(|slot| {
            start + Seconds::MINUTE <= slot.start && start < tx.now + Suggestion::FORESEEABLE
        });
        Ok(helps.then_some(Suggestion { remedy, start, victims: diagnosis.victims.len() }))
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

    fn less_time(&self) -> Result<Option<Suggestion>> {
        let remedy = |minutes: u64| Remedy::Time(TimeLimit::minutes(minutes.cast_signed()));
        let asked = self.job.ask.time_limit.planned().minutes().unsigned_abs();
        let least =
            if self.job.ask.time_limit == TimeLimit::Unlimited { 1 } else { self.floor(asked) };
        let found = self.least_cut(least, asked, remedy)?;
        let Some(Suggestion { remedy: Remedy::Time(limit), .. }) =
            found.as_ref().filter(|_| self.outlook.slot.is_some())
        else {
            return Ok(found);
        };
        // The gap that it fills is closing while the advice is read.
        let minutes = (limit.planned().minutes().unsigned_abs() - 1).max(1);
        self.trial(remedy(if minutes > 30 { minutes / 5 * 5 } else { minutes }))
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
        if self.outlook.slot.is_some() { asked.div_ceil(LEAST_PART).max(1) } else { 1 }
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
                .filter(|it| it.start <= best.start || self.outlook.slot.is_none())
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
