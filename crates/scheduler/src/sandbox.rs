//! A cluster in memory, on a clock that its owner turns. It carries the scheduler's decisions out
//! as the controller does, but its jobs have no processes: each just lasts as long as it is told.

use slotline_model::{
    Cluster, Fate, Job, JobId, Outcome, PreemptMode, Seconds, Sequel, Suspender, TaskSet, Tasks,
    Timestamp,
};

use crate::priority::usage;
use crate::{Decisions, InMemory, Move, State, decide, preemption};

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub cluster: Cluster,
    /// The attempts that are over, for the owner to take.
    pub ended: Vec<Job>,
    now: Timestamp,
    holders: Vec<Job>,
    queue: InMemory,
    /// Requeued, and not yet eligible again.
    delayed: Vec<Job>,
    /// For how long each job runs if nothing stops it, in the order of their ids.
    lengths: Vec<Seconds>,
    wake_at: Option<Timestamp>,
}

impl Sandbox {
    pub fn new(cluster: Cluster, now: Timestamp) -> Self {
        Self {
            cluster,
            ended: Vec::new(),
            now,
            holders: Vec::new(),
            queue: InMemory::default(),
            delayed: Vec::new(),
            lengths: Vec::new(),
            wake_at: None,
        }
    }

    pub fn state(&self) -> State<'_> {
        State { cluster: &self.cluster, holders: &self.holders, busy_gpus: &[], now: self.now }
    }

    pub fn queue(&self) -> &InMemory {
        &self.queue
    }

    /// Queues a job under the next id. Its time limit may cut `length` short.
    pub fn submit(&mut self, mut job: Job, length: Seconds) -> JobId {
        let id = self.next_id(length);
        (job.id, job.submitted) = (id, self.now);
        job.array.iter_mut().for_each(|array| array.id = id);
        self.enqueue(job);
        id
    }

    pub fn cancel(&mut self, id: JobId) {
        self.queue.remove(id);
        self.delayed.retain(|job| job.id != id);
        self.stop(id, Outcome::Cancelled(None).into());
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
    pub fn advance(&mut self, now: Timestamp) {
        self.now = now;
        self.reap();
        for job in self.delayed.extract_if(.., |job| job.begin <= Some(now)).collect::<Vec<_>>() {
            self.enqueue(job);
        }
    }

    /// Makes passes until nothing more happens now. `watch` sees each pass's decisions beside the
    /// state that they were made in.
    pub fn settle(&mut self, mut watch: impl FnMut(&Self, &Decisions)) {
        self.reap();
        loop {
            let Ok(decisions) = decide(self.state(), &self.queue);
            watch(self, &decisions);
            self.wake_at = decisions.wake_at;
            decisions.moves.into_iter().for_each(|it| self.carry_out(it));
            if !self.reap() && !decisions.unsettled {
                return;
            }
        }
    }

    /// Does nothing with a move that the job's state does not allow.
    pub fn carry_out(&mut self, decided: Move) {
        let now = self.now;
        match decided {
            Move::Start { job, run, time_limit } => {
                let Some(mut job) = self.take_task(job) else { return };
                job.ask.time_limit = time_limit;
                self.holders.extend(job.allocate(*run).is_ok().then_some(job));
            }
            Move::Promise(id) | Move::BreakPromise(id) => {
                let Some(job) = self.take_task(id) else { return };
                let promised = matches!(decided, Move::Promise(_));
                self.queue.insert(Job { promised, ..job }, &self.cluster.config);
            }
            Move::Preempt { victim, mode, grace_ends } => {
                let Some(job) = self.holder(victim) else { return };
                if mode == PreemptMode::Suspend {
                    job.suspend(Suspender::Preemption, now).ok();
                } else if let Some(run) = &mut job.run {
                    (run.preempted, run.grace_ends) = (Some(now), Some(grace_ends));
                }
            }
            Move::Resume(id) => drop(self.holder(id).map(|job| job.resume(now))),
            Move::TimeOut(id) => self.stop(id, Outcome::Timeout.into()),
        }
    }

    fn stop(&mut self, id: JobId, fate: Fate) {
        let now = self.now;
        self.holder(id).map(|job| job.stop(fate, now));
    }

    /// Ends the jobs that are due to, and says whether there were any.
    fn reap(&mut self) -> bool {
        let (before, mut index) = (self.holders.len(), 0);
        while let Some(job) = self.holders.get(index) {
            match self.end_of(job).filter(|&(end, _)| end <= self.now) {
                Some((_, outcome)) => {
                    let job = self.holders.remove(index);
                    self.conclude(job, outcome);
                }
                None => index += 1,
            }
        }
        self.holders.len() < before
    }

    /// When and how a job ends if it is left alone. None while it is suspended.
    fn end_of(&self, job: &Job) -> Option<(Timestamp, Outcome)> {
        if job.is_stopping() {
            return Some((self.now, Outcome::Failed));
        }
        let run = job.run.as_ref().filter(|_| !job.is_suspended())?;
        let after = |length| run.started + run.suspended_for + length;
        let ends = [
            Some((after(self.length(job.id)), Outcome::Completed)),
            job.ask.time_limit.length().map(|limit| (after(limit), Outcome::Timeout)),
            run.grace_ends.map(|end| (end, Outcome::Preempted)),
        ];
        ends.into_iter().flatten().min_by_key(|&(end, _)| end)
    }

    fn conclude(&mut self, mut job: Job, outcome: Outcome) {
        let again = outcome == Outcome::Preempted
            && job.requeueable
            && preemption::terms(&self.cluster, &job)
                .is_some_and(|it| it.mode == PreemptMode::Requeue);
        let then = if again { Sequel::Requeue } else { Sequel::Nothing };
        job.finish(Fate { outcome, then }, self.now).ok();
        self.cluster.usage = usage::charged(&self.cluster, [&job], self.now);
        if again {
            let next = job.next_attempt(self.now + self.cluster.config.requeue_delay, self.now);
            if next.begin.is_some() { self.delayed.push(next) } else { self.enqueue(next) }
        }
        self.ended.push(job);
    }

    fn enqueue(&mut self, job: Job) {
        let since = Some(self.now);
        self.queue.insert(Job { eligible: since, accruing: since, ..job }, &self.cluster.config);
    }

    /// Takes a job out of the queue, or the first task out of an array's record.
    fn take_task(&mut self, id: JobId) -> Option<Job> {
        let mut job = self.queue.remove(id)?;
        let Some(array) = &mut job.array else { return Some(job) };
        let first = array.tasks.first()?;
        let rest = array.tasks.to_set().without(&TaskSet::single(first));
        array.tasks = Tasks::One(first);
        if !rest.is_empty() {
            let mut record = job.clone();
            record.array.iter_mut().for_each(|array| array.tasks = Tasks::Many(rest.clone()));
            self.queue.insert(record, &self.cluster.config);
            job.id = self.next_id(self.length(id));
        }
        Some(job)
    }

    fn holder(&mut self, id: JobId) -> Option<&mut Job> {
        self.holders.iter_mut().find(|job| job.id == id)
    }

    fn length(&self, id: JobId) -> Seconds {
        self.lengths[id.0 as usize - 1]
    }

    fn next_id(&mut self, length: Seconds) -> JobId {
        self.lengths.push(length);
        JobId(self.lengths.len() as u32)
    }
}
