//! The scheduler's tests. Each drives a [`lab::Lab`], which audits every pass and every plan.

#![allow(clippy::unwrap_used)]

mod cpu_ids;
mod lab;
mod properties;
mod stories;
