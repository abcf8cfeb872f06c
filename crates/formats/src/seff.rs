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
    measure_gpus(out, job, steps);
    if let Some(limit) = job.ask.time_limit.length() {
        let part = percent(elapsed.0 as f64, limit.0 as f64);
        out.line(format_args!("Time Limit Efficiency: {part} of {}", time::write(limit)));
    }
}

/// A job that has only shares of a card is measured against those.
fn measure_gpus(out: &mut Output, job: JobInfo, steps: &[Step]) {
    let (config, now) = (&job.context.config, job.context.now);
    let measured = steps.iter().filter_map(|step| Some((step, step.consumed.gpu.as_ref()?)));
    let Some(memory) =
        measured.clone().map(|(_, it)| it.memory_bytes.total as f64).reduce(f64::max)
    else {
        return;
    };
    let busy =
        measured.map(|(step, it)| it.percent.total as f64 / 100.0 * step.elapsed(now).0 as f64);
    let grants = job.nodes().iter().flat_map(|it| it.devices.iter().map(|grant| (&it.node, grant)));
    let parts = grants.filter_map(|(node, grant)| {
        let part = config.share_of(node, grant).map_or(1.0, |share| share.fraction);
        let card = config.gpus.card(grant.uuid.as_ref()?);
        Some((part, card.and_then(|it| it.memory).map(|it| it.bytes() as f64 * part)))
    });
    let offered = parts.clone().map(|it| it.0).sum::<f64>() * job.elapsed(now).0 as f64;
    let (busy, written) =
        (busy.sum::<f64>(), |time: f64| time::write(Seconds(time.round() as i64)));
    out.line(format_args!("GPU Utilized: {}", written(busy)));
    out.line(format_args!(
        "GPU Efficiency: {} of {} GPU-walltime",
        percent(busy, offered),
        written(offered)
    ));
    out.line(format_args!("GPU Memory Utilized: {}", size(memory)));
    if let Some(all) = parts.map(|it| it.1).sum::<Option<f64>>() {
        out.line(format_args!("GPU Memory Efficiency: {} of {}", percent(memory, all), size(all)));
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
