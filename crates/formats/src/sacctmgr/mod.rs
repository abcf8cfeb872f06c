//! sacctmgr's tables, its dump file, and what it says of a change.

pub mod columns;
pub mod dump;
pub mod echo;
pub mod history;
