//! Changes to accounts, users and QOSes.

use serde::{Deserialize, Serialize};
use slotline_model::{
    Account, Accounts, AdminLevel, Association, LimitKey, PreemptMode, Qos, QosFlag, Seconds,
    Share, User,
};

use super::ListEdit;

/// Changes by sacctmgr. All are made, or none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditAccounts {
    pub edits: Vec<AccountsEdit>,
    /// Say what would change, and change nothing: sacctmgr asks before it commits.
    pub dry_run: bool,
    /// They come from a dump, perhaps of another cluster, so may name what this one lacks.
    pub imported: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccountsEdit {
    /// Makes those of the selection's names that are new. A user joins each of its accounts, once
    /// for each of its partitions.
    Add(Selection, Vec<Change>),
    /// The same, and changes those that exist.
    Ensure(Selection, Vec<Change>),
    Modify(Selection, Vec<Change>),
    /// An account takes all that is below it along. So does a user's last association the user.
    Remove(Selection),
    /// Makes the selection's users coordinators of its accounts.
    Appoint(Selection),
    Dismiss(Selection),
}

impl EditAccounts {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.edits.iter().flat_map(AccountsEdit::changes)
    }
}

impl AccountsEdit {
    pub fn changes(&self) -> &[Change] {
        match self {
            Self::Add(_, changes) | Self::Ensure(_, changes) | Self::Modify(_, changes) => changes,
            Self::Remove(_) | Self::Appoint(_) | Self::Dismiss(_) => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    #[default]
    Account,
    User,
    Qos,
}

/// Picks accounts, users or QOSes, and associations. Each must pass every list that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub subject: Subject,
    pub accounts: Vec<String>,
    /// The empty name picks the associations that have no user. Likewise for partitions.
    pub users: Vec<String>,
    pub qoses: Vec<String>,
    pub partitions: Vec<String>,
    pub parents: Vec<String>,
    pub descriptions: Vec<String>,
    pub organizations: Vec<String>,
    pub default_accounts: Vec<String>,
    pub default_qoses: Vec<String>,
    pub admin_levels: Vec<AdminLevel>,
    /// Of associations, or of QOSes if those are the subject.
    pub ids: Vec<u32>,
}

fn passes<T: PartialEq<U>, U: ?Sized>(list: &[T], own: &U) -> bool {
    list.is_empty() || list.iter().any(|wanted| wanted == own)
}

impl Selection {
    pub fn of(subject: Subject, names: Vec<String>) -> Self {
        let mut selection = Self { subject, ..Self::default() };
        *selection.names_mut() = names;
        selection
    }

    /// The list that names the subjects.
    pub fn names_mut(&mut self) -> &mut Vec<String> {
        match self.subject {
            Subject::Account => &mut self.accounts,
            Subject::User => &mut self.users,
            Subject::Qos => &mut self.qoses,
        }
    }

    /// Whether it may pick only some of its subjects' associations.
    pub fn narrows_associations(&self) -> bool {
        let others = if self.subject == Subject::User { &self.accounts } else { &self.users };
        let lists = [others, &self.partitions, &self.parents, &self.qoses, &self.default_qoses];
        !self.ids.is_empty() || lists.iter().any(|list| !list.is_empty())
    }

    pub fn picks_account(&self, name: &str, account: &Account) -> bool {
        passes(&self.accounts, name)
            && passes(&self.descriptions, &account.description)
            && passes(&self.organizations, &account.organization)
    }

    pub(crate) fn picks_user(&self, name: &str, user: &User) -> bool {
        passes(&self.users, name)
            && passes(&self.default_accounts, &user.default_account)
            && passes(&self.admin_levels, &user.admin_level)
    }

    pub fn picks_qos(&self, qos: &Qos) -> bool {
        passes(&self.qoses, &qos.name)
            && passes(&self.ids, &qos.id)
            && passes(&self.descriptions, &qos.description.to_lowercase())
    }

    pub fn picks_association(&self, all: &Accounts, it: &Association) -> bool {
        let user = it.user.as_ref().and_then(|name| all.users.get_key_value(name));
        let parent =
            it.parent.filter(|_| it.user.is_none()).and_then(|id| all.associations.get(&id));
        let inherited = || all.inherited(it).default_qos.unwrap_or_default();
        all.accounts.get(&it.account).is_some_and(|own| self.picks_account(&it.account, own))
            && match user {
                Some((name, user)) => self.picks_user(name, user),
                None => self.subject != Subject::User && passes(&self.users, ""),
            }
            && passes(&self.partitions, it.partition.as_deref().unwrap_or_default())
            && passes(&self.parents, parent.map_or("", |parent| &parent.account))
            && passes(&self.ids, &it.id.0)
            && (self.default_qoses.is_empty() || self.default_qoses.contains(&inherited()))
            && (self.qoses.is_empty()
                || all.allowed_qoses(it.id).iter().any(|name| self.qoses.contains(name)))
    }
}

/// One setting of an account, a user, an association or a QOS. None clears it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Description(String),
    Organization(String),

    DefaultAccount(String),
    AdminLevel(AdminLevel),
    Rename(String),

    Limit(LimitKey, Option<u64>),
    Priority(Option<u32>),
    /// Forgets what it has used.
    ResetUsage,

    Parent(String),
    Share(Share),
    /// Setting it to nothing has it inherited again.
    Qoses(ListEdit<String>),
    DefaultQos(Option<String>),
    Comment(Option<String>),

    Flags(ListEdit<QosFlag>),
    Preempts(ListEdit<String>),
    PreemptMode {
        mode: Option<PreemptMode>,
        within: bool,
    },
    PreemptExemptTime(Option<Seconds>),
    GraceTime(Seconds),
    UsageFactor(Option<f64>),
    UsageThreshold(Option<f64>),
    LimitFactor(Option<f64>),
}

impl Change {
    /// Whether it is to an account or a user as such, and not to an association of theirs.
    pub fn is_personal(&self) -> bool {
        use Change::{AdminLevel, DefaultAccount, Description, Organization, Rename};
        matches!(
            self,
            Description(_) | Organization(_) | DefaultAccount(_) | AdminLevel(_) | Rename(_)
        )
    }
}

/// What was added, changed or removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AccountsEdited {
    pub accounts: Vec<String>,
    pub users: Vec<String>,
    pub qoses: Vec<String>,
    /// As they were before a change or a removal, each with the account that it was under.
    pub associations: Vec<(Association, Option<String>)>,
    /// Users, each with an account.
    pub coordinators: Vec<(String, String)>,
}
