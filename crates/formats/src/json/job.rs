//! A job in the queue, and its running steps.

use itertools::Itertools;
use serde_json::{Value, json};
use slotline_model::{NodeGrant, Step, Unit};
use slotline_protocol::JobView;
use slotline_syntax::{gres, hostlist, items, mail};

use super::{exit, infinite, memory, minutes, moment, number, or_unset, text, unset};
use crate::info::{JobInfo, ListingContext, NodeInfo};
use crate::wording::{self, status};

/// Its keys are put together from several objects, since it has so many.
pub fn job(view: &JobView, context: &ListingContext) -> Value {
    let job = JobInfo::new(&view.job, context);
    let parts =
        [identity(job), standing(job, view), times(job, view), size(job), files(job), absent()];
    let keys = parts
        .into_iter()
        .filter_map(|part| if let Value::Object(keys) = part { Some(keys) } else { None });
    Value::Object(keys.flatten().collect())
}

fn identity(job: JobInfo) -> Value {
    let (array, details, owner) = (job.array.as_ref(), &job.details, &job.owner);
    json!({
        "het_job_id": number(job.het.map_or(0, |it| it.leader.0)),
        "het_job_offset": number(job.het.map_or(0, |it| it.offset)),
        "het_job_id_set": job.het_id_set().unwrap_or_default(),
        "job_id": job.id, "name": job.name, "cluster": job.context.config.cluster_name,
        "account": text(&job.ask.account), "qos": job.ask.qos_list(), "partition": job.partition(),
        "association_id": job.run.as_ref().and_then(|run| run.association).unwrap_or_default(),
        "user_id": owner.uid, "user_name": owner.name,
        "group_id": owner.gid, "group_name": job.context.group(owner.gid),
        "array_job_id": number(array.map_or(0, |it| it.id.0)),
        "array_task_id": or_unset(job.task()),
        "array_max_tasks": number(array.and_then(|it| it.throttle).unwrap_or(0)),
        "array_task_string": text(job.task_label().filter(|_| job.task().is_none())),
        "step_id": {
            "sluid": "", "job_id": number(job.id.0), "step_het_component": unset(),
            "step_id": "entire",
        },
        "allocating_node": details.submit_host, "batch_flag": job.is_batch(),
        "comment": text(&details.comment), "admin_comment": text(&details.admin_comment),
        "extra": text(&details.extra), "wckey": text(&details.wckey),
        "mail_type":
            items(&mail::write(&details.mail_events)).filter(|it| *it != "NONE").collect_vec(),
        "mail_user": details.mail_user.as_ref().unwrap_or(&owner.name),
    })
}

fn standing(job: JobInfo, view: &JobView) -> Value {
    json!({
        "job_state": states(job),
        "state_reason": wording::reason(&job, view.reason.as_ref()), "state_description": "",
        "dependency": text(job.remaining_dependency()), "hold": job.hold.is_some(),
        "priority": number(view.priority), "nice": job.ask.nice,
        "requeue": job.requeueable, "restart_cnt": job.restarts,
        "resv_name": text(job.reservation()),
        "exit_code": exit(job.exit), "derived_exit_code": exit(job.derived_exit),
        "nodes": job.node_list(), "batch_host": text(job.batch_host()),
        "scheduled_nodes": text(view.planned.as_ref().map(|slot| hostlist::fold(&slot.nodes))),
        "job_resources": job.run.is_some().then(|| resources(job)),
        "gres_detail": job.nodes().iter().filter(|it| !it.devices.is_empty())
            .map(|it| NodeInfo::granted(it.devices.iter(), true)).collect_vec(),
    })
}

fn times(job: JobInfo, view: &JobView) -> Value {
    let (planned, run) = (view.planned.as_ref().map(|slot| slot.start.at), job.run.as_ref());
    json!({
        "submit_time": moment(job.submitted), "eligible_time": moment(job.eligible),
        "accrue_time": moment(job.accruing), "deadline": moment(job.deadline),
        "start_time": moment(job.start(planned)), "end_time": moment(job.end(planned)),
        "last_sched_evaluation": moment(job.started().or(job.ended).unwrap_or(job.context.now)),
        "preempt_time": moment(run.and_then(|run| run.preempted)),
        "preemptable_time": moment(view.preemptible_from),
        "suspend_time": moment(run.and_then(|run| run.toggled)),
        "pre_sus_time": number(job.ran_before_suspension().0),
        "time_limit": minutes(job.ask.time_limit),
        "time_minimum": number(job.ask.time_min.map_or(0, |length| length.minutes())),
    })
}

fn size(job: JobInfo) -> Value {
    let (shape, context, run) = (&job.ask.shape, job.context, job.run.as_ref());
    let [per_cpu, per_node] = memory(job.ask.memory);
    let shared =
        [(job.exclusive() != "NO", "none"), (job.oversubscribe() != "NO", "oversubscribe")];
    json!({
        "cpus": number(job.tres().cpus), "node_count": number(job.tres().nodes),
        "tasks": number(job.task_count()), "cpus_per_task": number(job.cpus_per_task()),
        "max_nodes": number(shape.nodes.map_or(0, |range| range.max)),
        "tasks_per_node": number(shape.tasks_per_node.unwrap_or(0)),
        "tasks_per_tres": number(shape.tasks_per_gpu.unwrap_or(0)),
        "threads_per_core": or_unset(shape.threads_per_core),
        "tasks_per_core": shape.tasks_per_core.map_or_else(infinite, number),
        "tasks_per_socket": shape.tasks_per_socket.map_or_else(infinite, number),
        "minimum_cpus_per_node": number(job.min_cpus_per_node()),
        "minimum_tmp_disk_per_node": number(shape.tmp_disk.0),
        "memory_per_cpu": per_cpu, "memory_per_node": per_node,
        "memory_per_tres": text(job.memory_per_tres()), "cpus_per_tres": text(job.cpus_per_tres()),
        "tres_per_job": gres::write(&shape.gres_per_job),
        "tres_per_node": gres::write(&shape.gres_per_node),
        "tres_per_task": job.tres_per_task(), "tres_req_str": context.tres(&job.requested),
        "tres_alloc_str": text(run.map(|run| context.tres(&run.tres))),
        "billable_tres": or_unset(run.map(|run| run.tres.billing)),
        "features": text(job.features()), "prefer": text(shape.prefer.as_ref().map(|it| &it.text)),
        "licenses": job.licenses(), "licenses_allocated": job.licenses_held(),
        "required_nodes": hostlist::fold(&shape.required_nodes),
        "excluded_nodes": hostlist::fold(&shape.excluded_nodes),
        "shared": shared.iter().filter(|it| it.0).map(|it| it.1).collect_vec(),
    })
}

fn files(job: JobInfo) -> Value {
    let details = &job.details;
    let placed = |pattern: &Option<slotline_model::RawText>| {
        text(
            pattern
                .as_ref()
                .map(|it| details.work_dir.as_path().join(it.as_path()).display().to_string()),
        )
    };
    json!({
        "command": text(&details.command), "submit_line": text(&details.submit_line),
        "current_working_directory": text(&details.work_dir),
        "standard_input": text(job.input()), "standard_error": placed(&details.stderr),
        "standard_output":
            if details.stdout.is_some() { placed(&details.stdout) } else { text(job.output()) },
        "stdin_expanded": text(job.file(job.input())),
        "stdout_expanded": text(job.file(job.output())),
        "stderr_expanded": text(job.file(details.stderr.clone())),
    })
}

fn absent() -> Value {
    json!({
        "batch_features": "", "flags": [], "burst_buffer": "", "burst_buffer_state": "",
        "cluster_features": "", "container": "", "container_id": "", "container_type": "",
        "contiguous": false, "core_spec": 0, "thread_spec": 32766, "cores_per_socket": unset(),
        "cpu_frequency_minimum": unset(), "cpu_frequency_maximum": unset(),
        "cpu_frequency_governor": unset(), "cron": "", "delay_boot": number(0), "failed_node": "",
        "federation_origin": "", "federation_siblings_active": "", "federation_siblings_viable": "",
        "job_size_str": [], "max_cpus": number(0), "mcs_label": "", "memory_update_delay": 0,
        "memory_update_margin": 0, "network": "", "tasks_per_board": number(0),
        "priority_by_partition": [],
        "profile": ["NOT_SET"], "reboot": false, "required_switches": 0, "resize_time": number(0),
        "segment_size": 0, "selinux_context": "", "sockets_per_board": 0,
        "sockets_per_node": unset(), "system_comment": "", "tres_bind": "", "tres_freq": "",
        "tres_per_socket": "", "maximum_switch_wait_time": 0,
    })
}

/// CPUs are counted and not named, so no socket or core is listed.
fn resources(job: JobInfo) -> Value {
    let select = job.context.config.select;
    let unit = match select.unit {
        Unit::Node => "LINEAR".into(),
        unit => format!("CR_{unit:?}{}", if select.memory { "_MEMORY" } else { "" }).to_uppercase(),
    };
    let on_node = |(index, grant): (usize, &NodeGrant)| {
        json!({
            "index": index, "name": grant.node, "cpus": { "count": grant.cpus, "used": 0 },
            "memory": { "used": 0, "allocated": grant.memory }, "sockets": [],
        })
    };
    json!({
        "select_type": [unit],
        "nodes": {
            "count": job.nodes().len(), "select_type": ["ONE_ROW"], "list": job.node_list(),
            "whole": job.exclusive() != "NO",
            "allocation": job.nodes().iter().enumerate().map(on_node).collect_vec(),
        },
        "cpus": job.tres().cpus, "threads_per_core": or_unset(job.ask.shape.threads_per_core),
    })
}

pub fn step(job: JobInfo, step: &Step) -> Value {
    json!({
        "id": format!("{}.{}", job.id, step.id), "name": step.name, "user_id": job.owner.uid,
        "state": [status::of(job.state.status()).name], "partition": job.partition(),
        "nodes": hostlist::fold(&step.nodes), "number_cpus": step.tres.cpus,
        "number_tasks": step.tasks,
        "start_time": moment(step.started), "run_time": step.elapsed(job.context.now).0,
        "time_limit": infinite(), "submit_line": text(&step.submit_line),
        "cluster": job.context.config.cluster_name,
        "tres": { "allocation": job.context.tres(&step.tres) },
    })
}

/// A hold that has a state of its own is a flag after `PENDING`.
fn states(job: JobInfo) -> Vec<&'static str> {
    let (base, shown) = (job.state.status(), job.status());
    [base]
        .into_iter()
        .chain((shown != base).then_some(shown))
        .map(|it| status::of(it).name)
        .collect()
}
