//! `dump`.

use slotline_formats::exit::EarlyExit;
use slotline_formats::sacctmgr::dump;

use super::Session;
use crate::keyword::{Setting, resolve};

impl Session<'_> {
    pub(super) fn dump(&self, words: &[String]) -> Result<(), EarlyExit> {
        let mut file = format!("./{}.cfg", self.cluster());
        for setting in Setting::all(words) {
            let cluster = if setting.is_bare() { setting.word } else { setting.value };
            match resolve(
                if setting.is_bare() { "Cluster" } else { setting.key },
                &["Cluster", "File"],
            ) {
                Some("File") => file = setting.value.into(),
                Some(_) if cluster.eq_ignore_ascii_case(self.cluster()) => {}
                Some(_) => {
                    return Err(EarlyExit::plain(format_args!(
                        " Cluster {cluster} doesn't exist."
                    )));
                }
                None => return Err(EarlyExit::plain(format_args!(" Unknown option: {setting}"))),
            }
        }
        std::fs::write(
            &file,
            dump::write(&self.view.accounts, &self.view.accounts.qoses, self.cluster()),
        )
        .map_err(|error| EarlyExit::plain(format_args!("Can't open file {file}, {error}")))
    }
}
