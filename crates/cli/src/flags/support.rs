//! Slurm's flags that do nothing here. Each is still defined, under a heading of the help that
//! says what becomes of it, so that none is ignored in silence.

use std::fmt::Display;

use clap::{Arg, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Works,
    /// It cannot matter on one host.
    Needless,
    /// The command goes ahead without it, and says so.
    Warned,
    Refused,
}

impl Support {
    pub const fn heading(self) -> &'static str {
        match self {
            Self::Works => "Options",
            Self::Needless => "Accepted, and needless on one host",
            Self::Warned => "Ignored with a warning",
            Self::Refused => "Refused",
        }
    }

    pub fn of(arg: &Arg) -> Self {
        let named = |support: &Self| arg.get_help_heading() == Some(support.heading());
        [Self::Needless, Self::Warned, Self::Refused].into_iter().find(named).unwrap_or(Self::Works)
    }

    /// Files a flag under this heading. The help of one that does not work is the reason why.
    pub(crate) fn mark(self, arg: Arg) -> Arg {
        if self == Self::Works { arg } else { arg.help_heading(self.heading()) }
    }

    /// Warns about, or refuses, a flag that was given.
    pub(super) fn check(self, flag: &str, reason: &dyn Display) -> Result<(), EarlyExit> {
        match self {
            Self::Warned => {
                stderr::warning(format_args!("--{flag} is ignored. {reason}"));
                Ok(())
            }
            Self::Refused => {
                Err(EarlyExit::unsupported(format_args!("--{flag}"), &reason.to_string()))
            }
            Self::Works | Self::Needless => Ok(()),
        }
    }
}

/// The flags that choose among the clusters of a federation.
pub(crate) fn federation() -> [Arg; 3] {
    [arg!(--federation), arg!(--local), arg!(--sibling)]
        .map(|arg| Support::Needless.mark(arg.help("There is one cluster, and no federation")))
}

/// `-v`, on the commands that have no more to tell.
pub(crate) fn verbose() -> Arg {
    Support::Needless.mark(arg!(-v --verbose "There is no traffic with a daemon to report"))
}
