//! How estimates are put, so that none is taken for a limit.

use serde_json::{Value, json};
use slotline_model::{Estimate, Likeness, Moment, Seconds, Timestamp};
use slotline_protocol::End;

use crate::phrases::{Calendar, count, length};

/// Stands before a time that is an estimate, where there is no room for words.
pub(crate) const MARK: char = '~';

/// `about 40 min, from 12 finished tasks`.
pub(crate) fn words(estimate: Estimate) -> String {
    let runs = match estimate.from {
        Likeness::Array => count(estimate.runs, "finished task"),
        Likeness::Script => count(estimate.runs, "run") + " of the same script",
        Likeness::Name => count(estimate.runs, "job") + " of the same name",
        Likeness::Owner => format!("its owner's last {}", count(estimate.runs, "job")),
    };
    let raised = if estimate.raised { ", raised by a longer run" } else { "" };
    format!("about {}, from {runs}{raised}", length(estimate.likely))
}

pub(crate) fn json(estimate: Option<Estimate>) -> Value {
    json!(estimate.map(|it| json!({
        "seconds": it.likely,
        "from": format!("{:?}", it.from).to_lowercase(),
        "runs": it.runs,
        "raised": it.raised,
        "text": words(it),
    })))
}

/// The likely time, if it is worth telling beside the planned one.
pub(crate) fn beside(planned: Moment, likely: Option<Timestamp>) -> Option<Timestamp> {
    let differs = |&likely: &Timestamp| (planned.at - likely).0.abs() >= Seconds::MINUTE.0;
    likely.filter(|it| planned.known().is_none() || differs(it))
}

/// `15:20`, `~15:20`, or the latest with the likely after it: `15:20 (~14:05)`.
pub(crate) fn clock(calendar: Calendar, planned: Moment, likely: Option<Timestamp>) -> String {
    let marked = |at| format!("{MARK}{}", calendar.clock(at));
    match (planned.known(), beside(planned, likely)) {
        (None, None) => "unknown".into(),
        (None, Some(likely)) => marked(likely),
        (Some(at), likely) => {
            let planned = if planned.is_estimated() { marked(at) } else { calendar.clock(at) };
            planned + &likely.map(|it| format!(" ({})", marked(it))).unwrap_or_default()
        }
    }
}

/// A sentence on when something ends, if anything is known of that.
pub(crate) fn ending(subject: &str, calendar: Calendar, (planned, likely): End) -> Option<String> {
    let likely = likely.or(planned.is_estimated().then_some(planned.at));
    let latest = planned.known().filter(|_| !planned.is_estimated());
    Some(match [likely, latest].map(|time| time.map(|at| calendar.moment(at))) {
        [Some(likely), Some(latest)] => {
            format!("{subject} is likely to end at about {likely}, and by its limits at {latest}.")
        }
        [Some(likely), None] => format!("{subject} is likely to end at about {likely}."),
        [None, latest] => format!("{subject} is planned to end by {}.", latest?),
    })
}
