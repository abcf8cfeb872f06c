//! Counters over time. The timeline knows nothing of jobs or policy: a CPU, a GPU, a license and
//! a limit are all a counter that spans draw on, so one search serves them all.

mod backlog;
mod distinct;
mod level;

use std::collections::BTreeMap;

use backlog::Backlog;
pub(crate) use distinct::DistinctCount;
use level::Level;
pub(crate) use level::Window;
use slotline_model::{Seconds, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Counter(usize);

impl Counter {
    /// A later counter of the same [`Timeline::levels`].
    pub(crate) const fn nth(self, offset: usize) -> Self {
        Self(self.0 + offset)
    }
}

/// How a counter adds its spans up.
#[derive(Clone, Debug)]
pub(crate) enum Sum {
    /// The amounts of those under way.
    Level(Level),
    /// Their amounts times the seconds that they have left.
    Backlog(Backlog),
    /// The amounts of all, past or future, times their lengths: what is spent never comes back.
    Budget(i128),
    /// The distinct members of those under way.
    DistinctCount(DistinctCount),
}

/// An amount of a counter, wanted or held. The capacity goes with the claim and not with the
/// counter, since a job counts against limits that do not bind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub counter: Counter,
    pub amount: u64,
    pub capacity: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    sums: Vec<Sum>,
    /// Every time at which a span has ended or would have, sorted.
    pub ends: Vec<Timestamp>,
    /// Capacities that later claims must keep to at some moments, even if their own are greater.
    guards: BTreeMap<Counter, Vec<(Timestamp, u64)>>,
}

impl Timeline {
    pub(crate) fn counter(&mut self, sum: Sum) -> Counter {
        self.sums.push(sum);
        Counter(self.sums.len() - 1)
    }

    /// The first of `count` new plain counters.
    pub(crate) fn levels(&mut self, count: usize) -> Counter {
        let first = self.sums.len();
        self.sums.resize(first + count, Sum::Level(Level::EMPTY));
        Counter(first)
    }

    /// Adds a span to each claim's counter, whether or not it fits. a count of distinct members takes `members`.
    pub(crate) fn add(&mut self, claims: &[Claim], members: &[usize], window: &Window) {
        if let Err(index) = self.ends.binary_search(&window.end) {
            self.ends.insert(index, window.end);
        }
        for claim in claims {
            match &mut self.sums[claim.counter.0] {
                Sum::Level(level) => level.shift(window, claim.amount.cast_signed()),
                Sum::Backlog(backlog) => backlog.add(window, claim.amount),
                Sum::Budget(spent) => *spent += cost(claim, window.end - window.start),
                Sum::DistinctCount(distinct_count) => distinct_count.add(members, window),
            }
        }
    }

    /// Undoes an [`add`](Self::add).
    pub(crate) fn remove(&mut self, claims: &[Claim], members: &[usize], window: &Window) {
        for claim in claims {
            match &mut self.sums[claim.counter.0] {
                Sum::Level(level) => level.shift(window, -claim.amount.cast_signed()),
                Sum::Backlog(backlog) => backlog.remove(window, claim.amount),
                Sum::Budget(spent) => *spent -= cost(claim, window.end - window.start),
                Sum::DistinctCount(distinct_count) => distinct_count.remove(members, window),
            }
        }
    }

    /// Keeps a span that was added able to begin on time: no span that begins earlier may take
    /// the counter past this claim's capacity at that moment.
    pub(crate) fn guard(&mut self, claim: &Claim, at: Timestamp) {
        if claim.amount > 0 && claim.capacity < u64::MAX {
            self.guards.entry(claim.counter).or_default().push((at, claim.capacity));
        }
    }

    /// How much of a plain counter is free throughout a window.
    pub(crate) fn free(&self, counter: Counter, capacity: u64, window: &Window) -> u64 {
        match &self.sums[counter.0] {
            Sum::Level(level) => capacity.saturating_sub(level.peak(window)),
            _ => 0,
        }
    }

    /// The first time from `from` at which a claim fits for `length`, or [`Timestamp::NEVER`]. On
    /// a count of distinct members, the amount is of members that are not there yet.
    pub(crate) fn first_fit(&self, claim: &Claim, from: Timestamp, length: Seconds) -> Timestamp {
        let mut start = self.first_room(claim, from, length);
        while let Some(guarded) = self.last_breach(claim, &[], &(start..start + length)) {
            start = self.first_room(claim, guarded, length);
        }
        start
    }

    fn first_room(&self, claim: &Claim, from: Timestamp, length: Seconds) -> Timestamp {
        if claim.amount == 0 || claim.capacity == u64::MAX {
            return from;
        }
        match &self.sums[claim.counter.0] {
            Sum::Level(level) | Sum::DistinctCount(DistinctCount { distinct: level, .. }) => claim
                .capacity
                .checked_sub(claim.amount)
                .map_or(Timestamp::NEVER, |ceiling| level.first_below(ceiling, from, length)),
            Sum::Backlog(backlog) => backlog.first_fit(claim.amount, claim.capacity, from, length),
            Sum::Budget(spent) if spent + cost(claim, length) <= claim.capacity.into() => from,
            Sum::Budget(_) => Timestamp::NEVER,
        }
    }

    /// The first time from `from` at which all the claims fit together.
    pub(crate) fn first_fit_all(
        &self,
        claims: &[Claim],
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let (mut start, mut agreed) = (from, 0);
        for claim in claims.iter().cycle() {
            if agreed == claims.len() || start == Timestamp::NEVER {
                break;
            }
            let fits = self.first_fit(claim, start, length);
            agreed = if fits == start { agreed + 1 } else { 1 };
            start = fits;
        }
        start
    }

    /// Whether a claim fits a window. a count of distinct members is asked about these members.
    pub(crate) fn admits(&self, claim: &Claim, members: &[usize], window: &Window) -> bool {
        self.has_room(claim, members, window) && self.last_breach(claim, members, window).is_none()
    }

    /// The last guarded moment within a window at which a claim would be too much.
    fn last_breach(&self, claim: &Claim, members: &[usize], window: &Window) -> Option<Timestamp> {
        let breaches = self.guards.get(&claim.counter)?.iter().filter(|&&(at, capacity)| {
            let end = match self.sums[claim.counter.0] {
                Sum::Level(_) | Sum::DistinctCount(_) => at + Seconds(1),
                Sum::Backlog(_) | Sum::Budget(_) => window.end,
            };
            capacity < claim.capacity
                && (window.start < at && at < window.end)
                && !self.has_room(&Claim { capacity, ..*claim }, members, &(at..end))
        });
        breaches.map(|&(at, _)| at).max()
    }

    fn has_room(&self, claim: &Claim, members: &[usize], window: &Window) -> bool {
        match &self.sums[claim.counter.0] {
            Sum::Level(_) => claim.amount <= self.free(claim.counter, claim.capacity, window),
            Sum::DistinctCount(distinct_count) if !members.is_empty() => {
                distinct_count.admits(members, window, claim.capacity)
            }
            _ => self.first_room(claim, window.start, window.end - window.start) == window.start,
        }
    }

    pub(crate) fn distinct_count(&self, counter: Counter) -> Option<&DistinctCount> {
        match &self.sums[counter.0] {
            Sum::DistinctCount(distinct_count) => Some(distinct_count),
            _ => None,
        }
    }

    /// The next time at which something may come free, or [`Timestamp::NEVER`].
    pub(crate) fn next_end(&self, after: Timestamp) -> Timestamp {
        let index = self.ends.partition_point(|&end| end <= after);
        self.ends.get(index).copied().unwrap_or(Timestamp::NEVER)
    }
}

fn cost(claim: &Claim, length: Seconds) -> i128 {
    i128::from(claim.amount) * i128::from(length.0)
}

impl Default for Sum {
    fn default() -> Self {
        Self::Level(Level::EMPTY)
    }
}
