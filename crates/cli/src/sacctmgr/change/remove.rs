//! `delete`.

use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Refusal, Selection, Subject,
};

use super::{Entity, entity, request};
use crate::program::Stop;
use crate::sacctmgr::conditions::Conditions;
use crate::sacctmgr::{Session, echo, nothing};

impl Session<'_> {
    pub(in crate::sacctmgr) fn remove(&mut self, words: &[String]) -> Result<(), Stop> {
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
