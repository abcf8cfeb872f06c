//! What listings say of jobs and nodes, worked out once for all the commands that say it.

pub mod association;
mod context;
mod job;
mod node;
pub mod partition;
mod reservation;
mod values;

pub use context::ListingContext;
pub use job::JobInfo;
pub(crate) use job::{label, layout};
pub use node::{Activity, NodeInfo};
pub(crate) use reservation::license_counts;
pub use reservation::{RESERVATION_FLAGS, ReservationInfo, signed};
pub(crate) use values::{fraction, short_limit, short_time};
