//! Reads a command line as `getopt_long` does, and complains in its words.
//!
//! clap cannot take `-koff` or `-J=x` as Slurm does, so this pass spells every flag out as
//! `--name=value` first.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use itertools::Itertools;

use super::grammar::{Flag, Grammar, Takes};

/// One use of a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Occurrence {
    /// Its long name, in full.
    pub(crate) flag: String,
    pub(crate) value: Option<OsString>,
}

impl Occurrence {
    pub(super) fn new(flag: &Flag, value: Option<OsString>) -> Self {
        Self { flag: flag.long.into(), value }
    }

    /// As one word that cannot be misread.
    pub(crate) fn spelled(&self) -> OsString {
        let mut word = OsString::from(format!("--{}", self.flag));
        word.extend(self.value.iter().flat_map(|value| [OsStr::new("="), value]));
        word
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scanned {
    pub(crate) flags: Vec<Occurrence>,
    pub(crate) operands: Vec<OsString>,
}

type Words = std::vec::IntoIter<OsString>;

fn owned(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).into()
}

/// Flags may follow operands, unless the command's operands are another program's command line.
pub(super) fn scan(grammar: &Grammar, words: Vec<OsString>) -> Result<Scanned, String> {
    let (mut scanned, mut words) = (Scanned::default(), words.into_iter());
    while let Some(word) = words.next() {
        match word.as_bytes() {
            b"--" => break,
            [b'-', b'-', text @ ..] => scanned.flags.push(long(grammar, text, &mut words)?),
            [b'-', letters @ ..] if !letters.is_empty() => {
                scanned.flags.extend(shorts(grammar, letters, &mut words)?);
            }
            _ => scanned.operands.push(word),
        }
        if grammar.stops_at_operand && !scanned.operands.is_empty() {
            break;
        }
    }
    scanned.operands.extend(words);
    Ok(scanned)
}

/// The flag with this name, or else the only one whose name starts so.
fn find_long<'g, 'a>(
    grammar: &'g Grammar<'a>,
    name: &[u8],
    typed: &str,
) -> Result<&'g Flag<'a>, String> {
    let starts = |flag: &&Flag| flag.names().any(|long| long.starts_with(name));
    let candidates: Vec<_> = grammar.flags.iter().filter(starts).collect();
    let exact = candidates.iter().find(|flag| flag.names().any(|long| long == name));
    match (exact, &candidates[..]) {
        (Some(flag), _) | (None, [flag]) => Ok(flag),
        (None, []) => Err(format!("unrecognized option '--{typed}'")),
        (None, _) => {
            let names = candidates.iter().map(|flag| format!("'--{}'", flag.long)).join(" ");
            Err(format!("option '--{typed}' is ambiguous; possibilities: {names}"))
        }
    }
}

fn long(grammar: &Grammar, text: &[u8], words: &mut Words) -> Result<Occurrence, String> {
    let mut halves = text.splitn(2, |&byte| byte == b'=');
    let flag = find_long(grammar, halves.next().unwrap_or(text), &String::from_utf8_lossy(text))?;
    let complaint = |what| format!("option '--{}' {what}", flag.long);
    let value = match (flag.takes, halves.next()) {
        (Takes::Nothing, Some(_)) => return Err(complaint("doesn't allow an argument")),
        (Takes::Required, None) => {
            Some(words.next().ok_or_else(|| complaint("requires an argument"))?)
        }
        (_, attached) => attached.map(owned),
    };
    Ok(Occurrence::new(flag, value))
}

fn shorts(grammar: &Grammar, letters: &[u8], words: &mut Words) -> Result<Vec<Occurrence>, String> {
    let mut found = Vec::new();
    for (place, letter) in letters.iter().copied().map(char::from).enumerate() {
        let flag = grammar.flags.iter().find(|flag| flag.short == Some(letter));
        let flag = flag.ok_or_else(|| format!("invalid option -- '{letter}'"))?;
        let missing = || format!("option requires an argument -- '{letter}'");
        let value = match (flag.takes, &letters[place + 1..]) {
            (Takes::Nothing, _) | (Takes::Optional, []) => None,
            (Takes::Required, []) => Some(words.next().ok_or_else(missing)?),
            (_, attached) => Some(owned(attached)),
        };
        let finished = value.is_some();
        found.push(Occurrence::new(flag, value));
        if finished {
            break;
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use clap::{Command, arg};

    use super::*;

    fn read(line: &str) -> Result<String, String> {
        let flags = [arg!(-q - -quiet), arg!(-k - -kill[WHEN]), arg!(-t --time <T>), arg!(--timer)];
        let command = Command::new("x").args(flags);
        let scanned = scan(&Grammar::of(&command), line.split(' ').map_into().collect())?;
        let words = scanned.flags.iter().map(Occurrence::spelled).chain(scanned.operands);
        Ok(words.map(|word| word.display().to_string()).join(" "))
    }

    #[test]
    fn every_spelling_comes_out_long() {
        let expected = "--quiet --time=-5 --kill=off --kill --time==1 --quiet --time=2 job -q";
        assert_eq!(read("-qt -5 -koff -k job -t=1 --qu --time 2 -- -q").unwrap(), expected);
    }

    #[test]
    fn complaints_are_those_of_getopt() {
        for (line, expected) in [
            ("--tim=1", "option '--tim=1' is ambiguous; possibilities: '--time' '--timer'"),
            ("--qu=1", "option '--quiet' doesn't allow an argument"),
            ("-qt", "option requires an argument -- 't'"),
            ("-qZ", "invalid option -- 'Z'"),
        ] {
            assert_eq!(read(line).unwrap_err(), expected);
        }
    }
}
