//! What every command shares: its entry point, its name, and how it speaks on standard error.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::page::Page;

/// The release of Slurm whose behaviour is followed. Clients parse it.
pub const SLURM_VERSION: &str = "26.05.3";

static NAME: OnceLock<&'static str> = OnceLock::new();

/// The whole of a `main`. `run` gets the arguments after the program's name.
pub fn main(name: &'static str, run: fn(Vec<OsString>) -> Result<(), Stop>) -> ExitCode {
    slotline_controller::supervisor::become_one_if_asked();
    slotline_runtime::heap::prepare_for_command();
    NAME.get_or_init(|| name);
    run(std::env::args_os().skip(1).collect()).map_or_else(Stop::report, |()| 0).into()
}

pub fn name() -> &'static str {
    NAME.get().unwrap_or(&"slotline")
}

/// Why a command ends early: what it says on standard error, and its exit status.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub struct Stop {
    pub lines: Vec<String>,
    pub status: u8,
}

impl Stop {
    /// With nothing more to say.
    pub fn silent(status: u8) -> Self {
        Self { lines: Vec::new(), status }
    }

    /// The text as it is, and status 1.
    pub fn plain(text: impl Display) -> Self {
        Self { lines: vec![text.to_string()], status: 1 }
    }

    /// Each line after `sbatch: error: `, and status 1.
    pub fn error(text: impl Display) -> Self {
        let line = |line| format!("{}: error: {line}", name());
        Self { lines: text.to_string().split('\n').map(line).collect(), status: 1 }
    }

    pub fn fatal(text: impl Display) -> Self {
        Self::plain(format_args!("{}: fatal: {text}", name()))
    }

    /// For a command or a word of Slurm's that is refused. The reason is a sentence.
    pub fn unsupported(what: impl Display, reason: &str) -> Self {
        Self::error(format_args!("{what} is not supported. {reason}"))
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Says this, then ends as `next` does.
    pub fn then(self, next: Self) -> Self {
        Self { lines: [self.lines, next.lines].concat(), status: next.status }
    }

    /// Prints the lines now, and returns the status.
    pub fn report(self) -> u8 {
        self.lines.iter().for_each(say);
        self.status
    }
}

/// Lets a command carry on after a failure and still end with the worst status.
#[derive(Default)]
pub struct Tally(u8);

impl Tally {
    pub fn note(&mut self, result: Result<(), Stop>) {
        self.0 = self.0.max(result.map_or_else(Stop::report, |()| 0));
    }

    pub fn finish(self) -> Result<(), Stop> {
        if self.0 == 0 { Ok(()) } else { Err(Stop::silent(self.0)) }
    }
}

/// One line on standard error. If that is closed, there is nowhere left to complain.
pub fn say(text: impl Display) {
    let mut page = Page::for_stream(&io::stderr());
    page.line(text);
    let _ = io::stderr().write_all(page.bytes());
}

pub fn info(text: impl Display) {
    say(format_args!("{}: {text}", name()));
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

/// A variable's value, if it is set and is text.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Shows a prompt and reads one line. None at the end of the input.
pub fn ask(prompt: impl Display) -> Result<Option<String>, Stop> {
    let mut page = Page::new();
    page.text(prompt);
    page.print()?;
    let line = io::stdin().lines().next().transpose();
    line.map_err(|error| Stop::error(format_args!("cannot read standard input: {error}")))
}
