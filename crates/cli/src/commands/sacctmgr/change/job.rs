//! `modify job`.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::{Output, print_line};
use slotline_formats::sacctmgr::echo;
use slotline_protocol::{AnnotateJobs, Annotation};
use slotline_runtime::children;
use slotline_syntax::date;

use super::{NOTHING_TO_SET, unknown_option};
use crate::commands::sacctmgr::{Session, confirmed, nothing};
use crate::flags;
use crate::keyword::{Setting, by_keyword};

fn annotation(settings: &[Setting]) -> Result<Annotation, EarlyExit> {
    let mut note = Annotation::default();
    for setting in settings {
        let (text, invalid) =
            (Some(setting.value.to_owned()), || EarlyExit::plain(unknown_option(setting)));
        by_keyword! { setting.key;
            "Comment" | "DerivedExitString" | "DerivedES" => note.comment = text,
            "AdminComment" => note.admin_comment = text,
            "Extra" => note.extra = text,
            "NewWCKey" | "WCKey" => note.wckey = text,
            // It is a status as `wait` gives it, so the exit code 1 is 256.
            "DerivedExitCode" | "DerivedEC" => {
                let status: u16 = setting.value.parse().map_err(|_| invalid())?;
                note.derived_exit = Some(children::exit_of(ExitStatus::from_raw(status.into())));
            },
            _ => return Err(invalid()),
        }
    }
    if note == Annotation::default() { Err(EarlyExit::plain(NOTHING_TO_SET)) } else { Ok(note) }
}

impl Session<'_> {
    pub(super) fn modify_job(
        &mut self,
        conditions: &[Setting],
        settings: &[Setting],
    ) -> Result<(), EarlyExit> {
        let mut request = AnnotateJobs { note: annotation(settings)?, ..AnnotateJobs::default() };
        for setting in conditions {
            let unknown = || EarlyExit::plain(format_args!(" Unknown condition: {setting}"));
            let (names, filter) = (setting.names(), &mut request.filter);
            by_keyword! { if setting.is_bare() { "JobID" } else { setting.key };
                "JobID" => filter.ids.extend(flags::job_refs(&names).map_err(|_| unknown())?),
                "Users" => filter.users.extend(flags::uids(&names, |_| unknown())?),
                "Clusters" => if !setting.lowered().iter().any(|it| it == self.cluster()) {
                    return Err(EarlyExit::plain(format_args!(" Cluster {} doesn't exist.", setting.value)));
                },
                _ => return Err(unknown()),
            }
        }
        if request.filter.ids.is_empty() {
            return Err(EarlyExit::plain(" You need to specify a JobID."));
        }
        self.check_writable()?;
        let (dry_run, mut out) = (!self.flags.immediate, Output::new());
        let changed = self.connection.call(AnnotateJobs { dry_run, ..request.clone() })?;
        let lines =
            changed.iter().map(|(id, time)| format!("{id} submitted at {}", date::write(*time)));
        echo::section(&mut out, " Modified jobs...", lines);
        let reported =
            if changed.is_empty() { nothing(&mut out, " Nothing modified") } else { Ok(()) };
        out.print().and(reported)?;
        match dry_run {
            true if confirmed()? => Ok(self.connection.call(request).map(drop)?),
            true => print_line(" Changes Discarded"),
            false => Ok(()),
        }
    }
}
