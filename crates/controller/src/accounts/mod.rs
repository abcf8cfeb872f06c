//! sacctmgr's changes. They are made to a copy of the accounts, which is then checked as a whole.

pub(crate) mod audit;
mod changes;
mod checks;
mod edit;
mod request;

pub use edit::apply_edits;
pub(crate) use request::edit_accounts;
