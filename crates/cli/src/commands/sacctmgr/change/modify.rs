//! `modify`.

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::sacctmgr::echo;
use slotline_model::ROOT_ACCOUNT;
use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Change, Refusal, Selection, Subject,
};

use super::{Entity, NOTHING_TO_SET, entity, request};
use crate::commands::sacctmgr::conditions::Conditions;
use crate::commands::sacctmgr::{Session, nothing};

impl Session<'_> {
    pub(crate) fn modify(&mut self, words: &[String]) -> Result<(), EarlyExit> {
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
            Entity::Job => return self.modify_job(&conditions, &settings),
            Entity::Coordinator => {
                return Err(EarlyExit::unsupported("modify coordinator", "Add or delete one"));
            }
        };
        let (subject, changes) = (picked.subject, self.changes(picked.subject, &settings)?);
        if changes.is_empty() {
            return Err(EarlyExit::plain(NOTHING_TO_SET));
        }
        let personal = changes.iter().any(Change::is_personal);
        self.commit(request(AccountsEdit::Modify(picked, changes)), |session, edited, out| {
            let refused = matches!(
                edited,
                Err(Refusal::Denied | Refusal::Accounts(AccountsRefusal::BeyondParent))
            );
            if refused && subject == Subject::User {
                out.line(if personal {
                    " Modified users..."
                } else {
                    " Modified user associations..."
                });
            }
            session.modified(subject, &edited.map_err(|why| echo::refusal(&why))?, out)
        })
    }

    fn modified(
        &self,
        subject: Subject,
        edited: &AccountsEdited,
        out: &mut Output,
    ) -> Result<(), EarlyExit> {
        if *edited == AccountsEdited::default() {
            return nothing(
                out,
                if subject == Subject::Qos { "  Nothing modified" } else { " Nothing modified" },
            );
        }
        echo::section(out, " Modified accounts...", &edited.accounts);
        echo::section(out, " Modified users...", &edited.users);
        echo::section(out, " Modified qos...", &edited.qoses);
        let under = edited.associations.iter().map(|(it, parent)| {
            let parent = parent.iter().map(|name| format!(" of {name}")).join("");
            echo::association(self.cluster(), it, 0) + &parent
        });
        match subject {
            Subject::User => {
                echo::section(out, " Modified user associations...", self.associations(edited, 20))
            }
            _ => echo::section(out, " Modified account associations...", under),
        }
        Ok(())
    }
}
