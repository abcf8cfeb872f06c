//! Why one job waits.

use std::collections::BTreeMap;

use itertools::Itertools;
use slotline_model::{
    Job, JobId, JobRef, JobState, Outage, Progress, Reason, Status, Target, TaskSet, Timestamp,
};
use slotline_scheduler::priority::Scales;
use slotline_scheduler::{Ahead, Blocker, Diagnosis, Entry, Hold, Machine, Seat, diagnose};

use super::setter;
use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{Explanation, Holding, JobTag, Refusal, Rival, Shortage};

/// How many jobs each list of an explanation names.
const NAMED: usize = 5;

impl Ledger<'_> {
    pub(in crate::ledger) fn explain(
        &self,
        caller: &Caller,
        reference: &JobRef,
    ) -> Result<Explanation> {
        let job = self.most_telling(caller, reference)?.ok_or(Refusal::UnknownJob)?;
        let holders = self.tx.holders()?;
        let (scales, machine) =
            (Scales::new(self.state(&holders)), Machine::new(&self.cluster.config));
        let diagnosis = match job.is_queued(self.now) {
            true => diagnose(self.state(&holders), self.tx, &job)?,
            false => self.outlook_outside_queue(&job, &scales, &machine).into(),
        };
        let outlook = diagnosis.outlook.clone();
        let partition = outlook.slot.as_ref().map(|slot| &slot.partition);
        let seat = partition
            .map_or(Seat::of(&self.cluster, &job), |it| Seat::new(&self.cluster, &job, it));
        let parts = |seat: &Seat| priority_parts(&scales, &machine, seat);
        let rival = |ahead: &Ahead| -> Result<_> {
            let other = self.tx.job(ahead.job)?.filter(|other| self.may_see(caller, other));
            let theirs =
                other.as_ref().map(|it| parts(&Seat::new(&self.cluster, it, &ahead.partition)));
            Ok(Rival {
                job: other.and_then(|other| self.tag(caller, &other)),
                partition: ahead.partition.clone(),
                priority: ahead.priority,
                by: ahead.by,
                leads: leads(theirs.unwrap_or_default(), &parts(&seat)),
            })
        };
        Ok(Explanation {
            backdrop: self.visible_backdrop(caller),
            priority: outlook.priority,
            holds_slot: diagnosis.holds_slot,
            shortages: diagnosis
                .blockers
                .iter()
                .map(|it| self.shortage(caller, it, &diagnosis))
                .try_collect()?,
            rivals: rivals(&diagnosis).map(rival).try_collect()?,
            jobs_ahead: diagnosis.ahead.len(),
            setter: match &outlook.reason {
                Some(Reason::Limit(limit)) => setter(&seat, limit),
                _ => None,
            },
            awaited: self.awaited(caller, &job)?,
            outages: self.outages_around(caller, &job),
            suggestions: self.advise(caller, &job, &holders, &outlook)?,
            reason: outlook.reason,
            slot: outlook.slot,
            job,
        })
    }

    fn most_telling(&self, caller: &Caller, reference: &JobRef) -> Result<Option<Job>> {
        let jobs = self.resolve(reference, Timestamp(i64::MIN))?.into_iter().map(|it| it.job);
        let dullness = |job: &Job| {
            (job.state != JobState::Pending, job.ended.is_some(), job.succeeded(), job.task())
        };
        Ok(jobs.filter(|job| self.may_see(caller, job)).min_by_key(dullness))
    }

    fn shortage(
        &self,
        caller: &Caller,
        blocker: &Blocker,
        diagnosis: &Diagnosis,
    ) -> Result<Shortage> {
        let holding = |hold: &Hold| -> Result<_> {
            let job = self.tx.job(hold.job)?.unwrap_or_default();
            let planned = diagnosis.ahead.iter().find(|it| it.job == hold.job).map(|it| &it.tres);
            let in_grace = job.run.as_ref().is_some_and(|run| run.grace_ends.is_some());
            let ends = job.ask.time_limit.length().is_some() || job.is_stopping() || in_grace;
            Ok(Holding {
                job: self.tag(caller, &job),
                tres: job
                    .run
                    .as_ref()
                    .map(|run| &run.tres)
                    .or(planned)
                    .unwrap_or(&job.requested)
                    .clone(),
                from: hold.from,
                until: ends.then_some(hold.until),
            })
        };
        Ok(Shortage {
            what: blocker.what.clone(),
            holders: blocker.holders.iter().take(NAMED).map(holding).try_collect()?,
            more_holders: blocker.holders.len().saturating_sub(NAMED),
        })
    }

    fn awaited(&self, caller: &Caller, job: &Job) -> Result<Vec<(JobTag, Status)>> {
        let clauses = job
            .dependency
            .iter()
            .flat_map(|it| &it.clauses)
            .filter(|it| it.progress != Progress::Met);
        let mut awaited = Vec::new();
        for clause in clauses.take(NAMED) {
            let reference = match clause.condition.target() {
                Some(Target::Task(id, task)) => {
                    Some(JobRef { tasks: Some(TaskSet::single(task)), ..id.into() })
                }
                Some(target) => Some(target.id().into()),
                None => self.tx.live_namesake(job)?.map(JobId::into),
            };
            let other = reference.map(|it| self.most_telling(caller, &it)).transpose()?.flatten();
            awaited.extend(other.and_then(|it| Some((self.tag(caller, &it)?, it.state.status()))));
        }
        Ok(awaited)
    }

    fn outages_around(&self, caller: &Caller, job: &Job) -> BTreeMap<String, Outage> {
        let mut outages = self.visible_outages(caller);
        outages.retain(|node, _| {
            self.seats(job).filter_map(|it| it.partition).any(|it| it.nodes.contains(node))
        });
        outages
    }
}

fn rivals(diagnosis: &Diagnosis) -> impl Iterator<Item = &Ahead> {
    let holders = || diagnosis.blockers.iter().flat_map(|it| &it.holders);
    let in_the_way = move |ahead: &&Ahead| holders().any(|hold| hold.job == ahead.job);
    let next_in_line = diagnosis.outlook.reason == Some(Reason::Priority)
        && !diagnosis.ahead.iter().any(|it| in_the_way(&it));
    diagnosis.ahead.iter().filter(move |it| next_in_line || in_the_way(it)).take(NAMED)
}

/// What a job's priority is the sum of.
fn priority_parts(scales: &Scales, machine: &Machine, seat: &Seat) -> Vec<(&'static str, f64)> {
    let (ask, config) = (&seat.job.ask, &seat.cluster.config.priority);
    if let Some(fixed) = ask.fixed_priority {
        return vec![("a priority set by an operator", fixed.into())];
    }
    let mut parts = vec![("nice", -f64::from(ask.nice)), ("site factor", ask.site_factor.into())];
    if config.multifactor {
        parts.extend(
            scales.factors(seat, machine, Entry::of(seat.job).position.since).weighted(config),
        );
    }
    parts
}

fn leads(theirs: Vec<(&str, f64)>, own: &[(&str, f64)]) -> Vec<(String, f64)> {
    let own = |name| own.iter().find(|(it, _)| *it == name).map_or(0.0, |&(_, part)| part);
    let leads =
        theirs.into_iter().map(|(name, part)| (name.to_owned(), (part - own(name)).round()));
    leads.filter(|&(_, lead)| lead > 0.0).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
}
