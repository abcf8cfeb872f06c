//! What reading a command line needs to know of a command's flags. Most come from clap's definitions.
//! The job options come straight from their table, since defining so many to clap is slow.

use std::fmt::Display;

use clap::{Arg, Command};
use slotline_formats::exit::EarlyExit;

use super::support::Support;

pub(crate) struct Grammar<'a> {
    pub(crate) flags: Vec<Flag<'a>>,
    /// Its operands are another program's command line.
    pub(super) stops_at_operand: bool,
}

pub(crate) struct Flag<'a> {
    pub(crate) long: &'a str,
    pub(crate) aliases: Vec<&'a str>,
    pub(crate) short: Option<char>,
    pub(crate) takes: Takes,
    pub(crate) support: Support,
    pub(crate) help: &'a dyn Display,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    /// A value only if it is attached.
    Optional,
    Required,
}

impl<'a> Grammar<'a> {
    pub(crate) fn of(command: &'a Command) -> Self {
        Self {
            flags: command.get_arguments().filter_map(Flag::of).collect(),
            stops_at_operand: command.get_positionals().any(Arg::is_trailing_var_arg_set),
        }
    }

    pub(super) fn find(&self, long: &str) -> Option<&Flag<'a>> {
        self.flags.iter().find(|flag| flag.long == long)
    }
}

impl<'a> Flag<'a> {
    /// None for an operand.
    fn of(arg: &'a Arg) -> Option<Self> {
        Some(Self {
            long: arg.get_long()?,
            aliases: arg.get_all_aliases().unwrap_or_default(),
            short: arg.get_short(),
            takes: match arg.get_num_args() {
                _ if !arg.get_action().takes_values() => Takes::Nothing,
                Some(range) if range.min_values() == 0 => Takes::Optional,
                _ => Takes::Required,
            },
            support: Support::of(arg),
            help: arg.get_help().map_or(&"", |help| help),
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &[u8]> {
        [&self.long].into_iter().chain(&self.aliases).map(|name| name.as_bytes())
    }

    /// Warns about it, or refuses it, if it does not work here.
    pub(super) fn check(&self) -> Result<(), EarlyExit> {
        self.support.check(self.long, self.help)
    }
}
