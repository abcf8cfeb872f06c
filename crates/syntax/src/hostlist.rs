//! Host lists: `gpu[08-11,15],login`.

use std::cmp::Ordering;

use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_a, is_not};
use nom::character::complete::{char, digit1};
use nom::combinator::opt;
use nom::multi::{many1, separated_list0, separated_list1};
use nom::sequence::{delimited, preceded};

use crate::{Invalid, Parsed, whole};

/// The most names that a list may stand for.
pub(crate) const MAX_HOSTS: u64 = 100_000;
/// The longest name that a list may stand for, in bytes.
const MAX_NAME_TEXT: usize = 255;
const SEPARATORS: &str = ", \t\n";

/// Consecutive numbers, padded with zeros to a width.
struct Span {
    first: u64,
    last: u64,
    width: usize,
}

impl Span {
    fn new(first: &str, last: Option<&str>) -> Option<Self> {
        let (width, last) = (first.len(), last.unwrap_or(first).parse().ok()?);
        let span = Self { first: first.parse().ok()?, last, width };
        (span.first <= span.last).then_some(span)
    }

    fn padded(&self, number: u64) -> String {
        format!("{number:0width$}", width = self.width)
    }

    /// Takes in the number if it is the next one, spelled as this span would spell it.
    fn extend(&mut self, digits: &str) -> bool {
        let follows = self.last.checked_add(1).is_some_and(|next| self.padded(next) == digits);
        self.last += u64::from(follows);
        follows
    }

    fn text(&self) -> String {
        match self.first == self.last {
            true => self.padded(self.first),
            false => format!("{}-{}", self.padded(self.first), self.padded(self.last)),
        }
    }
}

enum Part<'a> {
    Text(&'a str),
    Numbers(Vec<Span>),
}

impl Part<'_> {
    fn count(&self) -> u64 {
        let size = |span: &Span| (span.last - span.first).saturating_add(1);
        match self {
            Self::Text(_) => 1,
            Self::Numbers(spans) => spans.iter().map(size).fold(0, u64::saturating_add),
        }
    }

    fn longest(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Numbers(spans) => {
                spans.iter().map(|span| span.padded(span.last).len()).max().unwrap_or(0)
            }
        }
    }

    fn spellings(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.to_string()],
            Self::Numbers(spans) => spans
                .iter()
                .flat_map(|span| (span.first..=span.last).map(|number| span.padded(number)))
                .collect(),
        }
    }
}

fn name(input: &str) -> Parsed<'_, Vec<Part<'_>>> {
    let span = (digit1, opt(preceded(char('-'), digit1))).map_opt(|(a, b)| Span::new(a, b));
    let numbers = delimited(char('['), separated_list1(char(','), span), char(']'));
    many1(alt((is_not("[], \t\n").map(Part::Text), numbers.map(Part::Numbers)))).parse(input)
}

/// The names in the order written, repeats included. The size is checked before any is made.
pub fn expand(list: &str) -> Result<Vec<String>, Invalid> {
    let trimmed = list.trim_matches(|letter| SEPARATORS.contains(letter));
    let names = whole(separated_list0(is_a(SEPARATORS), name), trimmed, "a host list")?;
    let count = |parts: &Vec<Part>| parts.iter().map(Part::count).fold(1, u64::saturating_mul);
    if names.iter().map(count).fold(0, u64::saturating_add) > MAX_HOSTS {
        return Err(Invalid::new(list, "a host list of at most 100000 names"));
    }
    if names.iter().any(|parts| parts.iter().map(Part::longest).sum::<usize>() > MAX_NAME_TEXT) {
        return Err(Invalid::new(list, "a list of host names of at most 255 bytes"));
    }
    let spell = |parts: &Vec<Part>| parts.iter().map(Part::spellings).multi_cartesian_product();
    Ok(names.iter().flat_map(spell).map(|pieces| pieces.concat()).collect())
}

/// A name's text, and the digits that end it.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len())
}

/// Folds neighbours that share a prefix, and keeps their order.
pub fn fold(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut groups: Vec<(String, Vec<Span>)> = Vec::new();
    for name in names {
        let (prefix, digits) = split(name.as_ref());
        match (Span::new(digits, None), groups.last_mut()) {
            (Some(span), Some((open, spans))) if open == prefix && !spans.is_empty() => {
                if !spans.last_mut().is_some_and(|last| last.extend(digits)) {
                    spans.push(span);
                }
            }
            (Some(span), _) => groups.push((prefix.into(), vec![span])),
            (None, _) => groups.push((name.as_ref().into(), Vec::new())),
        }
    }
    let write = |(prefix, spans): (String, Vec<Span>)| match spans.as_slice() {
        [] => prefix,
        [only] if only.first == only.last => format!("{prefix}{}", only.text()),
        _ => format!("{prefix}[{}]", spans.iter().map(Span::text).format(",")),
    };
    groups.into_iter().map(write).join(",")
}

/// Folds the names in their natural order.
pub fn fold_sorted(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    fold(names.into_iter().sorted_by(|a, b| natural_order(a.as_ref(), b.as_ref())))
}

/// Compares names with their numbers by value, so that `n2` comes before `n10`.
pub(crate) fn natural_order(left: &str, right: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (bool, usize, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            let numeric = run[0].is_ascii_digit();
            let zeros = run.iter().take_while(|&&digit| numeric && digit == b'0').count();
            (!numeric, if numeric { run.len() - zeros } else { 0 }, &run[zeros..])
        })
    }
    runs(left).cmp(runs(right)).then_with(|| left.cmp(right))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn brackets_multiply_and_keep_their_padding() {
        assert_eq!(expand("r[1-2]n[09-10],x").unwrap(), ["r1n09", "r1n10", "r2n09", "r2n10", "x"]);
        assert_eq!(expand("").unwrap(), [""; 0]);
    }

    #[test]
    fn bad_and_huge_lists_are_refused() {
        for list in ["n[3-1]", "n[1", "n[a]", "n[1-999999999]", "a[1-999]b[1-999]"] {
            assert!(expand(list).is_err(), "{list}");
        }
    }

    #[test]
    fn folding_keeps_order_and_repeats() {
        assert_eq!(fold(["n08", "n09", "n10", "n9", "login"]), "n[08-10,9],login");
        assert_eq!(fold(["n3", "n1", "n2", "n2"]), "n[3,1-2,2]");
        assert_eq!(fold_sorted(["n10", "n9", "m1"]), "m1,n[9-10]");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn expanding_undoes_folding(names in prop::collection::vec("[ab]0?[019]{0,2}", 0..12)) {
            prop_assert_eq!(expand(&fold(&names)).unwrap(), names);
        }
    }
}
