//! Why a job waits, in a word.

use serde::{Deserialize, Serialize};

use crate::{Hold, Limit};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Held(Hold),
    Dependency,
    DependencyNeverSatisfied,
    BeginTime,
    /// It is the first in line for nodes that are busy.
    Resources,
    /// It is behind another job that waits for the same nodes.
    Priority,
    Licenses,
    ArrayThrottle,
    Limit(Box<Limit>),
    /// Its reservation has not begun.
    Reservation,
    ReservationDeleted,
    /// It would run into a maintenance reservation.
    Maintenance,
    /// It would run into a reservation that it is not in.
    NodesReserved,
    /// Without the nodes that are down or drained, too few are left.
    NodesUnavailable,
    /// It names these nodes, which are down or drained.
    RequiredNodesUnavailable(Vec<String>),
    PartitionDown,
    PartitionInactive,
    PartitionTimeLimit,
    PartitionNodeLimit,
    /// It asks for more than its partition has.
    PartitionConfig,
    /// No set of its partition's nodes has the shape that it asks for.
    BadConstraints,
    /// It asks for more memory than `MaxMemPerNode` or `MaxMemPerCPU`.
    MemoryLimit,
    InvalidAccount,
    InvalidQos,
    AccountNotAllowed,
    QosNotAllowed,
    /// Its association's fair share is below its QOS's `UsageThreshold`.
    UsageThreshold,
}
