//! A cluster in memory, on a clock that its owner turns. It admits jobs and applies decisions with
//! the controller's own code, but its jobs have no processes: each just lasts as long as it is told.

use slotline_model::{
    AfterEnd, Cluster, Disposition, Job, JobId, JobState, Outcome, Refusal, Seconds, Tally,
    Timestamp, WrongState,
};

use crate::admission::{Applicant, Gate};
use crate::decisions::{Decision, Decisions};
use crate::pass::decide;
use crate::queue::InMemory;
use crate::state::State;
use crate::transitions::{self, Applied};

/// A log does not say what groups its users were in.
const APPLICANT: Applicant = Applicant { groups: &[], owns_cluster: true };

#[derive(Clone, Debug)]
pub struct VirtualCluster {
    pub cluster: Cluster,
    /// The attempts that are over, for the owner to take.
    pub ended: Vec<Job>,
    now: Timestamp,
    holders: Vec<Job>,
    queue: InMemory,
    /// Requeued, and not yet eligible again.
    delayed: Vec<Job>,
    tallies: Vec<(Tally, u64)>,
    /// For how long each job runs if nothing stops it, in the order of their ids.
    lengths: Vec<Seconds>,
    wake_at: Option<Timestamp>,
}

impl VirtualCluster {
    pub fn new(cluster: Cluster, now: Timestamp) -> Self {
        let (ended, holders, queue, delayed, tallies, lengths, wake_at) = Default::default();
        Self { cluster, ended, now, holders, queue, delayed, tallies, lengths, wake_at }
    }

    pub fn state(&self) -> State<'_> {
        State { cluster: &self.cluster, holders: &self.holders, now: self.now }
    }

    pub fn queue(&self) -> &InMemory {
        &self.queue
    }

    /// Admits a job, and queues it under the next id. A job that is refused uses its id up too.
    pub fn submit(&mut self, job: Job, length: Seconds) -> Result<JobId, Refusal> {
        let admitted = self.gate().admit(job, None, APPLICANT);
        let job = admitted.inspect_err(|_| self.lengths.push(length))?;
        Ok(self.insert(job, length))
    }

    /// Queues a job that has been admitted, perhaps under other settings. Its time limit may cut
    /// `length` short.
    pub fn insert(&mut self, mut job: Job, length: Seconds) -> JobId {
        let id = self.next_id();
        self.lengths.push(length);
        (job.id, job.submitted) = (id, self.now);
        job.array.iter_mut().for_each(|array| array.id = id);
        job.het.iter_mut().for_each(|het| het.leader = JobId(id.0 - het.offset));
        self.put(job);
        id
    }

    /// Adds a job that has ended elsewhere to the history.
    pub fn learn(&mut self, job: &Job) {
        self.queue.learn(job);
    }

    /// A job that has ended is let be.
    pub fn cancel(&mut self, id: JobId) {
        let Some(mut job) = self.take(id).filter(|job| job.state != JobState::Pending) else {
            return;
        };
        job.state = JobState::Stopping(Outcome::Cancelled(None).into());
        self.put(job);
    }

    /// Whether a job has resources, or is on its way back to the queue.
    pub fn is_busy(&self) -> bool {
        !self.holders.is_empty() || !self.delayed.is_empty()
    }

    /// When something next happens by itself.
    pub fn next_event(&self) -> Option<Timestamp> {
        let ends = self.holders.iter().filter_map(|job| Some(self.end_of(job)?.0));
        ends.chain(self.delayed.iter().filter_map(|job| job.begin)).chain(self.wake_at).min()
    }

    /// Sets the clock, which must not pass the [`next_event`](Self::next_event), and does what is due.
    pub fn advance(&mut self, now: Timestamp) -> Result<(), WrongState> {
        self.now = now;
        self.reap()?;
        for job in self.delayed.extract_if(.., |job| job.begin <= Some(now)).collect::<Vec<_>>() {
            self.enqueue(job);
        }
        Ok(())
    }

    /// Makes passes until nothing more happens now. `watch` sees each pass's decisions beside the
    /// state that they were made in. An error is a fault of the scheduler's.
    pub fn settle(&mut self, mut watch: impl FnMut(&Self, &Decisions)) -> Result<(), WrongState> {
        self.reap()?;
        loop {
            let Ok(decisions) = decide(self.state(), &self.queue);
            watch(self, &decisions);
            self.wake_at = decisions.wake_at;
            decisions.list.iter().try_for_each(|it| self.carry_out(it))?;
            if !self.reap()? && !decisions.unsettled {
                return Ok(());
            }
        }
    }

    pub fn carry_out(&mut self, decision: &Decision) -> Result<(), WrongState> {
        let (id, place) = (decision.job(), self.place_of(decision.job()));
        let Some(job) = self.take(id) else { return Ok(()) };
        let Applied { mut job, rest } =
            transitions::apply(&self.cluster, self.now, decision, job, self.next_id())?;
        if let Some(rest) = rest {
            self.lengths.push(self.length(id));
            self.put(rest);
        }
        if job.state == JobState::Starting {
            job.claim(Default::default())?;
        }
        self.put(job);
        // A job that ran already keeps its place, which is the order of their starts.
        place.into_iter().for_each(|place| self.holders[place..].rotate_right(1));
        Ok(())
    }

    /// Ends the jobs that are due to, and says whether there were any.
    fn reap(&mut self) -> Result<bool, WrongState> {
        let (before, mut index) = (self.holders.len(), 0);
        while let Some(job) = self.holders.get(index) {
            match self.end_of(job).filter(|&(end, _)| end <= self.now) {
                Some((_, disposition)) => {
                    let job = self.holders.remove(index);
                    self.conclude(job, disposition)?;
                }
                None => index += 1,
            }
        }
        Ok(self.holders.len() < before)
    }

    /// When and how a job ends if it is left alone. None while it is suspended.
    fn end_of(&self, job: &Job) -> Option<(Timestamp, Disposition)> {
        if let JobState::Stopping(disposition) = job.state {
            return Some((self.now, disposition));
        }
        let run = job.run.as_ref().filter(|_| !job.is_suspended())?;
        let after = |length| run.started + run.suspended_for + length;
        let ends = [
            Some((after(self.length(job.id)), Outcome::Completed.into())),
            job.ask.time_limit.length().map(|limit| (after(limit), Outcome::Timeout.into())),
            run.grace_ends
                .map(|end| (end, transitions::disposition_on_preemption(&self.cluster, job))),
        ];
        ends.into_iter().flatten().min_by_key(|&(end, _)| end)
    }

    fn conclude(&mut self, mut job: Job, unprompted: Disposition) -> Result<(), WrongState> {
        let disposition = transitions::finish(&mut self.cluster, self.now, &mut job, unprompted)?;
        let next = (disposition.then != AfterEnd::Nothing).then(|| {
            let next = transitions::next_attempt(&self.cluster, self.now, &job, None);
            transitions::readmit(&self.gate(), next.clone(), &job, APPLICANT)
                .unwrap_or_else(|_| transitions::where_it_ran(next, &job))
        });
        self.count(&job, u64::saturating_sub);
        self.queue.learn(&job);
        next.into_iter().for_each(|next| self.put(next));
        self.ended.push(job);
        Ok(())
    }

    fn put(&mut self, job: Job) {
        self.count(&job, u64::saturating_add);
        match job.state {
            JobState::Pending if job.begin > Some(self.now) => self.delayed.push(job),
            JobState::Pending => self.enqueue(job),
            _ => self.holders.push(job),
        }
    }

    fn enqueue(&mut self, job: Job) {
        let since = job.eligible.or(Some(self.now));
        self.queue.insert(Job { eligible: since, accruing: since, ..job }, &self.cluster.config);
    }

    fn take(&mut self, id: JobId) -> Option<Job> {
        let job = (self.queue.remove(id))
            .or_else(|| self.place_of(id).map(|place| self.holders.remove(place)))
            .or_else(|| self.delayed.extract_if(.., |job| job.id == id).next())?;
        self.count(&job, u64::saturating_sub);
        Some(job)
    }

    /// Every job ages from its arrival here, so which of them accrue is not kept.
    fn count(&mut self, job: &Job, change: fn(u64, u64) -> u64) {
        let tally = Tally { accruing: false, ..Tally::of(job) };
        match self.tallies.iter_mut().find(|(known, _)| *known == tally) {
            Some((_, jobs)) => *jobs = change(*jobs, job.count()),
            None => self.tallies.push((tally, change(0, job.count()))),
        }
    }

    fn gate(&self) -> Gate<'_> {
        Gate::new(&self.cluster, &self.tallies, self.now)
    }

    fn place_of(&self, id: JobId) -> Option<usize> {
        self.holders.iter().position(|job| job.id == id)
    }

    fn length(&self, id: JobId) -> Seconds {
        self.lengths[id.0 as usize - 1]
    }

    fn next_id(&self) -> JobId {
        JobId(self.lengths.len() as u32 + 1)
    }
}
