//! Fetching no more of the queue than a listing needs, and making rows of it.

use std::collections::HashMap;

use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext};
use slotline_formats::squeue::{JobRow, OUTLINED, REASONS, STARTS, StepRow};
use slotline_formats::wording::load_failed;
use slotline_model::{Job, JobRef, Step};
use slotline_protocol::{AlikeJobs, JobFilter, JobView, ListJobs, QueueSummary, SummarizeQueue};

use crate::connection::Connection;

pub(super) struct Listing {
    pub(super) context: ListingContext,
    pub(super) jobs: Vec<JobView>,
    alike_jobs: Vec<AlikeJobs>,
    steps: Vec<Step>,
}

impl Listing {
    /// `used` names the columns that are printed or sorted by. With none, any may be.
    pub(super) fn fetch(
        connection: &mut Connection,
        filter: &JobFilter,
        steps: bool,
        used: Option<&[&str]>,
    ) -> Result<Self, EarlyExit> {
        let uses = |some: &[&str]| used.is_none_or(|used| some.iter().any(|it| used.contains(it)));
        let (starts, reasons) = (uses(STARTS), uses(REASONS));
        let jobs =
            ListJobs { filter: filter.clone(), steps, unplanned: steps || !(starts || reasons) };
        let answer = match used.is_some_and(|used| used.iter().all(|it| OUTLINED.contains(it))) {
            true => connection.call(SummarizeQueue { jobs, starts }),
            false => {
                connection.call(jobs).map(|list| QueueSummary { list, alike_jobs: Vec::new() })
            }
        };
        let QueueSummary { list, alike_jobs } = answer.map_err(|why| load_failed(&why))?;
        let context = ListingContext::new(list.header);
        match filter.nodes.iter().find(|it| context.config.node(it).is_none()) {
            Some(name) => Err(EarlyExit::error(format_args!("Invalid node name {name}"))),
            None => Ok(Self { context, jobs: list.jobs, alike_jobs, steps: list.steps }),
        }
    }

    /// Alike jobs go or stay with their sample.
    pub(super) fn retain(&mut self, keeps: impl Fn(&Job, &ListingContext) -> bool) {
        self.jobs.retain(|view| keeps(&view.job, &self.context));
        self.alike_jobs.retain(|alike| keeps(&alike.sample, &self.context));
    }

    /// By id. With `each_task`, tasks that share a record get a row each.
    pub(super) fn job_rows(&self, each_task: bool, ids: &[JobRef]) -> Vec<JobRow<'_>> {
        let by_task = ids.iter().any(|id| id.tasks.is_some());
        let mut rows = Vec::new();
        for view in &self.jobs {
            let apart = each_task || (by_task && view.job.count() == 1);
            let tasks = JobInfo::new(&view.job, &self.context).spread(apart);
            rows.extend(tasks.map(|job| JobRow::of_job(job, view)));
        }
        for AlikeJobs { sample, members } in &self.alike_jobs {
            let sample = JobInfo::new(sample, &self.context);
            rows.extend(members.iter().map(|member| JobRow::of_member(sample, member)));
        }
        rows.sort_by_cached_key(JobRow::id);
        rows
    }

    pub(super) fn step_rows(&self, ids: &[JobRef]) -> Vec<StepRow<'_>> {
        let jobs: HashMap<_, _> = self.jobs.iter().map(|view| (view.job.id, &view.job)).collect();
        let rows = self.steps.iter().filter_map(|step| {
            Some(StepRow { job: JobInfo::new(jobs.get(&step.job)?, &self.context), step })
        });
        rows.filter(|row| row.job.is_picked(ids, Some(row.step.id))).collect()
    }
}
