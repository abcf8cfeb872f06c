//! The language of scontrol, sacctmgr and sreport: keywords that may be cut short, and
//! `Key=Value` words.

use std::fmt;

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr::WorstStatus;
use slotline_formats::{invocation, output};
use slotline_protocol::ListEdit;
use slotline_syntax::{abbreviates, directives, items};

/// The keyword that a word is, in any letter case, or else the first that starts with it.
pub(crate) fn resolve<'k>(word: &str, keywords: &[&'k str]) -> Option<&'k str> {
    let exact = keywords.iter().find(|keyword| keyword.eq_ignore_ascii_case(word));
    exact.or_else(|| keywords.iter().find(|keyword| abbreviates(word, keyword, 1))).copied()
}

/// A `match` on the keyword that a word [resolves](resolve) to.
macro_rules! by_keyword {
    ($word:expr; $($($name:literal)|+ => $value:expr,)* _ => $otherwise:expr,) => {
        match $crate::keyword::resolve($word, &[$($($name),+),*]) {
            $(Some($($name)|+) => $value,)*
            _ => $otherwise,
        }
    };
}
pub(crate) use by_keyword;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// The word is only a key.
    None,
    Set,
    Add,
    Remove,
}

/// `Key`, `Key=Value`, `Key+=Value` or `Key-=Value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Setting<'w> {
    pub(crate) word: &'w str,
    pub(crate) key: &'w str,
    pub(crate) operator: Operator,
    pub(crate) value: &'w str,
}

impl<'w> Setting<'w> {
    pub(crate) fn read(word: &'w str) -> Self {
        let Some((key, value)) = word.split_once('=') else {
            return Self { word, key: word, operator: Operator::None, value: "" };
        };
        let (key, operator) = match (key.strip_suffix('+'), key.strip_suffix('-')) {
            (Some(key), _) => (key, Operator::Add),
            (_, Some(key)) => (key, Operator::Remove),
            _ => (key, Operator::Set),
        };
        Self { word, key, operator, value: unquoted(value) }
    }

    pub(crate) fn all(words: &'w [String]) -> Vec<Self> {
        words.iter().map(|word| Self::read(word)).collect()
    }

    pub(crate) fn is_bare(&self) -> bool {
        self.operator == Operator::None
    }

    /// None if the value is empty, which clears a setting.
    pub(crate) fn filled(&self) -> Option<String> {
        (!self.value.is_empty()).then(|| self.value.into())
    }

    /// The items of the value or, if the word is bare, of the word.
    pub(crate) fn names(&self) -> Vec<String> {
        let list = if self.is_bare() { self.word } else { self.value };
        items(list).map(unquoted).filter(|name| !name.is_empty()).map(String::from).collect()
    }

    pub(crate) fn lowered(&self) -> Vec<String> {
        self.names().iter().map(|name| name.to_lowercase()).collect()
    }

    pub(crate) fn edit<T>(&self, items: Vec<T>) -> ListEdit<T> {
        match self.operator {
            Operator::Add => ListEdit::Add(items),
            Operator::Remove => ListEdit::Remove(items),
            Operator::None | Operator::Set => ListEdit::Set(items),
        }
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.word.fmt(f)
    }
}

/// Without the quotes round it that the shell did not take.
fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// Runs the command on the command line or, if there is none, each that is typed at a prompt.
pub(crate) fn run_or_prompt(
    words: &[String],
    mut run: impl FnMut(&str, &[String]) -> Result<(), EarlyExit>,
) -> Result<(), EarlyExit> {
    if let Some((keyword, rest)) = words.split_first() {
        return run(keyword, rest);
    }
    let mut worst = WorstStatus::default();
    while let Some(line) = output::prompt(format_args!("{}: ", invocation::name()))? {
        let words = directives::split(line.as_bytes());
        let words = words.map(|words| words.iter().map(ToString::to_string).collect::<Vec<_>>());
        match words.as_deref() {
            Ok([keyword, ..]) if ["exit", "quit"].contains(&&*keyword.to_lowercase()) => {
                return worst.finish();
            }
            Ok([keyword, rest @ ..]) => worst.note(run(keyword, rest)),
            Ok([]) => {}
            Err(quote) => worst.note(Err(EarlyExit::error(format_args!("unmatched {quote}")))),
        }
    }
    output::print_line("").and(worst.finish())
}

pub(crate) fn invalid(keyword: &str) -> EarlyExit {
    EarlyExit::plain(format_args!("invalid keyword: {keyword}"))
}

pub(crate) fn too_few(keyword: &str) -> EarlyExit {
    EarlyExit::plain(format_args!("too few arguments for keyword:{keyword}"))
}

pub(crate) fn too_many(keyword: &str) -> EarlyExit {
    EarlyExit::plain(format_args!("too many arguments for keyword:{keyword}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_keyword_outranks_one_that_starts_with_it() {
        let keywords = ["requeuehold", "requeue", "release"];
        assert_eq!(resolve("REQUEUE", &keywords), Some("requeue"));
        assert_eq!(resolve("rel", &keywords), Some("release"));
        assert_eq!(resolve("", &keywords), None);
    }

    #[test]
    fn a_value_keeps_its_own_equals_signs_and_loses_its_quotes() {
        let Setting { key, operator, value, .. } = Setting::read("GrpTRES+='cpu=1,mem=2'");
        assert_eq!((key, operator, value), ("GrpTRES", Operator::Add, "cpu=1,mem=2"));
    }
}
