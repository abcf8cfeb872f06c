//! `add`, `modify` and `delete`.

use itertools::Itertools;
use slotline_controller::protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Change, EditAccounts, ListEdit, Refusal,
    Selection, Subject,
};
use slotline_model::ROOT_ACCOUNT;

use super::conditions::Conditions;
use super::settings::{self, Mistake};
use super::{Session, echo, nothing};
use crate::keyword::{self, Setting, by_keyword};
use crate::page::{Page, print_line};
use crate::program::Stop;
use crate::shown::association::QOS_FLAGS;

type Edited = Result<AccountsEdited, Refusal>;

enum Entity {
    Subject(Subject),
    Coordinator,
    Cluster,
}

fn entity<'w>(verb: &str, words: &'w [String]) -> Result<(Entity, Vec<Setting<'w>>), Stop> {
    let (first, rest) = words.split_first().ok_or_else(|| keyword::too_few(verb))?;
    let entity = by_keyword! { first;
        "accounts" | "acct" => Entity::Subject(Subject::Account),
        "users" => Entity::Subject(Subject::User),
        "qos" => Entity::Subject(Subject::Qos),
        "clusters" => Entity::Cluster,
        "coordinators" => Entity::Coordinator,
        "federation" | "resource" | "job" | "wckey" | "tres" => {
            return Err(Stop::unsupported(format_args!("{verb} {first}"), "Slotline lacks it"));
        },
        _ => return Err(Stop::plain(format_args!(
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
fn complain(subject: Subject, setting: &Setting, mistake: Mistake) -> Stop {
    let on_output = |text| print_line(text).err().unwrap_or(Stop::silent(1));
    match mistake {
        Mistake::UnknownKey if subject == Subject::Qos => on_output(unknown_option(setting)),
        Mistake::UnknownKey => Stop::plain(unknown_option(setting)),
        Mistake::BadNumber(name) => {
            Stop::error(format_args!("Invalid value for {name} ({})", setting.value))
                .then(Stop::plain(NOTHING_TO_SET))
        }
        Mistake::BadTime(name) => Stop::plain(format_args!(" Bad {name} time format: {setting}")),
        Mistake::BadFlag => on_output(format!(
            " Unknown QOS flag used in:\n  '{}'\n Valid QOS flags are\n  '{}'",
            setting.value,
            QOS_FLAGS.map(|it| it.0).join(",")
        )),
        Mistake::Other(cause) => Stop::error(cause).then(Stop::plain(unknown_option(setting))),
    }
}

impl Session<'_> {
    fn changes(&self, subject: Subject, settings: &[Setting]) -> Result<Vec<Change>, Stop> {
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

    fn here(&self, conditions: Conditions) -> Result<Selection, Stop> {
        match conditions.is_of(self.cluster()) {
            true => Ok(conditions.selection),
            false => Err(Stop::plain(format_args!(
                " Cluster {} doesn't exist.",
                conditions.clusters.join(",")
            ))),
        }
    }

    pub(super) fn add(&mut self, words: &[String]) -> Result<(), Stop> {
        let (subject, mut settings) = match entity("add", words)? {
            (Entity::Subject(subject), settings) => (subject, settings),
            (Entity::Coordinator, settings) => return self.coordinate(&settings, true),
            (Entity::Cluster, _) => {
                let name = self.cluster();
                return Err(Stop::plain(format_args!(
                    " This cluster {name} already exists.  Not adding."
                )));
            }
        };
        let mut conditions = Conditions::new(subject);
        let is_name = |it: &Setting| {
            it.is_bare()
                || subject != Subject::Qos
                || keyword::resolve(it.key, &["Names"]).is_some()
        };
        settings.retain(|setting| !(is_name(setting) && conditions.add_name(setting)));
        let (mut picked, changes) = (self.here(conditions)?, self.changes(subject, &settings)?);
        if picked.names_mut().is_empty() {
            return Err(Stop::plain(format_args!(
                " Need name of {} to add.",
                format!("{subject:?}").to_lowercase()
            )));
        }
        if subject == Subject::User && picked.accounts.is_empty() {
            let default = changes.iter().find_map(|it| {
                if let Change::DefaultAccount(name) = it { Some(name.clone()) } else { None }
            });
            picked.accounts.push(
                default.ok_or_else(|| Stop::plain(" Need name of account or wckey to add."))?,
            );
        }
        self.commit(
            request(AccountsEdit::Add(picked.clone(), changes.clone())),
            |session, edited, page| match subject {
                Subject::Account => session.accounts_added(&picked, &changes, edited, page),
                Subject::User => session.users_added(&changes, edited, page),
                Subject::Qos => qoses_added(&changes, edited, page),
            },
        )
    }

    fn associations(&self, edited: &AccountsEdited, account_width: usize) -> Vec<String> {
        edited
            .associations
            .iter()
            .map(|(it, _)| echo::association(self.cluster(), it, account_width))
            .collect()
    }

    fn accounts_added(
        &self,
        picked: &Selection,
        changes: &[Change],
        edited: Edited,
        page: &mut Page,
    ) -> Result<(), Stop> {
        let cluster = self.cluster();
        let edited = edited.map_err(|why| match why {
            Refusal::Denied => {
                Stop::plain(" error: Only admins/operators/coordinators can add accounts")
            }
            Refusal::Accounts(AccountsRefusal::UnknownParent(name)) => Stop::plain(format_args!(
                " error: No parent account '{name}' on cluster '{cluster}'"
            )),
            why => echo::refusal(&why),
        })?;
        for name in picked.accounts.iter().filter(|name| !edited.accounts.contains(name)) {
            page.line(format_args!(" Already existing account {name} on cluster {cluster}"));
        }
        if edited.accounts.is_empty() {
            return Err(Stop::silent(1));
        }
        let (mut description, mut organization) = ("Account Name", "Parent/Account Name");
        for change in changes {
            match change {
                Change::Description(text) => description = text,
                Change::Organization(text) => organization = text,
                _ => {}
            }
        }
        echo::section(page, " Adding Account(s)", &edited.accounts);
        page.line(format_args!(
            " Settings\n  Description     = {description}\n  Organization    = {organization}"
        ));
        echo::section(page, " Associations =", self.associations(&edited, 20));
        if !changes.is_empty() {
            page.line(" Settings");
        }
        echo::settings(Subject::Account, changes).iter().for_each(|line| page.line(line));
        Ok(())
    }

    fn users_added(&self, changes: &[Change], edited: Edited, page: &mut Page) -> Result<(), Stop> {
        let advice = "Nothing added.\nMake sure the accounts requested here have been added to \
                      the system/cluster. (sacctmgr add account...)";
        let edited = match edited {
            Ok(edited) if edited.associations.is_empty() => {
                return nothing(page, format_args!("Request didn't affect anything\n{advice}"));
            }
            Err(Refusal::Accounts(AccountsRefusal::UnknownAccount(name))) => {
                return nothing(
                    page,
                    format_args!(
                        "No account {name} on cluster {}, skipping.\n{advice}",
                        self.cluster()
                    ),
                );
            }
            edited => edited.map_err(|why| echo::refusal(&why))?,
        };
        if !edited.users.is_empty() {
            echo::section(page, " Adding User(s)", &edited.users);
            page.line(" Settings");
            for change in changes {
                match change {
                    Change::DefaultAccount(name) => {
                        page.line(format_args!("  Default Account = {name}"))
                    }
                    Change::AdminLevel(level) => {
                        page.line(format_args!("  Admin Level     = {level:?}"))
                    }
                    _ => {}
                }
            }
        }
        echo::section(page, " Associations =", self.associations(&edited, 20));
        let settings = echo::settings(Subject::User, changes);
        echo::section(page, " Non Default Settings", settings.iter().map(|line| line.trim_start()));
        Ok(())
    }

    pub(super) fn modify(&mut self, words: &[String]) -> Result<(), Stop> {
        let (entity, words) = entity("modify", words)?;
        let (mut conditions, mut settings, mut setting) = (Vec::new(), Vec::new(), false);
        for word in words {
            match word.word.to_lowercase().as_str() {
                "set" => setting = true,
                "where" => setting = false,
                _ if setting => settings.push(word),
                _ => conditions.push(word),
            }
        }
        let picked = match entity {
            Entity::Subject(subject) => self.here(Conditions::read(subject, &conditions)?)?,
            // The cluster's limits are those of the root account.
            Entity::Cluster => {
                let mut named = Conditions::read(Subject::Account, &conditions)?;
                named.clusters.append(&mut named.selection.accounts);
                Selection { accounts: vec![ROOT_ACCOUNT.into()], ..self.here(named)? }
            }
            Entity::Coordinator => {
                return Err(Stop::unsupported("modify coordinator", "Add or delete one"));
            }
        };
        let (subject, changes) = (picked.subject, self.changes(picked.subject, &settings)?);
        if changes.is_empty() {
            return Err(Stop::plain(NOTHING_TO_SET));
        }
        let personal = changes.iter().any(Change::is_personal);
        self.commit(request(AccountsEdit::Modify(picked, changes)), |session, edited, page| {
            let refused = matches!(
                edited,
                Err(Refusal::Denied | Refusal::Accounts(AccountsRefusal::BeyondParent))
            );
            if refused && subject == Subject::User {
                page.line(if personal {
                    " Modified users..."
                } else {
                    " Modified user associations..."
                });
            }
            session.modified(subject, &edited.map_err(|why| echo::refusal(&why))?, page)
        })
    }

    fn modified(
        &self,
        subject: Subject,
        edited: &AccountsEdited,
        page: &mut Page,
    ) -> Result<(), Stop> {
        if *edited == AccountsEdited::default() {
            return nothing(
                page,
                if subject == Subject::Qos { "  Nothing modified" } else { " Nothing modified" },
            );
        }
        echo::section(page, " Modified accounts...", &edited.accounts);
        echo::section(page, " Modified users...", &edited.users);
        echo::section(page, " Modified qos...", &edited.qoses);
        let under = edited.associations.iter().map(|(it, parent)| {
            let parent = parent.iter().map(|name| format!(" of {name}")).join("");
            echo::association(self.cluster(), it, 0) + &parent
        });
        match subject {
            Subject::User => {
                echo::section(page, " Modified user associations...", self.associations(edited, 20))
            }
            _ => echo::section(page, " Modified account associations...", under),
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, words: &[String]) -> Result<(), Stop> {
        let picked = match entity("delete", words)? {
            (Entity::Subject(subject), settings) => {
                self.here(Conditions::read(subject, &settings)?)?
            }
            (Entity::Coordinator, settings) => return self.coordinate(&settings, false),
            (Entity::Cluster, _) => {
                return Err(Stop::unsupported("delete cluster", "There is one cluster"));
            }
        };
        let (subject, partly) = (picked.subject, picked.narrows_associations());
        if picked == Selection::of(subject, Vec::new()) {
            return Err(Stop::plain(" No conditions given to remove, not executing."));
        }
        self.commit(request(AccountsEdit::Remove(picked)), |session, edited, page| {
            let edited = edited.map_err(|why| removal_refused(&why))?;
            if edited == AccountsEdited::default() {
                return nothing(
                    page,
                    if subject == Subject::Qos { "  Nothing deleted" } else { " Nothing deleted" },
                );
            }
            if subject == Subject::User && partly {
                echo::section(
                    page,
                    " Deleting user associations...",
                    session.associations(&edited, 10),
                );
            }
            let whole = subject == Subject::User && !partly;
            echo::section(page, " Deleting accounts...", &edited.accounts);
            echo::section(
                page,
                if whole { " Deleting users..." } else { " Deleting users (No Associations)..." },
                &edited.users,
            );
            echo::section(page, " Deleting QOS(s)...", &edited.qoses);
            Ok(())
        })
    }

    fn coordinate(&mut self, settings: &[Setting], appoint: bool) -> Result<(), Stop> {
        let picked = self.here(Conditions::read(Subject::User, settings)?)?;
        let (users, accounts) = (picked.users.clone(), picked.accounts.clone());
        if [&users, &accounts].iter().filter(|it| !it.is_empty()).count() <= usize::from(appoint) {
            return Err(Stop::plain(" You need to specify a user list and account list here."));
        }
        let edit =
            if appoint { AccountsEdit::Appoint(picked) } else { AccountsEdit::Dismiss(picked) };
        self.commit(request(edit), |_, edited, page| {
            let pairs = edited.map_err(|why| echo::refusal(&why))?.coordinators;
            if appoint {
                echo::section(page, " Adding Coordinator User(s)", users);
                echo::section(page, " To Account(s) and all sub-accounts", accounts);
                return Ok(());
            }
            echo::section(page, " Removing Coordinators with user name", users);
            echo::section(page, " From Account(s)", accounts);
            let lines =
                pairs.iter().map(|(user, account)| format!("U = {user:<9} A = {account:<10}"));
            echo::section(page, " Removed Coordinators (sub accounts not listed)...", lines);
            if pairs.is_empty() { nothing(page, " Nothing removed") } else { Ok(()) }
        })
    }
}

/// The QOSes that a change refers to.
pub fn qoses_named(change: &Change) -> &[String] {
    match change {
        Change::Qoses(edit) | Change::Preempts(edit) => {
            let (ListEdit::Set(names) | ListEdit::Add(names) | ListEdit::Remove(names)) = edit;
            names
        }
        Change::DefaultQos(name) => name.as_slice(),
        _ => &[],
    }
}

fn qoses_added(changes: &[Change], edited: Edited, page: &mut Page) -> Result<(), Stop> {
    let names = edited.map_err(|why| echo::refusal(&why))?.qoses;
    let Some(last) = names.last() else { return nothing(page, " Nothing new added.") };
    let given = changes
        .iter()
        .find_map(|it| if let Change::Description(text) = it { Some(text) } else { None });
    echo::section(page, " Adding QOS(s)", &names);
    page.line(format_args!(" Settings\n  Description    = {}", given.unwrap_or(last)));
    echo::settings(Subject::Qos, changes).iter().for_each(|line| page.line(line));
    Ok(())
}

fn removal_refused(why: &Refusal) -> Stop {
    let Refusal::Accounts(AccountsRefusal::NoDefaultAccount { user, account }) = why else {
        return echo::refusal(why);
    };
    Stop::plain(format_args!(
        " Error with request: You can not remove the default account of a user\n  \
         A = {account:<10} U = {user}\n \
         You must change the default account of these users or remove the users completely from \
         the affected clusters to allow these changes."
    ))
}
