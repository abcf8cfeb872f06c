//! sreport's reports: the sums, and their columns.

pub mod columns;
pub mod conditions;
pub mod kind;
pub mod reservations;
pub mod rows;
pub mod sizes;
pub mod unit;
