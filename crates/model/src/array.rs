//! Job arrays. An array is one record until a task starts or is changed; that task then leaves
//! for a record of its own, and the last to leave keeps the array's id.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize, Serializer};

use crate::JobId;

/// Task indices, as sorted ranges that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Vec<Span>")]
pub struct TaskSet(Vec<(u32, u32)>);

/// As stored: the first index, the last and any stride, so that `1-99999:2` is three numbers.
#[derive(Serialize, Deserialize)]
struct Span(u32, u32, #[serde(default, skip_serializing_if = "Option::is_none")] Option<u32>);

/// More than the largest array can have.
const MAX_RANGES: usize = 1 << 22;

impl TaskSet {
    pub fn from_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| *range.start());
        let mut merged: Vec<(u32, u32)> = Vec::new();
        for (first, last) in ranges.into_iter().map(RangeInclusive::into_inner) {
            match merged.last_mut() {
                Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
                _ => merged.push((first, last)),
            }
        }
        Self(merged)
    }

    pub fn single(task: u32) -> Self {
        Self(vec![(task, task)])
    }

    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.0.iter().map(|&(first, last)| first..=last)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.ranges().flatten()
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|(first, last)| u64::from(last - first) + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|&(first, _)| first)
    }

    pub fn last(&self) -> Option<u32> {
        self.0.last().map(|&(_, last)| last)
    }

    pub fn contains(&self, task: u32) -> bool {
        let place = self.0.partition_point(|&(_, last)| last < task);
        self.0.get(place).is_some_and(|&(first, _)| first <= task)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut kept = Vec::new();
        for &(first, last) in &self.0 {
            let skipped = other.0.partition_point(|&(_, end)| end < first);
            let mut next = Some(first);
            for &(from, to) in other.0[skipped..].iter().take_while(|&&(from, _)| from <= last) {
                kept.extend(next.filter(|&next| next < from).map(|next| (next, from - 1)));
                next = to.checked_add(1);
            }
            kept.extend(next.filter(|&next| next <= last).map(|next| (next, last)));
        }
        Self(kept)
    }
}

impl Serialize for TaskSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut spans = Vec::<Span>::new();
        for &(first, last) in &self.0 {
            match spans.last_mut().filter(|_| first == last) {
                Some(Span(start, end, stride @ None)) if start == end => {
                    (*stride, *end) = (Some(first - *end), first);
                }
                Some(Span(_, end, Some(stride))) if first - *end == *stride => *end = first,
                _ => spans.push(Span(first, last, None)),
            }
        }
        spans.serialize(serializer)
    }
}

impl TryFrom<Vec<Span>> for TaskSet {
    type Error = &'static str;

    fn try_from(spans: Vec<Span>) -> Result<Self, Self::Error> {
        let mut ranges = Vec::with_capacity(spans.len());
        for Span(first, last, stride) in spans {
            match stride.filter(|&stride| stride > 1) {
                None => ranges.push(first..=last),
                Some(stride) => {
                    let tasks = (first..=last).step_by(stride as usize).take(MAX_RANGES + 1);
                    ranges.extend(tasks.map(|task| task..=task));
                }
            }
            if ranges.len() > MAX_RANGES {
                return Err("an array has too many tasks");
            }
        }
        Ok(Self::from_ranges(ranges))
    }
}

impl FromIterator<u32> for TaskSet {
    fn from_iter<I: IntoIterator<Item = u32>>(tasks: I) -> Self {
        Self::from_ranges(tasks.into_iter().map(|task| task..=task))
    }
}

/// An array as it is submitted: `1-99:2%4`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArraySpec {
    pub tasks: TaskSet,
    /// The stride, if the indices were given as one stepped range; else 1.
    pub step: u32,
    pub throttle: Option<u32>,
}

/// A record's part in an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrayPart {
    pub id: JobId,
    pub tasks: Tasks,
    /// How many of the array's tasks may run at once.
    pub throttle: Option<u32>,
    pub extent: ArrayExtent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tasks {
    One(u32),
    /// Tasks that have not started and still share a record, or that were cancelled together.
    Many(TaskSet),
}

impl From<TaskSet> for Tasks {
    fn from(tasks: TaskSet) -> Self {
        tasks.first().filter(|_| tasks.len() == 1).map_or(Self::Many(tasks), Self::One)
    }
}

impl Tasks {
    pub fn count(&self) -> u64 {
        match self {
            Self::One(_) => 1,
            Self::Many(tasks) => tasks.len(),
        }
    }

    pub fn first(&self) -> Option<u32> {
        match self {
            Self::One(task) => Some(*task),
            Self::Many(tasks) => tasks.first(),
        }
    }

    pub fn to_set(&self) -> TaskSet {
        match self {
            Self::One(task) => TaskSet::single(*task),
            Self::Many(tasks) => tasks.clone(),
        }
    }
}

/// The whole array as it was submitted, which each task is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrayExtent {
    pub count: u64,
    pub min: u32,
    pub max: u32,
    pub step: u32,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_stride_is_stored_as_one() {
        let odd = TaskSet::from_iter((1..100_000).step_by(2));
        assert_eq!(serde_json::to_string(&odd).unwrap(), "[[1,99999,2]]");
        assert!(serde_json::from_str::<TaskSet>("[[0,4000000000,2]]").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn set_operations_agree_with_plain_sets(
            left in prop::collection::btree_set(u32::MAX - 40..=u32::MAX, 0..30),
            right in prop::collection::btree_set(u32::MAX - 40..=u32::MAX, 0..30),
        ) {
            let set = |tasks: &BTreeSet<u32>| tasks.iter().copied().collect::<TaskSet>();
            prop_assert_eq!(set(&left).without(&set(&right)), set(&(&left - &right)));
            prop_assert_eq!(set(&left).intersection(&set(&right)), set(&(&left & &right)));
            prop_assert_eq!(set(&left).len(), left.len() as u64);
            let stored = serde_json::to_string(&set(&left)).unwrap();
            prop_assert_eq!(serde_json::from_str::<TaskSet>(&stored).unwrap(), set(&left));
            for &task in &right {
                prop_assert_eq!(set(&left).contains(task), left.contains(&task));
            }
        }
    }
}
