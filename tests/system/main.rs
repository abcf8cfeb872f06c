//! Tests of the real binaries, with real processes and a real store. Each has a lab to itself.

#![allow(clippy::unwrap_used)]

mod cgroups;
mod faults;
mod harness;
#[path = "../lab/mod.rs"]
mod lab;
mod manual;
mod processes;
mod queue;
mod shared;
mod terminal;
mod upgrades;
mod views;
