//! The names, codes and colours of a job's states.

use owo_colors::AnsiColors::{self, Blue, Cyan, Green, Magenta, Red, Yellow};
use slotline_model::Status;
use slotline_syntax::status::{code, name};

/// Slurm's states that no job is ever in here. A filter may still name them.
pub const NEVER: [(&str, &str); 9] = [
    ("BOOT_FAIL", "BF"),
    ("CONFIGURING", "CF"),
    ("RESIZING", "RS"),
    ("RESV_DEL_HOLD", "RD"),
    ("REQUEUE_FED", "RF"),
    ("REVOKED", "RV"),
    ("SIGNALING", "SI"),
    ("STAGE_OUT", "SO"),
    ("STOPPED", "ST"),
];

pub struct Words {
    pub status: Status,
    pub name: &'static str,
    pub code: &'static str,
    pub tint: AnsiColors,
}

const fn words(status: Status, tint: AnsiColors) -> Words {
    Words { status, name: name(status), code: code(status), tint }
}

/// In the order of [`Status`].
pub const ALL: [Words; 15] = [
    words(Status::Pending, Yellow),
    words(Status::Running, Green),
    words(Status::Suspended, Magenta),
    words(Status::Completing, Cyan),
    words(Status::Completed, Blue),
    words(Status::Cancelled, Magenta),
    words(Status::Failed, Red),
    words(Status::Timeout, Red),
    words(Status::NodeFail, Red),
    words(Status::Preempted, Magenta),
    words(Status::Deadline, Red),
    words(Status::OutOfMemory, Red),
    words(Status::Requeued, Yellow),
    words(Status::RequeueHold, Yellow),
    words(Status::SpecialExit, Red),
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
