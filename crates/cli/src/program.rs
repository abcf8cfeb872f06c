//! The entry points. There are two programs: `slotline`, and one that is each of Slurm's commands by
//! the name that it is run under.
//!
//! Packages give the second its names as links. Cargo installs no links, so there it is built three
//! times, as the commands that scripts call in loops, and the other names [`forward`] to it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use slotline_formats::exit::EarlyExit;
use slotline_formats::{invocation, stderr};
use slotline_runtime::detach;

use crate::commands::{self, SLURM_COMMANDS, SlurmCommand};

/// The file that the links lead to.
pub const SLURM_PROGRAM: &str = "slotline-slurm";
/// Supervisors and other processes that no user starts have names that begin so.
const INTERNAL: &str = "slotline-";

pub fn slotline() -> ExitCode {
    run_if_internal();
    finish(commands::slotline::run(arguments()))
}

pub fn slurm() -> ExitCode {
    run_if_internal();
    let called = std::env::args_os().next().and_then(|name| named(Path::new(&name)));
    let Some(command) = called.or_else(|| named(&std::env::current_exe().ok()?)) else {
        let message = "run this program under the name of one of Slurm's commands, such as squeue";
        return finish(Err(EarlyExit::error(message)));
    };
    invocation::set_name(command.name);
    detach::set_process_name(command.name);
    finish((command.run)(arguments()))
}

/// Becomes the `sbatch` that lies beside this file, under this name.
pub fn forward(name: &'static str) -> ExitCode {
    let is_meant = |called: &OsString| {
        Path::new(called).ends_with(name)
            || called.as_encoded_bytes().starts_with(INTERNAL.as_bytes())
    };
    let called = std::env::args_os().next().filter(is_meant).unwrap_or_else(|| name.into());
    let become_it = |own: PathBuf| {
        Command::new(own.with_file_name("sbatch")).arg0(called).args(arguments()).exec()
    };
    let error = std::env::current_exe().map_or_else(|error| error, become_it);
    invocation::set_name(name);
    finish(Err(EarlyExit::error(format_args!(
        "cannot run the sbatch beside this program: {error}"
    ))))
}

/// A site's wrapper may have moved a command to a name such as `sbatch.real`.
fn named(path: &Path) -> Option<&'static SlurmCommand> {
    let mut words = path.file_name()?.to_str()?.split(|it: char| !it.is_ascii_alphabetic());
    words.find_map(|word| SLURM_COMMANDS.iter().find(|it| it.name == word))
}

fn run_if_internal() {
    slotline_supervisor::run_if_asked();
    slotline_controller::host::GpuProbe::run_if_asked();
    slotline_controller::host::answer_if_asked();
    slotline_controller::host::deliver_if_asked();
    slotline_controller::host::run_job_submit_if_asked();
    slotline_supervisor::run_container_if_asked();
}

fn arguments() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

fn finish(outcome: Result<(), EarlyExit>) -> ExitCode {
    outcome.map_or_else(stderr::report, |()| 0).into()
}
