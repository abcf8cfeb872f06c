//! What `add`, `modify` and `delete` share: reading their words, and coordinators.

mod add;
mod job;
mod modify;
mod remove;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::association::QOS_FLAGS;
use slotline_formats::output::print_line;
use slotline_formats::sacctmgr::echo;
use slotline_protocol::{
    AccountsEdit, AccountsEdited, Change, EditAccounts, ListEdit, Selection, Subject,
};

use super::conditions::Conditions;
use super::settings::{self, Mistake};
use super::{Session, nothing};
use crate::keyword::{self, Setting, by_keyword};

enum Entity {
    Subject(Subject),
    Coordinator,
    Cluster,
    Job,
}

fn entity<'w>(verb: &str, words: &'w [String]) -> Result<(Entity, Vec<Setting<'w>>), EarlyExit> {
    let (first, rest) = words.split_first().ok_or_else(|| keyword::too_few(verb))?;
    let entity = by_keyword! { first;
        "accounts" | "acct" => Entity::Subject(Subject::Account),
        "users" => Entity::Subject(Subject::User),
        "qos" => Entity::Subject(Subject::Qos),
        "clusters" => Entity::Cluster,
        "coordinators" => Entity::Coordinator,
        "job" => Entity::Job,
        "federation" | "resource" | "wckey" | "tres" => {
            return Err(EarlyExit::unsupported(format_args!("{verb} {first}"), "Slotline lacks it"));
        },
        _ => return Err(EarlyExit::plain(format_args!(
            "No valid entity in {verb} command\n\
             Input line must include \"Account\", \"Cluster\", \"Coordinator\", \"QOS\", or \"User\""
        ))),
    };
    Ok((entity, Setting::all(rest)))
}

fn request(edit: AccountsEdit) -> EditAccounts {
    EditAccounts { edits: vec![edit], dry_run: false, imported: false }
}

fn unknown_option(setting: &Setting) -> String {
    format!(" Unknown option: {setting}\n Use keyword 'where' to modify condition")
}

const NOTHING_TO_SET: &str = " You didn't give me anything to set";

/// Slurm puts its complaints about a QOS's options on standard output.
fn complain(subject: Subject, setting: &Setting, mistake: Mistake) -> EarlyExit {
    let on_output = |text| print_line(text).err().unwrap_or(EarlyExit::silent(1));
    match mistake {
        Mistake::UnknownKey if subject == Subject::Qos => on_output(unknown_option(setting)),
        Mistake::UnknownKey => EarlyExit::plain(unknown_option(setting)),
        Mistake::BadNumber(name) => {
            EarlyExit::error(format_args!("Invalid value for {name} ({})", setting.value))
                .then(EarlyExit::plain(NOTHING_TO_SET))
        }
        Mistake::BadTime(name) => {
            EarlyExit::plain(format_args!(" Bad {name} time format: {setting}"))
        }
        Mistake::BadFlag => on_output(format!(
            " Unknown QOS flag used in:\n  '{}'\n Valid QOS flags are\n  '{}'",
            setting.value,
            QOS_FLAGS.map(|it| it.0).join(",")
        )),
        Mistake::Other(cause) => {
            EarlyExit::error(cause).then(EarlyExit::plain(unknown_option(setting)))
        }
    }
}

impl Session<'_> {
    fn changes(&self, subject: Subject, settings: &[Setting]) -> Result<Vec<Change>, EarlyExit> {
        let read = |setting: &Setting| {
            let changes = settings::read(subject, setting).and_then(|it| self.with_known_qoses(it));
            changes.map_err(|mistake| complain(subject, setting, mistake))
        };
        settings.iter().map(read).flatten_ok().collect()
    }

    fn with_known_qoses(&self, changes: Vec<Change>) -> Result<Vec<Change>, Mistake> {
        let accounts = &self.view.accounts;
        let unknown = changes.iter().flat_map(qoses_named).find(|it| accounts.qos(it).is_none());
        let Some(name) = unknown else { return Ok(changes) };
        let known = accounts.qoses.iter().map(|qos| &qos.name).join(",");
        Err(Mistake::Other(format!("You gave a bad qos '{name}'. Valid QOS's are {known}")))
    }

    fn here(&self, conditions: Conditions) -> Result<Selection, EarlyExit> {
        match conditions.is_of(self.cluster()) {
            true => Ok(conditions.selection),
            false => Err(EarlyExit::plain(format_args!(
                " Cluster {} doesn't exist.",
                conditions.clusters.join(",")
            ))),
        }
    }

    fn associations(&self, edited: &AccountsEdited, account_width: usize) -> Vec<String> {
        edited
            .associations
            .iter()
            .map(|(it, _)| echo::association(self.cluster(), it, account_width))
            .collect()
    }

    fn coordinate(&mut self, settings: &[Setting], appoint: bool) -> Result<(), EarlyExit> {
        let picked = self.here(Conditions::read(Subject::User, settings)?)?;
        let (users, accounts) = (picked.users.clone(), picked.accounts.clone());
        if [&users, &accounts].iter().filter(|it| !it.is_empty()).count() <= usize::from(appoint) {
            return Err(EarlyExit::plain(
                " You need to specify a user list and account list here.",
            ));
        }
        let edit =
            if appoint { AccountsEdit::Appoint(picked) } else { AccountsEdit::Dismiss(picked) };
        self.commit(request(edit), |_, edited, out| {
            let pairs = edited.map_err(|why| echo::refusal(&why))?.coordinators;
            if appoint {
                echo::section(out, " Adding Coordinator User(s)", users);
                echo::section(out, " To Account(s) and all sub-accounts", accounts);
                return Ok(());
            }
            echo::section(out, " Removing Coordinators with user name", users);
            echo::section(out, " From Account(s)", accounts);
            let lines =
                pairs.iter().map(|(user, account)| format!("U = {user:<9} A = {account:<10}"));
            echo::section(out, " Removed Coordinators (sub accounts not listed)...", lines);
            if pairs.is_empty() { nothing(out, " Nothing removed") } else { Ok(()) }
        })
    }
}

/// The QOSes that a change refers to.
pub(super) fn qoses_named(change: &Change) -> &[String] {
    match change {
        Change::Qoses(edit) | Change::Preempts(edit) => {
            let (ListEdit::Set(names) | ListEdit::Add(names) | ListEdit::Remove(names)) = edit;
            names
        }
        Change::DefaultQos(name) => name.as_slice(),
        _ => &[],
    }
}
