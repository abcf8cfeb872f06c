//! The entry point of every command.

use std::ffi::OsString;
use std::process::ExitCode;

use slotline_formats::exit::EarlyExit;
use slotline_formats::{invocation, stderr};

/// The whole of a `main`. `run` gets the arguments after the program's name.
pub fn main(name: &'static str, run: fn(Vec<OsString>) -> Result<(), EarlyExit>) -> ExitCode {
    slotline_supervisor::run_if_asked();
    slotline_controller::host::GpuProbe::run_if_asked();
    slotline_controller::host::answer_if_asked();
    slotline_controller::host::deliver_if_asked();
    invocation::set_name(name);
    run(std::env::args_os().skip(1).collect()).map_or_else(stderr::report, |()| 0).into()
}
