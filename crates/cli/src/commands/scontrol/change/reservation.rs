//! The settings of a reservation.

use std::fmt::Display;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::RESERVATION_FLAGS;
use slotline_formats::stderr;
use slotline_model::{GPU, GresAsk, ReservationFlag, TresKind};
use slotline_protocol::{Edit, EditReservation, ListEdit, ReservationLength};
use slotline_runtime::{host, users};
use slotline_syntax::{
    Invalid, abbreviates, date, features, gres, hostlist, license, lookup, time, tres,
};

use super::job::{increment, moment};
use crate::keyword::{Setting, by_keyword};

pub(super) fn read(
    edit: Edit,
    name: Option<&str>,
    settings: &[Setting],
) -> Result<EditReservation, EarlyExit> {
    let mut it = EditReservation { edit, name: name.map(String::from), ..Default::default() };
    let verb = if edit == Edit::Create { "created" } else { "updated" };
    let refuse = |why: String| EarlyExit::error(format_args!("{why}.  No reservation {verb}."));
    settings.iter().try_for_each(|setting| apply(&mut it, setting)).map_err(refuse)?;
    if edit == Edit::Create {
        complete(&mut it).map_err(|why| refuse(why.into()))?;
    }
    let (now, start) = (host::now(), it.start.unwrap_or(host::now()));
    it.zone = Some(date::local_zone(start, start.max(now)));
    Ok(it)
}

/// Checks that a new reservation says all that it must.
fn complete(it: &mut EditReservation) -> Result<(), &'static str> {
    let access = [&it.users, &it.groups, &it.accounts, &it.qoses, &it.partitions];
    let sized = it.gpus.is_some()
        || it.all_nodes
        || it.nodes.is_some()
        || it.node_count.or(it.cores).or(it.cpus).is_some();
    if it.start.is_none() {
        Err("A start time must be given")
    } else if it.length.is_none() {
        Err("An end time or duration must be given")
    } else if !sized && it.licenses.is_none() && it.partition.is_none() {
        Err("CoreCnt, Nodes, NodeCnt, TRES or Licenses must be specified")
    } else if access.iter().all(|list| list.is_none()) {
        Err("Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified")
    } else {
        // A partition alone stands for all its nodes.
        it.all_nodes |= !sized && it.licenses.is_none();
        Ok(())
    }
}

fn apply(it: &mut EditReservation, setting: &Setting) -> Result<(), String> {
    fn read<T>(result: Result<T, impl Display>, setting: &Setting) -> Result<Option<T>, String> {
        result.map(Some).map_err(|cause| format!("Invalid {}: {cause}", setting.key))
    }
    let text = setting.value;
    by_keyword! { setting.key;
        "StartTime" => it.start = read(moment(text), setting)?,
        "EndTime" => it.length = read(moment(text), setting)?.map(ReservationLength::Until),
        "Duration" => it.length = read(duration(setting), setting)?,
        "Nodes" => match text.eq_ignore_ascii_case("ALL") {
            true => it.all_nodes = true,
            false => it.nodes = read(hostlist::expand(text), setting)?.map(|names| setting.edit(names)),
        },
        "NodeCnt" | "NodeCount" => it.node_count = read(total(setting), setting)?,
        "CoreCnt" | "CoreCount" => it.cores = read(total(setting), setting)?,
        "CPUCnt" | "CPUCount" => it.cpus = read(total(setting), setting)?,
        "TRES" => read(apply_tres(it, text), setting)?.unwrap_or_default(),
        "Features" => it.features = read(features::parse(text), setting)?,
        "PartitionName" => it.partition = setting.filled(),
        "Licenses" => it.licenses = read(license::parse(text), setting)?
            .map(|asks| asks.iter().map(|ask| (ask.name.clone(), ask.amount())).collect()),
        "Users" => it.users = read(known_users(setting), setting)?,
        "Accounts" => it.accounts = Some(setting.edit(setting.lowered())),
        "Groups" => it.groups = Some(setting.edit(setting.names())),
        "QOS" => it.qoses = Some(setting.edit(setting.lowered())),
        "AllowedPartitions" => it.partitions = Some(setting.edit(setting.names())),
        "Flags" => it.flags = read(flags(setting), setting)?,
        "Comment" => it.comment = Some(text.into()),
        _ => return Err(format!("Unknown parameter {setting}")),
    }
    Ok(())
}

fn duration(setting: &Setting) -> Result<ReservationLength, Invalid> {
    match increment(setting) {
        Some(by) => by.map(ReservationLength::ChangedBy),
        None => time::parse_limit(setting.value).map(|it| ReservationLength::Lasting(it.planned())),
    }
}

/// The sum of a list of counts.
fn total(setting: &Setting) -> Result<u32, std::num::ParseIntError> {
    setting.value.split(',').map(str::parse).fold_ok(0, u32::saturating_add)
}

fn apply_tres(it: &mut EditReservation, list: &str) -> Result<(), Invalid> {
    let invalid = || Invalid::new(list, "a list of cpu, node, gres/gpu and license counts");
    for (kind, amount) in tres::parse(list)? {
        let count = amount.and_then(|it| u32::try_from(it).ok()).ok_or_else(invalid)?;
        match (&kind, kind.name().strip_prefix("license/")) {
            (TresKind::Cpu, _) => it.cpus = Some(count),
            (TresKind::Node, _) => it.node_count = Some(count),
            (_, Some(name)) => {
                it.licenses.get_or_insert_default().extend([(name.into(), count.into())])
            }
            _ => match gres::parse_one(kind.name()) {
                Ok(ask) if ask.name == GPU => {
                    it.gpus.get_or_insert_default().push(GresAsk { count: amount, ..ask })
                }
                _ => return Err(invalid()),
            },
        }
    }
    Ok(())
}

fn known_users(setting: &Setting) -> Result<ListEdit<String>, Invalid> {
    let name = |word: &String| {
        let (sign, name) = word.strip_prefix('-').map_or(("", word.as_str()), |name| ("-", name));
        let unanswered = |error| {
            stderr::error(format_args!("{error}. Try again."));
            Invalid::new(name, "a user who can be looked up")
        };
        let uid = users::uid_of(name).map_err(unanswered)?;
        let uid = uid.ok_or_else(|| Invalid::new(name, "a user"))?;
        Ok(format!("{sign}{}", users::look_up_user_name(uid).map_err(unanswered)?))
    };
    Ok(setting.edit(setting.names().iter().map(name).try_collect()?))
}

/// As in Slurm, `Flags=` adds to those that are set.
fn flags(setting: &Setting) -> Result<ListEdit<ReservationFlag>, Invalid> {
    let flag = |word: &String| {
        let starts = || RESERVATION_FLAGS.iter().find(|(name, _)| abbreviates(word, name, 1));
        let flag = lookup(RESERVATION_FLAGS, word).or_else(|| starts().map(|it| it.1));
        flag.ok_or_else(|| Invalid::new(word, "a reservation flag that Slotline has"))
    };
    Ok(match setting.edit(setting.names().iter().map(flag).try_collect()?) {
        ListEdit::Set(flags) => ListEdit::Add(flags),
        edit => edit,
    })
}
