//! An error or a warning about a configuration.

/// Something wrong with a configuration, after the file and line where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Problem {
    pub(super) place: String,
    pub(super) cause: String,
}
