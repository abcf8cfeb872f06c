//! Conditions on a node's features: `(intel|amd)&big`.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::is_not;
use nom::character::complete::{char, one_of};
use nom::multi::many0;
use nom::sequence::delimited;
use slotline_model::{Constraint, Features};

use crate::{Invalid, Parsed, whole};

/// The most operators and brackets in a constraint, which bounds how deeply it can nest.
const MAX_OPERATORS: usize = 1000;
/// The deepest that a constraint may nest.
const MAX_DEPTH: usize = 32;

fn operand(input: &str, depth: usize) -> Parsed<'_, Features> {
    let mut name = is_not("&|,()[]* ").map(|name: &str| Features::Has(name.into()));
    if depth == MAX_DEPTH {
        return name.parse(input);
    }
    let group =
        |open, close| delimited(char(open), move |rest| expression(rest, depth + 1), char(close));
    alt((name, group('(', ')'), group('[', ']'))).parse(input)
}

/// Slurm's operators have no precedence: they apply from left to right.
fn expression(input: &str, depth: usize) -> Parsed<'_, Features> {
    let operand = |rest| operand(rest, depth);
    let join = |left, (operator, right)| match (left, operator) {
        (Features::Any(parts), '|') => Features::Any([parts, vec![right]].concat()),
        (left, '|') => Features::Any(vec![left, right]),
        (Features::All(parts), _) => Features::All([parts, vec![right]].concat()),
        (left, _) => Features::All(vec![left, right]),
    };
    (operand, many0((one_of("&,|"), operand)))
        .map(|(first, rest)| rest.into_iter().fold(first, join))
        .parse(input)
}

fn depth(features: &Features) -> usize {
    match features {
        Features::Has(_) => 0,
        Features::All(parts) | Features::Any(parts) => {
            1 + parts.iter().map(depth).max().unwrap_or(0)
        }
    }
}

/// Each node is judged alone, so square brackets are as round ones, and counts (`gpu*2`) are refused.
pub fn parse(text: &str) -> Result<Constraint, Invalid> {
    let too_big = || Invalid::new(text, "a constraint of at most 1000 operators and 32 levels");
    if text.matches(['&', ',', '|', '(', '[']).count() > MAX_OPERATORS {
        return Err(too_big());
    }
    let expected = "a constraint made of features, &, | and brackets";
    let features = whole(|rest| expression(rest, 0), text, expected)?;
    if depth(&features) > MAX_DEPTH {
        return Err(too_big());
    }
    Ok(Constraint { text: text.into(), features })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn met(text: &str, features: &[&str]) -> bool {
        let features: Vec<_> = features.iter().map(|&name| name.into()).collect();
        parse(text).unwrap().features.met_by(&features)
    }

    #[test]
    fn operators_apply_from_the_left() {
        assert!(!met("a|b&c", &["a"]));
        assert!(met("a|(b&c)", &["a"]));
        assert!(met("[a|b]&c", &["b", "c"]));
        assert!(met("a,b", &["b", "a"]));
    }

    #[test]
    fn deep_and_malformed_constraints_are_refused() {
        let nested = format!("{}a{}", "(".repeat(500), ")".repeat(500));
        for text in [&nested, &format!("{}a", "a|b&".repeat(100)), "a&", "(a", "a*2", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
