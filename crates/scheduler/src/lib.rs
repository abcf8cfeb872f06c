//! Plans every resource and every limit on one timeline.
//!
//! The scheduler is a pure function of a [`State`] and a [`Queue`]. [`decide`] says what happens
//! now; [`outlooks`], [`plan`] and [`diagnose`] run the same pass to say what will, and why not yet,
//! and [`forecast`] says what is likely.
//!
//! From the bottom up: `timeline` counts amounts over time; `planner` maps the cluster and its jobs
//! to counters; `placement` lays a job out on given room; `fit` searches for a time; `pass` takes
//! the queue in order, with [`estimates`] for the jobs that have no limit.
//! Before the queue stands [`admission`], and [`transitions`] applies what a
//! pass decides, for the controller and the simulator alike.

pub mod admission;
mod blocker;
mod cpu_ids;
mod decisions;
pub mod eligibility;
pub mod estimates;
mod fit;
pub mod limits;
mod machine;
mod pass;
mod placement;
mod planner;
mod policy;
pub mod preemption;
pub mod priority;
mod queue;
mod route;
mod state;
mod timeline;
pub mod transitions;
mod virtual_cluster;

pub use blocker::{Blocker, Occupant};
pub use cpu_ids::CpuLoads;
pub use decisions::{Ahead, Decision, Decisions, Diagnosis};
pub use machine::Machine;
pub use pass::{
    Depth, Expected, Lengths, decide, diagnose, forecast, outlooks, outlooks_of_entries, plan,
};
pub use policy::JobPolicy;
pub use queue::{Class, ClassKey, Entry, InMemory, Position, Queue, Size};
pub use state::State;
pub use virtual_cluster::VirtualCluster;
