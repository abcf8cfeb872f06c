//! Slotline's system calls: processes, signals, terminals, cgroups and host detection.
//!
//! This is the only crate with `unsafe` code, and it knows nothing of SQL or policy.

#![allow(unsafe_code)]

pub mod host;
pub mod limits;
pub mod signals;
pub mod users;
