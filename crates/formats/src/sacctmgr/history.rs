//! What sacctmgr can say of a node's time out of service, and of a change that was made with it.

use itertools::Itertools;
use slotline_model::{Event, Node, NodeEvent, Timestamp, Uid};
use slotline_protocol::{AccountingChange, AccountsEdit, Annotation, Selection, Subject};
use slotline_runtime::users;
use slotline_syntax::{time, tres};

use super::echo;
use crate::info::ListingContext;
use crate::table::{Column, columns};

pub const EVENT_FORMAT: &str = "Cluster,NodeName,TimeStart,TimeEnd,State,Reason,User";
pub const TRANSACTION_FORMAT: &str = "Time,Action,Actor,Where,Info";

pub struct OutageRow<'a> {
    pub context: &'a ListingContext,
    pub node: &'a Node,
    pub state: &'static str,
    pub reason: String,
    pub by: Uid,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
}

/// Each of a node's events lasts until its next. Those of its GPUs are not the node's.
pub fn outages<'a>(
    context: &'a ListingContext,
    node: &'a Node,
    events: Vec<Event<NodeEvent>>,
) -> Vec<OutageRow<'a>> {
    let mut rows: Vec<OutageRow> = Vec::new();
    for Event { at, by, what } in events {
        let outage = match what {
            NodeEvent::Drained(reason) => Some(("DRAIN", reason)),
            NodeEvent::Down(reason) => Some(("DOWN", reason)),
            NodeEvent::Resumed => None,
            _ => continue,
        };
        if let Some(last) = rows.last_mut() {
            last.end.get_or_insert(at);
        }
        let by = by.unwrap_or(Uid::ROOT);
        rows.extend(outage.map(|(state, reason)| OutageRow {
            context,
            node,
            state,
            reason,
            by,
            start: at,
            end: None,
        }));
    }
    rows
}

pub fn event_columns<'a>() -> Vec<Column<OutageRow<'a>>> {
    columns! { r: OutageRow<'a>;
        "Cluster" in 10 => &r.context.config.cluster_name;
        "ClusterNodes" as "Cluster Nodes" in 20 => "";
        "Duration" in 13 => time::write(r.end.unwrap_or(r.context.now) - r.start);
        "Event" in 7 => "Node";
        "EventRaw" in 8 => 2;
        "NodeName" in -15 => &r.node.name;
        "Reason" in 30 => &r.reason;
        "State" in 6 => r.state;
        "TimeEnd|End" in 19 => r.context.date(r.end, "Unknown");
        "TimeStart|Start" in 19 => r.context.date(r.start, "Unknown");
        "TRES" in 20 => tres::write_by_name(r.context.tracked(&r.node.tres()), r.context.scale);
        "User" in 10 => format!("{}({})", users::user_name(r.by), r.by);
    }
}

pub struct TransactionRow<'a> {
    context: &'a ListingContext,
    at: Timestamp,
    pub actor: String,
    pub action: String,
    /// Those that it names, and so not all that it may have picked.
    pub named: Selection,
    place: String,
    info: String,
}

impl<'a> TransactionRow<'a> {
    pub fn new(
        context: &'a ListingContext,
        Event { at, by, what }: Event<AccountingChange>,
    ) -> Self {
        let actor = users::user_name(by.unwrap_or(Uid::ROOT));
        let edit = match what {
            AccountingChange::Accounts(edit) => edit,
            AccountingChange::Job(id, note) => {
                let (action, place, named) =
                    ("Modify Job".into(), format!("jobid={id}"), Selection::default());
                return Self { context, at, actor, action, named, place, info: annotation(note) };
            }
        };
        let (verb, named) = match &*edit {
            AccountsEdit::Add(it, _) | AccountsEdit::Ensure(it, _) | AccountsEdit::Appoint(it) => {
                ("Add", it)
            }
            AccountsEdit::Modify(it, _) => ("Modify", it),
            AccountsEdit::Remove(it) | AccountsEdit::Dismiss(it) => ("Remove", it),
        };
        let changes = edit.changes();
        let noun = match (&*edit, named.subject) {
            (AccountsEdit::Appoint(_) | AccountsEdit::Dismiss(_), _) => "Account Coord",
            (_, Subject::Qos) => "QOS",
            (AccountsEdit::Modify(..), _) if !changes.iter().any(|it| it.is_personal()) => {
                "Associations"
            }
            (_, Subject::Account) => "Accounts",
            (_, Subject::User) => "Users",
        };
        let info = changes.iter().map(|it| echo::assignment(named.subject, it)).join(", ");
        let (action, place) = (format!("{verb} {noun}"), conditions(named));
        Self { context, at, actor, action, named: named.clone(), place, info }
    }
}

/// As they could be typed. The subjects' own names need no key.
fn conditions(it: &Selection) -> String {
    let key = |subject, key| if it.subject == subject { "" } else { key };
    let ids = it.ids.iter().map(u32::to_string).collect_vec();
    let levels = it.admin_levels.iter().map(|level| format!("{level:?}")).collect_vec();
    let lists = [
        (key(Subject::User, "user="), &it.users),
        (key(Subject::Account, "account="), &it.accounts),
        (key(Subject::Qos, "qos="), &it.qoses),
        ("partition=", &it.partitions),
        ("parent=", &it.parents),
        ("description=", &it.descriptions),
        ("organization=", &it.organizations),
        ("defaultaccount=", &it.default_accounts),
        ("defaultqos=", &it.default_qoses),
        ("adminlevel=", &levels),
        ("id=", &ids),
    ];
    lists
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(key, names)| format!("{key}{}", names.join(",")))
        .join(" ")
}

fn annotation(note: Annotation) -> String {
    let fields = [
        ("DerivedExitCode", note.derived_exit.map(|exit| exit.status().to_string())),
        ("Comment", note.comment),
        ("AdminComment", note.admin_comment),
        ("Extra", note.extra),
        ("WCKey", note.wckey),
    ];
    fields.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?))).join(", ")
}

pub fn transaction_columns<'a>() -> Vec<Column<TransactionRow<'a>>> {
    columns! { r: TransactionRow<'a>;
        "Action" in 20 => &r.action;
        "Actor" in 10 => &r.actor;
        "Cluster" in 10 => &r.context.config.cluster_name;
        "Info" in 20 => &r.info;
        "Time|TimeStamp" in 19 => r.context.date(r.at, "");
        "Where" in 20 => &r.place;
    }
}
