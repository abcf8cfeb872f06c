//! The queue, with what the plan says of each job.

use slotline_model::{
    BlobId, Context, Job, JobRef, JobState, Outcome, Progress, RawText, Reason, Status, Timestamp,
    Work,
};
use slotline_scheduler::priority::Scales;
use slotline_scheduler::{Depth, Entry, Machine, Outlook, Seat, preemption};

use crate::ledger::jobs::{passes, wanted};
use crate::ledger::{Caller, Ledger, Result, require};
use slotline_protocol::{
    JobFilter, JobList, JobView, ListJobs, PriorityList, PriorityRow, Prospect, Refusal,
};

impl Ledger<'_> {
    pub(in crate::ledger) fn list_jobs(
        &mut self,
        caller: &Caller,
        request: &ListJobs,
    ) -> Result<JobList> {
        self.list_to_depth(caller, request, (!request.unplanned).then_some(Depth::Starts))
    }

    pub(super) fn list_to_depth(
        &mut self,
        caller: &Caller,
        request: &ListJobs,
        depth: Option<Depth>,
    ) -> Result<JobList> {
        let (jobs, holders) = (self.select(caller, &request.filter)?, self.tx.holders()?);
        let now = self.now;
        let queued = jobs.iter().filter(|job| job.is_queued(now)).map(|job| (job, Entry::of(job)));
        let prospects = self.prospects(&holders, queued, depth)?;
        self.job_list(jobs, prospects.into_iter(), &holders, request.steps)
    }

    /// Of entries of the queue, each given with any job of its class. With no `depth` there
    /// is no plan, and they have only their priorities.
    pub(super) fn prospects<'j>(
        &mut self,
        holders: &[Job],
        entries: impl Iterator<Item = (&'j Job, Entry)>,
        depth: Option<Depth>,
    ) -> Result<Vec<Prospect>> {
        let (mut entries, state) = (entries.peekable(), self.state(holders));
        let Some(depth) = depth.filter(|_| entries.peek().is_some()) else {
            let (scales, machine) = (Scales::new(state), Machine::new(&self.cluster.config));
            let prospect = |(job, entry): (&Job, Entry)| {
                let score = scales.score(&Seat::of(&self.cluster, job), &machine);
                let priority = scales.priority(score, entry.position.since);
                Prospect { priority, reason: None, planned: None }
            };
            return Ok(entries.map(prospect).collect());
        };
        let (prospects, decisions) =
            slotline_scheduler::survey_entries(state, self.tx, entries, depth)?;
        self.stale |= !decisions.moves.is_empty();
        Ok(prospects)
    }

    /// `prospects` are those of the jobs that are queued, in order.
    pub(super) fn job_list(
        &self,
        jobs: Vec<Job>,
        mut prospects: impl Iterator<Item = Prospect>,
        holders: &[Job],
        with_steps: bool,
    ) -> Result<JobList> {
        let mut steps = Vec::new();
        for job in jobs.iter().filter(|job| with_steps && job.state.holds_resources()) {
            steps.extend(self.tx.open_steps(job)?);
        }
        let (scales, machine) =
            (Scales::new(self.state(holders)), Machine::new(&self.cluster.config));
        let view = |job: Job| {
            let prospect = job.is_queued(self.now).then(|| prospects.next()).flatten();
            let Prospect { priority, reason, planned } = prospect
                .unwrap_or_else(|| self.outlook_outside_queue(&job, &scales, &machine).into());
            let preemptible_from = preemption::terms(&self.cluster, &job).map(|terms| terms.from);
            JobView { job, priority, reason, planned, preemptible_from }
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
        let mut jobs = self.gather(&filter.ids, self.listed_since(filter))?;
        jobs.retain(|job| self.may_see(caller, job));
        if let ([], [only]) = (&jobs[..], &filter.ids[..]) {
            let whole = self.gather(&[only.id.into()], self.recently())?;
            require(whole.iter().any(|job| self.may_see(caller, job)), Refusal::UnknownJob)?;
        }
        jobs.retain(|job| wanted(filter, job));
        Ok(jobs)
    }

    /// Jobs that ended before this are of no use to a filter.
    pub(super) fn listed_since(&self, filter: &JobFilter) -> Timestamp {
        let live_only = !filter.statuses.is_empty()
            && filter.statuses.iter().all(|it| Status::LIVE.contains(it));
        if live_only && filter.ids.is_empty() { Timestamp::NEVER } else { self.recently() }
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
}
