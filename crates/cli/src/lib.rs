//! Slotline's commands: from flags to a request. The formats and the views print the response.
//!
//! The modules beside `commands` are what the commands share.

mod allocation;
pub mod commands;
mod connection;
mod files;
pub mod flags;
mod history_pages;
mod job_options;
mod keyword;
pub mod program;
