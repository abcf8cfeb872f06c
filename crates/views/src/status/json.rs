//! A status for programs. Times are seconds since the epoch.

use serde_json::{Map, Value, json};
use slotline_formats::wording::status;
use slotline_model::{Exit, Job};
use slotline_protocol::{Failure, Stage};
use slotline_syntax::{array, job_ref};

use super::{Report, cause, rerun};

impl Report<'_> {
    pub fn json(&self) -> Value {
        let end = self.last_end();
        json!({
            "now": self.view.now,
            "counts": self.counts(),
            "end": end.and_then(|(planned, _)| planned.known()),
            "likely_end": end.and_then(|(_, likely)| likely),
            "jobs": Vec::from_iter(self.view.stages.iter().map(|it| self.stage_json(it))),
        })
    }

    fn stage_json(&self, stage: &Stage) -> Value {
        json!({
            "id": job_ref::write(&stage.id),
            "name": stage.name,
            "reruns": stage.reruns,
            "counts": stage.counts,
            "end": stage.end.and_then(|(planned, _)| planned.known()),
            "likely_end": stage.end.and_then(|(_, likely)| likely),
            "failures": Vec::from_iter(stage.failures.iter().map(|it| self.failure_json(it))),
            "rerun": rerun(stage),
        })
    }

    fn failure_json(&self, Failure { tasks, examples }: &Failure) -> Value {
        let (first, log) = (&examples[0], self.log(&examples[0]));
        json!({
            "state": status::of(first.state.status()).name,
            "exit_code": if let Exit::Code(code) = first.exit { Some(code) } else { None },
            "cause": cause(first),
            "count": tasks.len(),
            "tasks": first.array.as_ref().map(|_| array::write_ranges(tasks)),
            "examples": Vec::from_iter(examples.iter().map(example)),
            "log": log.as_ref().map(|(path, _)| path.to_string()),
            "last_lines": log.map(|(_, lines)| lines),
        })
    }
}

fn example(job: &Job) -> Value {
    let pairs = job.details.sweep.iter().flat_map(|it| it.names.iter().zip(&it.values));
    let values: Map<_, _> = pairs.map(|(name, value)| (name.clone(), json!(value))).collect();
    json!({ "id": job_ref::of(job), "values": values })
}
