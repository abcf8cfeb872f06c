//! Authorises, validates, applies and schedules Slotline's requests.

pub mod host;
pub mod ledger;
