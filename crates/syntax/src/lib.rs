//! Slurm's little languages, read and written.
//!
//! Each module is one language, with `parse` to read it and `write` to print it. Wording for users
//! is left to the commands, since each has its own for the same mistake.

pub mod array;
pub mod binding;
pub mod conf;
pub mod cron;
pub mod date;
pub mod dependency;
pub mod directives;
pub mod dump;
pub mod features;
pub mod gpu_bind;
pub mod gres;
pub mod hostlist;
pub mod job_ref;
pub mod license;
pub mod mail;
pub mod mpi;
pub mod multi_prog;
pub mod pattern;
pub mod pbs;
pub mod signal;
pub mod size;
pub mod status;
pub mod sweep;
pub mod time;
pub mod tres;
pub mod typed;

use nom::Parser;
use nom::combinator::all_consuming;

/// Text that is not in the language that it was read as.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{text}\" is not {expected}")]
pub struct Invalid {
    pub text: String,
    /// What it should have been, with its article: "a time limit".
    expected: &'static str,
}

impl Invalid {
    pub fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.into(), expected }
    }
}

type Parsed<'a, T> = nom::IResult<&'a str, T>;

/// Runs a parser that must use up the text.
fn whole<'a, T>(
    parser: impl Parser<&'a str, Output = T, Error = nom::error::Error<&'a str>>,
    text: &'a str,
    expected: &'static str,
) -> Result<T, Invalid> {
    match all_consuming(parser).parse(text) {
        Ok((_, value)) => Ok(value),
        Err(_) => Err(Invalid::new(text, expected)),
    }
}

/// The items of a list that commas separate, without the empty ones.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The value that a table gives a name, in any letter case.
pub fn lookup<T: Clone>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.clone())
}

/// Whether `word` is `keyword` in any letter case, perhaps cut to no fewer than `least` letters.
pub fn abbreviates(word: &str, keyword: &str, least: usize) -> bool {
    word.len() >= least.min(keyword.len())
        && keyword.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
