//! How far arrays and pipelines have come, and what has failed.

mod json;
pub mod remedy;

use itertools::Itertools;
use slotline_model::{Exit, Job, Outcome, RawText};
use slotline_protocol::{Counts, End, Failure, ProgressView, Stage, last_of};
use slotline_runtime::signals;
use slotline_syntax::job_ref;

use crate::estimates;
use crate::phrases::{self, Calendar, clip, count, printable};

const BAR: u64 = 30;
/// How many of the latest jobs are listed, how many causes of failure, and how many lines of a log.
const LISTED: usize = 20;
const CAUSES: usize = 5;
const LINES: usize = 5;

/// A log's path, and its last lines.
type LogTail = (RawText, Vec<String>);

pub struct Report<'v> {
    pub view: &'v ProgressView,
    pub calendar: Calendar,
    /// The log that tells why a job failed, and its lines.
    pub last_words: fn(&Job) -> Option<LogTail>,
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let heading = match &self.view.stages[..] {
            [] => return "You have had no job in the last day.".into(),
            [stage] => heading(stage),
            stages => self.table(stages) + "\n",
        };
        let counts = self.counts();
        let summary = [
            Some(heading),
            Some(format!("{} {}", bar(counts), words(counts))),
            self.end(),
            self.stuck(),
        ];
        let failed = self.view.stages.iter().rev().filter(|it| !it.failures.is_empty());
        let failures = failed.take(CAUSES).map(|stage| self.failures(stage));
        [summary.into_iter().flatten().join("\n")].into_iter().chain(failures).join("\n\n")
    }

    fn counts(&self) -> Counts {
        self.view.stages.iter().map(|it| it.counts).sum()
    }

    fn table(&self, stages: &[Stage]) -> String {
        let header =
            ["JOB", "NAME", "ENDS", "DONE", "FAILED", "RUNNING", "WAITING"].map(String::from);
        let row = |it: &Stage| {
            let Counts { done, failed, running, waiting, .. } = it.counts;
            let end =
                it.end.map(|(planned, likely)| estimates::clock(self.calendar, planned, likely));
            let names = [job_ref::write(&it.id), clip(&it.name, 30), end.unwrap_or_default()];
            names
                .into_iter()
                .chain([done, failed, running, waiting].map(|it| it.to_string()))
                .collect()
        };
        let (earlier, latest) = stages.split_at(stages.len().saturating_sub(LISTED));
        let table = phrases::table([header.into()].into_iter().chain(latest.iter().map(row)), 3);
        match earlier.len() {
            0 => table,
            more => {
                format!("{table}\nAnd {} before those, which --json lists.", count(more, "job"))
            }
        }
    }

    /// When all that is under way is planned to end, and when that is likely.
    fn last_end(&self) -> Option<End> {
        let live = self.view.stages.iter().filter(|it| it.counts.is_under_way());
        last_of(live.map(|it| it.end).collect::<Option<Vec<_>>>()?)
    }

    fn end(&self) -> Option<String> {
        let known = self.last_end().and_then(|end| estimates::ending("It", self.calendar, end));
        self.counts()
            .is_under_way()
            .then(|| known.unwrap_or("Its end cannot be foreseen yet.".into()))
    }

    fn stuck(&self) -> Option<String> {
        let stage = self.view.stages.iter().find(|it| it.counts.stuck > 0)?;
        Some(format!("Job {} waits for a dependency that can no longer be met.", stage.id.id))
    }

    fn failures(&self, stage: &Stage) -> String {
        let mut parts = stage.failures.iter().take(CAUSES).map(|it| self.failure(it)).collect_vec();
        let others = stage.failures.iter().skip(CAUSES).map(|it| it.tasks.len()).sum::<u64>();
        parts.extend(
            (others > 0).then(|| format!("And {others} in other ways, which --json lists.")),
        );
        parts.extend(rerun(stage).map(|command| format!("To run what failed again: {command}")));
        parts.join("\n\n")
    }

    fn failure(&self, Failure { tasks, examples }: &Failure) -> String {
        let first = &examples[0];
        let mut lines = vec![match first.array {
            Some(_) => format!("{} {}:", count(tasks.len(), "task"), cause(first)),
            None => format!("Job {} {}.", first.id, cause(first)),
        }];
        let listed = examples.iter().filter(|job| job.array.is_some());
        lines.extend(
            listed
                .map(|job| format!("  {} {}", job_ref::of(job), job.values().unwrap_or_default())),
        );
        let more = tasks.len().saturating_sub(examples.iter().map(Job::count).sum());
        lines.extend((more > 0).then(|| format!("  and {more} more")));
        let mut lines = lines.iter().map(|line| clip(line.trim_end(), 200)).collect_vec();
        if let Some((path, last)) = self.log(first) {
            lines.push(printable(&format!("  The end of {path}:")));
            lines.extend(last.iter().map(|line| format!("    {line}")));
        }
        lines.join("\n")
    }

    fn log(&self, job: &Job) -> Option<(RawText, Vec<String>)> {
        let (path, lines) = (self.last_words)(job)?;
        let lines = lines.iter().filter(|line| !line.trim().is_empty()).tail(LINES);
        Some((path, lines.map(|line| clip(line, 200)).collect()))
    }
}

fn heading(stage: &Stage) -> String {
    let values = stage.sample.values().filter(|_| stage.counts.all() == 1);
    let name = [stage.name.clone()].into_iter().chain(values).join(" ");
    let reruns = (!stage.reruns.is_empty())
        .then(|| format!(", rerun as {}", stage.reruns.iter().join(" and ")));
    format!(
        "Job {} ({}){}",
        job_ref::write(&stage.id),
        clip(&name, 100),
        reruns.unwrap_or_default()
    )
}

/// A part that is not nothing has a cell, however small it is.
fn bar(counts: Counts) -> String {
    let parts =
        [(counts.done, "█"), (counts.failed, "x"), (counts.running, "▒"), (counts.waiting, "·")];
    let mut cells = parts.map(|(tasks, _)| (tasks * BAR).div_ceil(counts.all().max(1)));
    let excess = cells.iter().sum::<u64>().saturating_sub(BAR);
    cells.iter_mut().max().into_iter().for_each(|widest| *widest -= excess);
    format!("[{}]", parts.iter().zip(cells).map(|(it, cells)| it.1.repeat(cells as usize)).join(""))
}

fn words(counts: Counts) -> String {
    let others =
        [(counts.failed, "failed"), (counts.running, "running"), (counts.waiting, "waiting")];
    let others =
        others.iter().filter(|it| it.0 > 0).map(|(tasks, word)| format!(", {tasks} {word}"));
    format!("{} of {} done{}", counts.done, counts.all(), others.format(""))
}

/// Of a job that has ended.
pub(crate) fn cause(job: &Job) -> String {
    match (job.state.outcome(), job.exit) {
        (Some(Outcome::Completed), _) => "completed".into(),
        (Some(Outcome::OutOfMemory), _) => "ran out of memory".into(),
        (Some(Outcome::Timeout), _) => "ran out of time".into(),
        (Some(Outcome::Deadline), _) => "missed the deadline".into(),
        (Some(Outcome::Cancelled(_)), _) => "got cancelled".into(),
        (Some(Outcome::Preempted), _) => "got preempted".into(),
        (Some(Outcome::NodeFail), _) => "lost the node or the supervisor".into(),
        (_, Exit::Code(code)) => format!("failed with exit code {code}"),
        (_, Exit::Signal(it)) => format!("died of signal {it} ({})", signals::describe(it)),
        (_, Exit::NotLaunched) => "could not be launched".into(),
    }
}

fn rerun(stage: &Stage) -> Option<String> {
    let id = job_ref::write(&stage.id);
    let words = ["slotline rerun".into(), shlex::try_quote(&id).ok()?.into_owned()];
    let mut words = words.into_iter().chain(remedy::all(stage).into_iter().map(|it| it.option));
    (stage.sample.is_batch() && !stage.failures.is_empty()).then(|| words.join(" "))
}
