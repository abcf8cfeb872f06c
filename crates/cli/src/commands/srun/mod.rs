//! srun: runs tasks as a step, in a job that exists or in one made for them.
//!
//! The tasks are children of the job's supervisor. srun gives it their descriptors, and then relays
//! their input, output and signals.

mod attached;
mod component;
mod flags;
mod hooks;
mod input;
mod launch;
mod mpi;
mod output;
mod part;
mod programs;
mod request;
mod session;
mod sink;
mod streams;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::Command;
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{Exit, JobId, MpiType};

use self::component::Component;
use self::flags::Srun;
use self::hooks::SrunHooks;
use self::session::Session;
use crate::allocation::{self, AllocationWait, CANCELLING_SIGNALS};
use crate::connection::Connection;
use crate::job_options::{self, Submitter};

pub fn definition() -> Command {
    job_options::definition::<Srun>(Submitter::Srun)
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let mut components = component::read(words)?;
    let last = components.len() - 1;
    // The end of a pipe or a file would never reach a shell through a terminal.
    if components[last].flags.pty && !io::stdin().is_terminal() {
        stderr::error("ioctl(TIOCGWINSZ): Inappropriate ioctl for device");
        stderr::error("Not using a pseudo-terminal, disregarding --pty option");
        components[last].flags.pty = false;
    }
    let Component { flags, options, .. } = &components[last];
    let mpi = flags.mpi.as_deref().map(mpi::requested).transpose()?;
    let mpi = mpi.or(flags.external_launcher.then_some(MpiType::None));
    if flags.command.is_empty() && !options.test_only {
        return Err(EarlyExit::fatal("No command given to execute."));
    }
    if flags.jobid.is_none() && components.iter().any(|it| it.flags.het_group.is_some()) {
        return Err(EarlyExit::error("--het-group is for a step inside a heterogeneous job"));
    }
    let mut connection = Connection::open(options.clusters.as_deref())?;
    if options.test_only {
        return job_options::test_only(&mut connection, component::submit(&components));
    }
    let signals = allocation::listen_for(&[&CANCELLING_SIGNALS[..], &session::RELAYED].concat())?;
    let allocation = match flags.jobid {
        Some(id) => part::join(&mut connection, JobId(id))?,
        None => {
            let wait = AllocationWait {
                connection: &mut connection,
                signals: &signals,
                timeout: flags.immediate.map(Duration::from_secs),
                quiet: options.quiet,
                failure: "Unable to allocate resources",
            };
            wait.obtain(component::submit(&components), |_| ())?
        }
    };
    let mpi = mpi.or(allocation.config.execution.mpi);
    let outcome =
        part::open_all(&components, &allocation, &mut connection, &signals).and_then(|parts| {
            let (allocation, grant) = (&allocation, parts[0].grant.clone());
            let hooks = SrunHooks { flags, options, allocation, connection: &connection, grant };
            hooks.run_prolog()?;
            let status =
                Session::launch(parts, mpi, flags, allocation).and_then(|it| it.run(&signals));
            hooks.run_epilog();
            status
        });
    // A step that is the whole of its job has ended it.
    if flags.jobid.is_none() && (outcome.is_err() || last > 0) {
        let status = outcome.as_ref().map_or_else(|exit| exit.status, |&status| status);
        allocation::release(&mut connection, allocation.job.id, Exit::Code(status))?;
    }
    connection.leave_open();
    Err(EarlyExit::silent(outcome?))
}
