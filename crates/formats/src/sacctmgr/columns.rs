//! What sacctmgr can say of accounts, users, associations, QOSes and resources.

use itertools::Itertools;
use slotline_model::{
    Account, Accounts, Association, LimitKey, LimitKind, Limits, Qos, QosGrant, TresKind, User,
};
use slotline_syntax::{size, time};

use crate::info::association::{self, flag_name};
use crate::table::{Cell, Column, columns};

// The formats that are used where the user gives none.
pub const ACCOUNT_ASSOCIATIONS_FORMAT: &str = "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,\
    GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,\
    MaxCPUMins,QOS,DefQOS";
pub const USER_ASSOCIATIONS_FORMAT: &str = "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,\
    MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefQOS";
pub const ASSOCIATION_FORMAT: &str = "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,\
    GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,\
    QOS,DefQOS,GrpTRESRunMins";
pub const CLUSTER_FORMAT: &str = "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,\
    MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefQOS";
pub const QOS_FORMAT: &str = "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,\
    UsageThres,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,\
    MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,\
    MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES";

/// One table serves every listing. A column is blank where a row lacks what it is about.
#[derive(Clone)]
pub struct Row<'a> {
    pub all: &'a Accounts,
    pub cluster: &'a str,
    pub account: Option<&'a str>,
    pub user: Option<&'a str>,
    /// With what it inherits, unless that was left out.
    pub association: Option<Association>,
    pub indent: usize,
    pub qos: Option<&'a Qos>,
    pub tres: Option<(u32, TresKind)>,
    pub problem: &'static str,
}

impl<'a> Row<'a> {
    pub fn blank(all: &'a Accounts, cluster: &'a str) -> Self {
        let (account, user, association, qos, tres) = Default::default();
        Self { all, cluster, account, user, association, indent: 0, qos, tres, problem: "" }
    }

    fn account(&self) -> Option<&'a Account> {
        self.all.accounts.get(self.account?)
    }

    fn user(&self) -> Option<&'a User> {
        self.all.users.get(self.user?)
    }

    fn own<'r, T: Into<Cell<'r>>>(&'r self, value: impl Fn(&'r Association) -> T) -> Cell<'r> {
        self.association.as_ref().map(value).into()
    }

    fn limits(&self) -> Option<&Limits> {
        self.association.as_ref().map(|it| &it.limits).or(self.qos.map(|it| &it.limits))
    }

    fn limit(&self, kind: LimitKind) -> Option<String> {
        self.limits().map(|limits| association::limit(limits, kind))
    }

    /// For a name that means an association's own limit, and in a QOS that for each user.
    fn either(&self, own: LimitKind, per_user: LimitKind) -> Option<String> {
        self.limit(if self.qos.is_some() { per_user } else { own })
    }

    fn amount(&self, kind: LimitKind, tres: TresKind) -> Option<u64> {
        self.limits()?.0.get(&LimitKey { kind, tres: Some(tres) }).copied()
    }

    /// A user's accounts, or an account's users.
    fn coordination(&self) -> String {
        match (self.user, self.account) {
            (Some(user), _) => association::coordinated_by(self.all, user).join(","),
            (_, account) => account
                .map(|it| association::coordinators(self.all, it).join(","))
                .unwrap_or_default(),
        }
    }

    fn qos_ids(&self, grant: &QosGrant) -> String {
        let names = association::qos_list(grant);
        names.split(',').filter_map(|name| Some(self.all.qos(name)?.id)).sorted().join(",")
    }

    fn tres_part(&self, part: usize) -> Option<&str> {
        self.tres.as_ref()?.1.name().splitn(2, '/').nth(part)
    }
}

fn factor(factor: Option<f64>) -> Option<String> {
    factor.map(|it| format!("{it:.6}"))
}

/// A name that is cut short means the first column that it fits.
pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    use LimitKind::*;
    use TresKind::{Cpu, Memory, Node};
    columns! { r: Row<'a>;
        "Account|Acct" in 10 => r.account.map(|name| format!("{:1$}{name}", "", r.indent));
        "AdminLevel" as "Admin" in 9 => r.user().map(|it| format!("{:?}", it.admin_level));
        "Cluster" in 10 => r.cluster;
        "Comment" in 20 => r.own(|it| &it.comment);
        "ControlHost" in 15 => "";
        "ControlPort" in 12 => "";
        "Coordinators" as "Coord Accounts" in 20 => r.coordination();
        "DefaultAccount" as "Def Acct" in 10 => r.user().map(|it| &it.default_account);
        "DefaultQOS|DefQOS" as "Def QOS" in 9 => r.own(|it| &it.default_qos);
        "DefaultWCKey" as "Def WCKey" in 10 => "";
        "Description" as "Descr" in 20
            => r.qos.map(|it| &it.description).or(r.account().map(|it| &it.description));
        "Share|Shares|Fairshare" in 9 => r.own(|it| association::share(it.share));
        "Flags" in 40
            => r.qos.map(|it| it.flags.iter().map(|&flag| flag_name(flag)).join(","));
        "GraceTime" in 10 => r.qos.map(|it| time::write(it.grace_time));
        "GrpCPUs" in 8 => r.amount(GrpTres, Cpu);
        "GrpCPUMins" in 11 => r.amount(GrpTresMins, Cpu);
        "GrpCPURunMins" in 13 => r.amount(GrpTresRunMins, Cpu);
        "GrpJobs" in 7 => r.limit(GrpJobs);
        "GrpJobsAccrue" in 13 => r.limit(GrpJobsAccrue);
        "GrpMem|GrpMemory" in 7
            => r.amount(GrpTres, Memory).map(|it| size::write(slotline_model::Mebibytes(it)));
        "GrpNodes" in 8 => r.amount(GrpTres, Node);
        "GrpSubmit|GrpSubmitJobs" in 9 => r.limit(GrpSubmitJobs);
        "GrpTRES" in 13 => r.limit(GrpTres);
        "GrpTRESMins" in 13 => r.limit(GrpTresMins);
        "GrpTRESRunMins" in 13 => r.limit(GrpTresRunMins);
        "GrpWall" in 11 => r.limit(GrpWall);
        "ID" in 6
            => r.association.as_ref().map(|it| it.id.0).or(r.qos.map(|it| it.id)).or(r.tres.as_ref().map(|it| it.0));
        "LimitFactor" in 11 => r.qos.and_then(|it| factor(it.limit_factor));
        "Lineage" in -20 => r.own(|it| association::lineage(r.all, it));
        "MaxCPUs|MaxCPUsPerJob" in 8 => r.amount(MaxTres, Cpu);
        "MaxCPUMins|MaxCPUMinsPerJob" in 11 => r.amount(MaxTresMins, Cpu);
        "MaxCPUsPU|MaxCPUsPerUser" in 9 => r.amount(MaxTresPerUser, Cpu);
        "MaxJobs" in 7 => r.either(MaxJobs, MaxJobsPerUser);
        "MaxJobsAccrue" in 13 => r.either(MaxJobsAccrue, MaxJobsAccruePerUser);
        "MaxJobsAccruePA|MaxJobsAccruePerAccount" in 15 => r.limit(MaxJobsAccruePerAccount);
        "MaxJobsAccruePU|MaxJobsAccruePerUser" in 15 => r.limit(MaxJobsAccruePerUser);
        "MaxJobsPA|MaxJobsPerAccount" in 9 => r.limit(MaxJobsPerAccount);
        "MaxJobsPU|MaxJobsPerUser" in 9 => r.limit(MaxJobsPerUser);
        "MaxNodes|MaxNodesPerJob" in 8 => r.amount(MaxTres, Node);
        "MaxNodesPU|MaxNodesPerUser" in 10 => r.amount(MaxTresPerUser, Node);
        "MaxSubmit|MaxSubmitJobs" in 9 => r.either(MaxSubmitJobs, MaxSubmitJobsPerUser);
        "MaxSubmitPA|MaxSubmitJobsPA|MaxSubmitJobsPerAccount" in 11 => r.limit(MaxSubmitJobsPerAccount);
        "MaxSubmitPU|MaxSubmitJobsPU|MaxSubmitJobsPerUser" in 11 => r.limit(MaxSubmitJobsPerUser);
        "MaxTRES|MaxTRESPJ|MaxTRESPerJob" in 13 => r.limit(MaxTres);
        "MaxTRESMins|MaxTRESMinsPerJob" in 13 => r.limit(MaxTresMins);
        "MaxTRESPA|MaxTRESPerAccount" in 13 => r.limit(MaxTresPerAccount);
        "MaxTRESPerNode|MaxTRESPN" in 14 => r.limit(MaxTresPerNode);
        "MaxTRESPU|MaxTRESPerUser" in 13 => r.limit(MaxTresPerUser);
        "MaxTRESRunMinsPA|MaxTRESRunMinsPerAccount" in 22 => r.limit(MaxTresRunMinsPerAccount);
        "MaxTRESRunMinsPU|MaxTRESRunMinsPerUser" in 22 => r.limit(MaxTresRunMinsPerUser);
        "MaxWall|MaxWallDurationPerJob" in 11 => r.limit(MaxWall);
        "MinCPUs|MinCPUsPerJob" in 8 => r.amount(MinTres, Cpu);
        "MinPrioThres|MinPrioThreshold" in 12 => r.limit(MinPrioThreshold);
        "MinTRES|MinTRESPerJob" in 13 => r.limit(MinTres);
        "Name" in 10 => r.qos.map(|it| &*it.name).or(r.tres_part(1)).or(r.user).or(r.account);
        "Organization" as "Org" in 20 => r.account().map(|it| &it.organization);
        "Partition" in 10 => r.own(|it| &it.partition);
        "ParentName" in 10 => r.own(|it| association::parent(r.all, it).map(|it| &it.account));
        "ParentID" in 8 => r.own(|it| it.parent.unwrap_or_default().0);
        "Priority" in 10
            => r.qos.map(|it| it.priority).or(r.association.as_ref().and_then(|it| it.priority));
        "Preempt" in 10 => r.qos.map(|it| it.preempts.iter().join(","));
        "PreemptMode" in 11 => r.qos.map(association::preempt_mode);
        "PreemptExemptTime" in 19 => r.qos.and_then(|it| it.preempt_exempt_time).map(time::write);
        "Problem" in 40 => r.problem;
        "QOS|QOSLevel" in 20 => r.own(|it| association::qos_list(&it.qoses));
        "QOSRAW" as "QOS_RAW" in 10 => r.own(|it| r.qos_ids(&it.qoses));
        "RPC" in 5 => "";
        "Type" in 8 => r.tres_part(0);
        "User" in 10 => r.user;
        "UsageFactor" in 11 => r.qos.and_then(|it| factor(it.usage_factor.or(Some(1.0))));
        "UsageThres|UsageThreshold" in 10 => r.qos.and_then(|it| factor(it.usage_threshold));
    }
}
