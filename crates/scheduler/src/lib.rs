//! Plans every resource and every limit on one timeline.
//!
//! The scheduler is a pure function of a [`State`] and a [`Queue`]. [`decide`] says what happens
//! now; [`survey`], [`plan`] and [`diagnose`] run the same pass to say what will, and why not yet.
//!
//! From the bottom up: `timeline` counts amounts over time; `books` maps the cluster and its jobs
//! to counters; `placement` lays a job out on given room; `fit` searches for a time; `pass` takes
//! the queue in order.

mod blocker;
mod books;
mod decisions;
pub mod eligibility;
mod fit;
pub mod limits;
mod machine;
mod pass;
mod placement;
pub mod preemption;
pub mod priority;
mod queue;
mod route;
mod sandbox;
mod seat;
mod timeline;

pub use blocker::{Blocker, Bottleneck, Hold};
pub use decisions::{Advantage, Ahead, Decisions, Diagnosis, Move, Outlook, Slot};
pub use machine::{Machine, total};
pub use pass::{Depth, decide, diagnose, plan, survey, survey_entries};
pub use queue::{Class, ClassKey, Entry, InMemory, Position, Queue, Size};
pub use sandbox::Sandbox;
pub use seat::Seat;
use slotline_model::{Cluster, Job, Timestamp};

/// All that the scheduler knows, but for the queue.
#[derive(Clone, Copy)]
pub struct State<'s> {
    pub cluster: &'s Cluster,
    /// The jobs that have resources.
    pub holders: &'s [Job],
    /// GPUs that a process outside the queue is using, by index. They are handed out last.
    pub busy_gpus: &'s [u32],
    pub now: Timestamp,
}
