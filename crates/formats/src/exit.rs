//! How a command ends before it has done all that it was asked.

use std::fmt::Display;

use slotline_runtime::users::LookupError;

use crate::invocation;

/// Why a command ends early: what it says on standard error, and its exit status.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub struct EarlyExit {
    pub(crate) lines: Vec<String>,
    pub status: u8,
}

impl From<LookupError> for EarlyExit {
    fn from(error: LookupError) -> Self {
        Self::error(format_args!("{error}. Try again."))
    }
}

impl EarlyExit {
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
        let line = |line| format!("{}: error: {line}", invocation::name());
        Self { lines: text.to_string().split('\n').map(line).collect(), status: 1 }
    }

    pub fn fatal(text: impl Display) -> Self {
        Self::plain(format_args!("{}: fatal: {text}", invocation::name()))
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
}
