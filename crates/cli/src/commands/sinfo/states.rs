//! `--states`: which nodes a list of states picks.

use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{Activity, NodeInfo};
use slotline_syntax::abbreviates;

type Test = fn(&NodeInfo) -> bool;

/// A word may be cut short, and the first state that it fits is meant.
const STATES: &[(&str, Test)] = &[
    ("allocated", |node| node.is_busy()),
    ("completing", |node| node.view.completing),
    ("down", |node| node.activity() == Activity::Down),
    ("drain", |node| node.drains()),
    ("drained", |node| node.drains() && !node.is_busy()),
    ("draining", |node| node.drains() && node.is_busy()),
    ("drng", |node| node.drains() && node.is_busy()),
    ("idle", |node| node.activity() == Activity::Idle),
    ("maintenance", |node| node.in_maintenance()),
    ("mixed", |node| node.activity() == Activity::Mixed),
    ("reserved", |node| node.reservation.is_some()),
    ("resv", |node| node.reservation.is_some()),
    ("all", |_| true),
];

/// Slurm's states that no node is ever in here.
const NEVER: &str = "blocked cloud fail future no_respond npc perfctrs planned power_down \
    power_up powered_down powering_down powering_up reboot_issued reboot_requested unknown";

pub(super) struct States {
    /// Each with whether `~` turns it round.
    tests: Vec<(Test, bool)>,
    /// They were joined with `&`, and not with commas.
    every: bool,
}

impl States {
    pub(super) fn parse(list: &str) -> Result<Self, EarlyExit> {
        let test = |item: &str| {
            let word = item.trim_start_matches(['~', '!']);
            let never = NEVER.split_whitespace().map(|name| (name, (|_| false) as Test));
            let exact = STATES.iter().copied().find(|(name, _)| name.eq_ignore_ascii_case(word));
            let mut states = exact.into_iter().chain(STATES.iter().copied()).chain(never);
            let found = states.find(|(name, _)| abbreviates(word, name, 1));
            let unknown = || EarlyExit::error(format_args!("Bad state string: \"{item}\""));
            found.map(|(_, test)| (test, word != item)).ok_or_else(unknown)
        };
        let tests = list.split([',', '&']).map(test).collect::<Result<_, _>>()?;
        Ok(Self { tests, every: list.contains('&') })
    }

    pub(super) fn pick(&self, node: &NodeInfo) -> bool {
        let mut results = self.tests.iter().map(|(test, negated)| test(node) != *negated);
        if self.every { results.all(|passed| passed) } else { results.any(|passed| passed) }
    }
}
