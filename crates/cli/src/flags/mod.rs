//! From a command line and the environment to a command's flags.
//!
//! Flags are defined once, for clap. Parsing, help, manuals and completions all follow from that.

mod getopt;
mod grammar;
pub(crate) mod output;
pub(crate) mod remote;
pub(crate) mod support;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use clap::{Command, Parser, arg};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_formats::{SLURM_VERSION, invocation};
use slotline_model::{JobRef, Uid};
use slotline_runtime::users;
use slotline_syntax::{hostlist, items, job_ref};

use self::remote::Remote;

pub(crate) use self::getopt::{Occurrence, Scanned};
pub(crate) use self::grammar::{Flag, Grammar, Takes};
pub use self::support::Support;

/// A command's flags. Each needs a long name.
pub(crate) trait Flags: Parser {
    /// Variables, each with the long name of the flag that it stands in for.
    const VARIABLES: &[(&str, &str)] = &[];
}

/// A command's whole definition.
pub(crate) fn definition<F: Flags>() -> Command {
    documented(parser::<F>(), F::VARIABLES.iter().copied())
}

/// A command's own flags, and those that every command has.
pub(crate) fn parser<F: Flags>() -> Command {
    let command = F::command().disable_help_flag(true).disable_version_flag(true);
    let h_is_free = command.get_arguments().all(|arg| arg.get_short() != Some('h'));
    command.args_override_self(true).args([
        arg!(--help "Describe every option").short(h_is_free.then_some('h')),
        arg!(--usage "Show how the command is called"),
        arg!(-V --version "Print the release of Slurm that is followed"),
    ])
}

/// Adds to a command's help the variables that stand in for its flags.
pub(crate) fn documented<'a>(
    command: Command,
    variables: impl IntoIterator<Item = (impl Display, &'a str)>,
) -> Command {
    let lines =
        variables.into_iter().map(|(name, flag)| format!("  {name:<24} --{flag}\n")).join("");
    let variables =
        (!lines.is_empty()).then(|| format!("Variables that stand in for options:\n{lines}"));
    let own = command.get_after_help().map(|own| format!("{own}\n"));
    let about = "This is Slotline, which runs Slurm's commands on one host with no daemon.";
    command.after_help(own.into_iter().chain(variables).chain([about.into()]).join("\n"))
}

/// Reads a whole command line. Flags outrank the variables that stand in for them.
pub(crate) fn parse<F: Flags>(words: Vec<OsString>) -> Result<F, EarlyExit> {
    let command = parser::<F>();
    let grammar = Grammar::of(&command);
    let mut scanned = scan(&grammar, definition::<F>, words, 1)?;
    let mut implied = from_variables(&grammar, F::VARIABLES.iter().copied());
    implied.retain(|implied| scanned.flags.iter().all(|given| given.flag != implied.flag));
    scanned.flags.splice(..0, implied);
    if let Some(remote) = Remote::named_in(&scanned.flags)? {
        return Err(remote.hand_over(&scanned));
    }
    check(&grammar, &scanned.flags)?;
    typed(command, scanned)
}

/// Splits words into flags and operands. `--help` and its kin are answered here, and only they pay
/// for the whole `definition`.
pub(crate) fn scan(
    grammar: &Grammar,
    definition: impl Fn() -> Command,
    words: Vec<OsString>,
    misuse: u8,
) -> Result<Scanned, EarlyExit> {
    let name = invocation::name();
    let scanned = getopt::scan(grammar, words).map_err(|complaint| {
        let advice = EarlyExit::plain(format_args!("Try \"{name} --help\" for more information"));
        EarlyExit::plain(format_args!("{name}: {complaint}")).then(advice.with_status(misuse))
    })?;
    let answer = scanned.flags.iter().find_map(|given| match given.flag.as_str() {
        "help" => Some(definition().render_help().to_string()),
        "usage" => Some(definition().render_usage().to_string()),
        "version" => Some(format!("slurm {SLURM_VERSION}")),
        _ => None,
    });
    match answer {
        Some(answer) => print_line(answer.trim_end()).and(Err(EarlyExit::silent(0))),
        None => Ok(scanned),
    }
}

/// The flags that the variables which are set stand for.
pub(crate) fn from_variables<'a>(
    grammar: &Grammar,
    variables: impl IntoIterator<Item = (impl AsRef<OsStr>, &'a str)>,
) -> Vec<Occurrence> {
    let occurrence = |(variable, flag)| {
        let (value, flag) = (std::env::var_os(variable)?, grammar.find(flag)?);
        let off = ["0", "no", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
        match flag.takes {
            Takes::Nothing => (!off).then(|| Occurrence::new(flag, None)),
            Takes::Optional if value.is_empty() => Some(Occurrence::new(flag, None)),
            _ => Some(Occurrence::new(flag, Some(value))),
        }
    };
    variables.into_iter().filter_map(occurrence).collect()
}

/// Warns about, or refuses, the flags that do not work here.
pub(crate) fn check(grammar: &Grammar, given: &[Occurrence]) -> Result<(), EarlyExit> {
    given.iter().filter_map(|given| grammar.find(&given.flag)).try_for_each(Flag::check)
}

/// Has clap fill in the command's type.
pub(crate) fn typed<F: Flags>(command: Command, scanned: Scanned) -> Result<F, EarlyExit> {
    let flags = scanned.flags.iter().map(Occurrence::spelled);
    let words = flags.chain(["--".into()]).chain(scanned.operands);
    let matches = command.no_binary_name(true).try_get_matches_from(words);
    matches.and_then(|mut matches| F::from_arg_matches_mut(&mut matches)).map_err(|error| {
        let text = error.to_string();
        EarlyExit::error(text.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })
}

/// The names in all the lists that a flag was given.
pub(crate) fn names<'a>(lists: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let unquoted = |name: &str| name.trim_matches(['"', '\'']).to_owned();
    lists.into_iter().flat_map(|list| items(list)).map(unquoted).collect()
}

/// The same in lower case, as the names of accounts and QOSes are kept.
pub(crate) fn lowered<'a>(lists: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names(lists).iter().map(|name| name.to_lowercase()).collect()
}

/// The users in the lists. `unknown` words the error for a name that is no user's.
pub(crate) fn uids<'a>(
    lists: impl IntoIterator<Item = &'a String>,
    unknown: impl Fn(&str) -> EarlyExit,
) -> Result<Vec<Uid>, EarlyExit> {
    names(lists).iter().map(|name| users::uid_of(name)?.ok_or_else(|| unknown(name))).collect()
}

/// The jobs in the lists. An error is the word that is no job's id.
pub(crate) fn job_refs<'a>(
    lists: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<JobRef>, String> {
    let parsed =
        lists.into_iter().map(|list| job_ref::parse_list(list).map_err(|cause| cause.text));
    parsed.flatten_ok().collect()
}

/// The nodes in a host list, if one was given.
pub(crate) fn nodes(list: &Option<String>) -> Result<Vec<String>, EarlyExit> {
    hostlist::expand(list.as_deref().unwrap_or_default()).map_err(EarlyExit::error)
}
