//! Reading the plan: why one job waits, and when all are to run.
//!
//! A job that `PrivateData` keeps from the caller is still there, as what it holds and until when,
//! but has no [`JobTag`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slotline_model::{
    Estimate, Event, GresAsk, Job, JobEvent, JobId, JobRef, Limit, Memory, Moment, NodeGrant,
    NodeRange, Outage, Reason, Reservation, Status, TimeLimit, Timestamp, Tres, Withheld,
};

use super::{Action, Advantage, Bottleneck, JobUpdate, ReplyHeader, Slot, TimeChange};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobTag {
    /// As squeue prints it.
    pub id: String,
    pub name: String,
    pub user: String,
}

/// Of an array, it explains the tasks that wait, or else one that runs, or else one that failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explain(pub JobRef);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub header: ReplyHeader,
    pub job: Job,
    pub priority: u32,
    pub reason: Option<Reason>,
    /// Where it runs or would go, even if it does not hold that.
    pub slot: Option<Slot>,
    pub holds_slot: bool,
    pub likely: Likely,
    /// When the last task of its array is planned to end, and when that is likely.
    pub array_end: Option<End>,
    pub shortages: Vec<Shortage>,
    /// A few of the jobs that hold slots before it: those in its way, or else the first.
    pub rivals: Vec<Rival>,
    pub jobs_ahead: usize,
    /// What sets the limit that is its reason.
    pub setter: Option<Setter>,
    /// A few of the jobs that it depends on.
    pub awaited: Vec<(JobTag, Status)>,
    /// Those of its partitions' nodes that are out of service.
    pub outages: BTreeMap<String, Outage>,
    /// The latest things that have happened to it, oldest first.
    pub events: Vec<Event<JobEvent>>,
    /// Soonest start first.
    pub suggestions: Vec<Suggestion>,
}

/// When a job runs if all take their likely time, and not their limits. A time is missing unless it
/// rests on an estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Likely {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    /// The job's own.
    pub estimate: Option<Estimate>,
}

/// When something is planned to end, and when that is likely.
pub type End = (Moment, Option<Timestamp>);

/// When all have ended. That has a likely time only if each has.
pub fn last_of(ends: impl IntoIterator<Item = End>) -> Option<End> {
    ends.into_iter()
        .reduce(|last, next| (last.0.later(next.0), last.1.zip(next.1).map(|(a, b)| a.max(b))))
}

/// Something that the job needs more of than is free for the whole of its time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shortage {
    pub what: Bottleneck,
    /// The first few, running before planned.
    pub holders: Vec<Holding>,
    pub more_holders: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holding {
    pub job: Option<JobTag>,
    pub tres: Tres,
    /// None if it holds it already.
    pub from: Option<Moment>,
    /// None if it has no time limit, and nothing else tells.
    pub until: Option<Moment>,
    /// The one that `until` rests on.
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rival {
    pub job: Option<JobTag>,
    pub partition: String,
    pub priority: u32,
    pub by: Advantage,
    /// By how much it leads in each factor of priority where it does, the greatest lead first.
    pub leads: Vec<(String, f64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Setter {
    Account(String),
    User { user: String, account: String },
    Qos { name: String, of_partition: Option<String> },
}

/// A change that the caller may make, and what the plan says with it made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suggestion {
    pub remedy: Remedy,
    /// None for a job that could not run, if all that is sure is that it then could.
    pub start: Option<Timestamp>,
    /// How many jobs it would preempt.
    pub victims: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remedy {
    Release,
    BeginNow,
    Time(TimeLimit),
    Memory(Memory),
    CpusPerTask(u32),
    Tasks(u32),
    Nodes(u32),
    Gres(Vec<GresAsk>),
    Throttle(u32),
    Partition(String),
    Qos(String),
    Account(String),
    NoReservation,
    NoConstraint,
    AnyNodes,
}

impl Remedy {
    /// What makes it.
    pub fn action(self) -> Action {
        let mut update = JobUpdate::default();
        let pending = &mut update.pending;
        match self {
            Self::Release => return Action::Release,
            Self::BeginNow => pending.begin = Some(Timestamp::default()),
            Self::Time(limit) => update.time_limit = Some(TimeChange::To(limit)),
            Self::Memory(memory) => pending.memory = Some(memory),
            Self::CpusPerTask(cpus) => pending.cpus_per_task = Some(cpus),
            Self::Tasks(tasks) => pending.tasks = Some(tasks),
            Self::Nodes(nodes) => pending.nodes = Some(NodeRange::exactly(nodes)),
            Self::Gres(asks) => pending.gres_per_node = Some(asks),
            Self::Throttle(tasks) => update.array_throttle = Some(Some(tasks)),
            Self::Partition(name) => pending.partitions = Some(vec![name]),
            Self::Qos(name) => pending.qos = Some(name),
            Self::Account(name) => pending.account = Some(name),
            Self::NoReservation => pending.reservation = Some(None),
            Self::NoConstraint => pending.constraint = Some(None),
            Self::AnyNodes => pending.required_nodes = Some(Vec::new()),
        }
        Action::Update(Box::new(update))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribePlan;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanView {
    pub header: ReplyHeader,
    /// The jobs that have resources, then the queue in order, then those that wait on others.
    pub bookings: Vec<Booking>,
    /// The limits and licenses that the bookings count against.
    pub caps: Vec<Cap>,
    pub reservations: Vec<Reservation>,
    pub outages: BTreeMap<String, Outage>,
    /// The GPUs that no new job is given, by their key.
    #[serde(default)]
    pub withheld: BTreeMap<String, Withheld>,
    /// How many pending jobs have no booking.
    pub unplanned: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Booking {
    pub job: Option<JobTag>,
    /// The ids of its record and of its array, where it has a tag.
    pub ids: Option<(JobId, JobId)>,
    pub status: Status,
    /// It waits on other jobs or on the clock, and holds nothing.
    pub dependent: bool,
    /// How many tasks of an array run one after another in it.
    pub tasks: u64,
    pub start: Moment,
    pub end: Moment,
    pub limited: bool,
    pub likely: Likely,
    pub nodes: Vec<NodeGrant>,
    pub tres: Tres,
    /// Places among the caps, each with the amount that counts there.
    pub draws: Vec<(usize, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cap {
    /// `member` is the user or account whose sum it is, where each has its own.
    Limit {
        limit: Limit,
        setter: Setter,
        member: Option<String>,
    },
    License {
        name: String,
        count: u64,
    },
}
