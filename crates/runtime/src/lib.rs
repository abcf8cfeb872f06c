//! Slotline's system calls: processes, signals, terminals, locks, sockets and host detection.
//!
//! This is the only crate with `unsafe` code, and it knows nothing of SQL or policy.

#![allow(unsafe_code)]

pub mod affinity;
pub mod attributes;
pub mod cgroup;
pub mod children;
pub mod cpus;
pub mod descriptors;
pub mod detach;
pub mod errors;
mod exec;
pub mod gpus;
pub mod heap;
pub mod host;
pub mod limits;
pub mod locks;
pub mod logind;
mod math;
pub mod mount_namespace;
pub mod pid_namespace;
pub mod pidfds;
pub mod pmix;
pub mod process_search;
pub mod processes;
pub mod signals;
pub mod sockets;
pub mod systemd;
pub mod task;
pub mod terminal;
pub mod users;
pub mod wake_pipe;
pub mod yielding;

// The unwinder is linked in, since each shared library adds to the start of every command.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}
