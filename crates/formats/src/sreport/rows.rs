//! Adding jobs up into the lines of each report.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use slotline_model::{Accounts, Job, ROOT_ACCOUNT, Seconds, Timestamp, TresKind};
use slotline_protocol::JobRecord;

use super::conditions::Conditions;
use super::kind::ReportKind;
use crate::info::ListingContext;

/// The jobs that ran in a period, and what the cluster had to offer then.
pub struct Usage<'a> {
    pub(super) context: &'a ListingContext,
    accounts: &'a Accounts,
    conditions: &'a Conditions,
    charges: Vec<Charge<'a>>,
    /// The part of the period in which the cluster existed.
    open: Seconds,
}

/// A job, and how many of its seconds fall in the period.
#[derive(Clone, Copy)]
struct Charge<'a> {
    job: &'a Job,
    seconds: f64,
}

impl<'a> Charge<'a> {
    /// A job with no account is charged to the cluster's root.
    fn account(self) -> &'a str {
        self.job.ask.account.as_deref().unwrap_or(ROOT_ACCOUNT)
    }

    fn user(self) -> &'a str {
        &self.job.owner.name
    }

    fn key(self) -> &'a str {
        self.job.details.wckey.as_deref().unwrap_or("*")
    }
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
        let held = |it: &Charge| {
            it.job.run.as_ref().map_or(0, |run| run.tres.get(kind)) as f64 * it.seconds
        };
        self.charges.iter().map(held).fold(0.0, |sum, part| sum + part)
    }
}

impl<'a> Usage<'a> {
    pub fn new(
        context: &'a ListingContext,
        records: &'a [JobRecord],
        accounts: &'a Accounts,
        conditions: &'a Conditions,
        founded: Timestamp,
    ) -> Self {
        let (period, now) = (&conditions.period, context.now);
        let ours = conditions.clusters.is_empty()
            || conditions.clusters.contains(&context.config.cluster_name);
        let within = |start: Timestamp, end: Timestamp| match ours {
            true => (end.min(period.end) - start.max(period.start)).max(Seconds::ZERO),
            false => Seconds::ZERO,
        };
        // When it was suspended is not kept, so that time is taken off evenly.
        let charge = |job: &'a Job| {
            let (start, end) = (job.started()?, job.ended.unwrap_or(now));
            let active = job.elapsed(now).0 as f64 / (end - start).0.max(1) as f64;
            Some(Charge { job, seconds: within(start, end).0 as f64 * active })
        };
        let wanted = |it: &Charge<'a>| {
            it.seconds > 0.0 && conditions.admits(it.job, accounts.ancestry(it.account()))
        };
        let charges =
            records.iter().filter_map(|record| charge(&record.job)).filter(wanted).collect();
        Self { context, accounts, conditions, charges, open: within(founded, now) }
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
        self.capacity(kind) as f64 * self.open.0 as f64
    }

    /// Those that go by user have the heaviest use of `kind` first.
    pub fn lines(&self, report: ReportKind, kind: &TresKind) -> Vec<Line<'a>> {
        let ranked = |mut lines: Vec<Line<'a>>| {
            lines.sort_by(|one, other| other.used(kind).total_cmp(&one.used(kind)));
            lines
        };
        let whole = Line { charges: self.charges.clone(), ..Line::default() };
        match report {
            ReportKind::Utilization => Vec::from_iter((self.open > Seconds::ZERO).then_some(whole)),
            ReportKind::AccountByUser => self.by_account(),
            ReportKind::AccountByQos => self.grouped(|it| (it.account(), None, &it.job.ask.qos)),
            ReportKind::UserByAccount => {
                ranked(self.grouped(|it| (it.account(), Some(it.user()), "")))
            }
            ReportKind::UserByKey => ranked(self.grouped(|it| ("", Some(it.user()), it.key()))),
            ReportKind::KeyByUser => {
                let mut lines = self.grouped(|it| ("", None, it.key()));
                lines.extend(self.grouped(|it| ("", Some(it.user()), it.key())));
                lines.into_iter().sorted_by_key(|line| line.label).collect()
            }
            ReportKind::Top => {
                ranked(self.by_user()).into_iter().take(self.conditions.top).collect()
            }
        }
    }

    /// A line for each account, user and label that `key` gives.
    fn grouped(
        &self,
        key: impl Fn(Charge<'a>) -> (&'a str, Option<&'a str>, &'a str),
    ) -> Vec<Line<'a>> {
        let groups = self.charges.iter().copied().into_group_map_by(|&it| key(it));
        let line = |((account, user, label), charges): ((&str, _, _), _)| Line {
            account: account.into(),
            user,
            label,
            charges,
        };
        groups.into_iter().sorted_by_key(|group| group.0).map(line).collect()
    }

    fn by_user(&self) -> Vec<Line<'a>> {
        let mut lines = self.grouped(|it| {
            (if self.conditions.group { "" } else { it.account() }, Some(it.user()), "")
        });
        for line in &mut lines {
            line.account = line.charges.iter().map(|it| it.account()).unique().join(", ");
        }
        lines
    }

    /// Each account with all that is below it, and then its users. An account that is not in the
    /// tree, or is no longer, stands under the root.
    fn by_account(&self) -> Vec<Line<'a>> {
        let mut tree = BTreeMap::<(Vec<&str>, Option<&str>), Vec<Charge>>::new();
        let named: BTreeSet<_> = self.conditions.accounts.iter().map(String::as_str).collect();
        for &charge in &self.charges {
            let mut path = self
                .accounts
                .ancestry(charge.account())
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
            tree.entry((path, Some(charge.user()))).or_default().push(charge);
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
