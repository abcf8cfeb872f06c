//! Lengths of time and priorities, as squeue and its kin print them.

use std::borrow::Cow;

use slotline_model::{Seconds, TimeLimit};
use slotline_syntax::time;

use crate::table::Cell;

/// A length as squeue prints it.
pub(crate) fn short_time(length: Seconds) -> Cell<'static> {
    // Every line of a long queue has this.
    let text = if length.0 == 0 { Cow::from("0:00") } else { time::write_short(length).into() };
    Cell::ranked(text, length.0).whole()
}

pub(crate) fn short_limit(limit: TimeLimit, unlimited: &'static str) -> Cell<'static> {
    limit.length().map_or_else(|| Cell::ranked(unlimited, i64::MAX), short_time)
}

/// A priority as a fraction of the highest that there can be.
pub(crate) fn fraction(priority: u32) -> f64 {
    f64::from(priority) / f64::from(u32::MAX)
}
