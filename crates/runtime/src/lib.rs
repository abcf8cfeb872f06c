//! Slotline's system calls: processes, signals, terminals, locks, sockets and host detection.
//!
//! This is the only crate with `unsafe` code, and it knows nothing of SQL or policy.

#![allow(unsafe_code)]

pub mod bell;
pub mod cgroup;
pub mod children;
pub mod descriptors;
pub mod detach;
pub mod gpus;
pub mod host;
pub mod limits;
pub mod locks;
pub mod processes;
pub mod signals;
pub mod sockets;
pub mod systemd;
pub mod task;
pub mod terminal;
pub mod users;
