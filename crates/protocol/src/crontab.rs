//! scrontab's requests.

use serde::{Deserialize, Serialize};
use slotline_model::{TimeZone, Uid};

use super::Submit;

/// Puts a crontab in place of the caller's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetCrontab {
    pub text: String,
    /// Whose wall clock its times are on.
    pub zone: TimeZone,
    pub entries: Vec<CronEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CronEntry {
    /// Its line of the text, from 1.
    pub line: usize,
    pub schedule: String,
    pub submit: Submit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveCrontab(pub Uid);

/// A user's crontab, if they have one. An entry whose job is gone has been made a comment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadCrontab(pub Uid);
