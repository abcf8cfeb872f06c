//! strigger's requests.

use serde::{Deserialize, Serialize};
use slotline_model::{JobId, Seconds, Uid};

/// A program that is run when something happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub cause: TriggerCause,
    /// How long after its cause. Only one on a time limit may come before.
    pub offset: Seconds,
    /// The program's whole path, and its first arguments.
    pub command: Vec<String>,
    /// It stays once it has run.
    pub permanent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TriggerCause {
    /// One of these nodes comes to be so. With no names, any node.
    Nodes(NodeCondition, Vec<String>),
    JobEnd(JobId),
    TimeLimit(JobId),
    Reconfigure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeCondition {
    Down,
    /// Not down.
    Up,
    Draining,
    Drained,
    /// Neither down nor draining nor drained.
    Resumed,
}

impl TriggerCause {
    pub fn job(&self) -> Option<JobId> {
        match *self {
            Self::JobEnd(id) | Self::TimeLimit(id) => Some(id),
            Self::Nodes(..) | Self::Reconfigure => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetTrigger(pub Trigger);

/// Removes those with these ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClearTriggers(pub Vec<u32>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListTriggers;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriggerView {
    pub id: u32,
    pub owner: Uid,
    pub trigger: Trigger,
}
