//! A job as it is shown: what it has if it has started, and else what it asks for.

use std::borrow::Cow;
use std::ops::Deref;

use slotline_model::{
    GresAsk, HetPart, Job, JobId, JobRef, JobState, Memory, NodeDistribution, OverSubscribe,
    RawText, Run, Seconds, Sharing, Status, Step, StepId, TaskSet, Tasks, Timestamp, Tres,
};
use slotline_syntax::pattern::{self, Writer};
use slotline_syntax::{array, dependency, gres, hostlist, job_ref, license};

use super::context::ListingContext;
use crate::table::Cell;

#[derive(Clone, Copy)]
pub struct JobInfo<'a> {
    pub job: &'a Job,
    pub context: &'a ListingContext,
    /// The one task of a shared record that this stands for.
    only_task: Option<u32>,
}

impl Deref for JobInfo<'_> {
    type Target = Job;

    fn deref(&self) -> &Job {
        self.job
    }
}

impl<'a> JobInfo<'a> {
    pub fn new(job: &'a Job, context: &'a ListingContext) -> Self {
        Self { job, context, only_task: None }
    }

    /// Itself, or with `apart` one for each task that shares its record.
    pub fn spread(self, apart: bool) -> impl Iterator<Item = Self> {
        let shared = match self.job.array.as_ref().map(|part| &part.tasks) {
            Some(Tasks::Many(tasks)) if apart => Some(tasks),
            _ => None,
        };
        let each = shared.into_iter().flat_map(|tasks| tasks.iter());
        let each = each.map(move |task| Self { only_task: Some(task), ..self });
        shared.is_none().then_some(self).into_iter().chain(each)
    }

    /// `7`, `7_3` or `7_[4-9]`.
    pub fn label(&self) -> Cell<'static> {
        let text = match self.only_task {
            Some(task) => format!("{}_{task}", self.array_id()),
            None => job_ref::of(self.job),
        };
        label(text, self.array_id(), self.only_task.or(self.task()))
    }

    /// As squeue and scontrol name a step: a component's goes by that component's own id.
    pub(crate) fn step_label(&self, step: &Step) -> String {
        let job = self.het.map_or_else(|| self.label().to_string(), |_| self.id.to_string());
        format!("{job}.{}", step.label())
    }

    pub(crate) fn het_id_set(&self) -> Option<String> {
        self.het.map(HetPart::id_range).map(|ids| format!("{}-{}", ids.start(), ids.end()))
    }

    pub(crate) fn task_label(&self) -> Option<Cell<'static>> {
        let part = self.array.as_ref()?;
        Some(match (self.only_task, &part.tasks) {
            (Some(task), _) | (None, &Tasks::One(task)) => task.into(),
            (None, Tasks::Many(tasks)) => array::write(tasks, part.throttle).into(),
        })
    }

    /// Whether ids that picked this job also pick a step of it, or with None the job as a whole.
    pub fn is_picked(&self, ids: &[JobRef], step: Option<StepId>) -> bool {
        let names_job = |id: &&JobRef| {
            let has_task = |tasks: &TaskSet| self.task().is_none_or(|task| tasks.contains(task));
            let is_component = |het: HetPart| {
                het.leader == id.id && id.offset.is_none_or(|offset| offset == het.offset)
            };
            let is_whole = [self.id, self.array_id()].contains(&id.id) && id.offset.is_none();
            (is_whole || self.het.is_some_and(is_component))
                && id.tasks.as_ref().is_none_or(has_task)
        };
        ids.iter().all(|id| id.step.is_none())
            || ids.iter().filter(names_job).any(|id| id.step.is_none() || id.step == step)
    }

    pub fn partition(&self) -> Cow<'a, str> {
        match self.job.partitions() {
            [only] => only.into(),
            several => several.join(",").into(),
        }
    }

    pub fn node_list(&self) -> String {
        hostlist::fold(self.nodes().iter().map(|grant| &grant.node))
    }

    pub(crate) fn batch_host(&self) -> Option<&'a str> {
        self.job.nodes().first().map(|grant| grant.node.as_str())
    }

    pub fn tres(&self) -> &'a Tres {
        self.job.run.as_ref().map_or(&self.job.requested, |run| &run.tres)
    }

    pub(crate) fn task_count(&self) -> u64 {
        let (shape, nodes) = (&self.ask.shape, self.tres().nodes.max(1));
        shape.tasks.map_or(nodes * u64::from(shape.tasks_per_node.unwrap_or(1)), u64::from)
    }

    pub fn cpus_per_task(&self) -> u32 {
        self.ask.shape.cpus_per_task.unwrap_or(1)
    }

    pub fn min_cpus_per_node(&self) -> u32 {
        let shape = &self.ask.shape;
        let for_tasks = self.cpus_per_task().saturating_mul(shape.tasks_per_node.unwrap_or(1));
        for_tasks.max(shape.min_cpus_per_node.unwrap_or(1))
    }

    /// For each node or each CPU. Memory for each GPU is shown apart.
    pub(crate) fn min_memory(&self) -> Cell<'static> {
        self.context.size(match self.ask.memory {
            Memory::PerNode(amount) | Memory::PerCpu(amount) => amount.0,
            Memory::WholeNode | Memory::PerGpu(_) => 0,
        })
    }

    pub(crate) fn cpus_per_tres(&self) -> Option<String> {
        self.ask.shape.cpus_per_gpu.map(|cpus| format!("gres/gpu:{cpus}"))
    }

    pub(crate) fn memory_per_tres(&self) -> Option<String> {
        let Memory::PerGpu(amount) = self.ask.memory else { return None };
        Some(format!("gres/gpu:{}", amount.0))
    }

    pub(crate) fn tres_per_task(&self) -> String {
        let item = |ask: &GresAsk| {
            format!(
                "gres/{}={}",
                gres::write_one(&GresAsk { count: None, ..ask.clone() }),
                ask.amount()
            )
        };
        let cpus = self.ask.shape.cpus_per_task.map(|cpus| format!("cpu={cpus}"));
        let items = cpus.into_iter().chain(self.ask.shape.gres_per_task.iter().map(item));
        items.collect::<Vec<_>>().join(",")
    }

    pub fn features(&self) -> Option<&'a str> {
        self.job.ask.shape.constraint.as_ref().map(|constraint| constraint.text.as_str())
    }

    pub fn licenses(&self) -> String {
        license::write(&self.ask.shape.licenses)
    }

    pub(crate) fn licenses_held(&self) -> String {
        let held = self.ask.shape.licenses.iter().filter(|_| self.run.is_some());
        held.map(|license| format!("{}:{}", license.name, license.amount()))
            .collect::<Vec<_>>()
            .join(";")
    }

    pub(crate) fn ran_before_suspension(&self) -> Seconds {
        let until_toggled = |run: &Run| Some(run.toggled? - run.started - run.suspended_for);
        self.run.as_ref().and_then(until_toggled).unwrap_or_default().max(Seconds::ZERO)
    }

    pub(crate) fn waited_while_eligible(&self) -> Seconds {
        let until = self.started().or(self.ended).unwrap_or(self.context.now);
        (until - self.eligible.unwrap_or(until)).max(Seconds::ZERO)
    }

    /// The job's status in accounting, or a step's. Until its processes are gone, a job runs.
    pub(crate) fn accounted_status(&self, step: Option<&Step>) -> Status {
        match (step.map_or(self.state.outcome(), |step| step.outcome), self.state) {
            (Some(outcome), _) => outcome.status(),
            (None, state @ (JobState::Pending | JobState::Suspended(_))) => state.status(),
            (None, _) => Status::Running,
        }
    }

    pub(crate) fn remaining_dependency(&self) -> Option<String> {
        dependency::write_remaining(self.dependency.as_ref()?)
    }

    pub fn oversubscribe(&self) -> &'static str {
        let shares = self.run.as_ref().is_some_and(|run| run.oversubscribe.is_some());
        if shares || self.ask.shape.sharing == Sharing::Oversubscribe { "YES" } else { "NO" }
    }

    pub(crate) fn exclusive(&self) -> &'static str {
        let partition =
            self.partitions().first().and_then(|name| self.context.config.partition(name));
        let forced = partition.is_some_and(|it| it.oversubscribe == OverSubscribe::Exclusive);
        match self.ask.shape.sharing {
            sharing if forced || sharing == Sharing::Exclusive => "NODE",
            Sharing::User => "USER",
            _ => "NO",
        }
    }

    /// When it started, or else is expected to. One that ended while it waited started then.
    pub fn start(&self, planned: Option<Timestamp>) -> Option<Timestamp> {
        let begin = self.begin.filter(|&begin| begin > self.context.now && self.hold.is_none());
        self.started().or(self.ended).or(planned.max(begin))
    }

    /// When it ended, or else will at the latest. None where no limit bounds that.
    pub fn end(&self, planned: Option<Timestamp>) -> Option<Timestamp> {
        let in_grace = self.run.as_ref().is_some_and(|run| run.grace_ends.is_some());
        match (self.state, self.ask.time_limit.length()) {
            (JobState::Ended(_), _) => self.ended,
            (JobState::Pending, limit) => Some(self.start(planned)? + limit?),
            (_, limit) => {
                self.expected_end(self.context.now).filter(|_| limit.is_some() || in_grace)
            }
        }
    }

    /// The pattern of a batch job's standard output.
    pub(crate) fn output(&self) -> Option<RawText> {
        self.is_batch().then(|| pattern::output_of(self.job))
    }

    pub(crate) fn input(&self) -> Option<RawText> {
        self.is_batch().then(|| self.details.stdin.clone().unwrap_or_else(|| "/dev/null".into()))
    }

    /// The file that a pattern names.
    pub fn file(&self, pattern: Option<RawText>) -> Option<RawText> {
        let task = self.only_task.map(|task| self.job.clone().with_tasks(Tasks::One(task)));
        pattern.map(|pattern| Writer::batch(task.as_ref().unwrap_or(self.job)).path(&pattern))
    }
}

/// A job's label, which sorts by its array's id, and then by task, with a range last.
pub(crate) fn label(text: String, array: JobId, task: Option<u32>) -> Cell<'static> {
    Cell::ranked(text, u64::from(array.0) << 32 | u64::from(task.unwrap_or(u32::MAX)))
}

/// How a step's tasks were dealt to its nodes.
pub(crate) fn layout(step: &Step) -> &'static str {
    match (step.id, step.distribution) {
        (StepId::Batch, _) => "Unknown",
        (_, Some(NodeDistribution::Plane(_))) => "Plane",
        (_, Some(NodeDistribution::Arbitrary)) => "Arbitrary",
        _ if step.cyclic => "Cyclic",
        _ => "Block",
    }
}
