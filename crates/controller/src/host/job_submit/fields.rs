//! A request as job_submit.lua sees it, with Slurm's numbers for what is unset.

use itertools::Itertools;
use serde_json::{Map, Value};
use slotline_model::{
    GresAsk, Mebibytes, Memory, NodeRange, RawText, Seconds, Sharing, TimeLimit, Timestamp,
};
use slotline_protocol::{Payload, Submit};
use slotline_syntax::{Invalid, array, dependency, features, gres, hostlist, items, license};

const NO_VAL16: u32 = 0xfffe;
const NO_VAL: u32 = 0xffff_fffe;
const INFINITE: u32 = 0xffff_ffff;
/// Lua holds numbers of this size as floats.
const NO_VAL64: f64 = u64::MAX as f64;
/// What Slurm adds to a nice value, to make it positive.
const NICE_OFFSET: i64 = 1 << 31;

struct Field {
    name: &'static str,
    get: fn(&Submit) -> Value,
    /// None if the value is not one for this field.
    set: Option<fn(&mut Submit, &Value) -> Option<()>>,
}

/// Lists fields as `NAME: VALUE [=> EFFECT];`.
macro_rules! fields {
    (|$job:ident, $value:ident| $($name:literal: $get:expr $(=> $set:expr)?;)*) => {
        &[$(Field { name: $name, get: |$job| Value::from($get), set: fields!(@set $job $value $($set)?) }),*]
    };
    (@set $job:ident $value:ident $set:expr) => { Some(|$job, $value| { $set; Some(()) }) };
    (@set $job:ident $value:ident) => { None };
}

#[rustfmt::skip]
const FIELDS: &[Field] = fields! { |job, it|
    "account": job.account.clone() => job.account = text(it)?.map(|name| name.to_lowercase());
    "admin_comment": job.details.admin_comment.clone() => job.details.admin_comment = text(it)?;
    "array_inx": job.array.as_ref().map(|it| array::write(&it.tasks, it.throttle));
    "begin_time": job.begin.map_or(0, |it| it.0) => job.begin = Some(Timestamp(whole(it)?));
    "comment": job.details.comment.clone() => job.details.comment = text(it)?;
    "cpus_per_task": job.shape.cpus_per_task.unwrap_or(NO_VAL16) => job.shape.cpus_per_task = count(it, NO_VAL16)?;
    "dependency": job.dependency.as_ref().map(dependency::write) => job.dependency = read(it, dependency::parse)?.flatten();
    "environment": environment(job) => set_environment(job, it)?;
    "exc_nodes": filled(hostlist::fold(&job.shape.excluded_nodes)) => job.shape.excluded_nodes = list(it, hostlist::expand)?;
    "extra": job.details.extra.clone() => job.details.extra = text(it)?;
    "features": job.shape.constraint.as_ref().map(|it| it.text.clone()) => job.shape.constraint = read(it, features::parse)?;
    "gres": resources(&job.shape.gres_per_node) => job.shape.gres_per_node = list(it, gres::parse)?;
    "licenses": filled(license::write(&job.shape.licenses)) => job.shape.licenses = list(it, license::parse)?;
    "mail_user": job.details.mail_user.clone() => job.details.mail_user = text(it)?;
    "max_nodes": job.shape.nodes.map_or(NO_VAL, |it| it.max)
        => job.shape.nodes = count(it, NO_VAL)?.map(|max| NodeRange { min: job.shape.nodes.map_or(1, |it| it.min).min(max), max });
    "min_cpus": job.shape.tasks.unwrap_or(1).saturating_mul(job.shape.cpus_per_task.unwrap_or(1));
    "min_mem_per_cpu": if let Some(Memory::PerCpu(size)) = job.memory { Some(size.0) } else { None }
        => set_memory(job, it, Memory::PerCpu)?;
    "min_mem_per_node": memory_per_node(job) => set_memory(job, it, Memory::PerNode)?;
    "min_nodes": job.shape.nodes.map_or(NO_VAL, |it| it.min)
        => job.shape.nodes = count(it, NO_VAL)?.map(|min| NodeRange { min, max: job.shape.nodes.map_or(min, |it| it.max).max(min) });
    "name": filled(job.name.clone()) => job.name = text(it)??;
    "nice": NICE_OFFSET + i64::from(job.nice) => job.nice = (whole(it)?.checked_sub(NICE_OFFSET)?).try_into().ok()?;
    "ntasks_per_node": job.shape.tasks_per_node.unwrap_or(NO_VAL16) => job.shape.tasks_per_node = count(it, NO_VAL16)?;
    "num_tasks": job.shape.tasks.unwrap_or(NO_VAL) => job.shape.tasks = count(it, NO_VAL)?;
    "partition": filled(job.partitions.join(",")) => job.partitions = items(&text(it)?.unwrap_or_default()).map_into().collect();
    "pn_min_cpus": job.shape.min_cpus_per_node.unwrap_or(NO_VAL16) => job.shape.min_cpus_per_node = count(it, NO_VAL16)?;
    "pn_min_memory": flagged_memory(job) => set_memory(job, it, Memory::PerNode)?;
    "priority": job.priority.or(job.hold.then_some(0)).unwrap_or(NO_VAL) => job.priority = number(it, NO_VAL)?;
    "qos": job.qos.clone() => job.qos = text(it)?.map(|name| name.to_lowercase());
    "req_nodes": filled(hostlist::fold(&job.shape.required_nodes)) => job.shape.required_nodes = list(it, hostlist::expand)?;
    "requeue": job.requeue.map_or(NO_VAL16, u32::from) => job.requeue = number(it, NO_VAL16)?.map(|it| it > 0);
    "reservation": job.reservation.clone() => job.reservation = text(it)?;
    "script": if let Payload::Batch { script, .. } = &job.payload { Some(script.to_string()) } else { None }
        => set_script(job, it)?;
    "shared": match job.shape.sharing { Sharing::Exclusive => 0, Sharing::Oversubscribe => 1, Sharing::User => 2, Sharing::Nodes => NO_VAL16 }
        => job.shape.sharing = match number(it, NO_VAL16)? { None => Sharing::Nodes, Some(1) => Sharing::Oversubscribe, Some(2) => Sharing::User, Some(_) => Sharing::Exclusive };
    "std_err": job.details.stderr.as_ref().map(RawText::to_string) => job.details.stderr = path(it)?;
    "std_in": job.details.stdin.as_ref().map(RawText::to_string) => job.details.stdin = path(it)?;
    "std_out": job.details.stdout.as_ref().map(RawText::to_string) => job.details.stdout = path(it)?;
    "time_limit": job.time_limit.map_or(NO_VAL.into(), minutes) => job.time_limit = number(it, NO_VAL)?.map(limit);
    "time_min": job.time_min.map(TimeLimit::Limited).map_or(NO_VAL.into(), minutes)
        => job.time_min = number(it, NO_VAL)?.and_then(|it| limit(it).length());
    "tres_per_job": resources(&job.shape.gres_per_job) => job.shape.gres_per_job = list(it, gres::parse)?;
    "tres_per_node": resources(&job.shape.gres_per_node) => job.shape.gres_per_node = list(it, gres::parse)?;
    "tres_per_task": resources(&job.shape.gres_per_task) => job.shape.gres_per_task = list(it, gres::parse)?;
    "wckey": job.details.wckey.clone() => job.details.wckey = text(it)?;
    "work_dir": filled(job.details.work_dir.to_string()) => job.details.work_dir = path(it)??;
};

pub(super) fn describe(job: &Submit) -> Map<String, Value> {
    FIELDS.iter().map(|field| (field.name.into(), (field.get)(job))).collect()
}

/// Makes the changes that the script made to `before`. An error is for a value that cannot be used.
/// Otherwise it gives the names that it was no use to set.
pub(super) fn apply(
    job: &mut Submit,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
) -> Result<Vec<String>, String> {
    let mut unused = Vec::new();
    for name in before.keys().chain(after.keys()).unique() {
        let [was, is] = [before, after].map(|it| it.get(name).unwrap_or(&Value::Null));
        match FIELDS.iter().find(|field| field.name == name).and_then(|field| field.set) {
            _ if was == is || was.is_number() && was.as_f64() == is.as_f64() => {}
            Some(set) => {
                set(job, is).ok_or_else(|| format!("it set {name} to {is}, which is not valid"))?
            }
            None => unused.push(name.clone()),
        }
    }
    Ok(unused)
}

pub(super) fn minutes(limit: TimeLimit) -> i64 {
    limit.length().map_or(INFINITE.into(), |length| length.minutes())
}

fn limit(minutes: u32) -> TimeLimit {
    match minutes {
        0 | INFINITE => TimeLimit::Unlimited,
        _ => TimeLimit::Limited(Seconds(i64::from(minutes) * Seconds::MINUTE.0)),
    }
}

fn filled(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn resources(asks: &[GresAsk]) -> Option<String> {
    filled(gres::write(asks))
}

fn text(value: &Value) -> Option<Option<String>> {
    match value {
        Value::Null => Some(None),
        Value::String(text) => Some(filled(text.clone())),
        Value::Number(number) => Some(Some(number.to_string())),
        _ => None,
    }
}

fn path(value: &Value) -> Option<Option<RawText>> {
    Some(text(value)?.as_deref().map(RawText::from))
}

fn read<T>(value: &Value, parse: fn(&str) -> Result<T, Invalid>) -> Option<Option<T>> {
    text(value)?.as_deref().map(parse).transpose().ok()
}

fn list<T>(value: &Value, parse: fn(&str) -> Result<Vec<T>, Invalid>) -> Option<Vec<T>> {
    read(value, parse).map(Option::unwrap_or_default)
}

/// Lua's division always gives a float.
fn whole(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_f64().map(|it| it as i64))
}

fn number(value: &Value, unset: u32) -> Option<Option<u32>> {
    if value.is_null() {
        return Some(None);
    }
    Some(Some(u32::try_from(whole(value)?).ok()?).filter(|&it| it != unset))
}

fn count(value: &Value, unset: u32) -> Option<Option<u32>> {
    number(value, unset).filter(|&it| it != Some(0))
}

fn memory_per_node(job: &Submit) -> Option<u64> {
    match job.memory? {
        Memory::PerNode(size) => Some(size.0),
        Memory::WholeNode => Some(0),
        Memory::PerCpu(_) | Memory::PerGpu(_) => None,
    }
}

/// An amount for each CPU has the top bit set.
fn flagged_memory(job: &Submit) -> Value {
    match job.memory {
        Some(Memory::PerCpu(size)) => ((size.0 | 1 << 63) as f64).into(),
        _ => memory_per_node(job).map_or(NO_VAL64.into(), Value::from),
    }
}

fn set_memory(job: &mut Submit, value: &Value, kind: fn(Mebibytes) -> Memory) -> Option<()> {
    if value.is_null() || value.as_f64() == Some(NO_VAL64) {
        job.memory.take_if(|it| it.amount().map(kind) == Some(*it));
        return Some(());
    }
    let size = u32::try_from(whole(value)?).ok()?;
    job.memory = Some(if size == 0 { Memory::WholeNode } else { kind(Mebibytes(size.into())) });
    Some(())
}

fn set_script(job: &mut Submit, value: &Value) -> Option<()> {
    let Payload::Batch { script, .. } = &mut job.payload else { return None };
    *script = path(value)??;
    Some(())
}

fn environment(job: &Submit) -> Value {
    let Payload::Batch { context, .. } = &job.payload else { return Value::Null };
    context.environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

/// A variable that is not text keeps its bytes, unless the script has changed it.
fn set_environment(job: &mut Submit, table: &Value) -> Option<()> {
    let Payload::Batch { context, .. } = &mut job.payload else { return None };
    let mut wanted = table.as_object()?.clone();
    context.environment.retain(|(name, value)| {
        let is_same = wanted.get(&name.to_string()).is_some_and(|it| *it == value.to_string());
        is_same && wanted.remove(&name.to_string()).is_some()
    });
    for (name, value) in &wanted {
        context.environment.push((name.as_str().into(), path(value)?.unwrap_or_default()));
    }
    Some(())
}
