//! Changes to accounts, users and QOSes.

use serde::{Deserialize, Serialize};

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
