//! A job's record, and the only moves between its states.

use std::borrow::Cow;

use crate::{
    ArrayPart, Ask, AssocId, AttributesId, BlobId, Dependency, Details, Disposition, Exit, HetPart,
    Hold, Identity, JobId, JobRequest, JobState, NodeGrant, Outcome, PartitionAsk, Progress,
    RawText, Seconds, Status, SupervisorInfo, Suspender, TaskSet, Tasks, Timestamp, Tres, Work,
    sparse,
};

sparse! {
    /// One attempt of a job. A requeue files the record away and starts the next from a copy.
    pub struct Job {
        pub id: JobId,
        pub name: String,
        pub owner: Identity,
        /// None in a record of format 2, which kept only `ask`. Read it through [`Job::request`].
        pub request: Option<Box<JobRequest>>,
        pub ask: Ask,
        /// The least that `ask` comes to.
        pub requested: Tres,
        /// For each of its partitions where other defaults or limits make its size another than
        /// `ask` says. The one that it starts in becomes its `ask`.
        pub partition_asks: Vec<PartitionAsk>,
        pub work: Work,
        pub details: Details,
        /// Those of its submitter, in a personal cluster.
        pub attributes: Option<AttributesId>,
        pub array: Option<ArrayPart>,
        pub het: Option<HetPart>,
        pub dependency: Option<Dependency>,
        /// When a delay in its dependency (`after:1+10`) next runs out.
        pub dependency_due: Option<Timestamp>,
        pub kill_on_invalid_dependency: bool,
        pub requeueable: bool,
        pub restarts: u32,
        /// The attempts that the failure of a node or a supervisor has ended.
        pub failures: u32,
        pub state: JobState,
        pub hold: Option<Hold>,
        /// Other jobs have been preempted to make room for this one, so it goes first.
        pub promised: bool,
        pub submitted: Timestamp,
        /// It may not start before this.
        pub begin: Option<Timestamp>,
        /// It is dropped once it cannot end by this.
        pub deadline: Option<Timestamp>,
        /// From when nothing but the scheduler keeps it from starting. None while it is held or
        /// waits on another job.
        pub eligible: Option<Timestamp>,
        /// Since when it has been gaining priority by age. An accrue limit puts this off.
        pub accruing: Option<Timestamp>,
        /// Set when the job is given resources, and kept when it ends.
        pub run: Option<Run>,
        pub ended: Option<Timestamp>,
        pub exit: Exit,
        /// The worst exit of its numbered steps.
        pub derived_exit: Exit,
    }
}

sparse! {
    /// Where and since when a job runs.
    pub struct Run {
        pub partition: String,
        /// Which of a list of QOSes a pass has chosen, if not the first. The job's `ask` takes it over.
        pub qos: Option<String>,
        pub reservation: Option<String>,
        pub association: Option<AssocId>,
        /// In the cluster's order. The batch script runs on the first.
        pub nodes: Vec<NodeGrant>,
        pub tres: Tres,
        /// How many jobs may have each of these CPUs at once, if more than one.
        pub oversubscribe: Option<u32>,
        pub priority: u32,
        /// It passed a job that was ahead of it.
        pub backfilled: bool,
        /// If it did so on an estimate, for how long it can run before that has proved wrong.
        pub allowance: Option<Seconds>,
        pub started: Timestamp,
        /// When it was last suspended or resumed.
        pub toggled: Option<Timestamp>,
        /// The length of the suspensions that are over.
        pub suspended_for: Seconds,
        /// When it was chosen for preemption.
        pub preempted: Option<Timestamp>,
        /// When its grace time after that runs out.
        pub grace_ends: Option<Timestamp>,
        /// When its own work was over, if an Epilog or leftover processes have kept it longer.
        pub exited: Option<Timestamp>,
        /// When its supervisor was told to go, as at the host's shutdown.
        pub shut_down: Option<Timestamp>,
        /// How many supervisors have been started for it since its launch was overdue.
        pub relaunches: u32,
        #[serde(rename = "custody")]
        pub supervisor: Option<SupervisorInfo>,
    }
}

/// A move that the job's state does not allow. It names that state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a job that is {0:?} cannot be changed so")]
pub struct WrongState(pub JobState);

impl Job {
    /// The id that all the tasks of an array share, or a plain job's own.
    pub fn array_id(&self) -> JobId {
        self.array.as_ref().map_or(self.id, |array| array.id)
    }

    /// Whether its id is also that of a whole array.
    pub fn has_arrays_id(&self) -> bool {
        self.array.as_ref().is_some_and(|array| array.id == self.id)
    }

    /// The index, if this record is one task of an array.
    pub fn task(&self) -> Option<u32> {
        match self.array.as_ref()?.tasks {
            Tasks::One(task) => Some(task),
            Tasks::Many(_) => None,
        }
    }

    /// The tasks that share this record, if any do.
    pub fn shared_tasks(&self) -> Option<&TaskSet> {
        match &self.array.as_ref()?.tasks {
            Tasks::Many(tasks) => Some(tasks),
            Tasks::One(_) => None,
        }
    }

    pub fn with_tasks(mut self, tasks: Tasks) -> Self {
        if let Some(array) = &mut self.array {
            array.tasks = tasks;
        }
        self
    }

    /// A record for these tasks under `new_id`, and one for the rest. If there is no rest, they
    /// keep the array's id.
    pub fn split(self, tasks: Tasks, new_id: JobId) -> (Self, Option<Self>) {
        let rest = self.shared_tasks().map(|all| all.without(&tasks.to_set()));
        match rest.filter(|rest| !rest.is_empty()) {
            Some(rest) => (
                Self { id: new_id, ..self.clone().with_tasks(tasks) },
                Some(self.with_tasks(Tasks::Many(rest))),
            ),
            None => (self.with_tasks(tasks), None),
        }
    }

    pub fn request(&self) -> Cow<'_, JobRequest> {
        self.request.as_deref().map_or_else(|| Cow::Owned(self.ask.clone().into()), Cow::Borrowed)
    }

    pub fn request_mut(&mut self) -> &mut JobRequest {
        self.request.get_or_insert_with(|| Box::new(self.ask.clone().into()))
    }

    pub fn partition_ask(&self, partition: &str) -> Option<&PartitionAsk> {
        self.partition_asks.iter().find(|it| it.partition == partition)
    }

    /// How many jobs this record stands for.
    pub fn count(&self) -> u64 {
        self.array.as_ref().map_or(1, |array| array.tasks.count())
    }

    /// As squeue and scontrol show it, which have states of their own for some holds.
    pub fn status(&self) -> Status {
        match self.hold.filter(|_| self.state == JobState::Pending) {
            Some(Hold::SpecialExit | Hold::RequeuedAsSpecialExit) => Status::SpecialExit,
            Some(Hold::TooManyRequeues) => Status::RequeueHold,
            _ => self.state.status(),
        }
    }

    pub fn is_batch(&self) -> bool {
        matches!(self.work, Work::Batch { .. })
    }

    /// Whether it is a component of a heterogeneous job, and not the first.
    pub fn follows_leader(&self) -> bool {
        self.het.is_some_and(|het| het.offset > 0)
    }

    pub fn runs_script(&self) -> bool {
        self.is_batch() && !self.follows_leader()
    }

    /// What its task has in a sweep: `lr=0.1 seed=3`.
    pub fn values(&self) -> Option<String> {
        Some(self.details.sweep.as_ref()?.label()).filter(|label| !label.is_empty())
    }

    /// Its name, and its values if the name does not have them.
    pub fn title(&self) -> String {
        let values = self.values().filter(|values| *values != self.name);
        values.map_or_else(|| self.name.clone(), |values| format!("{} {values}", self.name))
    }

    /// The name that it was submitted under, where a sweep's tasks have others.
    pub fn array_name(&self) -> &str {
        self.details.sweep.as_ref().and_then(|it| it.unnamed.as_ref()).unwrap_or(&self.name)
    }

    /// Its script's, with a sweep's values filled in.
    pub fn arguments(&self) -> impl Iterator<Item = RawText> {
        let Details { arguments, sweep, .. } = &self.details;
        arguments
            .iter()
            .map(move |word| sweep.as_ref().map_or_else(|| word.clone(), |it| it.fill(word)))
    }

    pub fn script(&self) -> Option<BlobId> {
        match self.work {
            Work::Batch { script, .. } => Some(script),
            Work::Leased | Work::Detached => None,
        }
    }

    /// The partition that it runs in, or else those that it may.
    pub fn partitions(&self) -> &[String] {
        self.run.as_ref().map_or(&self.ask.partitions, |run| std::slice::from_ref(&run.partition))
    }

    pub fn reservation(&self) -> Option<&str> {
        self.run.as_ref().map_or(&self.ask.reservation, |run| &run.reservation).as_deref()
    }

    pub fn nodes(&self) -> &[NodeGrant] {
        self.run.as_ref().map_or(&[], |run| &run.nodes)
    }

    pub fn started(&self) -> Option<Timestamp> {
        self.run.as_ref().map(|run| run.started)
    }

    pub fn exited(&self) -> Option<Timestamp> {
        self.run.as_ref()?.exited
    }

    pub fn dependency_progress(&self) -> Progress {
        self.dependency.as_ref().map_or(Progress::Met, Dependency::progress)
    }

    /// Whether the job is the scheduler's to start.
    pub fn is_queued(&self, now: Timestamp) -> bool {
        self.state == JobState::Pending && self.eligible.is_some_and(|since| since <= now)
    }

    /// How long it has been suspended in all.
    pub fn suspended_for(&self, now: Timestamp) -> Seconds {
        match (&self.run, self.state) {
            (Some(run), JobState::Suspended(_)) => {
                run.suspended_for + (now - run.toggled.unwrap_or(now)).max(Seconds::ZERO)
            }
            (Some(run), _) => run.suspended_for,
            (None, _) => Seconds::ZERO,
        }
    }

    /// How long it has run, suspensions aside.
    pub fn elapsed(&self, now: Timestamp) -> Seconds {
        let until = self.ended.or(self.exited()).unwrap_or(now);
        let since_start = until - self.started().unwrap_or(until);
        (since_start - self.suspended_for(now)).max(Seconds::ZERO)
    }

    /// When a job that has started ended, or else will at the latest. With no time limit that is
    /// a year after its start: were it a year from now, a job behind it would never come closer.
    pub fn expected_end(&self, now: Timestamp) -> Option<Timestamp> {
        let run = self.run.as_ref()?;
        let limit = run.started + self.ask.time_limit.planned() + self.suspended_for(now);
        Some(self.ended.unwrap_or(limit.min(run.grace_ends.unwrap_or(limit))))
    }

    pub fn allocate(&mut self, mut run: Run) -> Result<(), WrongState> {
        self.shift(self.state == JobState::Pending, JobState::Starting)?;
        let mut asks = std::mem::take(&mut self.partition_asks).into_iter();
        if let Some(own) = asks.find(|it| it.partition == run.partition) {
            let ask = &mut self.ask;
            (ask.shape, ask.memory, ask.time_limit) = (own.shape, own.memory, own.time_limit);
            self.requested = own.requested;
        }
        run.qos.take().into_iter().for_each(|qos| self.ask.qos = qos);
        self.ask.other_qoses.clear();
        self.run = Some(run);
        self.promised = false;
        Ok(())
    }

    /// The compare-and-set that lets one supervisor, and no other, run this attempt.
    pub fn claim(&mut self, supervisor: SupervisorInfo) -> Result<(), WrongState> {
        self.shift(self.state == JobState::Starting, JobState::Running)?;
        if let Some(run) = &mut self.run {
            run.supervisor = Some(supervisor);
        }
        Ok(())
    }

    pub fn supervisor(&self) -> Option<&SupervisorInfo> {
        self.run.as_ref()?.supervisor.as_ref()
    }

    pub fn is_claimed(&self) -> bool {
        self.supervisor().is_some()
    }

    /// Whether it has processes to look after, or is ready for its first.
    pub fn needs_supervisor(&self) -> bool {
        self.state == JobState::Starting || self.state.holds_resources() && self.is_claimed()
    }

    pub fn suspend(&mut self, by: Suspender, now: Timestamp) -> Result<(), WrongState> {
        let allowed = self.state.status() == Status::Running || self.is_suspended();
        self.toggle(allowed, JobState::Suspended(by), now)
    }

    pub fn resume(&mut self, now: Timestamp) -> Result<(), WrongState> {
        let next = if self.is_claimed() { JobState::Running } else { JobState::Starting };
        self.toggle(self.is_suspended(), next, now)
    }

    /// The wall clock has moved by `jump`, and no time has passed for the job. A jump ahead is kept
    /// as a suspension's length is. One back moves the start, which must not come after the end.
    pub fn skip_time(&mut self, jump: Seconds, now: Timestamp) {
        let (suspended, elapsed) = (self.is_suspended(), self.elapsed(now));
        let Some(run) = &mut self.run else { return };
        let moved = |time: Option<Timestamp>| time.map(|time| time + jump);
        (run.grace_ends, run.shut_down) = (moved(run.grace_ends), moved(run.shut_down));
        if jump < Seconds::ZERO {
            run.started = run.started + jump;
            (run.toggled, run.exited) = (moved(run.toggled), moved(run.exited));
        } else if !suspended && run.exited.is_none() {
            run.suspended_for += jump.min(elapsed);
        }
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.state, JobState::Suspended(_))
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.state, JobState::Stopping(_))
    }

    /// Whether nothing has yet said how it ends.
    pub fn is_undecided(&self) -> bool {
        !self.is_stopping() && self.ended.is_none()
    }

    /// Decides how the job ends. It is over when [`finish`](Self::finish) says so.
    pub fn stop(&mut self, disposition: Disposition, now: Timestamp) -> Result<(), WrongState> {
        let allowed = self.state.outcome().is_none();
        self.toggle(allowed, JobState::Stopping(disposition), now)
    }

    /// Ends the attempt, once none of its processes is left: as was decided if it was stopping,
    /// and else as `unprompted`. Returns the one that applied.
    pub fn finish(
        &mut self,
        unprompted: Disposition,
        now: Timestamp,
    ) -> Result<Disposition, WrongState> {
        let disposition = match self.state {
            JobState::Stopping(disposition) => disposition,
            _ => unprompted,
        };
        self.toggle(self.state.outcome().is_none(), JobState::Ended(disposition.outcome), now)?;
        self.ended = self.started().max(self.exited().or(Some(now)));
        Ok(disposition)
    }

    /// The next attempt of a job. It is no earlier than `begin` or than was asked, and a hold
    /// stays on it.
    pub fn next_attempt(&self, begin: Timestamp, now: Timestamp) -> Self {
        Self {
            state: JobState::Pending,
            restarts: self.restarts + 1,
            failures: self.failures + u32::from(self.state == JobState::Ended(Outcome::NodeFail)),
            submitted: now,
            begin: self.begin.max(Some(begin)).filter(|&begin| begin > now),
            promised: false,
            eligible: None,
            accruing: None,
            run: None,
            ended: None,
            exit: Exit::SUCCESS,
            derived_exit: Exit::SUCCESS,
            ..self.clone()
        }
    }

    pub fn succeeded(&self) -> bool {
        self.state == JobState::Ended(Outcome::Completed)
    }

    /// A move that may begin or end a suspension, whose length must be kept.
    fn toggle(&mut self, allowed: bool, next: JobState, now: Timestamp) -> Result<(), WrongState> {
        let (was_suspended, suspended_for) = (self.is_suspended(), self.suspended_for(now));
        self.shift(allowed, next)?;
        let toggled = was_suspended || self.is_suspended();
        if let Some(run) = self.run.as_mut().filter(|_| toggled) {
            run.suspended_for = suspended_for;
            run.toggled = Some(now);
        }
        Ok(())
    }

    fn shift(&mut self, allowed: bool, next: JobState) -> Result<(), WrongState> {
        if !allowed {
            return Err(WrongState(self.state));
        }
        self.state = next;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{TimeLimit, Uid};

    fn running() -> Job {
        let ask = Ask { time_limit: TimeLimit::minutes(10), ..Ask::default() };
        let mut job = Job { ask, ..Job::default() };
        job.allocate(Run { started: Timestamp(100), ..Run::default() }).unwrap();
        job.claim(SupervisorInfo::default()).unwrap();
        job
    }

    #[test]
    fn an_attempt_is_claimed_once() {
        assert_eq!(running().claim(SupervisorInfo::default()), Err(WrongState(JobState::Running)));
    }

    #[test]
    fn a_suspension_stops_the_clock() {
        let mut job = running();
        job.suspend(Suspender::Operator, Timestamp(130)).unwrap();
        assert_eq!(job.elapsed(Timestamp(500)), Seconds(30));
        job.resume(Timestamp(530)).unwrap();
        assert_eq!(job.elapsed(Timestamp(540)), Seconds(40));
        assert_eq!(job.expected_end(Timestamp(540)), Some(Timestamp(1100)));
    }

    #[test]
    fn a_jump_of_the_clock_is_no_run_time() {
        for jump in [Seconds(5000), Seconds(-90)] {
            let (mut job, mut stopped, now) = (running(), running(), Timestamp(130) + jump);
            stopped.suspend(Suspender::Operator, Timestamp(120)).unwrap();
            [&mut job, &mut stopped].into_iter().for_each(|it| it.skip_time(jump, now));
            assert_eq!((job.elapsed(now), stopped.elapsed(now)), (Seconds(30), Seconds(20)));
            assert_eq!(job.expected_end(now), Some(now + Seconds(570)));
        }
    }

    #[test]
    fn a_decided_end_outranks_the_exit_status() {
        let (mut job, cancelled) = (running(), Outcome::Cancelled(Some(Uid(7))));
        job.stop(cancelled.into(), Timestamp(110)).unwrap();
        job.finish(Outcome::Completed.into(), Timestamp(111)).unwrap();
        assert_eq!(job.state, JobState::Ended(cancelled));
    }
}
