//! Who may do and see what. Nothing else in the controller judges a caller, and every match here is
//! exhaustive, so a new kind of request is refused by the compiler until it has a rule.

mod accounts;
mod caller;
mod jobs;
mod requests;

pub(crate) use accounts::authorise_accounts;
pub use caller::Caller;
pub(crate) use caller::{Role, is_open_to, is_operator, may_see, role, withholds};
pub use jobs::may_enter;
pub(crate) use jobs::{authorise_action, authorise_contents};
pub(crate) use requests::authorise;
