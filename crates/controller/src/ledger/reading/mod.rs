//! The requests that change nothing.

mod accounts;
mod history;
mod nodes;
mod outline;
mod queue;
