//! What sshare can say of an association.

use itertools::Itertools;
use slotline_model::{Association, LimitKind, TresKind};
use slotline_protocol::{Load, Standing};

use crate::info::{ListingContext, association};
use crate::table::{Column, columns};

// The formats that are used where the user gives none.
pub const DEFAULT_FORMAT: &str = "RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
pub const LONG_FORMAT: &str = "RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,\
    GrpTRESMins,TRESRunMins";

pub struct Row<'a> {
    pub context: &'a ListingContext,
    pub indent: usize,
    pub association: &'a Association,
    pub standing: &'a Standing,
    pub load: &'a Load,
}

impl Row<'_> {
    /// The root has no siblings to be measured against.
    fn below_root<T>(&self, value: T) -> Option<T> {
        self.association.parent.map(|_| value)
    }

    fn every_kind(&self, amount: impl Fn(&TresKind) -> u64) -> String {
        self.context.tres_kinds().map(|kind| format!("{kind}={}", amount(&kind))).join(",")
    }
}

fn figure(value: f64) -> String {
    format!("{value:.6}")
}

pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    columns! { r: Row<'a>;
        "Account" in -20 => format!("{:1$}{2}", "", r.indent, r.association.account);
        "Cluster" in 10 => &r.context.config.cluster_name;
        "EffectvUsage" in 13 => figure(r.standing.effective_usage);
        "FairShare" in 10 => r.standing.fair_share.map(figure);
        "GrpTRESMins" in 30 => association::limit(&r.association.limits, LimitKind::GrpTresMins);
        "GrpTRESRaw" in 30 => r.every_kind(|kind| r.load.spent.minutes(kind));
        "ID" in 6 => r.association.id.0;
        "LevelFS" in 10 => r.below_root(figure(r.standing.level.unwrap_or(f64::INFINITY)));
        "NormShares" in 11 => figure(r.standing.shares);
        "NormUsage" in 11 => r.below_root(figure(r.standing.normalised_usage));
        "Partition" in 12 => &r.association.partition;
        "RawShares" in 10 => r.below_root(association::share(r.association.share));
        "RawUsage" in 11 => r.load.spent.raw as u64;
        "TRESRunMins" in 30 => r.every_kind(|kind| r.load.run_minutes.get(kind));
        "User" in 10 => &r.association.user;
    }
}
