//! The records of jobs and steps.

use itertools::Itertools;
use slotline_model::{Memory, NodeGrant, Step, StepId, TaskSet, Timestamp};
use slotline_protocol::JobView;
use slotline_syntax::{array, gres, hostlist, mail, time};

use super::record::{Record, record};
use crate::info::{self, JobInfo, ListingContext, NodeInfo};
use crate::table::Cell;
use crate::wording::{self, status};

pub fn record(view: &JobView, context: &ListingContext, details: bool) -> Record {
    let job = JobInfo::new(&view.job, context);
    let by_node = details.then(|| allocation(job)).filter(|_| job.run.is_some());
    heading(job)
        .and([standing(job, view, details), times(job, view), placement(job, view)])
        .and(by_node)
        .and([request(job), files(job), extras(job)])
}

fn heading(job: JobInfo) -> Record {
    let mut fields = vec![("JobId", job.id.0.into())];
    if let Some(array) = &job.array {
        fields
            .extend([("ArrayJobId", array.id.0.into()), ("ArrayTaskId", job.task_label().into())]);
        fields.extend(array.throttle.map(|tasks| ("ArrayTaskThrottle", tasks.into())));
    }
    if let Some(het) = job.het {
        fields.extend([("HetJobId", het.leader.0.into()), ("HetJobOffset", het.offset.into())]);
    }
    fields.push(("JobName", (&job.job.name).into()));
    let mut record = Record(Vec::new());
    record.line(&fields);
    record.and([record! { [job.het.is_some()] "HetJobIdSet" = job.het_id_set(); }])
}

fn standing(job: JobInfo, view: &JobView, details: bool) -> Record {
    let owner = &job.owner;
    let mut record = record! {
        "UserId" = format!("{}({})", owner.name, owner.uid),
        "GroupId" = format!("{}({})", job.context.group(owner.gid), owner.gid), "MCS_label" = "N/A";
    };
    let mut fields = vec![
        ("Priority", view.priority.into()),
        ("Nice", job.ask.nice.into()),
        ("Account", Cell::or_null(&job.ask.account)),
        ("QOS", job.job.ask.qos_list().into()),
    ];
    fields.extend(job.details.wckey.as_ref().map(|key| ("WCKey", key.into())));
    record.line(&fields);
    record.and([record! {
        "JobState" = status::of(job.status()).name,
        "Reason" = wording::reason(&job, view.reason.as_ref()).replace(' ', "_"),
        "Dependency" = Cell::or_null(job.remaining_dependency());
        "Requeue" = job.requeueable, "Restarts" = job.restarts, "BatchFlag" = job.is_batch(),
        "Reboot" = "0", "ExitCode" = wording::exit_code(job.exit);
        [details] "DerivedExitCode" = wording::exit_code(job.derived_exit);
    }])
}

fn times(job: JobInfo, view: &JobView) -> Record {
    let (context, run) = (job.context, job.run.as_ref());
    let date = |moment: Option<Timestamp>| context.date(moment, "Unknown");
    let planned = view.planned.as_ref().map(|slot| slot.start.at);
    let (toggled, preempted) = (run.and_then(|it| it.toggled), run.and_then(|it| it.preempted));

    record! {
        "RunTime" = time::write(job.elapsed(context.now)),
        "TimeLimit" = time::write_limit(job.ask.time_limit),
        "TimeMin" = Cell::or(job.ask.time_min.map(time::write), "N/A");
        "SubmitTime" = date(Some(job.submitted)), "EligibleTime" = date(job.eligible);
        "AccrueTime" = date(job.accruing);
        "StartTime" = date(job.start(planned)), "EndTime" = date(job.end(planned)),
        "Deadline" = context.date(job.deadline, "N/A");
        [view.preemptible_from.or(preempted).is_some()]
        "PreemptEligibleTime" = context.date(view.preemptible_from, "None"),
        "PreemptTime" = context.date(preempted, "None");
        "SuspendTime" = context.date(toggled, "None"),
        "SecsPreSuspend" = job.ran_before_suspension().0,
        "LastSchedEval" = date(job.started().or(job.ended).or(Some(context.now))),
        "Scheduler" = if run.is_some_and(|run| run.backfilled) { "Backfill" } else { "Main" };
    }
}

fn placement(job: JobInfo, view: &JobView) -> Record {
    let (shape, details, context) = (&job.ask.shape, &job.details, job.context);
    let nodes = match shape.nodes.filter(|_| job.run.is_none()) {
        Some(range) => format!("{}-{}", range.min, range.max),
        None => job.tres().nodes.to_string(),
    };
    let planned = view.planned.as_ref().map(|slot| hostlist::fold(&slot.nodes));
    let [per_socket, per_core] =
        [shape.tasks_per_socket, shape.tasks_per_core].map(|it| Cell::or(it, "*"));
    record! {
        "Partition" = job.partition(),
        "AllocNode:Sid" = format!("{}:{}", details.submit_host, details.submit_session);
        "ReqNodeList" = Cell::or_null(hostlist::fold(&shape.required_nodes)),
        "ExcNodeList" = Cell::or_null(hostlist::fold(&shape.excluded_nodes));
        [planned.is_none()] "NodeList" = job.node_list();
        [planned.is_some()] "NodeList" = "", "SchedNodeList" = &planned;
        [job.run.is_some()] "BatchHost" = job.batch_host();
        "NumNodes" = nodes, "NumCPUs" = job.tres().cpus, "NumTasks" = job.task_count(),
        "CPUs/Task" = job.cpus_per_task(),
        "ReqB:S:C:T" = format!("0:0:*:{}", Cell::or(shape.threads_per_core, "*"));
        "ReqTRES" = context.tres(&job.requested);
        "AllocTRES" = Cell::or_null(job.run.as_ref().map(|run| context.tres(&run.tres)));
        "Socks/Node" = "*",
        "NtasksPerN:B:S:C" = format!("{}:0:{per_socket}:{per_core}", shape.tasks_per_node.unwrap_or(0)),
        "CoreSpec" = "*";
    }
}

/// The first so many ids, for CPUs or cores that are counted and not named.
pub(super) fn ids(count: u32) -> String {
    array::write_ranges(&(0..count).collect::<TaskSet>())
}

fn allocation(job: JobInfo) -> Record {
    let devices = job.nodes().iter().flat_map(|grant| &grant.devices);
    let uuids =
        |grant: &NodeGrant| grant.devices.iter().filter_map(|it| it.uuid.as_ref()).join(",");
    // A job that an earlier release started has only a count.
    let cpu_ids = |grant: &NodeGrant| match grant.cpu_ids.is_empty() {
        true => ids(grant.cpus),
        false => array::write_ranges(&grant.cpu_ids),
    };
    let host_ids = |grant: &NodeGrant| {
        let threads: TaskSet = grant.host_cpus.iter().copied().collect();
        let matters = job.context.config.pins_jobs() && threads != grant.cpu_ids;
        matters.then(|| array::write_ranges(&threads))
    };
    let on_node = |grant: &NodeGrant| {
        record! {
            "  Nodes" = &grant.node, "CPU_IDs" = cpu_ids(grant), "Mem" = grant.memory.0,
            "GRES" = NodeInfo::granted(grant.devices.iter(), true);
            [host_ids(grant).is_some()] "  HostCPU_IDs" = host_ids(grant);
            [!uuids(grant).is_empty()] "  GPU_UUIDs" = uuids(grant);
        }
    };
    record! { "JOB_GRES" = Cell::or_null(NodeInfo::granted(devices, false)); }
        .and(job.nodes().iter().map(on_node))
}

fn request(job: JobInfo) -> Record {
    let shape = &job.ask.shape;
    let per_cpu = matches!(job.ask.memory, Memory::PerCpu(_));

    let mut record = Record(Vec::new());
    record.line(&[
        ("MinCPUsNode", job.min_cpus_per_node().into()),
        (if per_cpu { "MinMemoryCPU" } else { "MinMemoryNode" }, job.min_memory()),
        ("MinTmpDiskNode", job.context.size(shape.tmp_disk.0)),
    ]);
    record.and([record! {
        "Features" = Cell::or_null(job.features()), "DelayBoot" = "00:00:00";
        [shape.prefer.is_some()] "Prefer" = shape.prefer.as_ref().map(|it| &it.text);
        [job.reservation().is_some()] "Reservation" = job.reservation();
        "OverSubscribe" = job.oversubscribe(), "Exclusive" = job.exclusive(), "Contiguous" = "0",
        "Licenses" = Cell::or_null(job.licenses()),
        "LicensesAlloc" = Cell::or_null(job.licenses_held()),
        "Network" = "(null)";
    }])
}

fn files(job: JobInfo) -> Record {
    let details = &job.details;
    record! {
        "Command" = Cell::or_null(&details.command);
        "SubmitLine" = &details.submit_line;
        "WorkDir" = &details.work_dir;
        [details.admin_comment.is_some()] "AdminComment" = &details.admin_comment;
        [details.comment.is_some()] "Comment" = &details.comment;
        [details.extra.is_some()] "Extra" = &details.extra;
        [job.is_batch()] "StdErr" = job.file(details.stderr.clone());
        [job.is_batch()] "StdIn" = job.file(job.input());
        [job.is_batch()] "StdOut" = job.file(job.output());
    }
}

fn extras(job: JobInfo) -> Record {
    let (shape, details) = (&job.ask.shape, &job.details);
    record! {
        [shape.cpus_per_gpu.is_some()] "CpusPerTres" = job.cpus_per_tres();
        [job.memory_per_tres().is_some()] "MemPerTres" = job.memory_per_tres();
        [!shape.gres_per_job.is_empty()] "TresPerJob" = gres::write(&shape.gres_per_job);
        [!shape.gres_per_node.is_empty()] "TresPerNode" = gres::write(&shape.gres_per_node);
        [!job.tres_per_task().is_empty()] "TresPerTask" = job.tres_per_task();
        [!details.mail_events.is_empty()]
        "MailUser" = details.mail_user.as_ref().unwrap_or(&job.owner.name),
        "MailType" = mail::write(&details.mail_events);
    }
}

pub fn step(job: JobInfo, step: &Step) -> Record {
    let numbered = step.id != StepId::Batch;
    record! {
        "StepId" = job.step_label(step), "UserId" = job.owner.uid.0,
        "StartTime" = job.context.date(step.started, ""), "TimeLimit" = "UNLIMITED";
        "State" = status::of(job.state.status()).name, "Partition" = job.partition(),
        "NodeList" = hostlist::fold(&step.nodes);
        "Nodes" = step.nodes.len(), "CPUs" = step.tres.cpus, "Tasks" = step.tasks,
        "Name" = &step.name, "Network" = "(null)";
        "TRES" = Cell::or_null(job.context.tres(&step.tres));
        "ResvPorts" = "(null)";
        [!numbered] "CPUFreqReq" = "Default";
        [numbered] "CPUFreqReq" = "Default", "Dist" = info::layout(step);
    }
}
