//! All the state that is not a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Accounts, Config, GpuOutages, Outage, Reservation, Usage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    /// As last loaded, with the changes that `scontrol` has made to it since.
    pub config: Config,
    pub accounts: Accounts,
    pub usage: Usage,
    /// By node. They outlast a reload of the configuration.
    pub outages: BTreeMap<String, Outage>,
    #[serde(default)]
    pub gpu_outages: GpuOutages,
    pub reservations: Vec<Reservation>,
}

impl Cluster {
    pub fn reservation(&self, name: &str) -> Option<&Reservation> {
        self.reservations.iter().find(|reservation| reservation.name == name)
    }
}
