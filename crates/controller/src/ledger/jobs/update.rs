//! `scontrol update job`.

use slotline_model::{Hold, Job, JobState, Seconds, Shape, TimeLimit};

use crate::ledger::admission::Given;
use crate::ledger::{Caller, Ledger, Result, require};
use slotline_protocol::{JobUpdate, PendingUpdate, Refusal, TimeChange};

impl Ledger<'_> {
    pub(super) fn update(&mut self, caller: &Caller, job: Job, update: &JobUpdate) -> Result<()> {
        let job = self.revised(caller, job, update)?;
        match job.state {
            JobState::Pending => self.reconsider(job, None),
            _ => self.tell_supervisor(job),
        }
    }

    /// The job as an update would leave it.
    pub(in crate::ledger) fn revised(
        &self,
        caller: &Caller,
        mut job: Job,
        update: &JobUpdate,
    ) -> Result<Job> {
        let before = job.ask.clone();
        let pending = job.state == JobState::Pending;
        require(pending || update.pending == PendingUpdate::default(), Refusal::JobNotPending)?;
        if let Some(change) = update.time_limit {
            job.ask.time_limit = self.changed_limit(&job, change);
        }
        annotate(&mut job, update);
        if !pending {
            return Ok(job);
        }
        self.reschedule(caller, &mut job, &update.pending)?;
        reshape(&mut job, &update.pending);
        // A job that waits beyond some limit may still be renamed, reprioritised or held.
        let (was, is) = (&before, &job.ask);
        if (
            &was.partitions,
            &was.account,
            &was.qos,
            &was.reservation,
            &was.shape,
            was.memory,
            was.time_limit,
        ) != (
            &is.partitions,
            &is.account,
            &is.qos,
            &is.reservation,
            &is.shape,
            is.memory,
            is.time_limit,
        ) {
            let given =
                Given { qos: true, memory: true, time_limit: true, already_counted: Some(before) };
            self.admit(caller, &mut job, &given)?;
        }
        Ok(job)
    }

    pub(in crate::ledger) fn changed_limit(&self, job: &Job, change: TimeChange) -> TimeLimit {
        let limited = |length: Seconds| TimeLimit::Limited(length.max(Seconds::MINUTE));
        match (change, job.ask.time_limit) {
            (TimeChange::To(limit), _) => limit,
            (TimeChange::By(more), TimeLimit::Limited(length)) => limited(length + more),
            (TimeChange::By(_), TimeLimit::Unlimited) => TimeLimit::Unlimited,
            (TimeChange::EndAt(end), _) => limited(job.elapsed(self.now) + (end - self.now)),
        }
    }

    /// The changes to when a pending job may start.
    fn reschedule(&self, caller: &Caller, job: &mut Job, update: &PendingUpdate) -> Result<()> {
        if let Some(begin) = update.begin {
            job.begin = Some(begin).filter(|&begin| begin > self.now);
            if job.begin.is_some() || job.eligible > Some(self.now) {
                (job.eligible, job.accruing) = (None, None);
            }
        }
        if update.reset_accrue_time {
            (job.eligible, job.accruing) = (None, None);
        }
        job.deadline = update.deadline.or(job.deadline);
        match update.priority {
            Some(0) if self.is_operator(caller) => job.hold = Some(Hold::Admin),
            Some(0) => job.hold = job.hold.or(Some(Hold::User)),
            Some(priority) => (job.hold, job.ask.fixed_priority) = (None, Some(priority)),
            None => {}
        }
        if let Some(dependency) = &update.dependency {
            job.dependency =
                dependency.clone().map(|it| self.resolve_dependency(it)).transpose()?;
            job.dependency_due = None;
            self.check_for_circle(job)?;
        }
        Ok(())
    }
}

fn set<T: Clone>(field: &mut T, value: &Option<T>) {
    if let Some(value) = value {
        field.clone_from(value);
    }
}

fn set_some<T: Clone>(field: &mut Option<T>, value: &Option<T>) {
    if value.is_some() {
        field.clone_from(value);
    }
}

/// The changes that any live job may have.
fn annotate(job: &mut Job, update: &JobUpdate) {
    let details = &mut job.details;
    set(&mut details.comment, &update.comment);
    set(&mut details.admin_comment, &update.admin_comment);
    set(&mut details.extra, &update.extra);
    set(&mut details.wckey, &update.wckey);
    set(&mut details.mail_events, &update.mail_events);
    set_some(&mut details.mail_user, &update.mail_user);
    set(&mut job.name, &update.name);
    job.requeueable = update.requeue.unwrap_or(job.requeueable) && job.is_batch();
    if let Some(array) = &mut job.array {
        set(&mut array.throttle, &update.array_throttle.map(|it| it.filter(|&tasks| tasks > 0)));
    }
}

fn reshape(job: &mut Job, update: &PendingUpdate) {
    let (ask, details) = (&mut job.ask, &mut job.details);
    set(&mut ask.partitions, &update.partitions);
    set(&mut ask.qos, &update.qos);
    set(&mut ask.reservation, &update.reservation);
    set(&mut ask.memory, &update.memory);
    set(&mut ask.nice, &update.nice);
    set(&mut ask.site_factor, &update.site_factor);
    set_some(&mut ask.account, &update.account);
    set_some(&mut ask.time_min, &update.time_min);
    set(&mut details.work_dir, &update.work_dir);
    set_some(&mut details.stdin, &update.stdin);
    set_some(&mut details.stdout, &update.stdout);
    set_some(&mut details.stderr, &update.stderr);
    resize(&mut ask.shape, update);
}

fn resize(shape: &mut Shape, update: &PendingUpdate) {
    set_some(&mut shape.nodes, &update.nodes);
    set_some(&mut shape.tasks, &update.tasks);
    set_some(&mut shape.tasks_per_node, &update.tasks_per_node);
    set_some(&mut shape.cpus_per_task, &update.cpus_per_task);
    set_some(&mut shape.min_cpus_per_node, &update.min_cpus_per_node);
    set(&mut shape.tmp_disk, &update.tmp_disk);
    set(&mut shape.sharing, &update.sharing);
    set(&mut shape.gres_per_node, &update.gres_per_node);
    set(&mut shape.licenses, &update.licenses);
    set(&mut shape.constraint, &update.constraint);
    set(&mut shape.prefer, &update.prefer);
    set(&mut shape.required_nodes, &update.required_nodes);
    set(&mut shape.excluded_nodes, &update.excluded_nodes);
    // A total of CPUs is met by the number of tasks, which is all that a shape can vary.
    let tasks = update.cpus.map(|cpus| cpus.div_ceil(shape.cpus_per_task.unwrap_or(1).max(1)));
    if update.tasks.is_none() && tasks.is_some_and(|tasks| tasks != shape.tasks.unwrap_or(1)) {
        shape.tasks = tasks;
    }
}
