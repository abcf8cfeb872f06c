//! Accounting records of jobs and steps.

use itertools::Itertools;
use serde_json::{Value, json};
use slotline_model::{Consumption, Exit, Outcome, Step, TresKind};
use slotline_runtime::users;
use slotline_syntax::hostlist;

use super::{
    exit, infinite, memory, minutes, moment, number, or_unset, seconds, text, tres, tres_list,
    unset,
};
use crate::info::{self, JobInfo, ListingContext};
use crate::wording::status;

fn cpu_time(micros: u64) -> Value {
    json!({ "seconds": micros / 1_000_000, "microseconds": micros % 1_000_000 })
}

fn canceller(outcome: Option<Outcome>) -> String {
    if let Some(Outcome::Cancelled(Some(uid))) = outcome {
        users::user_name(uid)
    } else {
        String::new()
    }
}

pub fn job(job: JobInfo, steps: &[Step]) -> Value {
    let (context, details, run, array) =
        (job.context, &job.details, job.run.as_ref(), job.array.as_ref());
    let [per_cpu, per_node] = memory(job.ask.memory);
    let started_by =
        |backfilled| if backfilled { "STARTED_ON_BACKFILL" } else { "STARTED_ON_SCHEDULE" };
    let failed = job.state.outcome() == Some(Outcome::Failed);
    json!({
        "account": text(&job.ask.account),
        "comment": {
            "administrator": text(&details.admin_comment), "job": text(&details.comment),
            "system": "",
        },
        "allocation_nodes": job.tres().nodes,
        "array": {
            "job_id": array.map_or(0, |it| it.id.0),
            "limits": {
                "max": { "running": { "tasks": array.and_then(|it| it.throttle).unwrap_or(0) } },
            },
            "task_id": or_unset(job.task()),
            "task": text(job.task_label().filter(|_| job.task().is_none())),
        },
        "association": {
            "account": "", "cluster": context.config.cluster_name, "partition": "", "user": "",
            "id": run.and_then(|run| run.association).unwrap_or_default(),
        },
        "block": "", "cluster": context.config.cluster_name, "constraints": text(job.features()),
        "container": "", "sluid": "", "derived_exit_code": exit(job.derived_exit),
        "time": times(job, steps), "exclusive": job.exclusive(),
        "exit_code": exit(if failed { job.exit } else { Exit::SUCCESS }),
        "extra": text(&details.extra), "failed_node": "",
        "flags":
            run.iter().flat_map(|run| [started_by(run.backfilled), "START_RECEIVED"]).collect_vec(),
        "group": context.group(job.owner.gid),
        "het": {
            "job_id": job.het.map_or(0, |it| it.leader.0),
            "job_offset": job.het.map_or_else(unset, |it| number(it.offset)),
        },
        "job_id": job.id, "name": job.name, "licenses": job.licenses(), "mcs": { "label": "" },
        "nodes": if run.is_some() { job.node_list() } else { "None assigned".into() },
        "oversubscribe": job.oversubscribe(), "partition": job.partition(),
        "hold": job.hold.is_some(),
        "priority": number(run.map_or(0, |run| run.priority)), "qos": job.ask.qos, "qosreq": "",
        "required": {
            "CPUs": job.requested.cpus, "memory_per_cpu": per_cpu, "memory_per_node": per_node,
        },
        "kill_request_user": canceller(job.state.outcome()), "restart_cnt": job.restarts,
        "reservation": {
            "id": 0, "name": text(job.reservation()), "requested": text(&job.ask.reservation),
        },
        "script": "", "segment_size": 0, "original_sluid": "",
        "stdin_expanded": text(job.file(job.input())),
        "stdout_expanded": text(job.file(job.output())),
        "stderr_expanded": text(job.file(details.stderr.clone())),
        "stdout": text(job.output()), "stderr": text(&details.stderr), "stdin": text(job.input()),
        "state": { "current": [status::of(job.accounted_status(None)).name], "reason": "None" },
        "steps": steps.iter().map(|it| step(job, it)).collect_vec(),
        "submit_line": text(&details.submit_line),
        "tres": {
            "allocated": run.map(|run| tres_list(&run.tres, context)).unwrap_or_default(),
            "requested": tres_list(&job.requested, context),
        },
        "used_gres": "", "user": job.owner.name,
        "wckey": { "wckey": text(&details.wckey), "flags": [] },
        "working_directory": text(&details.work_dir),
    })
}

fn times(job: JobInfo, steps: &[Step]) -> Value {
    let sum =
        |micros: fn(&Consumption) -> u64| steps.iter().map(|it| micros(&it.consumed)).sum::<u64>();
    let (user, system, now) =
        (sum(|it| it.user_micros), sum(|it| it.system_micros), job.context.now);
    json!({
        "elapsed": job.elapsed(now), "eligible": seconds(job.eligible), "end": seconds(job.ended),
        "planned": number(job.waited_while_eligible().0), "start": seconds(job.started()),
        "submission": job.submitted, "suspended": job.suspended_for(now),
        "system": cpu_time(system),
        "limit": minutes(job.ask.time_limit), "total": cpu_time(user + system),
        "user": cpu_time(user),
    })
}

fn step(job: JobInfo, step: &Step) -> Value {
    let (context, used) = (job.context, &step.consumed);
    json!({
        "time": {
            "elapsed": step.elapsed(context.now),
            "end": moment(step.ended), "start": moment(step.started), "suspended": step.asleep,
            "system": cpu_time(used.system_micros), "limit": infinite(),
            "total": cpu_time(used.user_micros + used.system_micros),
            "user": cpu_time(used.user_micros),
        },
        "exit_code": exit(step.exit),
        "nodes": {
            "count": step.nodes.len(), "range": hostlist::fold(&step.nodes), "list": step.nodes,
        },
        "tasks": { "count": step.tasks },
        "CPU": { "requested_frequency": { "min": number(0), "max": number(0) }, "governor": "0" },
        "kill_request_user": canceller(step.outcome),
        "state": [status::of(job.accounted_status(Some(step))).name],
        "statistics": { "CPU": { "actual_frequency": 0 }, "energy": { "consumed": number(0) } },
        "step": {
            "id": format!("{}.{}", job.id, step.id), "name": step.name, "stderr": "", "stdin": "",
            "stdout": "", "stderr_expanded": "", "stdin_expanded": "", "stdout_expanded": "",
        },
        "submit_line": text(&step.submit_line),
        "task": { "distribution": info::layout(step) },
        "tres": usage(step, context),
    })
}

/// Slurm calls what a step took in `requested`, and what it wrote `consumed`. CPU time is in
/// milliseconds, GPU use in percent, and the rest in bytes.
fn usage(step: &Step, context: &ListingContext) -> Value {
    let used = &step.consumed;
    let mut taken = vec![
        (TresKind::Memory, &used.resident_bytes),
        (TresKind::Disk, &used.read_bytes),
        (TresKind::VirtualMemory, &used.virtual_bytes),
        (TresKind::Pages, &used.page_faults),
    ];
    if let Some(gpu) = &used.gpu {
        let named = [("gpumem", &gpu.memory_bytes), ("gpuutil", &gpu.percent)];
        taken.extend(named.map(|(name, spread)| (TresKind::gres(name, None), spread)));
    }
    let cpu = (used.user_micros + used.system_micros) / 1000;
    let statistics = |cpu: Option<u64>, spreads: &[(TresKind, &slotline_model::Spread)]| {
        let totals = cpu
            .map(|it| (&TresKind::Cpu, it))
            .into_iter()
            .chain(spreads.iter().map(|(kind, it)| (kind, it.total)));
        let totals = totals.collect_vec();
        let over = |tasks: u32| {
            totals
                .iter()
                .map(|&(kind, it)| tres(kind, it / u64::from(tasks.max(1)), context))
                .collect_vec()
        };
        json!({
            "max": spreads.iter().map(|(kind, it)| tres(kind, it.most.value, context)).collect_vec(),
            "min":
                Vec::from_iter(cpu.map(|_| tres(&TresKind::Cpu, used.least_cpu_micros.value / 1000, context))),
            "average": over(step.tasks), "total": over(1),
        })
    };
    json!({
        "requested": statistics(Some(cpu), &taken),
        "consumed": statistics(None, &[(TresKind::Disk, &used.written_bytes)]),
        "allocated": tres_list(&step.tres, context),
    })
}
