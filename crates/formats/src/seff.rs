//! What seff says of a job.

use slotline_model::{Exit, Seconds, Step};
use slotline_syntax::time;

use crate::info::JobInfo;
use crate::output::Output;
use crate::wording::status;

pub fn write(out: &mut Output, job: JobInfo, steps: &[Step]) {
    describe(out, job);
    match (job.run.is_some(), job.ended) {
        (true, Some(_)) => measure(out, job, steps),
        (true, None) => {
            out.line("Efficiency is known once the job has ended. Until then, see sstat.")
        }
        (false, _) => out.line("Efficiency not available for a job that has not run."),
    }
}

fn describe(out: &mut Output, job: JobInfo) {
    let (state, tres) = (status::of(job.accounted_status(None)).name, job.tres());
    out.line(format_args!("Job ID: {}", job.id));
    if job.array.is_some() {
        out.line(format_args!("Array Job ID: {}", job.label()));
    }
    out.line(format_args!("Cluster: {}", job.context.config.cluster_name));
    out.line(format_args!("User/Group: {}/{}", job.owner.name, job.context.group(job.owner.gid)));
    match (job.ended, job.exit) {
        (None, _) => out.line(format_args!("State: {state}")),
        (_, Exit::Code(code)) => out.line(format_args!("State: {state} (exit code {code})")),
        _ => out.line(format_args!("State: {state} (exit code 0)")),
    }
    match tres.cpus {
        1 => out.line("Cores: 1"),
        cpus => out.line(format_args!(
            "Nodes: {}\nCores per node: {}",
            tres.nodes,
            cpus / tres.nodes.max(1)
        )),
    }
}

/// Memory is that of the step that used most, since steps need not have run at the same time.
fn measure(out: &mut Output, job: JobInfo, steps: &[Step]) {
    let (elapsed, tres) = (job.elapsed(job.context.now), job.tres());
    let used = steps.iter().map(|step| &step.consumed);
    let cpu = used.clone().map(|it| it.user_micros + it.system_micros).sum::<u64>() as f64 / 1e6;
    let offered = Seconds(elapsed.0.saturating_mul(tres.cpus.cast_signed()));
    let memory = used.map(|it| it.resident_bytes.total).max().unwrap_or(0) as f64;
    let granted = tres.memory as f64 * f64::from(1 << 20);
    out.line(format_args!("CPU Utilized: {}", time::write(Seconds(cpu.round() as i64))));
    out.line(format_args!(
        "CPU Efficiency: {} of {} core-walltime",
        percent(cpu, offered.0 as f64),
        time::write(offered)
    ));
    out.line(format_args!("Job Wall-clock time: {}", time::write(elapsed)));
    out.line(format_args!("Memory Utilized: {}", size(memory)));
    out.line(format_args!("Memory Efficiency: {} of {}", percent(memory, granted), size(granted)));
    if let Some(limit) = job.ask.time_limit.length() {
        let part = percent(elapsed.0 as f64, limit.0 as f64);
        out.line(format_args!("Time Limit Efficiency: {part} of {}", time::write(limit)));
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
