//! Array indices: `0-15:4,20%2`.

use itertools::Itertools;
use nom::Parser;
use nom::character::complete::{char, u32 as number};
use nom::combinator::{opt, verify};
use nom::multi::separated_list1;
use nom::sequence::preceded;
use slotline_model::{ArraySpec, TaskSet};

use crate::{Invalid, Parsed, whole};

/// The most indices that stepped ranges may name. Plain ranges cost nothing, and have no cap.
const MAX_STEPPED: u64 = 4_000_001;

#[derive(Clone, Copy)]
struct Stride {
    first: u32,
    last: u32,
    step: u32,
}

fn strides(input: &str) -> Parsed<'_, Vec<Stride>> {
    let step = preceded(char(':'), verify(number, |&step| step > 0));
    let stride =
        (number, opt((preceded(char('-'), number), opt(step)))).map_opt(|(first, rest)| {
            let (last, step) = rest.unwrap_or((first, None));
            (first <= last).then_some(Stride { first, last, step: step.unwrap_or(1) })
        });
    let stepped = |all: &Vec<Stride>| -> u64 {
        let sparse = all.iter().filter(|it| it.step > 1);
        sparse.map(|it| u64::from((it.last - it.first) / it.step) + 1).sum()
    };
    verify(separated_list1(char(','), stride), |all| stepped(all) <= MAX_STEPPED).parse(input)
}

fn to_set(strides: &[Stride]) -> TaskSet {
    TaskSet::from_ranges(strides.iter().flat_map(|&Stride { first, last, step }| match step {
        1 => vec![first..=last],
        _ => (first..=last).step_by(step as usize).map(|task| task..=task).collect(),
    }))
}

pub(crate) fn spec(input: &str) -> Parsed<'_, ArraySpec> {
    (strides, opt(preceded(char('%'), number)))
        .map(|(strides, throttle)| ArraySpec {
            tasks: to_set(&strides),
            step: if let [only] = strides[..] { only.step } else { 1 },
            throttle: throttle.filter(|&most| most > 0),
        })
        .parse(input)
}

/// The indices may be in brackets, as squeue prints them.
pub fn parse(text: &str) -> Result<ArraySpec, Invalid> {
    whole(spec, &text.replace(['[', ']'], ""), "a list of array indices, such as 0-9 or 1,3,5%2")
}

/// Numbers as ranges: `0-2,5`.
pub fn write_ranges(numbers: &TaskSet) -> String {
    let range = |range: std::ops::RangeInclusive<u32>| match range.into_inner() {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    numbers.ranges().map(range).join(",")
}

/// The stride of a set that Slurm prints as one stepped range: one of more than ten indices.
fn stride(tasks: &TaskSet) -> Option<u32> {
    if tasks.len() <= 10 || tasks.ranges().any(|range| range.start() != range.end()) {
        return None;
    }
    tasks.iter().tuple_windows().map(|(a, b)| b - a).all_equal_value().ok()
}

pub fn write(tasks: &TaskSet, throttle: Option<u32>) -> String {
    let indices = match (tasks.first(), tasks.last(), stride(tasks)) {
        (Some(first), Some(last), Some(step)) => format!("{first}-{last}:{step}"),
        _ => write_ranges(tasks),
    };
    match throttle {
        Some(most) => format!("{indices}%{most}"),
        None => indices,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn indices_are_sorted_and_merged() {
        let pairs = [("7,2,4-5%3", "2,4-5,7%3"), ("1-10:4", "1,5,9"), ("0-99:2", "0-98:2")];
        for (text, expected) in pairs {
            let spec = parse(text).unwrap();
            assert_eq!(write(&spec.tasks, spec.throttle), expected);
        }
        for text in ["", "3-1", "a-c", "1-5:0", "1%", "0-4000000000:2"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_set_reads_back(tasks in prop::collection::vec(0..60u32, 1..30)) {
            let tasks = TaskSet::from_iter(tasks);
            prop_assert_eq!(parse(&write(&tasks, None)).unwrap().tasks, tasks);
        }
    }
}
