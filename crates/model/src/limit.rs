//! The limits that associations and QOSes set. Each is one row: its name, scope and measure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AssocId, TresKind};

/// Whose jobs a limit adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Each job alone.
    Job,
    /// All under the association or QOS that sets it.
    Group,
    /// Those of one association. An account's value is the default for those below it.
    Association,
    /// Those of one user, within a QOS.
    User,
    /// Those of one account, within a QOS.
    Account,
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    RunningJobs,
    /// Pending and running.
    SubmittedJobs,
    /// Pending jobs that gain priority by age.
    AccruingJobs,
    /// Minutes of run time.
    Wall,
    Tres,
    TresPerNode,
    /// A floor, and not a cap.
    LeastTres,
    /// A resource times the minutes that it is used.
    TresMinutes,
    /// A resource times the minutes that running jobs may still use it.
    TresRunMinutes,
    /// The priority below which a job holds no slot in the plan.
    Priority,
}

macro_rules! limit_kinds {
    ($($kind:ident $name:literal $scope:ident $measure:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum LimitKind { $($kind),* }

        impl LimitKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// Its name in sacctmgr.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$kind => $name),* }
            }

            pub const fn scope(self) -> Scope {
                match self { $(Self::$kind => Scope::$scope),* }
            }

            pub const fn measure(self) -> Measure {
                match self { $(Self::$kind => Measure::$measure),* }
            }
        }
    };
}

limit_kinds! {
    GrpJobs                  "GrpJobs"                  Group       RunningJobs;
    GrpJobsAccrue            "GrpJobsAccrue"            Group       AccruingJobs;
    GrpSubmitJobs            "GrpSubmitJobs"            Group       SubmittedJobs;
    GrpTres                  "GrpTRES"                  Group       Tres;
    GrpTresMins              "GrpTRESMins"              Group       TresMinutes;
    GrpTresRunMins           "GrpTRESRunMins"           Group       TresRunMinutes;
    GrpWall                  "GrpWall"                  Group       Wall;
    MaxJobs                  "MaxJobs"                  Association RunningJobs;
    MaxJobsAccrue            "MaxJobsAccrue"            Association AccruingJobs;
    MaxSubmitJobs            "MaxSubmitJobs"            Association SubmittedJobs;
    MaxJobsPerAccount        "MaxJobsPerAccount"        Account     RunningJobs;
    MaxJobsAccruePerAccount  "MaxJobsAccruePerAccount"  Account     AccruingJobs;
    MaxSubmitJobsPerAccount  "MaxSubmitJobsPerAccount"  Account     SubmittedJobs;
    MaxTresPerAccount        "MaxTRESPerAccount"        Account     Tres;
    MaxTresRunMinsPerAccount "MaxTRESRunMinsPerAccount" Account     TresRunMinutes;
    MaxJobsPerUser           "MaxJobsPerUser"           User        RunningJobs;
    MaxJobsAccruePerUser     "MaxJobsAccruePerUser"     User        AccruingJobs;
    MaxSubmitJobsPerUser     "MaxSubmitJobsPerUser"     User        SubmittedJobs;
    MaxTresPerUser           "MaxTRESPerUser"           User        Tres;
    MaxTresRunMinsPerUser    "MaxTRESRunMinsPerUser"    User        TresRunMinutes;
    MaxTres                  "MaxTRESPerJob"            Job         Tres;
    MaxTresPerNode           "MaxTRESPerNode"           Job         TresPerNode;
    MinTres                  "MinTRESPerJob"            Job         LeastTres;
    MaxTresMins              "MaxTRESMinsPerJob"        Job         TresMinutes;
    MaxWall                  "MaxWall"                  Job         Wall;
    MinPrioThreshold         "MinPrioThreshold"         Job         Priority;
}

impl LimitKind {
    /// Whether it has a value for each resource, and not just one.
    pub const fn is_by_tres(self) -> bool {
        use Measure::{LeastTres, Tres, TresMinutes, TresPerNode, TresRunMinutes};
        matches!(self.measure(), Tres | TresPerNode | LeastTres | TresMinutes | TresRunMinutes)
    }
}

/// One limit: a kind, and the resource if the kind has one value for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LimitKey {
    pub kind: LimitKind,
    pub tres: Option<TresKind>,
}

impl From<LimitKind> for LimitKey {
    fn from(kind: LimitKind) -> Self {
        Self { kind, tres: None }
    }
}

/// The limits that one association or QOS sets. Times are in minutes, memory in mebibytes.
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits(#[serde_as(as = "Vec<(_, _)>")] pub BTreeMap<LimitKey, u64>);

impl Limits {
    /// The value of a kind that is not by resource.
    pub fn get(&self, kind: LimitKind) -> Option<u64> {
        self.0.get(&kind.into()).copied()
    }

    /// The values of a kind that is by resource.
    pub fn by_tres(&self, kind: LimitKind) -> impl Iterator<Item = (&TresKind, u64)> {
        let of_kind = self.0.iter().filter(move |(key, _)| key.kind == kind);
        of_kind.filter_map(|(key, &value)| Some((key.tres.as_ref()?, value)))
    }
}

/// What sets a limit, and what usage is charged to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Holder {
    Association(AssocId),
    Qos(String),
}

/// A limit as it binds a job.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limit {
    pub holder: Holder,
    pub key: LimitKey,
    pub value: u64,
}
