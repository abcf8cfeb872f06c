//! Requests about accounts, users and QOSes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slotline_model::{Accounts, AssocId, Spent, Tres, Uid};

use super::Backdrop;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribeAccounts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountsView {
    pub backdrop: Backdrop,
    pub accounts: Accounts,
    pub standings: BTreeMap<AssocId, Standing>,
    /// An account's includes all that is below it.
    pub association_loads: BTreeMap<AssocId, Load>,
    pub qos_loads: BTreeMap<String, QosLoad>,
}

/// An association's place under Fair Tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Its part of the shares of it and its siblings.
    pub shares: f64,
    /// Its part of the cluster's usage.
    pub normalised_usage: f64,
    /// Its part of the usage of it and its siblings.
    pub effective_usage: f64,
    /// `shares` over `effective_usage`. None is infinite.
    pub level: Option<f64>,
    /// A user's rank over the number of users.
    pub fair_share: Option<f64>,
}

/// What counts against limits just now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    pub running: u64,
    pub submitted: u64,
    pub accruing: u64,
    /// Its nodes are distinct ones.
    pub tres: Tres,
    pub run_minutes: Tres,
    /// Decayed, with what running jobs have used so far.
    pub spent: Spent,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QosLoad {
    pub total: Load,
    pub accounts: BTreeMap<String, Load>,
    pub users: BTreeMap<Uid, Load>,
}

/// A change by sacctmgr.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditAccounts {
    /// Say what would change, and change nothing: sacctmgr asks before it commits.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountsEdited {}

/// Why a change by sacctmgr is refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum AccountsRefusal {
    #[error("QOS preemption would form a loop")]
    PreemptionLoop,
}
