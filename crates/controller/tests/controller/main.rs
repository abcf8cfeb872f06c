//! The controller over a real store, for what would take too many commands or too long a wait.

#![allow(clippy::unwrap_used)]

mod cluster;
mod families;
mod gate;
mod time;
