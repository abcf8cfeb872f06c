//! Running and planned jobs against time.

pub mod chart;
pub mod drawing;
pub mod json;
pub mod listing;
pub mod svg;
