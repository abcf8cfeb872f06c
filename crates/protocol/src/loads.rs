//! Reading the accounts, with what each has used.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slotline_model::{Accounts, AssocId, Spent, Standing, Tres, Uid};

use super::ReplyHeader;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribeAccounts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountsView {
    pub header: ReplyHeader,
    pub accounts: Accounts,
    pub standings: BTreeMap<AssocId, Standing>,
    /// An account's includes all that is below it.
    pub association_loads: BTreeMap<AssocId, Load>,
    pub qos_loads: BTreeMap<String, QosLoad>,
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
