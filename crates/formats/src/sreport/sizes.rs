//! The job reports: how each account's or label's use divides among jobs of different sizes.

use std::collections::BTreeMap;

use itertools::Itertools;
use slotline_model::{Accounts, Job, ROOT_ACCOUNT, Seconds};

use super::conditions::Conditions;
use super::unit::Unit;
use crate::info::ListingContext;
use crate::output::Output;
use crate::table::{self, Style};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SizesBy {
    Account,
    Key,
    AccountAndKey,
}

/// The words that only a job report takes.
pub struct SizeOptions {
    /// The least size of each column but the first. None gives each size its own.
    pub grouping: Option<Vec<u64>>,
    pub counts_jobs: bool,
    /// Each account stands for itself, and not under the root or the one that is named.
    pub flat: bool,
    /// The lines are those of the accounts just below the ones that are named.
    pub by_children: bool,
    pub partitions: Vec<String>,
}

pub struct Sizes<'a> {
    pub by: SizesBy,
    pub options: &'a SizeOptions,
    pub conditions: &'a Conditions,
    pub context: &'a ListingContext,
    pub accounts: &'a Accounts,
    /// By line, and then by number of CPUs: CPU seconds, or jobs.
    pub used: BTreeMap<String, BTreeMap<u64, f64>>,
}

impl Sizes<'_> {
    pub fn add(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        let (account, partitions) =
            (job.ask.account.as_deref().unwrap_or(ROOT_ACCOUNT), &self.options.partitions);
        let seconds = self.conditions.seconds_of(job, self.context);
        // A job of under a second still counts as one.
        let ran = seconds > 0.0
            || self.conditions.within(run.started, run.started + Seconds(1), self.context).0 > 0;
        if !ran
            || !self.conditions.admits(job, self.accounts.ancestry(account))
            || !partitions.is_empty() && !partitions.contains(&run.partition)
        {
            return;
        }
        let (account, key) =
            (self.shown_under(account), job.details.wckey.as_deref().unwrap_or("*"));
        let line = match self.by {
            SizesBy::Account => account.into(),
            SizesBy::Key => key.into(),
            SizesBy::AccountAndKey => format!("{account}:{key}"),
        };
        let amount = if self.options.counts_jobs { 1.0 } else { seconds * run.tres.cpus as f64 };
        *self.used.entry(line).or_default().entry(run.tres.cpus).or_default() += amount;
    }

    fn shown_under<'n>(&'n self, account: &'n str) -> &'n str {
        let (named, path) =
            (&self.conditions.accounts, self.accounts.ancestry(account).collect_vec());
        let place = match path.iter().position(|own| named.iter().any(|it| it == own)) {
            _ if self.options.flat => None,
            Some(place) => Some(place.saturating_sub(self.options.by_children.into())),
            None if !self.options.by_children => return ROOT_ACCOUNT,
            None => path.iter().rposition(|&it| it != ROOT_ACCOUNT),
        };
        place.map_or(account, |place| path[place])
    }

    /// Each column's header, with its least and greatest size.
    fn columns(&self) -> Vec<(String, u64, u64)> {
        let Some(bounds) = &self.options.grouping else {
            let sizes = self.used.values().flat_map(BTreeMap::keys).sorted().dedup();
            return sizes.map(|&size| (format!("{size} CPUs"), size, size)).collect();
        };
        let bounds = [0].iter().chain(bounds).copied().sorted().dedup().collect_vec();
        let between = bounds
            .iter()
            .tuple_windows()
            .map(|(&least, next)| (format!("{least}-{} CPUs", next - 1), least, next - 1));
        between
            .chain(bounds.last().map(|&least| (format!(">= {least} CPUs"), least, u64::MAX)))
            .collect()
    }

    pub fn table(&self, out: &mut Output, style: Style, header: bool, unit: Unit) {
        let (columns, total) =
            (self.columns(), self.used.values().flat_map(BTreeMap::values).sum::<f64>());
        let name = match self.by {
            SizesBy::Account => ("Account", 9),
            SizesBy::Key => ("Wckey", 9),
            SizesBy::AccountAndKey => ("Account", -20),
        };
        let amounts = columns.iter().map(|it| (it.0.as_str(), 13));
        let headers = [("Cluster", 9), name]
            .into_iter()
            .chain(amounts)
            .chain([("% of cluster", 12)])
            .collect_vec();
        let rows = self.used.iter().map(|(line, sizes)| {
            let sum = |least, most| sizes.range(least..=most).fold(0.0, |sum, it| sum + it.1);
            let amounts = columns.iter().map(|&(_, least, most)| match self.options.counts_jobs {
                true => sum(least, most).to_string(),
                false => unit.write(sum(least, most), total),
            });
            let share = Unit { time: None, percent: true }.write(sum(0, u64::MAX), total);
            [self.context.config.cluster_name.clone(), line.clone()]
                .into_iter()
                .chain(amounts)
                .chain([share])
                .collect()
        });
        table::of_texts(out, style, &headers, header, rows);
    }
}
