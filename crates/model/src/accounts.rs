//! The account tree, its users and the QOSes: all that sacctmgr manages.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{AssocId, Limits, PreemptMode, Scope, Seconds, sparse};

pub const ROOT_ACCOUNT: &str = "root";
pub const DEFAULT_QOS: &str = "normal";

sparse! {
    pub struct Accounts {
        pub accounts: BTreeMap<String, Account>,
        pub users: BTreeMap<String, User>,
        /// The tree. An account has one association with no user, and its users' hang from that.
        pub associations: BTreeMap<AssocId, Association>,
        /// In the order of their ids.
        pub qoses: Vec<Qos>,
        /// Ids are never used again, because usage and old jobs refer to them.
        pub last_association: AssocId,
        pub last_qos: u32,
    }
}

sparse! {
    pub struct Account {
        pub description: String,
        pub organization: String,
        pub coordinators: BTreeSet<String>,
    }
}

sparse! {
    pub struct User {
        pub default_account: String,
        pub admin_level: AdminLevel,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AdminLevel {
    #[default]
    None,
    Operator,
    Administrator,
}

sparse! {
    /// An account, or a user's membership of one. It holds only what was set on it; see
    /// [`Accounts::inherited`] for what it takes from above.
    pub struct Association {
        pub id: AssocId,
        /// None for the root account, which also stands for the cluster.
        pub parent: Option<AssocId>,
        pub account: String,
        pub user: Option<String>,
        pub partition: Option<String>,
        pub share: Share,
        pub priority: Option<u32>,
        pub limits: Limits,
        pub qoses: QosGrant,
        pub default_qos: Option<String>,
        pub comment: Option<String>,
    }
}

/// An association's claim on the machine, against those of its siblings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    Own(u32),
    /// It stands or falls with its parent.
    Parent,
}

impl Default for Share {
    fn default() -> Self {
        Self::Own(1)
    }
}

/// The QOSes that an association may use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QosGrant {
    Exactly(BTreeSet<String>),
    Inherited { added: BTreeSet<String>, removed: BTreeSet<String> },
}

impl Default for QosGrant {
    fn default() -> Self {
        Self::Inherited { added: BTreeSet::new(), removed: BTreeSet::new() }
    }
}

sparse! {
    pub struct Qos {
        pub id: u32,
        pub name: String,
        pub description: String,
        pub priority: u32,
        pub limits: Limits,
        pub flags: BTreeSet<QosFlag>,
        /// The QOSes whose jobs this one's may preempt.
        pub preempts: BTreeSet<String>,
        /// None is the cluster's.
        pub preempt_mode: Option<PreemptMode>,
        /// Its jobs may also preempt its own jobs of lower priority.
        pub preempt_within: bool,
        pub preempt_exempt_time: Option<Seconds>,
        pub grace_time: Seconds,
        /// Scales what its jobs are charged. None is 1.
        pub usage_factor: Option<f64>,
        pub usage_threshold: Option<f64>,
        /// Scales the association's limits on resources. None is 1.
        pub limit_factor: Option<f64>,
    }
}

impl Qos {
    pub fn has(&self, flag: QosFlag) -> bool {
        self.flags.contains(&flag)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum QosFlag {
    DenyOnLimit,
    EnforceUsageThreshold,
    NoReserve,
    PartitionMaxNodes,
    PartitionMinNodes,
    OverPartQos,
    PartitionTimeLimit,
    RequiresReservation,
    NoDecay,
    UsageFactorSafe,
    /// Its limits on resources are percentages of the cluster.
    Relative,
}

impl Accounts {
    /// A new cluster's: the root account and the normal QOS, with `owner` as the administrator.
    pub fn new(owner: &str) -> Self {
        let mut accounts = Self { last_qos: 1, ..Self::default() };
        let root = Account {
            description: "default root account".into(),
            organization: ROOT_ACCOUNT.into(),
            ..Account::default()
        };
        accounts.accounts.insert(ROOT_ACCOUNT.into(), root);
        accounts.qoses.push(Qos {
            id: 1,
            name: DEFAULT_QOS.into(),
            description: "Normal QOS default".into(),
            ..Qos::default()
        });
        accounts.insert(Association {
            account: ROOT_ACCOUNT.into(),
            qoses: QosGrant::Exactly([DEFAULT_QOS.into()].into()),
            ..Association::default()
        });
        accounts.enrol(owner, AdminLevel::Administrator);
        accounts
    }

    /// Adds a new user to the root account.
    pub fn enrol(&mut self, name: &str, admin_level: AdminLevel) {
        self.users.insert(name.into(), User { default_account: ROOT_ACCOUNT.into(), admin_level });
        self.insert(Association {
            parent: self.of_account(ROOT_ACCOUNT).map(|root| root.id),
            account: ROOT_ACCOUNT.into(),
            user: Some(name.into()),
            ..Association::default()
        });
    }

    /// Adds an association under the next id.
    pub fn insert(&mut self, association: Association) -> AssocId {
        let id = AssocId(self.last_association.0 + 1);
        self.last_association = id;
        self.associations.insert(id, Association { id, ..association });
        id
    }

    pub fn qos(&self, name: &str) -> Option<&Qos> {
        self.qoses.iter().find(|qos| qos.name == name)
    }

    /// An account's own association.
    pub fn of_account(&self, account: &str) -> Option<&Association> {
        self.associations.values().find(|it| it.user.is_none() && it.account == account)
    }

    /// The association that a user's job runs under: the one for its partition if there is one,
    /// else the one for any partition.
    pub fn of_user(&self, user: &str, account: &str, partition: &str) -> Option<&Association> {
        self.associations
            .values()
            .filter(|it| it.user.as_deref() == Some(user) && it.account == account)
            .filter(|it| it.partition.as_deref().is_none_or(|name| name == partition))
            .max_by_key(|it| it.partition.is_some())
    }

    /// An association and those above it, up to the root.
    pub fn lineage(&self, id: AssocId) -> impl Iterator<Item = &Association> {
        let first = self.associations.get(&id);
        std::iter::successors(first, |child| self.associations.get(&child.parent?))
    }

    /// The names of an account and of those above it.
    pub fn ancestry<'a>(&'a self, account: &'a str) -> impl Iterator<Item = &'a str> {
        let parent = self.of_account(account).and_then(|own| own.parent);
        let above = parent.into_iter().flat_map(|parent| self.lineage(parent));
        std::iter::once(account).chain(above.map(|it| it.account.as_str()))
    }

    /// Every association with its depth, each before those below it: an account's users by name,
    /// then its accounts by name.
    pub fn tree(&self) -> Vec<(usize, &Association)> {
        let mut children = BTreeMap::<_, Vec<&Association>>::new();
        for association in self.associations.values() {
            children.entry(association.parent).or_default().push(association);
        }
        let mut below = |parent, depth| {
            let mut siblings = children.remove(&parent).unwrap_or_default();
            siblings.sort_by_key(|it| (it.user.is_none(), &it.user, &it.account, &it.partition));
            siblings.into_iter().rev().map(move |it| (depth, it))
        };
        let (mut ordered, mut stack) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some((depth, association)) = stack.pop() {
            ordered.push((depth, association));
            stack.extend(below(Some(association.id), depth + 1));
        }
        ordered
    }

    /// The QOSes that an association may use, once its ancestors' grants are applied.
    pub fn allowed_qoses(&self, id: AssocId) -> BTreeSet<String> {
        let lineage: Vec<_> = self.lineage(id).collect();
        lineage.iter().rev().fold(BTreeSet::new(), |above, it| match &it.qoses {
            QosGrant::Exactly(names) => names.clone(),
            QosGrant::Inherited { added, removed } => &(&above | added) - removed,
        })
    }

    /// An association with all that it takes from those above it filled in. Group limits are not
    /// among that: they stay with the account whose jobs they add up.
    pub fn inherited(&self, association: &Association) -> Association {
        let qoses = QosGrant::Exactly(self.allowed_qoses(association.id));
        let mut whole = Association { qoses, ..association.clone() };
        for ancestor in self.lineage(association.id).skip(1) {
            whole.priority = whole.priority.or(ancestor.priority);
            whole.default_qos = whole.default_qos.or_else(|| ancestor.default_qos.clone());
            for (key, &value) in &ancestor.limits.0 {
                if key.kind.scope() != Scope::Group {
                    whole.limits.0.entry(key.clone()).or_insert(value);
                }
            }
        }
        whole
    }

    /// Whether a user coordinates an account, or one above it.
    pub fn coordinates(&self, user: &str, account: &str) -> bool {
        let mut accounts = self.ancestry(account).filter_map(|name| self.accounts.get(name));
        accounts.any(|account| account.coordinators.contains(user))
    }
}
