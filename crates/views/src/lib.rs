//! Slotline's own output, for which Slurm has no layout: why, plan, top, GPUs, metrics and simulations.

mod estimates;
pub mod gpus;
pub mod metrics;
pub mod phrases;
pub mod plan;
pub mod simulation;
pub mod status;
pub mod top;
pub mod why;
