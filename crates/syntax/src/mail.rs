//! The events that a job sends mail about: `END,FAIL`.

use itertools::Itertools;
use slotline_model::MailEvent;

use crate::{Invalid, items, lookup};

const EVENTS: [(&str, MailEvent); 11] = [
    ("INVALID_DEPEND", MailEvent::InvalidDependency),
    ("BEGIN", MailEvent::Begin),
    ("END", MailEvent::End),
    ("FAIL", MailEvent::Fail),
    ("REQUEUE", MailEvent::Requeue),
    ("STAGE_OUT", MailEvent::StageOut),
    ("TIME_LIMIT_50", MailEvent::TimeUsed(50)),
    ("TIME_LIMIT_80", MailEvent::TimeUsed(80)),
    ("TIME_LIMIT_90", MailEvent::TimeUsed(90)),
    ("TIME_LIMIT", MailEvent::TimeUsed(100)),
    ("ARRAY_TASKS", MailEvent::ArrayTasks),
];

/// The events in order, each once. `ALL` leaves out those about the time limit and array tasks.
pub fn parse(list: &str) -> Result<Vec<MailEvent>, Invalid> {
    let mut events = Vec::new();
    for name in items(list) {
        match lookup(&EVENTS, name) {
            Some(event) => events.push(event),
            None if name.eq_ignore_ascii_case("all") => {
                events.extend(EVENTS[..6].iter().map(|it| it.1))
            }
            None if name.eq_ignore_ascii_case("none") => return Ok(Vec::new()),
            None => return Err(Invalid::new(name, "a mail type, such as BEGIN, END or FAIL")),
        }
    }
    Ok(events.into_iter().sorted().dedup().collect())
}

pub fn write(events: &[MailEvent]) -> String {
    EVENTS.iter().filter(|(_, event)| events.contains(event)).map(|(name, _)| name).join(",")
}

/// Whether a mail program will take this for addresses, and not for an option, a file or a pipe.
pub fn is_address(text: &str) -> bool {
    let plain = |letter: char| letter.is_alphanumeric() || "._%+@=-".contains(letter);
    text.split(',').all(|one| one.starts_with(char::is_alphanumeric) && one.chars().all(plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_print_in_their_own_order() {
        assert_eq!(write(&parse("fail,End,END").unwrap()), "END,FAIL");
        assert_eq!(
            write(&parse("ALL").unwrap()),
            "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT"
        );
        assert!(parse("SOMETIMES").is_err());
    }
}
