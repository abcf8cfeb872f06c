//! The results of simulations, side by side.

pub mod html;
pub mod summary;
