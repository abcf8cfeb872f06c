//! What squeue can say of a job, and of a step.

use std::borrow::Cow;

use slotline_model::{JobId, Reason, Seconds, Status, Step, StepId, TimeLimit, Timestamp};
use slotline_protocol::{JobOutlook, JobView, Member, PlannedStart};
use slotline_syntax::{gres, hostlist};

use crate::info::{self, JobInfo, fraction, short_limit, short_time};
use crate::table::{Cell, Column, columns};
use crate::wording::{self, status};

// The formats that are used where the user gives none.
pub const DEFAULT_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
pub const LONG_FORMAT: &str = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
pub const STARTS_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
pub const STEPS_FORMAT: &str = "%.15i %.8j %.9P %.8u %.9M %N";

/// The columns whose values come from the plan.
pub const REASONS: &[&str] = &["Reason", "ReasonList"];
pub const STARTS: &[&str] = &["StartTime", "EndTime", "SchedNodes"];

/// Those that a sample of alike jobs and one of their members can fill between them.
#[rustfmt::skip]
pub const OUTLINED: &[&str] = &[
    "Account", "ArrayJobID", "ArrayTaskID", "JobArrayID", "JobID", "MinMemory", "Name", "NodeList",
    "NumCPUs", "NumNodes", "Partition", "Priority", "PriorityLong", "QOS", "Reason", "ReasonList",
    "Reservation", "SchedNodes", "StartTime", "State", "StateCompact", "TimeLimit", "TimeUsed",
    "tres-per-node", "UserID", "UserName",
];

#[derive(Clone, Copy)]
pub struct JobRow<'a> {
    /// The job itself or, for one of several alike, their sample.
    job: JobInfo<'a>,
    member: Option<&'a Member>,
    priority: u32,
    reason: Option<&'a Reason>,
    planned: Option<&'a PlannedStart>,
    /// The one of its partitions that this row is for.
    partition: Option<&'a str>,
}

impl<'a> JobRow<'a> {
    pub fn of_job(
        job: JobInfo<'a>,
        JobView { priority, reason, planned, .. }: &'a JobView,
    ) -> Self {
        let (reason, planned) = (reason.as_ref(), planned.as_deref());
        Self { job, member: None, priority: *priority, reason, planned, partition: None }
    }

    pub fn of_member(sample: JobInfo<'a>, member: &'a Member) -> Self {
        let JobOutlook { priority, reason, planned } = &member.outlook;
        let (member, reason, planned) = (Some(member), reason.as_ref(), planned.as_deref());
        Self { job: sample, member, priority: *priority, reason, planned, partition: None }
    }

    /// A row for each of its partitions.
    pub fn by_partition(self) -> impl Iterator<Item = Self> {
        self.job.job.partitions().iter().map(move |name| Self { partition: Some(name), ..self })
    }

    pub fn id(&self) -> JobId {
        self.member.map_or(self.job.id, |member| member.id)
    }

    fn label(&self) -> Cell<'static> {
        self.member
            .map_or_else(|| self.job.label(), |it| info::label(it.id.to_string(), it.id, None))
    }

    fn time_limit(&self) -> TimeLimit {
        self.member.map_or(self.job.ask.time_limit, |member| member.time_limit)
    }

    fn status(&self) -> &'static status::Words {
        status::of(self.job.status())
    }

    fn date(&self, moment: impl Into<Option<Timestamp>>) -> Cell<'static> {
        self.job.context.date(moment, "N/A")
    }

    fn planned(&self) -> Option<Timestamp> {
        self.planned.map(|slot| slot.start.at)
    }

    fn end(&self) -> Cell<'static> {
        let absent = if self.job.run.is_some() { "NONE" } else { "N/A" };
        self.job.context.date(self.job.end(self.planned()), absent)
    }

    fn reason(&self) -> Cow<'static, str> {
        wording::reason(&self.job, self.reason)
    }

    fn nodes_or_reason(&self) -> String {
        use Status::{Deadline, Failed, OutOfMemory, Pending, Timeout};
        match self.job.state.status() {
            Pending | Failed | Timeout | Deadline | OutOfMemory => {
                ["(", &self.reason(), ")"].concat()
            }
            _ => self.job.node_list(),
        }
    }

    fn elapsed(&self) -> Seconds {
        self.job.elapsed(self.job.context.now)
    }

    fn time_left(&self) -> TimeLimit {
        let left = |limit: Seconds| TimeLimit::Limited((limit - self.elapsed()).max(Seconds::ZERO));
        self.job.ask.time_limit.length().map_or(TimeLimit::Unlimited, left)
    }

    fn waited(&self) -> Seconds {
        self.job.started().or(self.job.ended).unwrap_or(self.job.context.now) - self.job.submitted
    }

    fn threads(&self) -> Cell<'static> {
        Cell::or(self.job.ask.shape.threads_per_core, "*")
    }
}

fn or_none<'a>(value: impl Into<Cell<'a>>) -> Cell<'a> {
    Cell::filled(value, "N/A")
}

pub fn of_jobs<'a>() -> Vec<Column<JobRow<'a>>> {
    columns! { r: JobRow<'a>;
        "Account" % 'a' as "ACCOUNT" => Cell::or_null(&r.job.ask.account);
        "AccrueTime" as "ACCRUE_TIME" => r.date(r.job.accruing);
        "admin_comment" as "ADMIN_COMMENT" => Cell::or_null(&r.job.details.admin_comment);
        "AllocNodes" as "ALLOC_NODES" => &r.job.details.submit_host;
        "AllocSID" as "ALLOC_SID" => r.job.details.submit_session;
        "ArrayJobID" % 'F' as "ARRAY_JOB_ID" => r.member.map_or(r.job.array_id(), |it| it.id).0;
        "ArrayTaskID" % 'K' as "ARRAY_TASK_ID" => or_none(r.job.task_label());
        "AssocID" as "ASSOC_ID"
            => r.job.run.as_ref().and_then(|run| run.association).unwrap_or_default().0;
        "BatchFlag" as "BATCH_FLAG" => r.job.is_batch();
        "BatchHost" % 'B' as "EXEC_HOST" => Cell::or(r.job.batch_host(), "n/a");
        "BoardsPerNode" as "BOARDS_PER_NODE" => "0";
        "BurstBuffer" as "BURST_BUFFER" => "(null)";
        "BurstBufferState" as "BURST_BUFFER_STATE" => "(null)";
        "Cluster" as "CLUSTER" => &r.job.context.config.cluster_name;
        "ClusterFeature" as "CLUSTER_FEATURES" => "(null)";
        "Command" % 'o' as "COMMAND" => Cell::or_null(&r.job.details.command);
        "Comment" % 'k' as "COMMENT" => Cell::or_null(&r.job.details.comment);
        "Container" as "CONTAINER" => "(null)";
        "Contiguous" % 'O' as "CONTIGUOUS" => "0";
        "Cores" % 'I' as "CORES_PER_SOCKET" => "*";
        "CoreSpec" % 'X' as "CORE_SPEC" => "N/A";
        "cpus-per-task|CPUsPerTask" as "CPUS_PER_TASK" => r.job.cpus_per_task();
        "cpus-per-tres" as "CPUS_PER_TRES" => or_none(r.job.cpus_per_tres());
        "Deadline" as "DEADLINE" => r.date(r.job.deadline);
        "DelayBoot" as "DELAY_BOOT" => "0:00";
        "Dependency" % 'E' as "DEPENDENCY" => Cell::or_null(r.job.remaining_dependency());
        "DerivedEC" as "DERIVED_EC" => wording::exit_code(r.job.derived_exit);
        "EligibleTime" as "ELIGIBLE_TIME" => r.date(r.job.eligible);
        "EndTime" % 'e' as "END_TIME" => r.end();
        "ExcNodes" % 'x' as "EXC_NODES" => hostlist::fold(&r.job.ask.shape.excluded_nodes);
        "Exclusive" as "EXCLUSIVE" => r.job.exclusive();
        "exit_code" as "EXIT_CODE" => wording::exit_code(r.job.exit);
        "Extra" as "EXTRA" => Cell::or_null(&r.job.details.extra);
        "Feature" % 'f' as "FEATURES" => Cell::or_null(r.job.features());
        "GroupID" % 'G' as "GROUP" => r.job.owner.gid.0;
        "GroupName" % 'g' as "GROUP" => r.job.context.group(r.job.owner.gid);
        "HetJobID" as "HET_JOB_ID" => or_none(r.job.het.map(|it| it.leader.0));
        "HetJobIDSet" as "HET_JOB_ID_SET" => or_none(r.job.het_id_set());
        "HetJobOffset" as "HET_JOB_OFFSET" => or_none(r.job.het.map(|it| it.offset));
        "JobArrayID" % 'i' as "JOBID" => r.label();
        "JobID" % 'A' as "JOBID" => r.id().0;
        "LastSchedEval" as "LAST_SCHED_EVAL" => r.date(r.job.started().unwrap_or(r.job.context.now));
        "Licenses" % 'W' as "LICENSES" => Cell::or_null(r.job.licenses());
        "MaxCPUs" as "MAX_CPUS" => r.job.tres().cpus;
        "MaxNodes" as "MAX_NODES"
            => r.job.ask.shape.nodes.map_or(r.job.tres().nodes, |it| it.max.into());
        "MCSLabel" as "MCSLABEL" => "(null)";
        "mem-per-tres" as "MEM_PER_TRES" => or_none(r.job.memory_per_tres());
        "MinCpus" % 'c' as "MIN_CPUS" => r.job.min_cpus_per_node();
        "MinMemory" % 'm' as "MIN_MEMORY" => r.job.min_memory();
        "MinTime" as "TIME_MIN" => short_time(r.job.ask.time_min.unwrap_or_default());
        "MinTmpDisk" % 'd' as "MIN_TMP_DISK" => r.job.context.size(r.job.ask.shape.tmp_disk.0);
        "Name" % 'j' as "NAME" => r.member.map_or(&r.job.name, |it| &it.name);
        "Network" as "NETWORK" => "(null)";
        "Nice" % 'y' as "NICE" => r.job.ask.nice;
        "NodeList" % 'N' as "NODELIST" => r.job.node_list();
        "NTPerBoard" as "NTASKS_PER_BOARD" => "0";
        "NTPerCore" as "NTASKS_PER_CORE" => Cell::or(r.job.ask.shape.tasks_per_core, "N/A");
        "NTPerNode" as "NTASKS_PER_NODE" => r.job.ask.shape.tasks_per_node.unwrap_or(0);
        "NTPerSocket" as "NTASKS_PER_SOCKET" => Cell::or(r.job.ask.shape.tasks_per_socket, "N/A");
        "NumCPUs" % 'C' as "CPUS" => r.job.tres().cpus;
        "NumNodes" % 'D' as "NODES" => r.job.tres().nodes;
        "NumTasks" as "TASKS" => r.job.task_count();
        "Origin" as "ORIGIN" => "NA";
        "OriginRaw" as "ORIGIN_RAW" => "NA";
        "OverSubscribe" % 'h' as "OVER_SUBSCRIBE" => r.job.oversubscribe();
        "Partition" % 'P' as "PARTITION" => r.partition.map_or_else(|| r.job.partition(), Cow::from);
        "PendingTime" as "PENDING_TIME" => r.waited().0;
        "PreemptTime" as "PREEMPT_TIME" => r.date(r.job.run.as_ref().and_then(|run| run.preempted));
        "Prefer" as "PREFER" => Cell::or_null(r.job.ask.shape.prefer.as_ref().map(|it| &it.text));
        "Priority" % 'p' as "PRIORITY"
            => Cell::ranked(format!("{:.14}", fraction(r.priority)), r.priority);
        "PriorityLong" % 'Q' as "PRIORITY" => r.priority;
        "Profile" as "PROFILE" => "NotSet";
        "QOS" % 'q' => r.job.job.ask.qos_list();
        "Reason" % 'r' as "REASON" => r.reason();
        "ReasonList" % 'R' as "NODELIST(REASON)" => r.nodes_or_reason();
        "Reboot" as "REBOOT" => "NO";
        "ReqNodes" % 'n' as "REQ_NODES" => hostlist::fold(&r.job.ask.shape.required_nodes);
        "ReqSwitch" as "REQ_SWITCH" => "0";
        "Requeue" as "REQUEUE" => r.job.requeueable;
        "Reservation" % 'v' as "RESERVATION" => Cell::or_null(r.job.reservation());
        "ResizeTime" as "RESIZE_TIME" => "N/A";
        "RestartCnt" as "RESTART_COUNT" => r.job.restarts;
        "ResvPort" as "RESERVED_PORTS" => "(null)";
        "SchedNodes" % 'Y' as "SCHEDNODES"
            => Cell::or_null(r.planned.map(|it| hostlist::fold(&it.nodes)));
        "SCT" % 'z' as "S:C:T" => format!("*:*:{}", r.threads());
        "SiblingsActive" as "ACTIVE_SIBLINGS" => "NA";
        "SiblingsActiveRaw" as "ACTIVE_SIBLINGS_RAW" => "NA";
        "SiblingsViableRaw" as "VIABLE_SIBLINGS_RAW" => "NA";
        "SiblingsViable" as "VIABLE_SIBLINGS" => "NA";
        "SLUID" % 's' => "N/A";
        "Sockets" % 'H' as "SOCKETS_PER_NODE" => "*";
        "SPerBoard" as "SOCKETS_PER_BOARD" => "0";
        "StartTime" % 'S' as "START_TIME" => r.date(r.job.start(r.planned()));
        "State" % 'T' as "STATE" => Cell::tinted(r.status().name, r.status().tint);
        "StateCompact" % 't' as "ST" => Cell::tinted(r.status().code, r.status().tint);
        "STDERR" => or_none(r.job.file(r.job.details.stderr.clone().or_else(|| r.job.output())));
        "STDIN" => or_none(r.job.file(r.job.input()));
        "STDOUT" => or_none(r.job.file(r.job.output()));
        "SubmitTime" % 'V' as "SUBMIT_TIME" => r.date(r.job.submitted);
        "system_comment" as "SYSTEM_COMMENT" => "(null)";
        "Threads" % 'J' as "THREADS_PER_CORE" => r.threads();
        "TimeLeft" % 'L' as "TIME_LEFT" => short_limit(r.time_left(), "UNLIMITED");
        "TimeLimit" % 'l' as "TIME_LIMIT" => short_limit(r.time_limit(), "UNLIMITED");
        "TimeUsed" % 'M' as "TIME" => short_time(r.elapsed());
        "tres-alloc|tres" as "TRES_ALLOC" => r.job.context.tres(r.job.tres());
        "tres-bind" as "TRES_BIND" => "N/A";
        "tres-freq" as "TRES_FREQ" => "N/A";
        "tres-per-job" as "TRES_PER_JOB" => or_none(gres::write(&r.job.ask.shape.gres_per_job));
        "tres-per-node|gres" % 'b' as "TRES_PER_NODE"
            => or_none(gres::write(&r.job.ask.shape.gres_per_node));
        "tres-per-socket" as "TRES_PER_SOCKET" => "N/A";
        "tres-per-task" as "TRES_PER_TASK" => or_none(r.job.tres_per_task());
        "UserID" % 'U' as "UID" => r.job.owner.uid.0;
        "UserName" % 'u' as "USER" => &r.job.owner.name;
        "Wait4Switch" as "WAIT4SWITCH" => "0:00";
        "WCKey" % 'w' as "WCKEY" => Cell::or_null(&r.job.details.wckey);
        "WorkDir" % 'Z' as "WORK_DIR" => &r.job.details.work_dir;
    }
}

pub struct StepRow<'a> {
    pub job: JobInfo<'a>,
    pub step: &'a Step,
}

impl StepRow<'_> {
    /// Here the batch script sorts after the numbered steps.
    fn label(&self) -> Cell<'static> {
        let number = match self.step.id {
            StepId::Numbered(number) => number,
            StepId::Batch | StepId::Interactive => u32::MAX,
        };
        let rank = u64::from(self.job.id.0) << 32 | u64::from(number);
        Cell::ranked(self.job.step_label(self.step), rank)
    }
}

pub fn of_steps<'a>() -> Vec<Column<StepRow<'a>>> {
    columns! { r: StepRow<'a>;
        "ArrayJobID" as "ARRAY_JOB_ID" => r.job.array_id().0;
        "ArrayTaskID" as "ARRAY_TASK_ID" => or_none(r.job.task_label());
        "Cluster" as "CLUSTER" => &r.job.context.config.cluster_name;
        "JobID" as "JOBID" => r.job.id.0;
        "Nodes" % 'N' as "NODELIST" => hostlist::fold(&r.step.nodes);
        "NumCPUs" as "NUM_CPUS" => r.step.tres.cpus;
        "NumTasks" % 'A' as "TASKS" => r.step.tasks;
        "Partition" % 'P' as "PARTITION" => r.job.partition();
        "StartTime" % 'S' as "START_TIME" => r.job.context.date(r.step.started, "N/A");
        "StepID" % 'i' as "STEPID" => r.label();
        "StepName" % 'j' as "NAME" => &r.step.name;
        "StepState" as "STATE" => status::of(r.job.state.status()).name;
        "TimeLimit" % 'l' as "TIME_LIMIT" => "UNLIMITED";
        "TimeUsed" % 'M' as "TIME" => short_time(r.step.elapsed(r.job.context.now));
        "tres-per-step" % 'b' as "TRES_PER_JOB" => "(null)";
        "UserID" % 'U' as "UID" => r.job.owner.uid.0;
        "UserName" % 'u' as "USER" => &r.job.owner.name;
    }
}
