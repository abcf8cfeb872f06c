//! Requests about jobs.

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use slotline_model::{
    ArrayExtent, ArraySpec, Constraint, Context, Dependency, Details, Exit, GresAsk, Hold, Job,
    JobId, JobRef, LicenseAsk, MailEvent, Mebibytes, Memory, Moment, NodeRange, RawText, Reason,
    Seconds, Shape, Sharing, Signal, Status, Step, SweepRow, TimeLimit, Timestamp, Uid,
};

use super::{Factors, Refusal, ReplyHeader, Slot};

/// The largest script that is taken, in bytes. It is Slurm's default too.
pub const MAX_SCRIPT_BYTES: usize = 4 << 20;
/// The largest environment, and the largest list of arguments, in bytes.
pub const MAX_ENVIRONMENT_BYTES: usize = 4 << 20;
/// The most jobs that one dependency may name.
pub const MAX_DEPENDENCIES: usize = 10_000;

/// A new job. What is left unset takes the cluster's default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Submit {
    pub name: String,
    pub payload: Payload,
    pub partitions: Vec<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<String>,
    pub shape: Shape,
    pub memory: Option<Memory>,
    pub time_limit: Option<TimeLimit>,
    pub time_min: Option<Seconds>,
    pub nice: i32,
    pub priority: Option<u32>,
    pub begin: Option<Timestamp>,
    pub deadline: Option<Timestamp>,
    pub hold: bool,
    pub requeue: Option<bool>,
    pub array: Option<ArraySpec>,
    /// What its tasks are told of their array, if they are only some of it.
    #[serde(default)]
    pub extent: Option<ArrayExtent>,
    /// One for each task, if `details` have a sweep.
    #[serde(default)]
    pub sweep_rows: Vec<SweepRow>,
    pub dependency: Option<Dependency>,
    pub kill_on_invalid_dependency: Option<bool>,
    /// Refuse with [`Refusal::NodesBusy`] unless it starts at once.
    pub immediate: bool,
    pub details: Details,
    /// The other components, if this is the leader of a heterogeneous job. They have its `payload`.
    #[serde(default)]
    pub followers: Vec<Submit>,
}

impl Submit {
    /// Itself, and then its followers.
    pub fn components(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.followers)
    }
}

/// See [`Work`](slotline_model::Work).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Payload {
    Batch {
        script: RawText,
        context: Context,
    },
    #[default]
    Leased,
    Detached,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submitted {
    /// As the scheduler's pass left it.
    pub job: Job,
    /// Of the whole array, or else 1.
    #[serde(default)]
    pub tasks: u64,
    pub cluster_name: String,
}

/// `--test-only`: where and when a job would start. Nothing is submitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WillRun(pub Submit);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forecast {
    /// The id that it would get.
    pub id: JobId,
    pub slot: PlannedStart,
}

/// A waiting job's place in the plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedStart {
    pub start: Moment,
    pub partition: String,
    pub nodes: Vec<String>,
    pub cpus: u64,
}

impl From<Slot> for PlannedStart {
    fn from(Slot { start, partition, nodes, tres, .. }: Slot) -> Self {
        Self {
            start,
            partition,
            nodes: nodes.into_iter().map(|it| it.node).collect(),
            cpus: tres.cpus,
        }
    }
}

/// Picks jobs. A job must pass every list that is not empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobFilter {
    /// Where this names some tasks of a shared record, the record is narrowed to those.
    pub ids: Vec<JobRef>,
    pub users: Vec<Uid>,
    pub names: Vec<String>,
    pub partitions: Vec<String>,
    pub accounts: Vec<String>,
    pub qoses: Vec<String>,
    pub reservations: Vec<String>,
    pub wckeys: Vec<String>,
    pub licenses: Vec<String>,
    /// Jobs that have any of these nodes.
    pub nodes: Vec<String>,
    pub statuses: Vec<Status>,
}

impl JobFilter {
    /// Whether its statuses let a job through that is in this one.
    pub fn admits(&self, status: Status) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&status)
    }
}

/// The live jobs, and those that ended within `MinJobAge`, by id. If the filter has one id and
/// there is no such job, that is [`Refusal::UnknownJob`]. A task that an array lacks is no error.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListJobs {
    pub filter: JobFilter,
    /// Also fetch the running steps.
    pub steps: bool,
    /// Leave the reasons and starts that need a plan unset, which saves making one.
    pub unplanned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobList {
    pub header: ReplyHeader,
    pub jobs: Vec<JobView>,
    pub steps: Vec<Step>,
}

/// A job with what the plan says of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobView {
    pub job: Job,
    /// Zero while it is held.
    pub priority: u32,
    /// Why it waits, if it is pending.
    pub reason: Option<Reason>,
    pub planned: Option<Box<PlannedStart>>,
    /// From when it may be preempted, if it runs and the cluster preempts.
    pub preemptible_from: Option<Timestamp>,
}

/// Accounting records, by array id and then task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListHistory {
    /// Its statuses pick the jobs that were in one of them at some time in the window.
    pub filter: JobFilter,
    /// Without ids or statuses, the window picks the jobs that were eligible or running in it.
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Also list the attempts that a requeue ended.
    pub all_attempts: bool,
    /// Whether an id stands for all of a heterogeneous job. With none, only a leader's does.
    #[serde(default)]
    pub whole_het: Option<bool>,
    pub steps: bool,
    #[serde(default)]
    pub page: Page,
}

/// A long history is read in parts, each in a transaction of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Page {
    #[default]
    All,
    /// The answer says what is left.
    First,
    Next(Unread),
}

impl Page {
    pub const RECORDS: usize = 250;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unread {
    /// In order. Not all need pass the filter.
    pub ids: Vec<JobId>,
    /// When those were listed. A task that has since left a shared record has a higher id.
    pub newest: JobId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    pub header: ReplyHeader,
    pub records: Vec<JobRecord>,
    /// The ids of the QOSes, by name.
    pub qos_ids: Vec<(String, u32)>,
    #[serde(default)]
    pub unread: Unread,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRecord {
    pub job: Job,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadScript(pub JobRef);

/// The environment, umask and limits that a batch job was submitted with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadContext(pub JobRef);

/// Does one thing to every job that the filter picks, in one transaction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActOnJobs {
    pub filter: JobFilter,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Cancels a job, or only the step that its reference names.
    Cancel,
    Signal(Signal, Recipients),
    /// An operator's hold is [`Hold::Admin`] unless `releasable` (`scontrol uhold`).
    Hold {
        releasable: bool,
    },
    Release,
    Requeue {
        hold: Option<Hold>,
    },
    Suspend,
    Resume,
    /// Puts the jobs ahead of their owner's others, in the order of the filter's ids.
    Top,
    Update(Box<JobUpdate>),
}

/// Which of a job's processes get a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipients {
    /// The numbered steps, or the one that the job's reference names.
    Steps,
    BatchShell,
    All,
}

/// The result for one of the filter's ids or, if it has none, for one job that it picked. An id
/// whose job the rest of the filter turns away has no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acted {
    pub job: JobRef,
    pub refusal: Option<Refusal>,
}

/// `scontrol update job`. An inner None clears the setting.
#[serde_with::apply(Option<Option<_>> =>
    #[serde(default, skip_serializing_if = "Option::is_none", with = "double_option")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobUpdate {
    pub name: Option<String>,
    pub comment: Option<Option<String>>,
    pub admin_comment: Option<Option<String>>,
    pub extra: Option<Option<String>>,
    pub wckey: Option<Option<String>>,
    pub mail_user: Option<String>,
    pub mail_events: Option<Vec<MailEvent>>,
    pub requeue: Option<bool>,
    pub array_throttle: Option<Option<u32>>,
    pub time_limit: Option<TimeChange>,
    /// The rest is only for pending jobs.
    pub pending: PendingUpdate,
}

#[serde_with::apply(Option<Option<_>> =>
    #[serde(default, skip_serializing_if = "Option::is_none", with = "double_option")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PendingUpdate {
    pub partitions: Option<Vec<String>>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<Option<String>>,
    pub time_min: Option<Seconds>,
    pub begin: Option<Timestamp>,
    pub deadline: Option<Timestamp>,
    pub dependency: Option<Option<Dependency>>,
    pub nice: Option<i32>,
    pub site_factor: Option<i32>,
    /// Zero holds the job.
    pub priority: Option<u32>,
    pub reset_accrue_time: bool,
    pub nodes: Option<NodeRange>,
    pub tasks: Option<u32>,
    /// `NumCPUs`: the least number of CPUs in all.
    pub cpus: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub min_cpus_per_node: Option<u32>,
    pub memory: Option<Memory>,
    pub tmp_disk: Option<Mebibytes>,
    pub sharing: Option<Sharing>,
    pub gres_per_node: Option<Vec<GresAsk>>,
    pub licenses: Option<Vec<LicenseAsk>>,
    pub constraint: Option<Option<Constraint>>,
    pub prefer: Option<Option<Constraint>>,
    pub required_nodes: Option<Vec<String>>,
    pub excluded_nodes: Option<Vec<String>>,
    pub work_dir: Option<RawText>,
    pub stdin: Option<RawText>,
    pub stdout: Option<RawText>,
    pub stderr: Option<RawText>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeChange {
    To(TimeLimit),
    /// Longer, or shorter if it is negative.
    By(Seconds),
    EndAt(Timestamp),
}

impl TimeChange {
    pub fn applied_to(self, job: &Job, now: Timestamp) -> TimeLimit {
        let limited = |length: Seconds| TimeLimit::Limited(length.max(Seconds::MINUTE));
        match (self, job.ask.time_limit) {
            (Self::To(limit), _) => limit,
            (Self::By(more), TimeLimit::Limited(length)) => limited(length + more),
            (Self::By(_), TimeLimit::Unlimited) => TimeLimit::Unlimited,
            (Self::EndAt(end), _) => limited(job.elapsed(now) + (end - now)),
        }
    }
}

/// srun or salloc is done with its allocation, whose exit is that of its command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReleaseAllocation {
    pub job: JobId,
    pub exit: Exit,
}

/// The priority of each waiting job in each of its partitions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListPriorities {
    pub filter: JobFilter,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PriorityList {
    pub header: ReplyHeader,
    pub rows: Vec<PriorityRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PriorityRow {
    pub job: Job,
    pub partition: String,
    pub priority: u32,
    pub factors: Factors,
}

impl PendingUpdate {
    pub fn moves_files(&self) -> bool {
        [&self.work_dir, &self.stdin, &self.stdout, &self.stderr].iter().any(|path| path.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clearing_a_setting_survives_the_socket() {
        let pending = PendingUpdate { dependency: Some(None), ..PendingUpdate::default() };
        let update = JobUpdate { comment: Some(None), pending, ..JobUpdate::default() };
        let sent = serde_json::to_string(&update).unwrap();
        assert_eq!(serde_json::from_str::<JobUpdate>(&sent).unwrap(), update);
    }
}
