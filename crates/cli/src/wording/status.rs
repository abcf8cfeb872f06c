//! The names, codes and colours of a job's states.

use owo_colors::AnsiColors::{self, Blue, Cyan, Green, Magenta, Red, Yellow};
use slotline_model::Status;

/// Slurm's states that no job is ever in here. A filter may still name them.
pub const NEVER: [(&str, &str); 11] = [
    ("BOOT_FAIL", "BF"),
    ("CONFIGURING", "CF"),
    ("RESIZING", "RS"),
    ("RESV_DEL_HOLD", "RD"),
    ("REQUEUE_FED", "RF"),
    ("REQUEUE_HOLD", "RH"),
    ("REVOKED", "RV"),
    ("SIGNALING", "SI"),
    ("SPECIAL_EXIT", "SE"),
    ("STAGE_OUT", "SO"),
    ("STOPPED", "ST"),
];

pub struct Words {
    pub status: Status,
    pub name: &'static str,
    pub code: &'static str,
    pub tint: AnsiColors,
}

const fn words(status: Status, name: &'static str, code: &'static str, tint: AnsiColors) -> Words {
    Words { status, name, code, tint }
}

/// In the order of [`Status`].
pub const ALL: [Words; 13] = [
    words(Status::Pending, "PENDING", "PD", Yellow),
    words(Status::Running, "RUNNING", "R", Green),
    words(Status::Suspended, "SUSPENDED", "S", Magenta),
    words(Status::Completing, "COMPLETING", "CG", Cyan),
    words(Status::Completed, "COMPLETED", "CD", Blue),
    words(Status::Cancelled, "CANCELLED", "CA", Magenta),
    words(Status::Failed, "FAILED", "F", Red),
    words(Status::Timeout, "TIMEOUT", "TO", Red),
    words(Status::NodeFail, "NODE_FAIL", "NF", Red),
    words(Status::Preempted, "PREEMPTED", "PR", Magenta),
    words(Status::Deadline, "DEADLINE", "DL", Red),
    words(Status::OutOfMemory, "OUT_OF_MEMORY", "OOM", Red),
    words(Status::Requeued, "REQUEUED", "RQ", Yellow),
];

pub fn of(status: Status) -> &'static Words {
    &ALL[status as usize]
}

/// The states that names and codes pick, which may be none. An error is the word that is neither.
pub fn parse(names: &[String]) -> Result<Vec<Status>, &str> {
    let mut picked = Vec::new();
    for word in names {
        let is =
            |name: &str, code: &str| [name, code].iter().any(|it| word.eq_ignore_ascii_case(it));
        match ALL.iter().find(|words| is(words.name, words.code)) {
            Some(words) => picked.push(words.status),
            None if is("all", "all") => picked.extend(ALL.iter().map(|words| words.status)),
            None if NEVER.iter().any(|(name, code)| is(name, code)) => {}
            None => return Err(word),
        }
    }
    Ok(picked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_finds_its_own_row() {
        assert!(ALL.iter().all(|words| of(words.status).name == words.name));
    }
}
