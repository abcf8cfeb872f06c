//! seff, which is also `slotline efficiency`: what a job used against what it was given.

use std::ffi::OsString;

use clap::{Command, Parser};
use slotline_model::{Exit, Seconds, Step};
use slotline_protocol::{JobFilter, ListHistory};
use slotline_syntax::time;

use crate::flags::{self, Flags};
use crate::link::Link;
use crate::page::Page;
use crate::program::Stop;
use crate::shown::{Scene, ShownJob};
use crate::wording::status;

/// Compare the CPU time, memory and time that a job used with what it asked for
#[derive(Parser)]
#[command(name = "seff")]
pub struct Seff {
    /// Jobs, or tasks such as 7_3. An array stands for all its tasks
    #[arg(required = true, value_name = "IDS")]
    jobs: Vec<String>,
}

impl Flags for Seff {}

pub fn definition() -> Command {
    flags::definition::<Seff>()
}

pub fn run(words: Vec<OsString>) -> Result<(), Stop> {
    flags::parse::<Seff>(words)?.run()
}

impl Seff {
    pub fn run(self) -> Result<(), Stop> {
        let ids = flags::job_refs(&self.jobs)
            .map_err(|id| Stop::error(format_args!("Invalid job id: {id}")))?;
        let filter = JobFilter { ids, ..JobFilter::default() };
        let history =
            Link::open(None)?.call(ListHistory { filter, steps: true, ..Default::default() })?;
        if history.records.is_empty() {
            return Err(Stop::plain("Job not found.").with_status(2));
        }
        let (scene, mut page) = (Scene::new(history.backdrop), Page::new());
        for (place, record) in history.records.iter().enumerate() {
            let job = ShownJob::new(&record.job, &scene);
            page.repeat(b'\n', place.min(1));
            describe(&mut page, job);
            match (job.run.is_some(), job.ended) {
                (true, Some(_)) => measure(&mut page, job, &record.steps),
                (true, None) => {
                    page.line("Efficiency is known once the job has ended. Until then, see sstat.")
                }
                (false, _) => page.line("Efficiency not available for a job that has not run."),
            }
        }
        page.print()
    }
}

fn describe(page: &mut Page, job: ShownJob) {
    let (state, tres) = (status::of(job.accounted_status(None)).name, job.tres());
    page.line(format_args!("Job ID: {}", job.id));
    if job.array.is_some() {
        page.line(format_args!("Array Job ID: {}", job.label()));
    }
    page.line(format_args!("Cluster: {}", job.scene.config.cluster_name));
    page.line(format_args!("User/Group: {}/{}", job.owner.name, job.scene.group(job.owner.gid)));
    match (job.ended, job.exit) {
        (None, _) => page.line(format_args!("State: {state}")),
        (_, Exit::Code(code)) => page.line(format_args!("State: {state} (exit code {code})")),
        _ => page.line(format_args!("State: {state} (exit code 0)")),
    }
    match tres.cpus {
        1 => page.line("Cores: 1"),
        cpus => page.line(format_args!(
            "Nodes: {}\nCores per node: {}",
            tres.nodes,
            cpus / tres.nodes.max(1)
        )),
    }
}

/// Memory is that of the step that used most, since steps need not have run at the same time.
fn measure(page: &mut Page, job: ShownJob, steps: &[Step]) {
    let (elapsed, tres) = (job.elapsed(job.scene.now), job.tres());
    let used = steps.iter().map(|step| &step.consumed);
    let cpu = used.clone().map(|it| it.user_micros + it.system_micros).sum::<u64>() as f64 / 1e6;
    let offered = Seconds(elapsed.0.saturating_mul(tres.cpus.cast_signed()));
    let memory = used.map(|it| it.resident_bytes.total).max().unwrap_or(0) as f64;
    let granted = tres.memory as f64 * f64::from(1 << 20);
    page.line(format_args!("CPU Utilized: {}", time::write(Seconds(cpu.round() as i64))));
    page.line(format_args!(
        "CPU Efficiency: {} of {} core-walltime",
        percent(cpu, offered.0 as f64),
        time::write(offered)
    ));
    page.line(format_args!("Job Wall-clock time: {}", time::write(elapsed)));
    page.line(format_args!("Memory Utilized: {}", size(memory)));
    page.line(format_args!("Memory Efficiency: {} of {}", percent(memory, granted), size(granted)));
    if let Some(limit) = job.ask.time_limit.length() {
        let part = percent(elapsed.0 as f64, limit.0 as f64);
        page.line(format_args!("Time Limit Efficiency: {part} of {}", time::write(limit)));
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

fn size(bytes: f64) -> String {
    let units = [("TB", 40), ("GB", 30)].into_iter().find(|&(_, power)| bytes >= 2f64.powi(power));
    let (name, power) = units.unwrap_or(("MB", 20));
    format!("{:.2} {name}", bytes / 2f64.powi(power))
}
