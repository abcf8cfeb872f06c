//! Work that is still to be done: each span counts its rate times the time that it has left.
//!
//! The sum jumps when a span begins and falls between, so it needs checking only at beginnings.

use slotline_model::{Seconds, Timestamp};

use super::level::Window;

#[derive(Clone, Debug, Default)]
pub(crate) struct Backlog(Vec<(Window, u64)>);

impl Backlog {
    pub(crate) fn add(&mut self, window: &Window, rate: u64) {
        self.0.push((window.clone(), rate));
    }

    pub(crate) fn remove(&mut self, window: &Window, rate: u64) {
        if let Some(index) = self.0.iter().position(|span| span.0 == *window && span.1 == rate) {
            self.0.swap_remove(index);
        }
    }

    /// The first time from `from` at which a span can begin without the sum passing `capacity`,
    /// then or later. Each try is quadratic in the number of spans that it overlaps.
    pub(crate) fn first_fit(
        &self,
        rate: u64,
        capacity: u64,
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let mut start = from;
        while start < Timestamp::NEVER {
            let end = start + length;
            let excess = |at: Timestamp| {
                let own = rate.saturating_mul((end - at).unsigned());
                self.left(at).saturating_add(own).saturating_sub(capacity)
            };
            let beginnings = self.0.iter().map(|(window, _)| window.start);
            let mut later = beginnings.filter(|at| (start + Seconds(1)..end).contains(at));
            start = match excess(start) {
                // To begin any later, short of that span, would leave even more to do beside it.
                0 => match later.find(|&at| excess(at) > 0) {
                    Some(clash) => clash,
                    None => break,
                },
                excess => self.drained(excess, start),
            };
        }
        start
    }

    fn left(&self, at: Timestamp) -> u64 {
        let left = self
            .under_way(at)
            .map(|(window, rate)| rate.saturating_mul((window.end - at).unsigned()));
        left.fold(0, u64::saturating_add)
    }

    /// A time before which the sum cannot have fallen by `amount`.
    fn drained(&self, amount: u64, from: Timestamp) -> Timestamp {
        match self.under_way(from).map(|(_, rate)| rate).sum() {
            0 => Timestamp::NEVER,
            rate => from + Seconds(amount.div_ceil(rate).try_into().unwrap_or(i64::MAX)),
        }
    }

    fn under_way(&self, at: Timestamp) -> impl Iterator<Item = &(Window, u64)> {
        self.0.iter().filter(move |(window, _)| window.contains(&at))
    }
}
