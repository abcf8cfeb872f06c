//! What to give a rerun, where the way that a job ended tells.

use slotline_model::{Job, Mebibytes, Memory, Outcome, TimeLimit};
use slotline_protocol::Stage;
use slotline_syntax::time;

use crate::phrases::whole_memory;

pub struct Remedy {
    /// `it ran out of memory`.
    pub cause: &'static str,
    /// `--mem=8G`.
    pub option: String,
    /// The options that show that the user has seen to it.
    pub options: &'static [&'static str],
}

/// Twice what the jobs had.
pub fn all(stage: &Stage) -> Vec<Remedy> {
    let of = |job: &Job| match job.state.outcome()? {
        Outcome::OutOfMemory => more_memory(job),
        Outcome::Timeout => more_time(job),
        _ => None,
    };
    stage.failures.iter().filter_map(|failure| of(failure.examples.first()?)).collect()
}

fn more_memory(job: &Job) -> Option<Remedy> {
    let (option, had) = match job.request().memory {
        Some(Memory::WholeNode) => return None,
        Some(Memory::PerCpu(each)) => ("mem-per-cpu", each),
        Some(Memory::PerGpu(each)) => ("mem-per-gpu", each),
        Some(Memory::PerNode(_)) | None => ("mem", job.nodes().first().map(|it| it.memory)?),
    };
    let option = format!("--{option}={}", whole_memory(Mebibytes::times(had, 2)));
    let options = &["mem", "mem-per-cpu", "mem-per-gpu"];
    Some(Remedy { cause: "it ran out of memory", option, options })
}

fn more_time(job: &Job) -> Option<Remedy> {
    let had = job.ask.time_limit.length()?;
    let option = format!("--time={}", time::write_limit(TimeLimit::Limited(had + had)));
    Some(Remedy { cause: "it ran out of time", option, options: &["time"] })
}
