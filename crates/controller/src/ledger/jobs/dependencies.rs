//! Dependencies. A job subscribes to those that it waits on, and each clause keeps its progress,
//! so a start or an end costs only as much as it has dependents, and a pass nothing.

use std::collections::HashSet;

use slotline_model::{
    Clause, Condition, Dependency, Job, JobId, JobState, MailEvent, Outcome, Progress, Seconds,
    Target, TaskSet, Timestamp,
};

use super::arrays::shared_tasks;
use crate::ledger::{Ledger, Result, require};
use slotline_protocol::{MAX_DEPENDENCIES, Refusal};

/// A job has started or ended, and someone has subscribed to it or to its array.
pub(in crate::ledger) struct Event {
    target: JobId,
    /// The tasks that have ended, if that is what happened.
    ended_tasks: TaskSet,
}

impl Ledger<'_> {
    /// Checks a new dependency, and says of each bare id whether it is a job's or an array's.
    pub(in crate::ledger) fn resolve_dependency(
        &self,
        mut dependency: Dependency,
    ) -> Result<Dependency> {
        require(dependency.clauses.len() <= MAX_DEPENDENCIES, Refusal::InvalidDependency)?;
        for Clause { condition, progress } in &mut dependency.clauses {
            *progress = Progress::Open;
            // Whatever an unknown job did, it has started and ended; how is not known.
            let lenient = matches!(condition, Condition::After(..) | Condition::AfterAny(_));
            let Some(target) = condition.target_mut() else { continue };
            let found = self.tx.job(target.id())?;
            if let (Target::Job(id), Some(job)) = (*target, &found)
                && job.array.is_some()
                && job.array_id() == id
            {
                *target = Target::Array(id);
            }
            let known = match *target {
                Target::Task(array, task) => self.task_record(array, task)?.is_some(),
                _ => found.is_some(),
            };
            require(known || lenient, Refusal::InvalidDependency)?;
            if !known {
                *progress = Progress::Met;
            }
        }
        Ok(dependency)
    }

    /// Refuses a dependency that would make a job wait on itself.
    pub(super) fn check_for_circle(&self, job: &Job) -> Result<()> {
        let (mut seen, mut unvisited) = (HashSet::new(), Vec::from_iter(open_targets(job)));
        while let Some(target) = unvisited.pop() {
            require(target != job.id && target != job.array_id(), Refusal::CircularDependency)?;
            if seen.insert(target)
                && let Some(next) = self.tx.job(target)?.filter(|it| it.state == JobState::Pending)
            {
                unvisited.extend(open_targets(&next));
            }
        }
        Ok(())
    }

    /// Brings a pending job's dependency up to date, and saves it. After an `event`, only the
    /// clauses that it bears on are looked at.
    pub(in crate::ledger) fn reconsider(&mut self, job: Job, event: Option<&Event>) -> Result<()> {
        let (id, paired) = (job.id, self.paired_tasks(&job, event)?);
        if paired.is_empty() {
            return self.judge(job, event);
        }
        self.save(job.clone())?;
        self.subscribe(&job)?;
        for task in self.detach_each(job, &paired)? {
            self.judge(task, None)?;
        }
        self.with_job(id, |ledger, rest| {
            if shared_tasks(&rest).is_some() { ledger.judge(rest, event) } else { Ok(()) }
        })
    }

    pub(super) fn subscribe(&self, job: &Job) -> Result<()> {
        let singleton = open_clauses(job).any(|it| it.condition == Condition::Singleton);
        let namesake = if singleton { self.tx.live_namesake(job)? } else { None };
        open_targets(job)
            .chain(namesake)
            .try_for_each(|target| Ok(self.tx.add_dependent(target, job.id)?))
    }

    pub(super) fn publish(&mut self, job: &Job) -> Result<()> {
        let ended = job.array.as_ref().filter(|_| job.ended.is_some());
        for target in
            [Some(job.id), Some(job.array_id()).filter(|&id| id != job.id)].into_iter().flatten()
        {
            if self.tx.has_dependents(target)? {
                self.events.push_back(Event {
                    target,
                    ended_tasks: ended.map(|it| it.tasks.to_set()).unwrap_or_default(),
                });
            }
        }
        Ok(())
    }

    pub(in crate::ledger) fn tell_dependents(&mut self) -> Result<()> {
        while let Some(event) = self.events.pop_front() {
            for id in self.tx.dependents(event.target)? {
                self.tx.remove_dependent(event.target, id)?;
                if let Some(job) = self.tx.job(id)?.filter(|job| job.state == JobState::Pending) {
                    self.reconsider(job, Some(&event))?;
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, mut job: Job, event: Option<&Event>) -> Result<()> {
        let Some(mut dependency) = job.dependency.take_if(|it| it.progress() == Progress::Open)
        else {
            return self.save(job);
        };
        job.dependency_due.take_if(|_| event.is_none());
        let concerned = |clause: &&mut Clause| {
            let target = clause.condition.target().map(Target::id);
            clause.progress == Progress::Open
                && event.zip(target).is_none_or(|(event, id)| event.target == id)
        };
        for clause in dependency.clauses.iter_mut().filter(concerned) {
            clause.progress = self.progress(&mut job, clause.condition)?;
        }
        let progress = dependency.progress();
        job.dependency = Some(dependency);
        if progress == Progress::Failed {
            self.mail(&job, &[MailEvent::InvalidDependency]);
            if job.kill_on_invalid_dependency {
                return self.stop(job, Outcome::Cancelled(None).into());
            }
        }
        self.save(job)
    }

    /// Where a clause stands. One that is open is subscribed to what it waits for.
    fn progress(&self, job: &mut Job, condition: Condition) -> Result<Progress> {
        let verdict = |met| if met { Progress::Met } else { Progress::Failed };
        let all_well = |target| {
            Ok::<_, crate::ledger::Error>(
                self.records_if_ended(target)?.map(|it| it.iter().all(Job::succeeded)),
            )
        };
        let (progress, awaited) = match condition {
            Condition::Singleton => {
                let namesake = self.tx.live_namesake(job)?;
                (namesake.is_none().then_some(Progress::Met), namesake)
            }
            Condition::After(target, delay) => {
                (self.delay_over(job, target, delay)?, Some(target.id()))
            }
            Condition::AfterAny(target) => {
                (all_well(target)?.map(|_| Progress::Met), Some(target.id()))
            }
            Condition::AfterOk(target) => (all_well(target)?.map(verdict), Some(target.id())),
            Condition::AfterNotOk(target) => {
                (all_well(target)?.map(|well| verdict(!well)), Some(target.id()))
            }
            Condition::AfterCorr(target) => {
                (all_well(self.counterpart(job, target)?)?.map(verdict), Some(target.id()))
            }
        };
        if let (None, Some(awaited)) = (progress, awaited) {
            self.tx.add_dependent(awaited, job.id)?;
        }
        Ok(progress.unwrap_or(Progress::Open))
    }

    fn delay_over(
        &self,
        job: &mut Job,
        target: Target,
        delay: Seconds,
    ) -> Result<Option<Progress>> {
        // The array's own id goes to its last task, which spares a look at all the others.
        if matches!(target, Target::Array(id) if self.tx.job(id)?.is_some_and(|it| it.state == JobState::Pending))
        {
            return Ok(None);
        }
        let starts: Option<Vec<_>> =
            self.records(target)?.iter().map(|it| it.started().or(it.ended)).collect();
        let Some(due) =
            starts.map(|starts| starts.into_iter().max().unwrap_or(Timestamp(0)) + delay)
        else {
            return Ok(None);
        };
        if due > self.now {
            job.dependency_due = Some(job.dependency_due.map_or(due, |other| other.min(due)));
        }
        Ok((due <= self.now).then_some(Progress::Met))
    }

    /// The task with the job's own index or, if there is none, the whole target.
    fn counterpart(&self, job: &Job, target: Target) -> Result<Target> {
        Ok(match job.task() {
            Some(task) if self.task_record(target.id(), task)?.is_some() => {
                Target::Task(target.id(), task)
            }
            _ => target,
        })
    }

    /// The tasks of a shared record whose counterparts under `aftercorr` have ended.
    fn paired_tasks(&self, job: &Job, event: Option<&Event>) -> Result<TaskSet> {
        let Some(own) = shared_tasks(job) else { return Ok(TaskSet::default()) };
        let mut ended = Vec::new();
        for clause in open_clauses(job) {
            match (clause.condition, event) {
                (Condition::AfterCorr(target), Some(event)) if target.id() == event.target => {
                    ended.extend(event.ended_tasks.ranges())
                }
                (Condition::AfterCorr(target), None) => {
                    let over =
                        self.tx.array(target.id())?.into_iter().filter(|it| it.ended.is_some());
                    for array in over.filter_map(|it| it.array) {
                        ended.extend(array.tasks.to_set().ranges());
                    }
                }
                _ => {}
            }
        }
        Ok(own.intersection(&TaskSet::from_ranges(ended)))
    }

    fn records_if_ended(&self, target: Target) -> Result<Option<Vec<Job>>> {
        if matches!(target, Target::Array(id) if self.tx.array_is_live(id)?) {
            return Ok(None);
        }
        Ok(Some(self.records(target)?).filter(|all| all.iter().all(|job| job.ended.is_some())))
    }

    fn records(&self, target: Target) -> Result<Vec<Job>> {
        Ok(match target {
            Target::Job(id) => Vec::from_iter(self.tx.job(id)?),
            Target::Array(id) => self.tx.array(id)?,
            Target::Task(array, task) => Vec::from_iter(self.task_record(array, task)?),
        })
    }

    /// The record that has a task, to itself or not.
    fn task_record(&self, array: JobId, task: u32) -> Result<Option<Job>> {
        if let Some(own) = self.tx.tasks(array, task, task)?.pop() {
            return Ok(Some(own));
        }
        let has_it = |job: &Job| shared_tasks(job).is_some_and(|tasks| tasks.contains(task));
        Ok(self.tx.shared_records(array)?.into_iter().find(has_it))
    }
}

fn open_clauses(job: &Job) -> impl Iterator<Item = &Clause> {
    let open = job.dependency.iter().filter(|it| it.progress() == Progress::Open);
    open.flat_map(|it| &it.clauses).filter(|clause| clause.progress == Progress::Open)
}

fn open_targets(job: &Job) -> impl Iterator<Item = JobId> {
    open_clauses(job).filter_map(|clause| clause.condition.target()).map(Target::id)
}
