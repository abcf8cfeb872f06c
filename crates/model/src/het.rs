//! Heterogeneous jobs: several jobs, the components, that start together and end with the first.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::JobId;

/// As in Slurm.
pub const MAX_COMPONENTS: usize = 128;

/// A job's place among the components. Their ids follow the leader's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HetPart {
    /// The first component, which runs the script or holds the lease.
    pub leader: JobId,
    pub offset: u32,
    pub size: u32,
}

impl HetPart {
    pub fn id_at(self, offset: u32) -> Option<JobId> {
        (offset < self.size).then(|| JobId(self.leader.0 + offset))
    }

    pub fn ids(self) -> impl Iterator<Item = JobId> {
        (0..self.size).filter_map(move |offset| self.id_at(offset))
    }

    pub fn id_range(self) -> RangeInclusive<JobId> {
        self.leader..=JobId(self.leader.0 + self.size - 1)
    }
}
