//! The process that runs one job at a time, and leaves when there is none.
//!
//! It alternates between a transaction and a wait. One supervisor is also the watcher of the rest,
//! which therefore wake only for their own jobs.

mod attempt;
mod binding;
mod claimed_job;
mod cleanup;
mod connection;
mod container;
mod countdown;
mod election;
mod gpu_check;
mod gpu_meter;
mod handles;
mod hooks;
mod job_cgroup;
mod job_processes;
mod launcher_pipe;
mod meter;
mod node_names;
mod node_part;
mod placement;
mod sigterm;
mod step;
mod step_cgroup;
mod supervisor;
mod survivors;
mod task_hooks;
mod watcher;

pub use container::run_container_if_asked;
use slotline_controller::host::{SupervisorArgs, log};
use slotline_runtime::errors::OrLog;

use crate::supervisor::Supervisor;

/// Every `main` calls this first. In a process that was started as a supervisor it never returns.
pub fn run_if_asked() {
    if let Some(args) = SupervisorArgs::received() {
        let supervisor = args.and_then(|args| {
            log::start(&args.state_dir);
            Supervisor::start(args)
        });
        let ran = supervisor.or_log("start a supervisor").map(Supervisor::run);
        std::process::exit(ran.is_none().into());
    }
}
