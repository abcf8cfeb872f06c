//! Errors, warnings and hints, on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::exit::EarlyExit;
use crate::invocation;
use crate::output::Output;

/// One line on standard error. If that is closed, there is nowhere left to complain.
pub fn say(text: impl Display) {
    let _ = io::stderr().write_all(&line(text));
}

/// The bytes that [`say`] writes.
pub fn line(text: impl Display) -> Vec<u8> {
    let mut out = Output::for_stream(&io::stderr());
    out.line(text);
    out.bytes().to_vec()
}

pub fn info(text: impl Display) {
    say(format_args!("{}: {text}", invocation::name()));
}

pub fn warning(text: impl Display) {
    info(format_args!("warning: {text}"));
}

/// An error that does not end the command.
pub fn error(text: impl Display) {
    info(format_args!("error: {text}"));
}

/// A warning that Slurm would not give, and that scripts therefore never see.
pub fn hint(text: impl Display) {
    if io::stderr().is_terminal() {
        warning(text);
    }
}

/// Prints the lines now, and returns the status.
pub fn report(exit: EarlyExit) -> u8 {
    exit.lines.iter().for_each(say);
    exit.status
}

/// Lets a command carry on after a failure and still end with the worst status.
#[derive(Default)]
pub struct WorstStatus(u8);

impl WorstStatus {
    pub fn note(&mut self, result: Result<(), EarlyExit>) {
        self.0 = self.0.max(result.map_or_else(report, |()| 0));
    }

    pub fn finish(self) -> Result<(), EarlyExit> {
        if self.0 == 0 { Ok(()) } else { Err(EarlyExit::silent(self.0)) }
    }
}
