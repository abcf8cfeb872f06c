//! Requests about nodes, partitions and reservations.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use slotline_model::{
    Constraint, DeviceGrant, Event, GresAsk, Mebibytes, NodeEvent, Outage, Reservation,
    ReservationFlag, Seconds, Timestamp, Tres, Withheld,
};

use super::{ListEdit, ReplyHeader};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribeCluster;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterView {
    pub header: ReplyHeader,
    /// One for each of the configuration's nodes, in the same order.
    pub nodes: Vec<NodeView>,
    /// What each of its partitions has in all, in the same order.
    pub partition_totals: Vec<Tres>,
    pub reservations: Vec<Reservation>,
    pub licenses_used: BTreeMap<String, u64>,
    pub next_job_id: u32,
    pub founded: Timestamp,
    /// When the configuration was last loaded.
    pub configured: Timestamp,
}

/// The latest events of the node with this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListNodeEvents(pub String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeEvents {
    pub now: Timestamp,
    pub outage: Option<Outage>,
    /// Oldest first.
    pub events: Vec<Event<NodeEvent>>,
}

/// What is happening on a node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeView {
    /// Those of suspended jobs are free. Never more than the node has.
    pub cpus: u32,
    pub memory: Mebibytes,
    pub devices: Vec<DeviceGrant>,
    /// The jobs that have a part of it, suspended ones too.
    pub jobs: u32,
    pub completing: bool,
    pub outage: Option<Outage>,
    /// Its GPUs that no new job is given, by their index.
    #[serde(default)]
    pub withheld: Vec<(u32, Withheld)>,
}

#[serde_with::apply(Option<Option<_>> =>
    #[serde(default, skip_serializing_if = "Option::is_none", with = "double_option")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UpdateNodes {
    pub names: Vec<String>,
    pub state: Option<NodeTransition>,
    pub reason: Option<String>,
    pub weight: Option<u32>,
    pub features: Option<Vec<String>>,
    /// An inner None clears the note.
    pub comment: Option<Option<String>>,
    pub extra: Option<Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeTransition {
    Drain,
    Down,
    /// Refused for a node that is in service.
    Resume,
    /// Back in service, whatever it was.
    Idle,
}

/// Takes GPUs out of service or, with no reason, puts them back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrainGpus {
    /// Each by its index, `NODE:INDEX`, UUID or PCI address.
    pub gpus: Vec<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditPartition {
    pub name: String,
    pub edit: Edit,
    /// Keys and values as on a partition's line in slurm.conf.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    #[default]
    Create,
    Update,
    Delete,
}

/// Replies with the reservation's name, which is made up if a new one has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EditReservation {
    pub name: Option<String>,
    pub edit: Edit,
    pub start: Option<Timestamp>,
    pub length: Option<ReservationLength>,
    /// The caller's, in which `start` was written.
    #[serde(default)]
    pub zone: Option<slotline_model::TimeZone>,
    pub nodes: Option<ListEdit<String>>,
    /// `Nodes=ALL`.
    pub all_nodes: bool,
    pub node_count: Option<u32>,
    /// `CoreCnt`, and `TRES=cpu=`: in all, over the nodes.
    pub cores: Option<u32>,
    pub cpus: Option<u32>,
    /// `TRES=gres/gpu=`: in all, over the nodes.
    #[serde(default)]
    pub gpus: Option<Vec<GresAsk>>,
    pub features: Option<Constraint>,
    pub partition: Option<String>,
    pub licenses: Option<BTreeMap<String, u64>>,
    /// In these lists a name after `-` is one that is denied.
    pub users: Option<ListEdit<String>>,
    pub accounts: Option<ListEdit<String>>,
    pub groups: Option<ListEdit<String>>,
    pub qoses: Option<ListEdit<String>>,
    pub partitions: Option<ListEdit<String>>,
    pub flags: Option<ListEdit<ReservationFlag>>,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReservationLength {
    Lasting(Seconds),
    Until(Timestamp),
    /// Longer, or shorter if it is negative.
    ChangedBy(Seconds),
}

/// Loads the configuration again, undoing the changes that were made to it by hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reconfigure;
