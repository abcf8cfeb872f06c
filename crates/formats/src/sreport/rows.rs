//! Adding jobs up into the lines of each report.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use slotline_model::{Accounts, Job, ROOT_ACCOUNT, Seconds, Timestamp, TresKind};

use super::conditions::Conditions;
use super::kind::ReportKind;
use crate::info::ListingContext;

/// The jobs that ran in a period, and what the cluster had to offer then.
pub struct Usage<'a> {
    pub(super) context: &'a ListingContext,
    accounts: &'a Accounts,
    conditions: &'a Conditions,
    used: BTreeMap<Payer, Amounts>,
    founded: Timestamp,
}

/// All that a report can group jobs by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Payer {
    account: String,
    user: String,
    qos: String,
    key: String,
}

/// Each resource times the seconds of the period for which it was held.
type Amounts = BTreeMap<TresKind, f64>;

#[derive(Clone, Copy)]
struct Charge<'a> {
    payer: &'a Payer,
    amounts: &'a Amounts,
}

#[derive(Default)]
pub struct Line<'a> {
    pub(super) account: String,
    pub(super) user: Option<&'a str>,
    /// The QOS or the label that the report goes by.
    pub(super) label: &'a str,
    charges: Vec<Charge<'a>>,
}

impl Line<'_> {
    /// The resource times the seconds that it was held.
    pub(super) fn used(&self, kind: &TresKind) -> f64 {
        self.charges.iter().filter_map(|it| it.amounts.get(kind)).fold(0.0, |sum, part| sum + part)
    }
}

impl<'a> Usage<'a> {
    pub fn new(
        context: &'a ListingContext,
        accounts: &'a Accounts,
        conditions: &'a Conditions,
        founded: Timestamp,
    ) -> Self {
        Self { context, accounts, conditions, used: BTreeMap::new(), founded }
    }

    pub fn add(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        let seconds = self.conditions.seconds_of(job, self.context);
        let account = job.ask.account.as_deref().unwrap_or(ROOT_ACCOUNT);
        if seconds > 0.0 && self.conditions.admits(job, self.accounts.ancestry(account)) {
            let payer = Payer {
                account: account.into(),
                user: job.owner.name.clone(),
                qos: job.ask.qos.clone(),
                key: job.details.wckey.as_deref().unwrap_or("*").into(),
            };
            let amounts = self.used.entry(payer).or_default();
            for (kind, count) in run.tres.iter() {
                *amounts.entry(kind.to_owned()).or_default() += count as f64 * seconds;
            }
        }
    }

    /// The part of the period in which the cluster existed.
    fn open(&self) -> Seconds {
        self.conditions.within(self.founded, self.context.now, self.context)
    }

    fn charges(&self) -> impl Iterator<Item = Charge<'_>> {
        self.used.iter().map(|(payer, amounts)| Charge { payer, amounts })
    }

    /// How much of a resource the cluster has now.
    pub(super) fn capacity(&self, kind: &TresKind) -> u64 {
        let config = &self.context.config;
        let licenses = config.licenses.iter().filter(|(name, _)| TresKind::license(name) == *kind);
        let counted = if *kind == TresKind::Billing { &TresKind::Cpu } else { kind };
        config
            .nodes
            .iter()
            .map(|node| node.tres().get(counted))
            .chain(licenses.map(|it| *it.1))
            .sum()
    }

    pub(super) fn offered(&self, kind: &TresKind) -> f64 {
        self.capacity(kind) as f64 * self.open().0 as f64
    }

    /// Those that go by user have the heaviest use of `kind` first.
    pub fn lines(&'a self, report: ReportKind, kind: &TresKind) -> Vec<Line<'a>> {
        let ranked = |mut lines: Vec<Line<'a>>| {
            lines.sort_by(|one, other| other.used(kind).total_cmp(&one.used(kind)));
            lines
        };
        let whole = Line { charges: self.charges().collect(), ..Line::default() };
        match report {
            ReportKind::Utilization => {
                Vec::from_iter((self.open() > Seconds::ZERO).then_some(whole))
            }
            ReportKind::AccountByUser => self.by_account(),
            ReportKind::AccountByQos => {
                self.grouped(|it| (&*it.payer.account, None, &it.payer.qos))
            }
            ReportKind::UserByAccount => {
                ranked(self.grouped(|it| (&*it.payer.account, Some(&*it.payer.user), "")))
            }
            ReportKind::UserByKey => {
                ranked(self.grouped(|it| ("", Some(&*it.payer.user), &*it.payer.key)))
            }
            ReportKind::KeyByUser => {
                let mut lines = self.grouped(|it| ("", None, &*it.payer.key));
                lines.extend(self.grouped(|it| ("", Some(&*it.payer.user), &*it.payer.key)));
                lines.into_iter().sorted_by_key(|line| line.label).collect()
            }
            ReportKind::Top => {
                ranked(self.by_user()).into_iter().take(self.conditions.top).collect()
            }
        }
    }

    /// A line for each account, user and label that `key` gives.
    fn grouped(
        &'a self,
        key: impl Fn(Charge<'a>) -> (&'a str, Option<&'a str>, &'a str),
    ) -> Vec<Line<'a>> {
        let groups = self.charges().into_group_map_by(|&it| key(it));
        let line = |((account, user, label), charges): ((&str, _, _), _)| Line {
            account: account.into(),
            user,
            label,
            charges,
        };
        groups.into_iter().sorted_by_key(|group| group.0).map(line).collect()
    }

    fn by_user(&'a self) -> Vec<Line<'a>> {
        let mut lines = self.grouped(|it| {
            (if self.conditions.group { "" } else { &*it.payer.account }, Some(&*it.payer.user), "")
        });
        for line in &mut lines {
            line.account = line.charges.iter().map(|it| &*it.payer.account).unique().join(", ");
        }
        lines
    }

    /// Each account with all that is below it, and then its users. An account that is not in the
    /// tree, or is no longer, stands under the root.
    fn by_account(&'a self) -> Vec<Line<'a>> {
        let mut tree = BTreeMap::<(Vec<&str>, Option<&str>), Vec<Charge>>::new();
        let named: BTreeSet<_> = self.conditions.accounts.iter().map(String::as_str).collect();
        for charge in self.charges() {
            let mut path = self
                .accounts
                .ancestry(&charge.payer.account)
                .chain([ROOT_ACCOUNT])
                .dedup()
                .collect_vec();
            path.truncate(
                path.iter()
                    .rposition(|name| named.contains(name))
                    .map_or(path.len(), |top| top + 1),
            );
            path.reverse();
            for depth in (1..=path.len()).filter(|_| self.conditions.users.is_empty()) {
                tree.entry((path[..depth].into(), None)).or_default().push(charge);
            }
            tree.entry((path, Some(&charge.payer.user))).or_default().push(charge);
        }
        let line = |((path, user), charges): ((Vec<&str>, Option<&'a str>), _)| {
            let indent =
                if self.conditions.tree { path.len() - usize::from(user.is_none()) } else { 0 };
            Line {
                account: format!("{:indent$}{}", "", path.last().unwrap_or(&"")),
                user,
                label: "",
                charges,
            }
        };
        tree.into_iter().map(line).collect()
    }
}
