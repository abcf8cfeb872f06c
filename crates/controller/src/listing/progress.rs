//! Sums up arrays and pipelines, one record at a time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use slotline_model::{
    Condition, Job, JobId, JobRef, JobState, Outcome, Progress, Refusal, Seconds, TaskSet, Tasks,
};
use slotline_protocol::{Counts, DescribeProgress, Failure, ProgressView, Stage};

use crate::authority::{self, Caller};
use crate::error::Result;
use crate::plan::forecast;
use crate::transaction::Transaction;

/// The most jobs and arrays that are found beside those that were named.
const MOST_STAGES: usize = 10_000;
const EXAMPLES: usize = 5;

pub(crate) fn describe_progress(
    tx: &Transaction,
    caller: &Caller,
    request: &DescribeProgress,
) -> Result<ProgressView> {
    let visible = |id| Ok(tx.store.job(id)?.filter(|job| authority::may_see(tx, caller, job)));
    let mut wanted = Vec::new();
    for reference in &request.jobs {
        let job = visible(reference.id)?.ok_or(Refusal::UnknownJob)?;
        let own = job.task().filter(|_| job.id != job.array_id()).map(TaskSet::single);
        wanted.push(JobRef { tasks: reference.tasks.clone().or(own), ..job.array_id().into() });
    }
    if request.jobs.is_empty() {
        let recent = tx.store.arrays_of(caller.identity.uid, tx.now - Seconds::DAY, MOST_STAGES)?;
        wanted = linked(tx, recent, false, visible)?;
    } else if request.pipelines && wanted.iter().all(|it| it.tasks.is_none()) {
        wanted = linked(tx, wanted.iter().map(|it| it.id).collect(), true, visible)?;
    }
    let places =
        if request.ends { forecast::places(tx, &tx.store.allocations()?)? } else { Vec::new() };
    let (mut stages, places) = (Vec::new(), forecast::by_job(&places));
    for reference in wanted {
        let (mut stage, live) = stage(tx, reference)?.ok_or(Refusal::UnknownJob)?;
        stage.end = forecast::last_end(&places, &live);
        stages.push(stage);
    }
    Ok(ProgressView { now: tx.now, stages })
}

/// The first runs of these jobs, and if `further`, of all that dependencies join to them.
fn linked(
    tx: &Transaction,
    mut unvisited: Vec<JobId>,
    further: bool,
    visible: impl Fn(JobId) -> Result<Option<Job>>,
) -> Result<Vec<JobRef>> {
    let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::new());
    while let Some(id) = unvisited.pop().filter(|_| found.len() < MOST_STAGES) {
        let Some(job) = seen.insert(id).then(|| visible(id)).transpose()?.flatten() else {
            continue;
        };
        let first = job.details.rerun_of.map(&visible).transpose()?.flatten();
        match first.as_ref().unwrap_or(&job).array_id() {
            first if first == id => _ = found.insert(id),
            first => unvisited.push(first),
        }
        if further {
            let clauses = job.dependency.iter().flat_map(|it| &it.clauses);
            unvisited.extend(clauses.filter_map(|it| Some(it.condition.target()?.id())));
            unvisited.extend(tx.store.successors(id)?);
        }
    }
    Ok(found.into_iter().map(JobRef::from).collect())
}

/// The records that are live, and how many tasks each has.
type Live = Vec<(JobId, u64)>;

/// None if no such task exists.
fn stage(tx: &Transaction, id: JobRef) -> Result<Option<(Stage, Live)>> {
    let Some(job) = tx.store.job(id.id)? else { return Ok(None) };
    let first = job.details.rerun_of.unwrap_or(id.id);
    let (mut reruns, mut dependents) = (Vec::new(), Vec::new());
    for other in tx.store.successors(first)? {
        let Some(other) = tx.store.job(other)?.filter(|it| it.owner.uid == job.owner.uid) else {
            continue;
        };
        if other.details.rerun_of == Some(first) {
            reruns.extend((other.id > id.id).then_some(other.id));
        } else if other.state == JobState::Pending && needs_success(&other) {
            dependents.push(other.id);
        }
    }
    // A later rerun may be of other tasks than this one had.
    let mut left = tx.store.tasks_of(&job)?;
    left = id.tasks.as_ref().map_or(left.clone(), |named| left.intersection(named));
    let mut tally = Tally::default();
    for &run in reruns.iter().rev().chain([&id.id]) {
        let mut counted = Vec::new();
        tx.store.each_record(run, |record| {
            let own = record.array.as_ref().map_or(TaskSet::single(0), |it| it.tasks.to_set());
            let own = own.intersection(&left);
            counted.extend(own.ranges());
            tally.add(record, own);
        })?;
        left = left.without(&TaskSet::from_ranges(counted));
    }
    let Tally { sample, counts, failures, live } = tally;
    let mut failures = Vec::from_iter(
        failures
            .into_iter()
            .map(|(ranges, examples)| Failure { tasks: TaskSet::from_ranges(ranges), examples }),
    );
    failures.sort_by_key(|it| Reverse(it.tasks.len()));
    let name = job.array_name().to_owned();
    let stage =
        |sample| Stage { id, name, sample, reruns, counts, failures, dependents, end: None };
    Ok(sample.map(|sample| (stage(sample), live)))
}

fn needs_success(job: &Job) -> bool {
    let mut clauses = job.dependency.iter().flat_map(|it| &it.clauses);
    clauses.any(|it| matches!(it.condition, Condition::AfterOk(_)) && it.progress != Progress::Met)
}

#[derive(Default)]
struct Tally {
    sample: Option<Job>,
    counts: Counts,
    /// For each way of ending, the tasks and some of their records.
    failures: Vec<(Vec<std::ops::RangeInclusive<u32>>, Vec<Job>)>,
    live: Vec<(JobId, u64)>,
}

impl Tally {
    fn add(&mut self, job: Job, tasks: TaskSet) {
        let (count, counts) = (tasks.len(), &mut self.counts);
        if count == 0 {
            return;
        }
        self.sample.get_or_insert_with(|| job.clone());
        self.live.extend(job.ended.is_none().then_some((job.id, job.count())));
        match job.state {
            JobState::Pending => {
                counts.waiting += count;
                counts.stuck +=
                    if job.dependency_progress() == Progress::Failed { count } else { 0 };
            }
            JobState::Ended(_) if job.succeeded() => counts.done += count,
            JobState::Ended(_) => self.add_failure(job, tasks),
            _ => counts.running += count,
        }
    }

    fn add_failure(&mut self, job: Job, tasks: TaskSet) {
        self.counts.failed += tasks.len();
        let alike = |other: &Job| {
            other.state == job.state
                && (other.exit == job.exit || job.state != JobState::Ended(Outcome::Failed))
        };
        let place = self.failures.iter().position(|(_, examples)| alike(&examples[0]));
        let place = place.unwrap_or_else(|| {
            self.failures.push(Default::default());
            self.failures.len() - 1
        });
        let (ranges, examples) = &mut self.failures[place];
        ranges.extend(tasks.ranges());
        examples.extend((examples.len() < EXAMPLES).then(|| job.with_tasks(Tasks::from(tasks))));
    }
}
