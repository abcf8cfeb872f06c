//! One logical line: `Key=value` pairs, with spaces round `=` and values in quotes.

use std::rc::Rc;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{take_till, take_till1, take_while};
use nom::character::complete::char;
use nom::combinator::not;
use nom::multi::many0;
use nom::sequence::{delimited, preceded, separated_pair};

use super::problem::Problem;
use crate::Parsed;

/// The keys that make a line define something, in place of setting cluster-wide keys.
const DEFINITIONS: [&str; 5] =
    ["NodeName", "NodeSet", "DownNodes", "PartitionName", "FrontendName"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Setting {
    pub key: String,
    pub value: String,
}

impl Setting {
    pub(super) fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) file: Rc<str>,
    pub number: usize,
    pub(super) settings: Vec<Setting>,
}

impl Line {
    pub(super) fn problem(&self, cause: impl ToString) -> Problem {
        Problem { place: self.place(), cause: cause.to_string() }
    }

    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|setting| setting.is(key)).map(|setting| &*setting.value)
    }

    pub(super) fn is_general(&self) -> bool {
        DEFINITIONS.iter().all(|key| self.defines(key).is_none())
    }

    /// The name and the settings, if the line starts with this key.
    pub(super) fn defines(&self, key: &str) -> Option<(&str, &[Setting])> {
        let (first, rest) = self.settings.split_first()?;
        first.is(key).then_some((&first.value, rest))
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Setting>, String> {
    let (rest, settings) = many0(setting).parse(text).unwrap_or((text, Vec::new()));
    match rest.split_whitespace().next() {
        None => Ok(settings),
        Some(_) if rest.matches('"').count() % 2 == 1 => Err("a quote is not closed".into()),
        Some(word) => Err(format!("expected Key=value, and found {word:?}")),
    }
}

fn setting(input: &str) -> Parsed<'_, Setting> {
    let key = take_till1(|letter: char| letter == '=' || letter.is_whitespace());
    let quoted = delimited(char('"'), take_till(|letter| letter == '"'), char('"'));
    let bare = preceded(not(char('"')), take_till(char::is_whitespace));
    // A no-break space, as a copy from a web page leaves, is a space too.
    let space = || take_while(char::is_whitespace);
    let equals = (space(), char('='), space());
    let pair = preceded(space(), separated_pair(key, equals, alt((quoted, bare))));
    pair.map(|(key, value): (&str, &str)| Setting { key: key.into(), value: value.into() })
        .parse(input)
}
