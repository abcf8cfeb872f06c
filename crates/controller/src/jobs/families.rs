//! Families: waiting jobs that any rule treats alike, so that one can speak for all. Cancelling,
//! holding or releasing goes the usual way for one of them, and what came of it is copied to the rest.

use std::collections::{BTreeMap, HashSet};

use slotline_model::{FamilyId, Job, JobId, JobRef, JobRequest, Progress, TimeLimit};
use slotline_protocol::{ActOnJobs, Acted, Action};
use slotline_scheduler::ClassKey;
use slotline_store::{Member, family_id, is_repeatable};

use crate::error::Result;
use crate::jobs::{notices, records};
use crate::transaction::Transaction;

/// None for a waiting job that has something of its own to wait for.
pub(super) fn family_of(tx: &Transaction, job: &Job) -> Result<Option<FamilyId>> {
    let waits_alike = match job.hold {
        Some(_) => job.dependency_progress() == Progress::Met && job.begin <= Some(tx.now),
        None => job.is_queued(tx.now) && !job.promised,
    };
    if !waits_alike || job.deadline.is_some() || job.array.is_some() || job.het.is_some() {
        return Ok(None);
    }
    let request = job.request.as_deref().map(|request| {
        let granted = request.time_limit.map(|limit| limit == job.ask.time_limit);
        let time_limit = request.time_limit.filter(|_| granted == Some(false));
        (granted, JobRequest { time_limit, ..request.clone() })
    });
    let asks = (ClassKey::of(job, &tx.cluster.config), job.ask.memory, &job.requested, request);
    let standing = (job.hold, job.accruing.is_some(), job.attributes);
    let details = (&job.details.wckey, &job.details.mail_events, job.details.awaited);
    Ok(Some(family_id(&(job.owner.uid, job.is_batch(), asks, standing, details))?))
}

/// One request's work on families. Until it is [finished](Self::finish), the store lags behind it.
pub(super) struct Bulk<'r> {
    request: &'r ActOnJobs,
    precedents: BTreeMap<Case, Precedent>,
    /// The jobs that are still to be changed.
    lagging: HashSet<JobId>,
}

/// A family, whether the request means jobs of that name, and the time limit if the gate sees it.
type Case = (FamilyId, bool, Option<TimeLimit>);

/// What came of the first job of a case.
enum Precedent {
    NotMeant,
    /// It says nothing of the others.
    Unrepeatable,
    Changed {
        before: Box<Job>,
        after: Box<Job>,
        others: Vec<JobId>,
    },
}

impl<'r> Bulk<'r> {
    pub(super) fn new(request: &'r ActOnJobs) -> Self {
        Self { request, precedents: BTreeMap::new(), lagging: HashSet::new() }
    }

    /// `alone` does the work where no precedent will do, and gives nothing if the job is not meant.
    pub(super) fn act(
        &mut self,
        tx: &mut Transaction,
        job: &JobRef,
        member: Option<&Member>,
        alone: impl FnOnce(&mut Transaction) -> Result<Option<Acted>>,
    ) -> Result<Option<Acted>> {
        if self.lagging.contains(&job.id) {
            self.finish(tx)?;
            return alone(tx);
        }
        let is_plain = *job == job.id.into();
        let Some(case) = member.filter(|_| is_plain).and_then(|it| self.case_of(it)) else {
            return alone(tx);
        };
        match self.precedents.get_mut(&case) {
            Some(Precedent::NotMeant) => Ok(None),
            Some(Precedent::Unrepeatable) => alone(tx),
            Some(Precedent::Changed { others, .. }) => {
                others.push(job.id);
                self.lagging.insert(job.id);
                Ok(Some(Acted { job: job.clone(), refusal: None }))
            }
            None => {
                let (before, acted) = (tx.store.job(job.id)?, alone(tx)?);
                let change = before.zip(tx.store.job(job.id)?);
                self.precedents.insert(case, Precedent::of(tx, acted.as_ref(), change));
                Ok(acted)
            }
        }
    }

    pub(super) fn finish(&mut self, tx: &Transaction) -> Result<()> {
        self.lagging.clear();
        for precedent in std::mem::take(&mut self.precedents).into_values() {
            if let Precedent::Changed { before, after, others } = precedent
                && !others.is_empty()
            {
                tx.store.repeat_change(
                    (&before, &after),
                    &records::filing(tx, &after)?,
                    &others,
                )?;
                let note = |&job| records::note_hold(tx, job, before.hold, after.hold);
                others.iter().try_for_each(note)?;
            }
        }
        Ok(())
    }

    fn case_of(&self, member: &Member) -> Option<Case> {
        let time_limit = match self.request.action {
            Action::Cancel | Action::Hold { .. } => None,
            Action::Release => Some(member.entry.size.time),
            _ => return None,
        };
        Some((member.family, self.request.filter.names.contains(&member.name), time_limit))
    }
}

impl Precedent {
    fn of(tx: &Transaction, acted: Option<&Acted>, change: Option<(Job, Job)>) -> Self {
        match (acted, change) {
            (None, _) => Self::NotMeant,
            (Some(Acted { refusal: None, .. }), Some((before, after)))
                if is_repeatable(&before, &after)
                    && !(after.ended.is_some() && notices::is_end_noticed(tx, &after)) =>
            {
                Self::Changed { before: before.into(), after: after.into(), others: Vec::new() }
            }
            _ => Self::Unrepeatable,
        }
    }
}
