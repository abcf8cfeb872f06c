//! `add`.

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::sacctmgr::echo;
use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Change, Refusal, Selection, Subject,
};

use super::{Entity, entity, request};
use crate::commands::sacctmgr::conditions::Conditions;
use crate::commands::sacctmgr::{Session, nothing};
use crate::keyword::{self, Setting};

type Edited = Result<AccountsEdited, Refusal>;

impl Session<'_> {
    pub(crate) fn add(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let (subject, mut settings) = match entity("add", words)? {
            (Entity::Subject(subject), settings) => (subject, settings),
            (Entity::Job, _) => {
                return Err(EarlyExit::unsupported("add job", "Use sbatch and scancel"));
            }
            (Entity::Coordinator, settings) => return self.coordinate(&settings, true),
            (Entity::Cluster, _) => {
                let name = self.cluster();
                return Err(EarlyExit::plain(format_args!(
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
            return Err(EarlyExit::plain(format_args!(
                " Need name of {} to add.",
                format!("{subject:?}").to_lowercase()
            )));
        }
        if subject == Subject::User && picked.accounts.is_empty() {
            let default = changes.iter().find_map(|it| {
                if let Change::DefaultAccount(name) = it { Some(name.clone()) } else { None }
            });
            picked.accounts.push(
                default
                    .ok_or_else(|| EarlyExit::plain(" Need name of account or wckey to add."))?,
            );
        }
        self.commit(
            request(AccountsEdit::Add(picked.clone(), changes.clone())),
            |session, edited, out| match subject {
                Subject::Account => session.accounts_added(&picked, &changes, edited, out),
                Subject::User => session.users_added(&changes, edited, out),
                Subject::Qos => qoses_added(&changes, edited, out),
            },
        )
    }

    fn accounts_added(
        &self,
        picked: &Selection,
        changes: &[Change],
        edited: Edited,
        out: &mut Output,
    ) -> Result<(), EarlyExit> {
        let cluster = self.cluster();
        let edited = edited.map_err(|why| match why {
            Refusal::Denied => {
                EarlyExit::plain(" error: Only admins/operators/coordinators can add accounts")
            }
            Refusal::Accounts(AccountsRefusal::UnknownParent(name)) => EarlyExit::plain(
                format_args!(" error: No parent account '{name}' on cluster '{cluster}'"),
            ),
            why => echo::refusal(&why),
        })?;
        for name in picked.accounts.iter().filter(|name| !edited.accounts.contains(name)) {
            out.line(format_args!(" Already existing account {name} on cluster {cluster}"));
        }
        if edited.accounts.is_empty() {
            return Err(EarlyExit::silent(1));
        }
        let (mut description, mut organization) = ("Account Name", "Parent/Account Name");
        for change in changes {
            match change {
                Change::Description(text) => description = text,
                Change::Organization(text) => organization = text,
                _ => {}
            }
        }
        echo::section(out, " Adding Account(s)", &edited.accounts);
        out.line(format_args!(
            " Settings\n  Description     = {description}\n  Organization    = {organization}"
        ));
        echo::section(out, " Associations =", self.associations(&edited, 20));
        if !changes.is_empty() {
            out.line(" Settings");
        }
        echo::settings(Subject::Account, changes).iter().for_each(|line| out.line(line));
        Ok(())
    }

    fn users_added(
        &self,
        changes: &[Change],
        edited: Edited,
        out: &mut Output,
    ) -> Result<(), EarlyExit> {
        let advice = "Nothing added.\nMake sure the accounts requested here have been added to \
                      the system/cluster. (sacctmgr add account...)";
        let edited = match edited {
            Ok(edited) if edited.associations.is_empty() => {
                return nothing(out, format_args!("Request didn't affect anything\n{advice}"));
            }
            Err(Refusal::Accounts(AccountsRefusal::UnknownAccount(name))) => {
                return nothing(
                    out,
                    format_args!(
                        "No account {name} on cluster {}, skipping.\n{advice}",
                        self.cluster()
                    ),
                );
            }
            edited => edited.map_err(|why| echo::refusal(&why))?,
        };
        if !edited.users.is_empty() {
            echo::section(out, " Adding User(s)", &edited.users);
            out.line(" Settings");
            for change in changes {
                match change {
                    Change::DefaultAccount(name) => {
                        out.line(format_args!("  Default Account = {name}"))
                    }
                    Change::AdminLevel(level) => {
                        out.line(format_args!("  Admin Level     = {level:?}"))
                    }
                    _ => {}
                }
            }
        }
        echo::section(out, " Associations =", self.associations(&edited, 20));
        let settings = echo::settings(Subject::User, changes);
        echo::section(out, " Non Default Settings", settings.iter().map(|line| line.trim_start()));
        Ok(())
    }
}

fn qoses_added(changes: &[Change], edited: Edited, out: &mut Output) -> Result<(), EarlyExit> {
    let names = edited.map_err(|why| echo::refusal(&why))?.qoses;
    let Some(last) = names.last() else { return nothing(out, " Nothing new added.") };
    let given = changes
        .iter()
        .find_map(|it| if let Change::Description(text) = it { Some(text) } else { None });
    echo::section(out, " Adding QOS(s)", &names);
    out.line(format_args!(" Settings\n  Description    = {}", given.unwrap_or(last)));
    echo::settings(Subject::Qos, changes).iter().for_each(|line| out.line(line));
    Ok(())
}
