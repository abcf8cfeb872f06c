//! What associations and QOSes have used, as fair-share and budgets count it.

use std::collections::BTreeMap;

use crate::{AssocId, Holder, Timestamp, TresKind, sparse};

sparse! {
    /// The usage of jobs that have ended. An account's includes all that is below it.
    pub struct Usage {
        /// The amounts have decayed up to this moment.
        pub as_of: Timestamp,
        /// Nothing from before this counts.
        pub reset: Timestamp,
        pub associations: BTreeMap<AssocId, Spent>,
        pub qoses: BTreeMap<String, Spent>,
    }
}

impl Usage {
    pub fn of(&self, holder: &Holder) -> Option<&Spent> {
        match holder {
            Holder::Association(id) => self.associations.get(id),
            Holder::Qos(name) => self.qoses.get(name),
        }
    }
}

sparse! {
    pub struct Spent {
        /// Billing units times seconds: sshare's RawUsage.
        pub raw: f64,
        pub wall_seconds: f64,
        pub tres_seconds: BTreeMap<TresKind, f64>,
    }
}

impl Spent {
    /// Whole minutes of one resource.
    pub fn minutes(&self, kind: &TresKind) -> u64 {
        self.tres_seconds.get(kind).map_or(0, |seconds| (seconds / 60.0) as u64)
    }
}
