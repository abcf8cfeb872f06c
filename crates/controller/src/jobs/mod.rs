//! What happens to a job between its submission and its end.

pub(crate) mod accrual;
pub(crate) mod actions;
pub(crate) mod admission;
pub(crate) mod arrays;
pub mod attempts;
pub(crate) mod crontab;
pub(crate) mod deferral;
pub(crate) mod dependencies;
mod families;
pub(crate) mod het;
pub(crate) mod lifecycle;
pub(crate) mod notices;
pub(crate) mod records;
mod requeue;
pub(crate) mod restored;
pub(crate) mod selection;
pub(crate) mod shutdown;
pub(crate) mod submit;
mod subscriptions;
pub(crate) mod sweeps;
pub(crate) mod update;
