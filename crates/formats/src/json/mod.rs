//! `--json` and `--yaml`, in the schema of Slurm 26.05. A key for something that Slotline lacks has the value
//! that Slurm gives it when it is unset, so that clients which require it still work.

pub mod accounts;
pub mod cluster;
pub mod job;
mod long_list;
pub mod record;
pub mod statistics;
mod yaml;

pub use long_list::LongList;
use serde_json::{Map, Value, json};
use slotline_model::Identity;
use slotline_model::{Exit, Mebibytes, Memory, TimeLimit, Timestamp, Tres, TresKind};
use slotline_runtime::users;
use slotline_syntax::signal;

use crate::SLURM_VERSION;
use crate::exit::EarlyExit;
use crate::info::ListingContext;
use crate::output::print_line;
use crate::table::Cell;

pub const SCHEMA: &str = "v0.0.45";

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Yaml,
}

/// Prints a document: these keys, and those that every document has.
pub fn print<'k>(
    syntax: Syntax,
    context: &ListingContext,
    body: impl IntoIterator<Item = (&'k str, Value)>,
) -> Result<(), EarlyExit> {
    let keys =
        body.into_iter().chain(common_keys(context)).map(|(key, value)| (key.to_owned(), value));
    let document = Value::Object(keys.collect::<Map<_, _>>());
    match syntax {
        Syntax::Json => print_line(format_args!("{document:#}")),
        Syntax::Yaml => print_line(yaml::write(&document)),
    }
}

fn common_keys(context: &ListingContext) -> [(&'static str, Value); 3] {
    [("meta", meta(context)), ("errors", json!([])), ("warnings", json!([]))]
}

fn meta(context: &ListingContext) -> Value {
    let (uid, gid) = (users::current_uid(), users::current_gid());
    let me = Identity { uid, gid, name: users::user_name(uid) };
    let mut numbers = SLURM_VERSION.split('.');
    let [major, minor, micro] = [(); 3].map(|()| numbers.next());
    json!({
        "plugin": {
            "type": "", "name": "", "data_parser": format!("data_parser/{SCHEMA}"),
            "accounting_storage": "accounting_storage/slurmdbd",
        },
        "client": { "source": "", "user": me.name, "group": context.group(me.gid) },
        "command": std::env::args_os().map(|word| word.display().to_string()).collect::<Vec<_>>(),
        "slurm": {
            "version": { "major": major, "micro": micro, "minor": minor },
            "release": SLURM_VERSION, "cluster": context.config.cluster_name,
        },
    })
}

/// A number that might have been unset or infinite, and is not.
fn number(value: impl Into<Value>) -> Value {
    json!({ "set": true, "infinite": false, "number": value.into() })
}

fn unset() -> Value {
    json!({ "set": false, "infinite": false, "number": 0 })
}

fn infinite() -> Value {
    json!({ "set": false, "infinite": true, "number": 0 })
}

fn or_unset(value: Option<impl Into<Value>>) -> Value {
    value.map_or_else(unset, number)
}

fn or_infinite(value: Option<impl Into<Value>>) -> Value {
    value.map_or_else(infinite, number)
}

fn minutes(limit: TimeLimit) -> Value {
    or_infinite(limit.length().map(|length| length.minutes()))
}

/// Zero if there is none.
fn seconds(moment: impl Into<Option<Timestamp>>) -> i64 {
    moment.into().map_or(0, |moment| moment.0)
}

pub fn moment(moment: impl Into<Option<Timestamp>>) -> Value {
    number(seconds(moment))
}

/// Empty if there is none.
fn text<'a>(value: impl Into<Cell<'a>>) -> String {
    value.into().to_string()
}

/// The amount for each CPU and that for each node, of which at most one is set.
fn memory(memory: Memory) -> [Value; 2] {
    match memory {
        Memory::PerCpu(Mebibytes(amount)) => [number(amount), unset()],
        Memory::PerNode(Mebibytes(amount)) => [unset(), number(amount)],
        Memory::WholeNode => [unset(), number(0)],
        Memory::PerGpu(_) => [unset(), unset()],
    }
}

fn exit(exit: Exit) -> Value {
    let (status, code, signal) = match exit {
        Exit::Code(0) => ("SUCCESS", Some(0), None),
        Exit::Code(code) => ("ERROR", Some(code), None),
        Exit::Signal(signal) => ("SIGNALED", None, Some(signal)),
        Exit::NotLaunched => ("ERROR", None, None),
    };
    json!({
        "status": [status],
        "return_code": or_unset(code),
        "signal": {
            "id": or_unset(signal.map(|it| it.0)), "name": text(signal.and_then(signal::name)),
        },
    })
}

pub fn tres(kind: &TresKind, count: u64, context: &ListingContext) -> Value {
    let (class, name) = kind.name().split_once('/').unwrap_or((kind.name(), ""));
    json!({ "type": class, "name": name, "id": context.tres_id(kind), "count": count })
}

fn tres_list(amounts: &Tres, context: &ListingContext) -> Vec<Value> {
    context.tracked(amounts).map(|(kind, count)| tres(kind, count, context)).collect()
}
