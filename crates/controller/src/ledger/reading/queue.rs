//! The queue, with what the plan says of each job.

use slotline_model::{
    BlobId, Context, Job, JobRef, JobState, Outcome, Progress, RawText, Reason, Status, Timestamp,
    Work,
};
use slotline_scheduler::priority::Scales;
use slotline_scheduler::{Entry, Machine, Outlook, Seat, preemption};

use crate::ledger::jobs::passes;
use crate::ledger::{Caller, Ledger, Result, require};
use crate::protocol::{JobFilter, JobList, JobView, ListJobs, PriorityList, PriorityRow, Refusal};

impl Ledger<'_> {
    pub(in crate::ledger) fn list_jobs(
        &mut self,
        caller: &Caller,
        request: &ListJobs,
    ) -> Result<JobList> {
        let (jobs, holders) = (self.select(caller, &request.filter)?, self.tx.holders()?);
        let queued: Vec<_> =
            jobs.iter().filter(|job| !request.unplanned && job.is_queued(self.now)).collect();
        let (outlooks, decisions) = match queued.is_empty() {
            true => Default::default(),
            false => slotline_scheduler::survey(self.state(&holders), self.tx, &queued)?,
        };
        self.stale |= !decisions.moves.is_empty();
        let mut steps = Vec::new();
        for job in jobs.iter().filter(|job| request.steps && job.state.holds_resources()) {
            steps.extend(self.tx.open_steps(job)?);
        }
        let (scales, machine) =
            (Scales::new(self.state(&holders)), Machine::new(&self.cluster.config));
        let mut outlooks = outlooks.into_iter();
        let view = |job: Job| {
            let outlook = job.is_queued(self.now).then(|| outlooks.next()).flatten();
            let outlook =
                outlook.unwrap_or_else(|| self.outlook_outside_queue(&job, &scales, &machine));
            self.view(job, outlook)
        };
        Ok(JobList { jobs: jobs.into_iter().map(view).collect(), steps, backdrop: self.backdrop() })
    }

    pub(in crate::ledger) fn list_priorities(
        &self,
        caller: &Caller,
        filter: &JobFilter,
    ) -> Result<PriorityList> {
        let holders = self.tx.holders()?;
        let (scales, machine) =
            (Scales::new(self.state(&holders)), Machine::new(&self.cluster.config));
        let mut rows = Vec::new();
        for job in self.gather(&filter.ids, Timestamp::NEVER)? {
            if !job.is_queued(self.now) || !passes(filter, &job) || !self.may_see(caller, &job) {
                continue;
            }
            let since = Entry::of(&job).position.since;
            let partitions = job
                .ask
                .partitions
                .iter()
                .filter(|it| filter.partitions.is_empty() || filter.partitions.contains(it));
            rows.extend(partitions.map(|partition| {
                let seat = Seat::new(&self.cluster, &job, partition);
                let priority = scales.priority(scales.score(&seat, &machine), since);
                PriorityRow {
                    job: job.clone(),
                    partition: partition.clone(),
                    priority,
                    factors: scales.factors(&seat, &machine, since),
                }
            }));
        }
        Ok(PriorityList { backdrop: self.backdrop(), rows })
    }

    pub(in crate::ledger) fn read_script(
        &self,
        caller: &Caller,
        reference: &JobRef,
    ) -> Result<RawText> {
        Ok(RawText(self.tx.blob(self.contents(caller, reference)?.0)?))
    }

    pub(in crate::ledger) fn read_context(
        &self,
        caller: &Caller,
        reference: &JobRef,
    ) -> Result<Context> {
        Ok(serde_json::from_slice(&self.tx.blob(self.contents(caller, reference)?.1)?)?)
    }

    /// A batch job's script and context.
    fn contents(&self, caller: &Caller, reference: &JobRef) -> Result<(BlobId, BlobId)> {
        let job =
            self.resolve(reference, Timestamp(i64::MIN))?.pop().ok_or(Refusal::UnknownJob)?.job;
        self.authorise_contents(caller, &job)?;
        let Work::Batch { script, context } = job.work else {
            return Err(Refusal::NotBatch.into());
        };
        Ok((script, context))
    }

    /// The priorities of some waiting jobs, before they are rounded or raised to 1.
    pub(in crate::ledger) fn scores<'j>(
        &self,
        jobs: impl Iterator<Item = &'j Job>,
    ) -> Result<Vec<f64>> {
        let holders = self.tx.holders()?;
        let (scales, machine) =
            (Scales::new(self.state(&holders)), Machine::new(&self.cluster.config));
        let score = |job| {
            scales.exact(
                scales.score(&Seat::of(&self.cluster, job), &machine),
                Entry::of(job).position.since,
            )
        };
        Ok(jobs.map(score).collect())
    }

    /// The live and the recently ended jobs that a filter picks.
    pub(in crate::ledger) fn select(
        &self,
        caller: &Caller,
        filter: &JobFilter,
    ) -> Result<Vec<Job>> {
        let live_only = !filter.statuses.is_empty()
            && filter.statuses.iter().all(|it| Status::LIVE.contains(it));
        let since =
            if live_only && filter.ids.is_empty() { Timestamp::NEVER } else { self.recently() };
        let mut jobs = self.gather(&filter.ids, since)?;
        jobs.retain(|job| self.may_see(caller, job));
        require(!jobs.is_empty() || filter.ids.len() != 1, Refusal::UnknownJob)?;
        jobs.retain(|job| {
            passes(filter, job)
                && (filter.statuses.is_empty() || filter.statuses.contains(&job.state.status()))
        });
        Ok(jobs)
    }

    /// Of a job that is not the scheduler's to start.
    pub(in crate::ledger) fn outlook_outside_queue(
        &self,
        job: &Job,
        scales: &Scales,
        machine: &Machine,
    ) -> Outlook {
        let reason = match (job.state, job.hold, job.dependency_progress()) {
            (JobState::Pending, Some(hold), _) => Some(Reason::Held(hold)),
            (
                JobState::Pending | JobState::Ended(Outcome::Cancelled(None)),
                _,
                Progress::Failed,
            ) => Some(Reason::DependencyNeverSatisfied),
            (JobState::Pending, _, Progress::Open) => Some(Reason::Dependency),
            (JobState::Pending, ..) if !job.is_queued(self.now) => Some(Reason::BeginTime),
            _ => None,
        };
        let priority = match &job.run {
            _ if job.hold.is_some() => 0,
            Some(run) => run.priority,
            None => scales.priority(
                scales.score(&Seat::of(&self.cluster, job), machine),
                Entry::of(job).position.since,
            ),
        };
        Outlook { priority, reason, slot: None }
    }

    fn view(&self, job: Job, Outlook { priority, reason, slot }: Outlook) -> JobView {
        let preemptible_from = preemption::terms(&self.cluster, &job).map(|terms| terms.from);
        JobView {
            job,
            priority,
            reason,
            planned: slot.map(|slot| Box::new(slot.into())),
            preemptible_from,
        }
    }
}
