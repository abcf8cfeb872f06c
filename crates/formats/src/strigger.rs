//! `strigger --get`.

use slotline_protocol::{NodeCondition, TriggerCause, TriggerView};
use slotline_runtime::users;
use slotline_syntax::hostlist;

pub const HEADER: &str =
    "TRIG_ID RES_TYPE   RES_ID TYPE                                OFFSET USER     FLAGS PROGRAM";

/// The flag that sets a trigger with this cause.
pub fn kind(cause: &TriggerCause) -> &'static str {
    match cause {
        TriggerCause::Nodes(NodeCondition::Down, _) => "down",
        TriggerCause::Nodes(NodeCondition::Up, _) => "up",
        TriggerCause::Nodes(NodeCondition::Draining, _) => "draining",
        TriggerCause::Nodes(NodeCondition::Drained, _) => "drained",
        TriggerCause::Nodes(NodeCondition::Resumed, _) => "resume",
        TriggerCause::JobEnd(_) => "fini",
        TriggerCause::TimeLimit(_) => "time",
        TriggerCause::Reconfigure => "reconfig",
    }
}

pub fn line(TriggerView { id, owner, trigger }: &TriggerView) -> String {
    let (class, subject) = match (&trigger.cause, trigger.cause.job()) {
        (_, Some(job)) => ("job", job.to_string()),
        (TriggerCause::Nodes(_, names), _) if !names.is_empty() => ("node", hostlist::fold(names)),
        _ => ("node", "*".into()),
    };
    let (kind, offset, user) = (kind(&trigger.cause), trigger.offset.0, users::user_name(*owner));
    let (flags, program) = (if trigger.permanent { "PERM" } else { "" }, trigger.command.join(" "));
    format!("{id:>7} {class:<9} {subject:>7} {kind:<35} {offset:>6} {user:<8} {flags:<5} {program}")
}
