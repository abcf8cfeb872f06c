//! `scontrol update JobId=…`.

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{Memory, Seconds, Sharing, Timestamp};
use slotline_protocol::{JobUpdate, PendingUpdate, TimeChange};
use slotline_runtime::host;
use slotline_syntax::date::{self, Toward};
use slotline_syntax::{Invalid, dependency, features, gres, hostlist, license, mail, size, time};

use super::errors::not_a_parameter;
use crate::job_options::parse_node_range;
use crate::keyword::{Operator, Setting, by_keyword};

/// The value that `parse` reads, as a change. `name` is Slurm's for the setting.
fn value<T, E: std::fmt::Display>(
    name: &str,
    text: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, EarlyExit> {
    parse(text).map(Some).map_err(|cause| {
        stderr::hint(cause);
        EarlyExit::error(format_args!("Invalid {name} value"))
    })
}

pub(super) fn read(settings: &[Setting]) -> Result<JobUpdate, EarlyExit> {
    let mut update = JobUpdate::default();
    for setting in settings {
        let text = setting.value;
        by_keyword! { setting.key;
            "JobName" | "Name" => update.name = Some(text.into()),
            "Comment" => update.comment = Some(setting.filled()),
            "AdminComment" => update.admin_comment = Some(setting.filled()),
            "Extra" => update.extra = Some(setting.filled()),
            "WCKey" => update.wckey = Some(setting.filled()),
            "MailUser" => update.mail_user = setting.filled(),
            "MailType" => update.mail_events = value("MailType", text, mail::parse)?,
            "Requeue" => update.requeue = value("Requeue", text, yes_or_no)?,
            "ArrayTaskThrottle" => {
                update.array_throttle = Some(value("ArrayTaskThrottle", text, str::parse)?);
            },
            "TimeLimit" => update.time_limit = value("TimeLimit", text, |_| time_change(setting))?,
            "EndTime" => update.time_limit = value("EndTime", text, moment)?.map(TimeChange::EndAt),
            _ => read_standing(&mut update.pending, setting)?,
        }
    }
    Ok(update)
}

/// Where and when a pending job may run.
fn read_standing(update: &mut PendingUpdate, setting: &Setting) -> Result<(), EarlyExit> {
    let text = setting.value;
    by_keyword! { setting.key;
        "Partition" => update.partitions = Some(setting.names()),
        "Account" => update.account = Some(text.to_lowercase()),
        "QOS" => update.qos = Some(text.to_lowercase()),
        "ReservationName" => update.reservation = Some(setting.filled()),
        "TimeMin" => update.time_min = value("TimeMin", text, time::parse_length)?,
        "StartTime" | "EligibleTime" => update.begin = value("StartTime", text, moment)?,
        "Deadline" => update.deadline = value("Deadline", text, moment)?,
        "Dependency" => update.dependency = value("Dependency", text, dependency::parse)?,
        "Nice" => {
            update.nice = value("Nice", if setting.is_bare() { "100" } else { text }, str::parse)?;
        },
        "SiteFactor" => update.site_factor = value("SiteFactor", text, str::parse)?,
        "Priority" => update.priority = value("Priority", text, str::parse)?,
        "ResetAccrueTime" => update.reset_accrue_time = true,
        "WorkDir" => update.work_dir = Some(text.into()),
        "StdOut" => update.stdout = Some(text.into()),
        "StdErr" => update.stderr = Some(text.into()),
        "StdIn" => update.stdin = Some(text.into()),
        _ => read_size(update, setting)?,
    }
    Ok(())
}

fn read_size(update: &mut PendingUpdate, setting: &Setting) -> Result<(), EarlyExit> {
    let (key, text) = (setting.key, setting.value);
    let count =
        || value(key, text.split('-').next().unwrap_or(text), str::parse::<std::num::NonZeroU32>);
    let count = || Ok::<_, EarlyExit>(count()?.map(u32::from));
    let memory = |kind: fn(_) -> Memory| {
        let amount = value(key, text, size::parse)?;
        Ok::<_, EarlyExit>(amount.map(|it| if it.0 == 0 { Memory::WholeNode } else { kind(it) }))
    };
    let constraint = |text: &str| (!text.is_empty()).then(|| features::parse(text)).transpose();
    let sharing = |yes| if yes { Sharing::Oversubscribe } else { Sharing::Exclusive };
    by_keyword! { key;
        "NumNodes" | "ReqNodes" => update.nodes = value(key, text, parse_node_range)?,
        "NumTasks" | "ReqProcs" => update.tasks = count()?,
        "NumCPUs" => update.cpus = count()?,
        "TasksPerNode" => update.tasks_per_node = count()?,
        "CPUsPerTask" => update.cpus_per_task = count()?,
        "MinCPUsNode" => update.min_cpus_per_node = count()?,
        "MinMemoryNode" => update.memory = memory(Memory::PerNode)?,
        "MinMemoryCPU" => update.memory = memory(Memory::PerCpu)?,
        "MinTmpDiskNode" => update.tmp_disk = value(key, text, size::parse)?,
        "OverSubscribe" | "Shared" => update.sharing = value(key, text, yes_or_no)?.map(sharing),
        "Gres" | "TresPerNode" => update.gres_per_node = value(key, text, gres::parse)?,
        "Licenses" => update.licenses = value(key, text, license::parse)?,
        "Features" => update.constraint = value(key, text, constraint)?,
        "Prefer" => update.prefer = value(key, text, constraint)?,
        "ReqNodeList" | "NodeList" => update.required_nodes = value(key, text, hostlist::expand)?,
        "ExcNodeList" => update.excluded_nodes = value(key, text, hostlist::expand)?,
        _ => return Err(not_a_parameter(setting)),
    }
    Ok(())
}

fn yes_or_no(text: &str) -> Result<bool, Invalid> {
    by_keyword! { text;
        "yes" | "1" => Ok(true),
        "no" | "0" => Ok(false),
        _ => Err(Invalid::new(text, "yes or no")),
    }
}

pub(super) fn moment(text: &str) -> Result<Timestamp, date::InvalidDate> {
    date::parse(text, host::now(), Toward::Future)
}

/// The length that is added, if the setting has a sign before or after its `=`.
pub(super) fn increment(setting: &Setting) -> Option<Result<Seconds, Invalid>> {
    let (longer, text) = match (setting.operator, setting.value.split_at_checked(1)) {
        (Operator::Add, _) => (true, setting.value),
        (Operator::Remove, _) => (false, setting.value),
        (_, Some((sign @ ("+" | "-"), text))) => (sign == "+", text),
        _ => return None,
    };
    Some(time::parse_length(text).map(|by| if longer { by } else { Seconds::ZERO - by }))
}

fn time_change(setting: &Setting) -> Result<TimeChange, Invalid> {
    match increment(setting) {
        Some(by) => by.map(TimeChange::By),
        None => time::parse_job_limit(setting.value).map(TimeChange::To),
    }
}
