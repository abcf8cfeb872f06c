//! What has happened to a job or a node, a line for each event.

use serde_json::{Value, json};
use slotline_formats::wording::status;
use slotline_model::{Event, Exit, Hold, JobEvent, NodeEvent, Outcome, PreemptMode};
use slotline_protocol::NodeEvents;
use slotline_runtime::users;

use crate::phrases::{Calendar, printable};

/// Something that happened, which can be said in a few words.
pub(super) trait Told {
    /// Its name for programs, and the words.
    fn told(&self) -> (&'static str, String);
}

/// `Mon 09:00  held (by ada)`, with the times in a column.
pub(super) fn lines(events: &[Event<impl Told>], calendar: Calendar) -> Vec<String> {
    let times: Vec<_> = events.iter().map(|event| calendar.clock(event.at)).collect();
    let width = times.iter().map(String::len).max().unwrap_or(0);
    let line = |(event, time): (&Event<_>, String)| {
        let by = event.by.map(|uid| format!(" (by {})", users::user_name(uid)));
        format!("{time:>width$}  {}{}", Told::told(&event.what).1, by.unwrap_or_default())
    };
    events.iter().zip(times).map(line).collect()
}

pub(super) fn json(events: &[Event<impl Told>]) -> Value {
    let one = |event: &Event<_>| {
        let (name, text) = Told::told(&event.what);
        json!({ "time": event.at, "event": name, "by": event.by.map(users::user_name), "text": text })
    };
    events.iter().map(one).collect()
}

pub fn node_text(node: &str, it: &NodeEvents, calendar: Calendar) -> String {
    let state = match &it.outage {
        Some(outage) if outage.down => format!("is down: {}", outage.reason),
        Some(outage) => format!("takes no new jobs: {}", outage.reason),
        None => "is in service.".into(),
    };
    let events =
        lines(&it.events, calendar).into_iter().map(|it| format!("\n  {}", printable(&it)));
    printable(&format!("Node {node} {state}")) + &events.collect::<String>()
}

pub fn node_json(node: &str, it: &NodeEvents, calendar: Calendar) -> Value {
    let (reason, text) = (it.outage.as_ref().map(|it| &it.reason), node_text(node, it, calendar));
    json!({ "node": node, "now": it.now, "reason": reason, "events": json(&it.events), "text": text })
}

impl Told for JobEvent {
    fn told(&self) -> (&'static str, String) {
        match self {
            Self::Submitted => ("submitted", "submitted".into()),
            Self::Updated => ("updated", "changed with scontrol update".into()),
            Self::Held(hold) => ("held", held(*hold).into()),
            Self::Released => ("released", "released".into()),
            Self::Inadmissible(cause) => ("inadmissible", format!("would now be refused: {cause}")),
            Self::Started { partition, nodes } => {
                ("started", format!("started on {nodes}, in partition {partition}"))
            }
            Self::LaunchFailed(cause) => ("launch_failed", format!("not launched: {cause}")),
            Self::Suspended => ("suspended", "suspended".into()),
            Self::Resumed => ("resumed", "resumed".into()),
            Self::Preempted { mode, for_job } => {
                let verb = if *mode == PreemptMode::Suspend { "suspended" } else { "preempted" };
                let other = for_job.map_or("another job".into(), |id| format!("job {id}"));
                ("preempted", format!("{verb} to make room for {other}"))
            }
            Self::NodeDown(node) => ("node_down", format!("its node {node} was set down")),
            Self::SupervisorLost => {
                ("supervisor_lost", "its supervisor was killed, or the host went down".into())
            }
            Self::Restored => ("restored", "brought back from a backup, unfinished".into()),
            Self::Stopping(outcome) => ("stopping", format!("told to end as {}", state(*outcome))),
            Self::Requeued(Outcome::Requeued) => ("requeued", "requeued".into()),
            Self::Requeued(outcome) => ("requeued", format!("requeued after {}", state(*outcome))),
            Self::Ended(outcome, exit) => {
                ("ended", format!("ended as {}{}", state(*outcome), exit_phrase(*exit)))
            }
        }
    }
}

impl Told for NodeEvent {
    fn told(&self) -> (&'static str, String) {
        match self {
            Self::Drained(reason) => ("drained", format!("drained: {reason}")),
            Self::Down(reason) => ("down", format!("set down: {reason}")),
            Self::Resumed => ("resumed", "back in service".into()),
            Self::GpuDrained(index, reason) => {
                ("gpu_drained", format!("GPU {index} drained: {reason}"))
            }
            Self::GpuResumed(index) => ("gpu_resumed", format!("GPU {index} back in service")),
        }
    }
}

fn held(hold: Hold) -> &'static str {
    match hold {
        Hold::User | Hold::Requeued | Hold::RequeuedAsSpecialExit => "held",
        Hold::Admin => "held until an operator releases it",
        Hold::SpecialExit => "held for its exit code, by RequeueExitHold",
        Hold::LaunchFailed => "held, since it could not be launched",
        Hold::Restored => "held, since it may have run after the backup",
        Hold::SubmittedElsewhere => "held until a command comes from where it was submitted",
        Hold::TooManyRequeues => "held, after MaxBatchRequeue failures",
    }
}

fn state(outcome: Outcome) -> &'static str {
    status::of(outcome.status()).name
}

fn exit_phrase(exit: Exit) -> String {
    match exit {
        Exit::SUCCESS | Exit::NotLaunched => String::new(),
        Exit::Code(code) => format!(", with exit code {code}"),
        Exit::Signal(signal) => format!(", on signal {signal}"),
    }
}
