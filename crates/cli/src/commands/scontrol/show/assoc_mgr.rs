//! The words after `scontrol show assoc_mgr`.

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::scontrol::assoc_mgr::Selection;

use crate::keyword::{Setting, by_keyword, resolve};

pub(super) fn selection(words: &[String]) -> Result<Selection, EarlyExit> {
    let mut selection = Selection::default();
    for setting in Setting::all(words) {
        let invalid = || {
            EarlyExit::plain(format_args!("invalid entity:{setting} for keyword:show assoc_mgr"))
        };
        let section = |name: &String| resolve(name, &["users", "assoc", "qos"]).ok_or_else(invalid);
        by_keyword! { setting.key;
            "flags" => selection.sections = setting.names().iter().map(section).try_collect()?,
            "users" => selection.users = setting.names(),
            "accounts" => selection.accounts = setting.lowered(),
            "qos" => selection.qoses = setting.lowered(),
            _ => return Err(invalid()),
        }
    }
    Ok(selection)
}
