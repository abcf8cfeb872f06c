//! Dependencies. Each clause keeps its progress, so a pass need not look at any.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;

use slotline_model::{
    Clause, Condition, Dependency, Exit, Job, JobId, JobState, MailEvent, Outcome, Progress,
    Refusal, Seconds, Signal, Target, TaskSet, Timestamp,
};
use slotline_protocol::MAX_DEPENDENCIES;
use slotline_store::Interest;

use crate::error::{Result, require};
use crate::jobs::{arrays, lifecycle, notices, records, subscriptions};
use crate::transaction::Transaction;

/// What has happened to each job or array that others wait on, since they were last told.
pub(crate) type News = BTreeMap<JobId, TargetNews>;

pub(crate) struct TargetNews {
    ended_tasks: TaskSet,
    /// Whether all of it has succeeded, once all of it has ended.
    succeeded: Option<bool>,
}

/// Checks a new dependency, and says of each bare id whether it is a job's or an array's.
pub(crate) fn resolve_dependency(
    tx: &Transaction,
    mut dependency: Dependency,
) -> Result<Dependency> {
    require(dependency.clauses.len() <= MAX_DEPENDENCIES, Refusal::InvalidDependency)?;
    for Clause { condition, progress } in &mut dependency.clauses {
        *progress = Progress::Open;
        // Whatever an unknown job did, it has started and ended; how is not known.
        let lenient = matches!(condition, Condition::After(..) | Condition::AfterAny(_));
        let Some(target) = condition.target_mut() else { continue };
        let found = tx.store.job(target.id())?;
        if let (Target::Job(id), Some(job)) = (*target, &found)
            && job.has_arrays_id()
        {
            *target = Target::Array(id);
        }
        let known = match *target {
            Target::Task(array, task) => task_record(tx, array, task)?.is_some(),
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
pub(crate) fn check_for_circle(tx: &Transaction, job: &Job) -> Result<()> {
    let (mut seen, mut unvisited) =
        (HashSet::new(), Vec::from_iter(subscriptions::open_targets(job)));
    while let Some(target) = unvisited.pop() {
        require(target != job.id && target != job.array_id(), Refusal::CircularDependency)?;
        if seen.insert(target)
            && let Some(next) = tx.store.job(target)?.filter(|it| it.state == JobState::Pending)
        {
            unvisited.extend(subscriptions::open_targets(&next));
        }
    }
    Ok(())
}

/// Brings a pending job's dependency up to date, and saves it. With `news`, only the
/// clauses that it bears on are looked at.
pub(crate) fn reconsider(tx: &mut Transaction, job: Job, news: Option<&News>) -> Result<()> {
    let (id, paired) = (job.id, paired_tasks(tx, &job, news)?);
    if paired.is_empty() {
        return judge(tx, job, news);
    }
    records::save(tx, job.clone())?;
    subscriptions::subscribe(tx, &job)?;
    for task in arrays::detach_each(tx, job, &paired)? {
        judge(tx, task, None)?;
    }
    records::with_job(tx, id, |tx, rest| {
        if rest.shared_tasks().is_some() { judge(tx, rest, news) } else { Ok(()) }
    })
}

/// Each dependent is read and written once at most, however many of its targets have changed.
pub(crate) fn tell_dependents(tx: &mut Transaction) -> Result<()> {
    while !tx.changes.is_empty() {
        let (news, mut dependents) = (take_news(tx)?, BTreeSet::new());
        for (&target, TargetNews { ended_tasks, succeeded }) in &news {
            for id in tx.store.dependents(target, succeeded.is_some(), ended_tasks)? {
                if let Some(succeeded) = *succeeded {
                    tx.store.remove_dependent(target, id)?;
                    if tx.store.count_down(id, target, succeeded)? {
                        continue;
                    }
                }
                dependents.insert(id);
            }
        }
        for id in dependents {
            let waits = |job: &Job| {
                job.state == JobState::Pending && job.dependency_progress() == Progress::Open
            };
            if let Some(job) = tx.store.job(id)?.filter(waits) {
                reconsider(tx, job, Some(&news))?;
            }
        }
    }
    Ok(())
}

fn take_news(tx: &mut Transaction) -> Result<News> {
    let mut ended = BTreeMap::<JobId, Vec<RangeInclusive<u32>>>::new();
    for change in std::mem::take(&mut tx.changes) {
        ended.entry(change.target).or_default().extend(change.ended_tasks.ranges());
    }
    let news = |(id, ranges)| {
        let is_array = tx.store.job(id)?.is_some_and(|it| it.has_arrays_id());
        let succeeded =
            all_succeeded(tx, if is_array { Target::Array(id) } else { Target::Job(id) })?;
        Ok((id, TargetNews { ended_tasks: TaskSet::from_ranges(ranges), succeeded }))
    };
    ended.into_iter().map(news).collect()
}

fn judge(tx: &mut Transaction, mut job: Job, news: Option<&News>) -> Result<()> {
    let Some(mut dependency) = job.dependency.take_if(|it| it.progress() == Progress::Open) else {
        return records::save(tx, job);
    };
    job.dependency_due.take_if(|_| news.is_none());
    for clause in dependency.clauses.iter_mut().filter(|it| it.progress == Progress::Open) {
        if news.is_none_or(|news| bears_on(news, &job, clause.condition)) {
            clause.progress = progress(tx, &mut job, clause.condition, news)?;
        }
    }
    let progress = dependency.progress();
    job.dependency = Some(dependency);
    if progress == Progress::Failed {
        notices::mail(tx, &job, &[MailEvent::InvalidDependency]);
        if job.kill_on_invalid_dependency {
            return lifecycle::stop(tx, job, Outcome::Cancelled(None).into());
        }
    }
    records::save(tx, job)
}

fn bears_on(news: &News, job: &Job, condition: Condition) -> bool {
    let Some(target) = condition.target() else { return true };
    news.get(&target.id()).is_some_and(|it| match subscriptions::interest(job, condition) {
        _ if it.succeeded.is_some() => true,
        Interest::EndOfTask(task) => it.ended_tasks.contains(task),
        Interest::EachStartAndEnd => true,
        Interest::Nothing => false,
    })
}

/// Where a clause stands. One that is open is subscribed to what it waits for.
fn progress(
    tx: &Transaction,
    job: &mut Job,
    condition: Condition,
    news: Option<&News>,
) -> Result<Progress> {
    let verdict = |met| if met { Progress::Met } else { Progress::Failed };
    let all_well = |target| match (target, news.and_then(|news| news.get(&Target::id(target)))) {
        (Target::Array(_), Some(known)) => Ok(known.succeeded),
        _ => all_succeeded(tx, target),
    };
    let (progress, awaited) = match condition {
        Condition::Singleton => {
            let namesake = tx.store.live_namesake(job)?;
            (namesake.is_none().then_some(Progress::Met), namesake)
        }
        Condition::After(target, delay) => (delay_over(tx, job, target, delay)?, Some(target.id())),
        Condition::AfterAny(target) => {
            (all_well(target)?.map(|_| Progress::Met), Some(target.id()))
        }
        Condition::AfterOk(target) => (all_well(target)?.map(verdict), Some(target.id())),
        Condition::AfterNotOk(target) => {
            (all_well(target)?.map(|well| verdict(!well)), Some(target.id()))
        }
        Condition::AfterCorr(target) => {
            (all_well(counterpart(tx, job, target)?)?.map(verdict), Some(target.id()))
        }
    };
    if let (None, Some(awaited)) = (progress, awaited) {
        tx.store.add_dependent(awaited, job.id, subscriptions::interest(job, condition))?;
    }
    Ok(progress.unwrap_or(Progress::Open))
}

fn delay_over(
    tx: &Transaction,
    job: &mut Job,
    target: Target,
    delay: Seconds,
) -> Result<Option<Progress>> {
    // The array's own id goes to its last task, which spares a look at all the others.
    if matches!(target, Target::Array(id) if tx.store.job(id)?.is_some_and(|it| it.state == JobState::Pending))
    {
        return Ok(None);
    }
    let starts: Option<Vec<_>> =
        records(tx, target)?.iter().map(|it| it.started().or(it.ended)).collect();
    let Some(due) = starts.map(|starts| starts.into_iter().max().unwrap_or(Timestamp(0)) + delay)
    else {
        return Ok(None);
    };
    if due > tx.now {
        job.dependency_due = Some(job.dependency_due.map_or(due, |other| other.min(due)));
    }
    Ok((due <= tx.now).then_some(Progress::Met))
}

/// The task with the job's own index or, if there is none, the whole target.
fn counterpart(tx: &Transaction, job: &Job, target: Target) -> Result<Target> {
    Ok(match job.task() {
        Some(task) if task_record(tx, target.id(), task)?.is_some() => {
            Target::Task(target.id(), task)
        }
        _ => target,
    })
}

/// The tasks of a shared record whose counterparts under `aftercorr` have ended.
fn paired_tasks(tx: &Transaction, job: &Job, news: Option<&News>) -> Result<TaskSet> {
    let Some(own) = job.shared_tasks() else { return Ok(TaskSet::default()) };
    let mut ended = Vec::new();
    for clause in subscriptions::open_clauses(job) {
        match (clause.condition, news) {
            (Condition::AfterCorr(target), Some(news)) => ended
                .extend(news.get(&target.id()).into_iter().flat_map(|it| it.ended_tasks.ranges())),
            (Condition::AfterCorr(target), None) => {
                let over = tx.store.array(target.id())?.into_iter().filter(|it| it.ended.is_some());
                for array in over.filter_map(|it| it.array) {
                    ended.extend(array.tasks.to_set().ranges());
                }
            }
            _ => {}
        }
    }
    Ok(own.intersection(&TaskSet::from_ranges(ended)))
}

/// None until all of the target has ended.
fn all_succeeded(tx: &Transaction, target: Target) -> Result<Option<bool>> {
    let (mut ended, mut succeeded) = (true, true);
    let mut count = |job: Job| {
        ended &= job.ended.is_some();
        succeeded &= job.succeeded();
    };
    match target {
        Target::Array(id) if tx.store.array_is_live(id)? => return Ok(None),
        Target::Array(id) => tx.store.each_record(id, count)?,
        _ => records(tx, target)?.into_iter().for_each(&mut count),
    }
    Ok(ended.then_some(succeeded))
}

fn records(tx: &Transaction, target: Target) -> Result<Vec<Job>> {
    Ok(match target {
        Target::Job(id) => Vec::from_iter(tx.store.job(id)?),
        Target::Array(id) => tx.store.array(id)?,
        Target::Task(array, task) => Vec::from_iter(task_record(tx, array, task)?),
    })
}

/// The record that has a task, to itself or not.
fn task_record(tx: &Transaction, array: JobId, task: u32) -> Result<Option<Job>> {
    if let Some(own) = tx.store.tasks(array, task, task)?.pop() {
        return Ok(Some(own));
    }
    let has_it = |job: &Job| job.shared_tasks().is_some_and(|tasks| tasks.contains(task));
    Ok(tx.store.shared_records(array)?.into_iter().find(has_it))
}

/// Looks again at a pending job whose time has come.
pub(crate) fn wake(tx: &mut Transaction, mut job: Job) -> Result<()> {
    if records::too_late(&job).is_some_and(|time| time <= tx.now) {
        // Slurm reports a missed deadline as signal 1.
        job.exit = Exit::Signal(Signal(1));
        return lifecycle::stop(tx, job, Outcome::Deadline.into());
    }
    reconsider(tx, job, None)
}
