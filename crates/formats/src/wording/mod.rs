//! Slurm's words for states, reasons and refusals. Scripts match them, so they are exact.

mod limit;
mod reason;
mod refusal;
pub mod status;

pub(crate) use reason::exit_code;
pub use reason::reason;
pub use refusal::{load_failed, refusal, submission_failed, test_failed};
