//! Authorises, validates, applies and schedules Slotline's requests, and supervises its jobs.

pub mod host;
pub mod ledger;
pub mod supervisor;
