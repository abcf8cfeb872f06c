//! Slotline's own output, for which Slurm has no layout: why, plan, top and simulations.

pub mod phrases;
pub mod plan;
pub mod simulation;
pub mod top;
pub mod why;
