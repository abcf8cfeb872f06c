//! Reading the plan: why one job waits, and when all are to run.
//!
//! A job that `PrivateData` keeps from the caller is still there, as what it holds and until when,
//! but has no [`JobTag`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slotline_model::{
    Event, GresAsk, Job, JobEvent, JobRef, Limit, Memory, NodeGrant, NodeRange, Outage, Reason,
    Reservation, Seconds, Status, TimeLimit, Timestamp, Tres,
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
    /// Where it would go, even if it is too deep in the queue to hold that.
    pub slot: Option<Slot>,
    pub holds_slot: bool,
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
    pub from: Option<Timestamp>,
    /// None if it has no time limit.
    pub until: Option<Timestamp>,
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
    pub start: Timestamp,
    /// How many jobs it would preempt.
    pub victims: usize,
}

impl Suggestion {
    /// A start that is further off than this waits for a job with no time limit, which is planned
    /// to end a year after it began.
    pub const FORESEEABLE: Seconds = Seconds(Seconds::YEAR.0 / 2);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remedy {
    Release,
    BeginNow,
    NoDependency,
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
            Self::NoDependency => pending.dependency = Some(None),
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
    /// The jobs that have resources, then the slots in the order of the queue.
    pub bookings: Vec<Booking>,
    /// The limits and licenses that the bookings count against.
    pub caps: Vec<Cap>,
    pub reservations: Vec<Reservation>,
    pub outages: BTreeMap<String, Outage>,
    /// How many pending jobs hold no slot.
    pub unplanned: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Booking {
    pub job: Option<JobTag>,
    pub status: Status,
    pub start: Timestamp,
    pub end: Timestamp,
    /// It has no time limit, so its end is only a convention.
    pub endless: bool,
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
