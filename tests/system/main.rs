//! Tests of the real binaries, with real processes and a real store. Each has a lab to itself.

#![allow(clippy::unwrap_used)]

// Its `#[test]` takes the place of the standard one in every module.
#[macro_use]
extern crate slotline_test_attribute;

mod admission;
mod attributes;
mod binding;
mod cgroups;
mod clock;
mod containers;
mod ends;
mod estimates;
mod events;
mod faults;
mod gpus;
mod growth;
mod harness;
#[path = "../lab/mod.rs"]
mod lab;
mod launching;
mod lookups;
mod manual;
mod metrics;
mod mpi;
mod policy;
mod processes;
mod queue;
mod restore;
mod shared;
mod shutdown;
mod signals;
mod state;
mod streams;
mod systemd;
mod terminal;
mod time_zones;
mod upgrades;
mod views;
mod watcher;
mod workflow;

use itertools::Itertools;
use libtest_mimic::Arguments;

/// A function that is marked `#[test]`.
struct Test {
    path: &'static str,
    run: fn(),
}

inventory::collect!(Test);

fn main() {
    let mut tests = inventory::iter::<Test>().sorted_by_key(|test| test.path);
    if lab::Lab::around().is_some() {
        let [_, path] = std::env::args().collect_array().unwrap();
        return (tests.find(|test| test.path == path).unwrap().run)();
    }
    // The standard attribute drops its functions from a program that has its own runner.
    assert!(tests.len() > 0, "no test was registered");
    let trial =
        |test: &Test| lab::trial(test.path.trim_start_matches("system::"), vec![test.path.into()]);
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).collect()).exit();
}
