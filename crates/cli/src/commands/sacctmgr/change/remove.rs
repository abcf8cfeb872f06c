//! `delete`.

use slotline_formats::exit::EarlyExit;
use slotline_formats::sacctmgr::echo;
use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Refusal, Selection, Subject,
};

use super::{Entity, entity, request};
use crate::commands::sacctmgr::conditions::Conditions;
use crate::commands::sacctmgr::{Session, nothing};

impl Session<'_> {
    pub(crate) fn remove(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let picked = match entity("delete", words)? {
            (Entity::Subject(subject), settings) => {
                self.here(Conditions::read(subject, &settings)?)?
            }
            (Entity::Job, _) => {
                return Err(EarlyExit::unsupported("delete job", "Use sbatch and scancel"));
            }
            (Entity::Coordinator, settings) => return self.coordinate(&settings, false),
            (Entity::Cluster, _) => {
                return Err(EarlyExit::unsupported("delete cluster", "There is one cluster"));
            }
        };
        let (subject, partly) = (picked.subject, picked.narrows_associations());
        if picked == Selection::of(subject, Vec::new()) {
            return Err(EarlyExit::plain(" No conditions given to remove, not executing."));
        }
        self.commit(request(AccountsEdit::Remove(picked)), |session, edited, out| {
            let edited = edited.map_err(|why| removal_refused(&why))?;
            if edited == AccountsEdited::default() {
                return nothing(
                    out,
                    if subject == Subject::Qos { "  Nothing deleted" } else { " Nothing deleted" },
                );
            }
            if subject == Subject::User && partly {
                echo::section(
                    out,
                    " Deleting user associations...",
                    session.associations(&edited, 10),
                );
            }
            let whole = subject == Subject::User && !partly;
            echo::section(out, " Deleting accounts...", &edited.accounts);
            echo::section(
                out,
                if whole { " Deleting users..." } else { " Deleting users (No Associations)..." },
                &edited.users,
            );
            echo::section(out, " Deleting QOS(s)...", &edited.qoses);
            Ok(())
        })
    }
}

fn removal_refused(why: &Refusal) -> EarlyExit {
    let Refusal::Accounts(AccountsRefusal::NoDefaultAccount { user, account }) = why else {
        return echo::refusal(why);
    };
    EarlyExit::plain(format_args!(
        " Error with request: You can not remove the default account of a user\n  \
         A = {account:<10} U = {user}\n \
         You must change the default account of these users or remove the users completely from \
         the affected clusters to allow these changes."
    ))
}
