//! slotline: all that Slurm has no command for.

mod backup;
mod complete;
mod doctor;
mod export;
mod gpus;
mod metrics;
mod plan;
mod restore;
mod serve;
mod setup;
mod simulate;
#[cfg(test)]
mod test_cluster;
mod top;
pub(crate) mod why;

use std::ffi::OsString;

use clap::{Command, CommandFactory, Parser};
use slotline_formats::exit::EarlyExit;

/// Slurm's commands for one host, with no daemon
///
/// Submit with sbatch, srun and salloc, and look with squeue, sinfo and sacct. This command has the
/// rest. Slotline is independent of SchedMD's Slurm.
#[derive(Parser)]
#[command(name = "slotline", version)]
enum Slotline {
    Why(why::Why),
    Plan(plan::Plan),
    Top(top::Top),
    Gpus(gpus::Gpus),
    Metrics(metrics::Metrics),
    Simulate(simulate::Simulate),
    Efficiency(crate::commands::seff::Seff),
    Export(export::Export),
    Doctor(doctor::Doctor),
    Setup(setup::Setup),
    Backup(backup::Backup),
    Restore(restore::Restore),
    #[command(hide = true)]
    Complete(complete::Complete),
    Serve(serve::Serve),
}

pub fn definition() -> Command {
    Slotline::command()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    match Slotline::parse_from(["slotline".into()].into_iter().chain(words)) {
        Slotline::Why(it) => it.run(),
        Slotline::Plan(it) => it.run(),
        Slotline::Top(it) => it.run(),
        Slotline::Gpus(it) => it.run(),
        Slotline::Metrics(it) => it.run(),
        Slotline::Simulate(it) => it.run(),
        Slotline::Efficiency(it) => it.run(),
        Slotline::Export(it) => it.run(),
        Slotline::Complete(it) => it.run(),
        Slotline::Doctor(it) => it.run(),
        Slotline::Setup(it) => it.run(),
        Slotline::Backup(it) => it.run(),
        Slotline::Restore(it) => it.run(),
        Slotline::Serve(it) => it.run(),
    }
}
