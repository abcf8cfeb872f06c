//! slotline: all that Slurm has no command for.

mod backup;
mod complete;
mod config;
mod doctor;
mod export;
mod gpus;
mod logs;
mod metrics;
mod plan;
mod polling;
mod receipt;
mod rerun;
mod restore;
mod run;
mod serve;
mod setup;
mod simulate;
mod status;
#[cfg(test)]
mod test_cluster;
mod top;
mod wait;
pub(crate) mod why;

use std::ffi::OsString;

use clap::{Command, CommandFactory, FromArgMatches, Parser};
use slotline_formats::exit::EarlyExit;

/// Slurm's commands for one host, with no daemon
///
/// Submit with sbatch, srun and salloc, and look with squeue, sinfo and sacct. This command has the
/// rest. Slotline is independent of SchedMD's Slurm.
#[derive(Parser)]
#[command(name = "slotline", version)]
enum Slotline {
    Status(status::Status),
    Wait(wait::Wait),
    Logs(logs::Logs),
    Why(why::Why),
    Plan(plan::Plan),
    Top(top::Top),
    Gpus(gpus::Gpus),
    Metrics(metrics::Metrics),
    Simulate(simulate::Simulate),
    Efficiency(crate::commands::seff::Seff),
    Export(export::Export),
    Config(config::Config),
    Doctor(doctor::Doctor),
    Setup(setup::Setup),
    Backup(backup::Backup),
    Restore(restore::Restore),
    #[command(hide = true)]
    Complete(complete::Complete),
    Serve(serve::Serve),
}

pub fn definition() -> Command {
    let submitting = [run::definition(), rerun::definition()];
    Slotline::command().subcommands(submitting.map(|it| it.display_order(0)))
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    // The first two read their words as sbatch does. The third is started for every request.
    let definition = match words.first().and_then(|word| word.to_str()) {
        Some("run") => return run::run(words[1..].into()),
        Some("rerun") => return rerun::run(words[1..].into()),
        Some("serve") => Slotline::command(),
        _ => definition(),
    };
    let matches = definition.get_matches_from(["slotline".into()].into_iter().chain(words));
    match Slotline::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Slotline::Status(it) => it.run(),
        Slotline::Wait(it) => it.run(),
        Slotline::Logs(it) => it.run(),
        Slotline::Config(it) => it.run(),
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
