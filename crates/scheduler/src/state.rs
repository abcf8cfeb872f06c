//! All that the scheduler knows, but for the queue.

use slotline_model::{Cluster, Job, Timestamp};

#[derive(Clone, Copy)]
pub struct State<'s> {
    pub cluster: &'s Cluster,
    /// The jobs that have resources. Of each, only what a store's allocations keep is read.
    pub holders: &'s [Job],
    pub now: Timestamp,
}
