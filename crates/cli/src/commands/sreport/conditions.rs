//! The words after a report's name.

use slotline_formats::exit::EarlyExit;
use slotline_formats::sreport::conditions::Conditions;
use slotline_model::Seconds;
use slotline_runtime::host;
use slotline_syntax::date::{self, Toward};

use crate::keyword::{Setting, by_keyword};

pub(super) fn read(words: &[String]) -> Result<Conditions, EarlyExit> {
    let (now, mut it) = (host::now(), Conditions { top: 10, ..Conditions::default() });
    let today = date::midnight(now);
    it.period = date::midnight(today - Seconds(1))..today;
    for setting in Setting::all(words) {
        let moment = || date::parse(setting.value, now, Toward::Past).map_err(EarlyExit::plain);
        let unknown = || EarlyExit::plain(format_args!(" Unknown condition: {setting}"));
        by_keyword! { setting.key;
            "Start" | "StartTime" => it.period.start = moment()?,
            "End" | "EndTime" => it.period.end = moment()?,
            "Users" => it.users.extend(setting.names()),
            "Accounts" => it.accounts.extend(setting.lowered()),
            "Clusters" => it.clusters.extend(setting.lowered()),
            "QOS" => it.qoses.extend(setting.lowered()),
            "WCKeys" => it.keys.extend(setting.names()),
            "Format" => it.format = setting.filled(),
            "Tree" => it.tree = true,
            "Group" => it.group = true,
            "TopCount" => it.top = setting.value.parse().map_err(|_| unknown())?,
            "All_Clusters" | "where" => {},
            _ => return Err(unknown()),
        }
    }
    // As in Slurm, a period is at least an hour long.
    it.period.end = it.period.end.max(it.period.start + Seconds::HOUR);
    Ok(it)
}
