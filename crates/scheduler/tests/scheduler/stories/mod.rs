//! This cluster, these jobs, this moment: who starts, and who waits for what.

mod backfill;
mod estimates;
mod gpus;
mod het;
mod limits;
mod placement;
mod preemption;
mod priority;
mod reported_faults;
mod reservations;
