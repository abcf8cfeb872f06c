//! The requests that show the plan. They put names to what the scheduler says, and decide nothing.

mod advice;
pub(crate) mod bookings;
pub(crate) mod explanation;
pub(crate) mod forecast;
mod names;
mod visible;
