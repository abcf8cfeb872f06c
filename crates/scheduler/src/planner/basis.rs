//! What each time in the plan rests on. A job starts when another ends, and its start is as sure
//! as that end.

use std::collections::HashSet;

use slotline_model::{Basis, Moment, Timestamp};

pub(crate) struct Bases {
    estimated: HashSet<Timestamp>,
    /// All that comes after an unknown end may have had to wait for it.
    unknown_from: Timestamp,
}

impl Default for Bases {
    fn default() -> Self {
        Self { estimated: HashSet::new(), unknown_from: Timestamp::NEVER }
    }
}

impl Bases {
    /// Something ends at this moment.
    pub(crate) fn note(&mut self, Moment { at, basis }: Moment) {
        match basis {
            Basis::Limits => {}
            Basis::Estimates => _ = self.estimated.insert(at),
            Basis::Unknown => self.unknown_from = self.unknown_from.min(at),
        }
    }

    pub(crate) fn moment(&self, at: Timestamp) -> Moment {
        let basis = match self.estimated.contains(&at) {
            _ if at >= self.unknown_from => Basis::Unknown,
            true => Basis::Estimates,
            false => Basis::Limits,
        };
        Moment { at, basis }
    }
}
