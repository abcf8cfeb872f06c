//! The screen of `slotline top`.

pub mod screen;
pub mod snapshot;
pub mod state;
