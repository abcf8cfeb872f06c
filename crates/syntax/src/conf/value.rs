//! Readers for the values of single keys.

use std::collections::BTreeMap;
use std::str::FromStr;

use slotline_model::{
    EnforcePartitionLimits, Mebibytes, Memory, PreemptBy, PreemptMode, ResetPeriod, Seconds,
    Select, TimeLimit, TresWeights, Unit,
};

use crate::{Invalid, abbreviates, array, items, license, lookup, size, time, tres};

type Read<T> = Result<T, Invalid>;

const LIMITS: [&str; 10] =
    ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];
const MAX_ARRAY_SIZE: u32 = 4_000_001;
const MAX_JOB_ID: u32 = 67_043_328;

/// Whether a value only turns its feature off, as the files from Slurm's configurator do.
pub(super) fn is_off(text: &str) -> bool {
    let plugin = text.rsplit('/').next().unwrap_or(text);
    ["", "0", "no", "none"].iter().any(|off| plugin.eq_ignore_ascii_case(off))
}

pub(super) fn is_unlimited(text: &str) -> bool {
    ["UNLIMITED", "INFINITE", "-1"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub(super) fn one_of<T: Clone>(text: &str, expected: &'static str, table: &[(&str, T)]) -> Read<T> {
    lookup(table, text).ok_or_else(|| Invalid::new(text, expected))
}

pub(super) fn boolean(text: &str) -> Read<bool> {
    let yes = [("yes", true), ("y", true), ("true", true), ("up", true), ("1", true)];
    let no = [("no", false), ("n", false), ("false", false), ("down", false), ("0", false)];
    one_of(text, "YES or NO", &[yes, no].concat())
}

pub(super) fn number<T: FromStr>(text: &str) -> Read<T> {
    text.parse().map_err(|_| Invalid::new(text, "a whole number in range"))
}

/// A number, where zero and `UNLIMITED` both leave it unset.
pub(super) fn positive(text: &str) -> Read<Option<u32>> {
    if is_unlimited(text) { Ok(None) } else { Ok(Some(number(text)?).filter(|&count| count > 0)) }
}

pub(super) fn job_id(text: &str) -> Read<u32> {
    let id = number(text).ok().filter(|id| (1..=MAX_JOB_ID).contains(id));
    id.ok_or_else(|| Invalid::new(text, "a job id, from 1 to 67043328"))
}

pub(super) fn array_size(text: &str) -> Read<u32> {
    let size = number(text).ok().filter(|&size| size <= MAX_ARRAY_SIZE);
    size.ok_or_else(|| Invalid::new(text, "a number up to 4000001"))
}

pub(super) fn text(text: &str) -> Read<Option<String>> {
    Ok((!text.is_empty()).then(|| text.into()))
}

pub(super) fn lower_case(text: &str) -> Read<String> {
    Ok(text.to_lowercase())
}

pub(super) fn names(list: &str) -> Read<Vec<String>> {
    Ok(items(list).map(String::from).collect())
}

pub(super) fn script(scripts: &mut Vec<String>, path: &str) -> Read<()> {
    if !path.is_empty() && !path.starts_with('/') {
        return Err(Invalid::new(path, "an absolute path"));
    }
    scripts.extend(text(path)?);
    Ok(())
}

pub(super) fn program<T: for<'t> From<&'t str>>(path: &str) -> Read<Option<T>> {
    let mut named = Vec::new();
    script(&mut named, path)?;
    Ok(named.pop().map(|path| T::from(&path)))
}

pub(super) fn seconds(text: &str) -> Read<Seconds> {
    number::<u32>(text).map(|count| Seconds(count.into()))
}

pub(super) fn timeout(text: &str) -> Read<Option<Seconds>> {
    Ok(positive(text)?.map(|count| Seconds(count.into())))
}

/// Zero keeps jobs for ever.
pub(super) fn job_age(text: &str) -> Read<Seconds> {
    Ok(timeout(text)?.unwrap_or(Seconds(u32::MAX.into())))
}

pub(super) fn limit(text: &str) -> Read<TimeLimit> {
    time::parse_limit(text)
}

/// A length of time, where `UNLIMITED` is none at all.
pub(super) fn length(text: &str) -> Read<Seconds> {
    if is_unlimited(text) { Ok(Seconds::ZERO) } else { time::parse_length(text) }
}

pub(super) fn period(text: &str) -> Read<Seconds> {
    let period = Some(time::parse_length(text)?).filter(|&period| period > Seconds::ZERO);
    period.ok_or_else(|| Invalid::new(text, "a time longer than zero"))
}

/// `30`, or `task=30,energy=0`.
pub(super) fn sample_period(list: &str) -> Read<Option<Seconds>> {
    let of_tasks = items(list).find(|item| item.starts_with("task=") || !item.contains('='));
    timeout(of_tasks.map_or("30", |item| item.trim_start_matches("task=")))
}

/// `12`, `12months`, `30days` or `48hours`.
pub(super) fn purge_age(text: &str) -> Read<Option<Seconds>> {
    if is_off(text) {
        return Ok(None);
    }
    let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [("months", 30 * 24), ("days", 24), ("hours", 1)];
    let (_, hours) = units
        .into_iter()
        .find(|(name, _)| abbreviates(unit, name, 0))
        .ok_or_else(|| Invalid::new(text, "a number of months, days or hours"))?;
    Ok(Some(Seconds(seconds(count)?.0 * hours * Seconds::HOUR.0)))
}

pub(super) fn memory(text: &str) -> Read<Option<Mebibytes>> {
    if is_unlimited(text) {
        Ok(None)
    } else {
        Ok(Some(size::parse(text)?).filter(|size| size.0 > 0))
    }
}

pub(super) fn memory_per_cpu(text: &str) -> Read<Option<Memory>> {
    Ok(memory(text)?.map(Memory::PerCpu))
}

pub(super) fn memory_per_node(text: &str) -> Read<Option<Memory>> {
    Ok(memory(text)?.map(Memory::PerNode))
}

pub(super) fn weights(list: &str) -> Read<TresWeights> {
    tres::parse_weights(list)
}

pub(super) fn licenses(list: &str) -> Read<BTreeMap<String, u64>> {
    Ok(license::parse(list)?.iter().map(|ask| (ask.name.clone(), ask.amount())).collect())
}

pub(super) fn exit_codes(list: &str) -> Read<Vec<u8>> {
    let invalid = || Invalid::new(list, "a list of exit codes, such as 1-9,18");
    let codes = array::parse(list).map_err(|_| invalid())?.tasks;
    codes.iter().map(|code| u8::try_from(code).map_err(|_| invalid())).collect()
}

/// `ALL`, `NONE`, or names of resource limits.
pub(super) fn limit_names(list: &str) -> Read<Vec<String>> {
    let list = list.to_uppercase();
    let known = |name: &str| match LIMITS.contains(&name.trim_start_matches("RLIMIT_")) {
        true => Ok(name.trim_start_matches("RLIMIT_").to_owned()),
        false => Err(Invalid::new(name, "a resource limit, such as MEMLOCK")),
    };
    match &*list {
        "ALL" => Ok(LIMITS.map(String::from).into()),
        "NONE" => Ok(Vec::new()),
        _ => items(&list).map(known).collect(),
    }
}

pub(super) fn other_limits(list: &str) -> Read<Vec<String>> {
    let named = limit_names(list)?;
    Ok(LIMITS.map(String::from).into_iter().filter(|name| !named.contains(name)).collect())
}

pub(super) fn partition_limits(text: &str) -> Read<EnforcePartitionLimits> {
    use EnforcePartitionLimits::{All, Any, No};
    let old_spelling = boolean(text).map(|yes| if yes { Any } else { No });
    old_spelling.or_else(|_| one_of(text, "ALL, ANY or NO", &[("ALL", All), ("ANY", Any)]))
}

pub(super) fn preempt_type(text: &str) -> Read<Option<PreemptBy>> {
    let table = [
        ("preempt/none", None),
        ("preempt/partition_prio", Some(PreemptBy::PartitionTier)),
        ("preempt/qos", Some(PreemptBy::Qos)),
    ];
    one_of(text, "preempt/none, preempt/partition_prio or preempt/qos", &table)
}

pub(super) fn preempt_mode(text: &str) -> Read<PreemptMode> {
    use PreemptMode::{Cancel, Off, Requeue, Suspend};
    let table = [("OFF", Off), ("CANCEL", Cancel), ("REQUEUE", Requeue), ("SUSPEND", Suspend)];
    one_of(text, "OFF, CANCEL, REQUEUE or SUSPEND", &table)
}

pub(super) fn multifactor(text: &str) -> Read<bool> {
    let table = [("priority/basic", false), ("priority/multifactor", true)];
    one_of(text, "priority/basic or priority/multifactor", &table)
}

pub(super) fn backfills(text: &str) -> Read<bool> {
    let table = [("sched/builtin", false), ("sched/backfill", true)];
    one_of(text, "sched/backfill or sched/builtin", &table)
}

pub(super) fn select_type(text: &str) -> Read<Select> {
    let cores = Select { unit: Unit::Core, memory: true, least_loaded: false };
    let nodes = Select { unit: Unit::Node, memory: false, ..cores };
    let table = [("select/cons_tres", cores), ("select/cons_res", cores), ("select/linear", nodes)];
    one_of(text, "select/cons_tres or select/linear", &table)
}

pub(super) fn reset_period(text: &str) -> Read<Option<ResetPeriod>> {
    let table = [
        ("NONE", None),
        ("NOW", Some(ResetPeriod::Now)),
        ("DAILY", Some(ResetPeriod::Daily)),
        ("WEEKLY", Some(ResetPeriod::Weekly)),
        ("MONTHLY", Some(ResetPeriod::Monthly)),
        ("QUARTERLY", Some(ResetPeriod::Quarterly)),
        ("YEARLY", Some(ResetPeriod::Yearly)),
    ];
    one_of(text, "NONE, NOW, DAILY, WEEKLY, MONTHLY, QUARTERLY or YEARLY", &table)
}

pub(super) fn program_or_address(given: &str) -> Result<Option<String>, Invalid> {
    let is_either = ["/", "http://", "https://"].iter().any(|start| given.starts_with(start));
    match text(given)? {
        Some(_) if !is_either => {
            Err(Invalid::new(given, "a program's whole path, or an http or https address"))
        }
        target => Ok(target),
    }
}
