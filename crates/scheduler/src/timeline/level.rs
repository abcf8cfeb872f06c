//! An amount in use over time, as a step function.

use std::ops::Range;

use slotline_model::{Seconds, Timestamp};

pub(crate) type Window = Range<Timestamp>;

/// Sorted, and no step repeats the amount of the one before. Before the first the amount is zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Level(Vec<Step>);

#[derive(Clone, Copy, Debug)]
struct Step {
    from: Timestamp,
    used: u64,
}

impl Level {
    pub(crate) const EMPTY: Self = Self(Vec::new());

    /// Raises or lowers the amount throughout a window. Linear in the number of steps.
    pub(crate) fn shift(&mut self, window: &Window, by: i64) {
        if window.is_empty() || by == 0 {
            return;
        }
        let (first, last) = (self.split(window.start), self.split(window.end));
        for step in &mut self.0[first..last] {
            step.used = step.used.saturating_add_signed(by);
        }
        self.join(last);
        self.join(first);
    }

    /// The most that is in use in a window. Linear in the steps within it.
    pub(crate) fn peak(&self, window: &Window) -> u64 {
        let next = self.after(window.start);
        let within = self.0[next..].iter().take_while(|step| step.from < window.end);
        within.map(|step| step.used).fold(self.before(next), u64::max)
    }

    /// The first time from `from` after which no more than `ceiling` is in use for `length`. One
    /// forward scan.
    pub(crate) fn first_below(&self, ceiling: u64, from: Timestamp, length: Seconds) -> Timestamp {
        let next = self.after(from);
        let mut start = (self.before(next) <= ceiling).then_some(from);
        for step in &self.0[next..] {
            match start {
                Some(start) if step.from >= start + length => break,
                _ if step.used > ceiling => start = None,
                _ => start = start.or(Some(step.from)),
            }
        }
        start.unwrap_or(Timestamp::NEVER)
    }

    /// A window cut into the stretches of equal use, with the amount in each.
    pub(crate) fn stretches(&self, window: &Window) -> impl Iterator<Item = (Window, u64)> {
        let (mut next, mut from, end) = (self.after(window.start), window.start, window.end);
        std::iter::from_fn(move || {
            let until = self.0.get(next).map_or(end, |step| step.from.min(end));
            let stretch = (from < end).then(|| (from..until, self.before(next)));
            (next, from) = (next + 1, until);
            stretch
        })
    }

    /// The index of the first step after a time.
    fn after(&self, time: Timestamp) -> usize {
        self.0.partition_point(|step| step.from <= time)
    }

    /// The amount just before a step.
    fn before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(0, |previous| self.0[previous].used)
    }

    /// Sees to it that a step begins at a time, and returns its index.
    fn split(&mut self, time: Timestamp) -> usize {
        self.0.binary_search_by_key(&time, |step| step.from).unwrap_or_else(|index| {
            self.0.insert(index, Step { from: time, used: self.before(index) });
            index
        })
    }

    fn join(&mut self, index: usize) {
        if self.0[index].used == self.before(index) {
            self.0.remove(index);
        }
    }
}
