//! `scontrol show assoc_mgr`: each limit, with what counts against it in brackets.

use itertools::Itertools;
use slotline_model::{Association, LimitKey, LimitKind, Limits, Qos, Share, TresKind};
use slotline_protocol::{AccountsView, Load, QosLoad};
use slotline_runtime::errors::OrLog;
use slotline_runtime::users;

use super::record::{Record, record};
use crate::info::{ListingContext, association, partition};
use crate::output::Output;
use crate::table::Cell;

/// An empty list picks everything.
#[derive(Default)]
pub struct Selection {
    pub sections: Vec<&'static str>,
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    pub qoses: Vec<String>,
}

impl Selection {
    pub fn print(&self, out: &mut Output, view: &AccountsView, between: &str) {
        let (context, accounts) = (ListingContext::new(view.header.clone()), &view.accounts);
        let picks = |list: &[String], name: &String| list.is_empty() || list.contains(name);
        let users = accounts.users.iter().filter(|(name, _)| picks(&self.users, name));
        let users = users.map(|(name, user)| {
            record! {
                "UserName" = with_uid(name), "DefAccount" = &user.default_account, "DefWckey" = "",
                "AdminLevel" = format!("{:?}", user.admin_level);
            }
        });
        let associations = accounts.tree().into_iter().map(|(_, it)| it).filter(|it| {
            picks(&self.accounts, &it.account) && it.user.iter().all(|it| picks(&self.users, it))
        });
        let associations = associations.filter_map(|it| of_association(it, view, &context));
        let qoses = accounts.qoses.iter().filter(|qos| picks(&self.qoses, &qos.name));
        let qoses =
            qoses.filter_map(|it| Some(of_qos(it, view.qos_loads.get(&it.name)?, &context)));
        out.line("Current Association Manager state");
        for (flag, title, records) in [
            ("users", "User", users.collect_vec()),
            ("assoc", "Association", associations.collect()),
            ("qos", "QOS", qoses.collect()),
        ] {
            if self.sections.is_empty() || self.sections.contains(&flag) {
                out.line(format_args!("\n{title} Records\n"));
                records.iter().for_each(|record| record.print(out, between));
            }
        }
    }
}

fn with_uid(name: &str) -> String {
    let uid = users::uid_of(name).or_log("number a user").flatten();
    format!("{name}({})", uid.map_or(u32::MAX - 1, |uid| uid.0))
}

/// Some limits, beside a load.
struct LimitUsage<'a> {
    limits: &'a Limits,
    load: &'a Load,
    context: &'a ListingContext,
}

impl LimitUsage<'_> {
    fn count(&self, kind: LimitKind, used: impl std::fmt::Display) -> String {
        format!("{}({used})", Cell::or(self.limits.get(kind), "N"))
    }

    /// Blank where there is no limit.
    fn count_if_set(&self, kind: LimitKind, used: u64) -> Option<String> {
        self.limits.get(kind).map(|_| self.count(kind, used))
    }

    fn tres(&self, kind: LimitKind, used: impl Fn(&TresKind) -> u64) -> String {
        let item = |tres: TresKind| {
            let limit = self.limits.0.get(&LimitKey { kind, tres: Some(tres.clone()) });
            format!("{tres}={}({})", Cell::or(limit.copied(), "N"), used(&tres))
        };
        self.context.tres_kinds().map(item).join(",")
    }

    fn list(&self, kind: LimitKind) -> String {
        self.limits.by_tres(kind).map(|(tres, amount)| format!("{tres}={amount}")).join(",")
    }

    fn wall(&self) -> String {
        self.count(LimitKind::GrpWall, format_args!("{:.2}", self.load.spent.wall_seconds / 60.0))
    }

    fn group_tres(&self) -> Record {
        let load = self.load;
        record! {
            "GrpTRES" = self.tres(LimitKind::GrpTres, |kind| load.tres.get(kind));
            "GrpTRESMins" = self.tres(LimitKind::GrpTresMins, |kind| load.spent.minutes(kind));
            "GrpTRESRunMins" = self.tres(LimitKind::GrpTresRunMins, |kind| load.run_minutes.get(kind));
        }
    }

    fn job_tres(&self) -> Record {
        record! {
            "MaxTRESPJ" = self.list(LimitKind::MaxTres);
            "MaxTRESPN" = self.list(LimitKind::MaxTresPerNode);
            "MaxTRESMinsPJ" = self.list(LimitKind::MaxTresMins);
        }
    }
}

fn of_association(
    own: &Association,
    view: &AccountsView,
    context: &ListingContext,
) -> Option<Record> {
    use LimitKind::*;
    let (accounts, it) = (&view.accounts, view.accounts.inherited(own));
    let (load, standing) = (view.association_loads.get(&it.id)?, view.standings.get(&it.id)?);
    let usage = LimitUsage { limits: &it.limits, load, context };
    let count = |share| if let Share::Own(count) = share { Some(count) } else { None };
    let siblings = accounts.associations.values().filter(|other| other.parent == it.parent);
    let level: u64 = siblings.filter_map(|it| count(it.share)).map(u64::from).sum();
    let (shares, factor) =
        (association::share_number(it.share), standing.fair_share.unwrap_or(0.0));
    let parent = association::parent(accounts, &it).map(|it| format!("{}({})", it.account, it.id));
    let head = record! {
        "ClusterName" = &context.config.cluster_name, "Account" = &it.account,
        "UserName" = it.user.as_deref().map(with_uid), "Partition" = &it.partition,
        "Priority" = it.priority.unwrap_or(0), "ID" = it.id.0;
        "SharesRaw/Norm/Level/Factor" = format!("{shares}/{:.2}/{level}/{factor:.2}", standing.shares);
        "UsageRaw/Norm/Efctv" = format!(
            "{:.2}/{:.2}/{:.2}", load.spent.raw, standing.normalised_usage, standing.effective_usage
        );
        "ParentAccount" = parent, "Lineage" = association::lineage(accounts, &it),
        "DefAssoc" = if association::is_default(accounts, &it) { "Yes" } else { "No" };
        "GrpJobs" = usage.count(GrpJobs, load.running),
        "GrpJobsAccrue" = usage.count(GrpJobsAccrue, load.accruing);
        "GrpSubmitJobs" = usage.count(GrpSubmitJobs, load.submitted), "GrpWall" = usage.wall();
    };
    let own_jobs = record! {
        "MaxJobs" = usage.count_if_set(MaxJobs, load.running),
        "MaxJobsAccrue" = usage.count_if_set(MaxJobsAccrue, load.accruing),
        "MaxSubmitJobs" = usage.count_if_set(MaxSubmitJobs, load.submitted),
        "MaxWallPJ" = it.limits.get(MaxWall);
    };
    let tail = record! {
        "MinPrioThresh" = it.limits.get(MinPrioThreshold);
        "Comment" = Cell::or_null(&it.comment);
    };
    Some(head.and([usage.group_tres(), own_jobs, usage.job_tres(), tail]))
}

fn of_qos(qos: &Qos, loads: &QosLoad, context: &ListingContext) -> Record {
    use LimitKind::*;
    let (load, limits) = (&loads.total, &qos.limits);
    let usage = LimitUsage { limits, load, context };
    let head = record! {
        "QOS" = format!("{}({})", qos.name, qos.id);
        "UsageRaw" = format!("{:.6}", load.spent.raw);
        "GrpJobs" = usage.count(GrpJobs, load.running),
        "GrpJobsAccrue" = usage.count(GrpJobsAccrue, load.accruing),
        "GrpSubmitJobs" = usage.count(GrpSubmitJobs, load.submitted), "GrpWall" = usage.wall();
    };
    let tail = record! {
        "MinPrioThresh" = format!("{} ", Cell::from(limits.get(MinPrioThreshold)));
        "MinTRESPJ" = usage.list(MinTres);
        "PreemptMode" = partition::mode_name(qos.preempt_mode.unwrap_or_default());
        "Priority" = qos.priority;
    };
    let accounts = loads.accounts.iter().map(|(name, load)| {
        let kinds = [
            MaxJobsPerAccount,
            MaxJobsAccruePerAccount,
            MaxSubmitJobsPerAccount,
            MaxTresPerAccount,
        ];
        member(name, "PA", kinds, &LimitUsage { limits, load, context })
    });
    let users = loads.users.iter().map(|(&uid, load)| {
        let kinds = [MaxJobsPerUser, MaxJobsAccruePerUser, MaxSubmitJobsPerUser, MaxTresPerUser];
        member(
            &format!("{}({uid})", users::user_name(uid)),
            "PU",
            kinds,
            &LimitUsage { limits, load, context },
        )
    });
    let wall = record! { "MaxWallPJ" = limits.get(MaxWall); };
    let members = [members("Account", accounts.collect()), members("User", users.collect())];
    head.and([usage.group_tres(), wall, usage.job_tres(), tail]).and(members)
}

/// One account's or one user's part of a QOS.
fn member(name: &str, per: &str, kinds: [LimitKind; 4], usage: &LimitUsage) -> [String; 3] {
    let ([jobs, accrue, submit, tres], load) = (kinds, usage.load);
    let counts = format!(
        "    MaxJobs{per}={} MaxJobsAccrue{per}={} MaxSubmitJobs{per}={}",
        usage.count(jobs, load.running),
        usage.count(accrue, load.accruing),
        usage.count(submit, load.submitted)
    );
    let tres = format!("    MaxTRES{per}={}", usage.tres(tres, |kind| load.tres.get(kind)));
    [format!("  {name}"), counts, tres]
}

fn members(what: &str, members: Vec<[String; 3]>) -> Record {
    let none = members.is_empty().then(|| format!("    No {what}s"));
    let lines =
        [format!("{what} Limits")].into_iter().chain(none).chain(members.into_iter().flatten());
    Record(lines.map(String::into_bytes).collect())
}
