//! `modify`.

use itertools::Itertools;
use slotline_model::ROOT_ACCOUNT;
use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Change, Refusal, Selection, Subject,
};

use super::{Entity, NOTHING_TO_SET, entity, request};
use crate::page::Page;
use crate::program::Stop;
use crate::sacctmgr::conditions::Conditions;
use crate::sacctmgr::{Session, echo, nothing};

impl Session<'_> {
    pub(in crate::sacctmgr) fn modify(&mut self, words: &[String]) -> Result<(), Stop> {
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
}
