//! The words that set something on an account, a user or a QOS.

use itertools::Itertools;
use slotline_formats::info::association::QOS_FLAGS;
use slotline_formats::info::partition::PREEMPT_MODES;
use slotline_model::{LimitKey, LimitKind, Measure, QosFlag, Scope, Seconds, Share, TresKind};
use slotline_protocol::{Change, ListEdit, Subject};
use slotline_syntax::{lookup, time, tres};

use super::conditions::admin_level;
use crate::keyword::{Setting, by_keyword, resolve};

/// What is wrong with a word. Slurm complains of each in its own way.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Mistake {
    UnknownKey,
    /// With the setting's proper name.
    BadNumber(&'static str),
    BadTime(&'static str),
    BadFlag,
    Other(String),
}

type Read<T> = Result<T, Mistake>;

/// Other names of limits: short ones, and those that mean a limit for each user in a QOS.
const ALIASES: &[(&str, LimitKind)] = {
    use LimitKind::*;
    &[
        ("MaxTRES", MaxTres),
        ("MaxTRESMins", MaxTresMins),
        ("MinTRES", MinTres),
        ("MaxWallDurationPerJob", MaxWall),
        ("MaxTRESPJ", MaxTres),
        ("MaxTRESMinsPJ", MaxTresMins),
        ("MaxTRESPN", MaxTresPerNode),
        ("MaxTRESPU", MaxTresPerUser),
        ("MaxTRESPA", MaxTresPerAccount),
        ("MaxTRESRunMinsPU", MaxTresRunMinsPerUser),
        ("MaxTRESRunMinsPA", MaxTresRunMinsPerAccount),
        ("MaxJobsPU", MaxJobsPerUser),
        ("MaxJobsPA", MaxJobsPerAccount),
        ("MaxJobsAccruePU", MaxJobsAccruePerUser),
        ("MaxJobsAccruePA", MaxJobsAccruePerAccount),
        ("MaxSubmitJobsPU", MaxSubmitJobsPerUser),
        ("MaxSubmitJobsPA", MaxSubmitJobsPerAccount),
        ("MaxSubmitPU", MaxSubmitJobsPerUser),
        ("MaxSubmitPA", MaxSubmitJobsPerAccount),
    ]
};

/// Limits as they were spelled before TRES.
const OLD_SPELLINGS: &[(&str, (LimitKind, TresKind))] = {
    use LimitKind::*;
    use TresKind::{Cpu, Memory, Node};
    &[
        ("GrpCPUs", (GrpTres, Cpu)),
        ("GrpCPUMins", (GrpTresMins, Cpu)),
        ("GrpCPURunMins", (GrpTresRunMins, Cpu)),
        ("GrpMemory", (GrpTres, Memory)),
        ("GrpNodes", (GrpTres, Node)),
        ("MaxCPUsPerJob", (MaxTres, Cpu)),
        ("MaxCPUMinsPerJob", (MaxTresMins, Cpu)),
        ("MaxNodesPerJob", (MaxTres, Node)),
        ("MaxCPUsPerUser", (MaxTresPerUser, Cpu)),
        ("MaxCPUsPU", (MaxTresPerUser, Cpu)),
        ("MaxNodesPerUser", (MaxTresPerUser, Node)),
        ("MaxNodesPU", (MaxTresPerUser, Node)),
        ("MinCPUsPerJob", (MinTres, Cpu)),
    ]
};

pub(super) fn read(subject: Subject, setting: &Setting) -> Read<Vec<Change>> {
    if setting.is_bare() {
        return Err(Mistake::UnknownKey);
    }
    let own = match subject {
        Subject::Qos => of_qos(setting).map(|change| vec![change]),
        _ => of_association(subject, setting),
    };
    match own {
        Err(Mistake::UnknownKey) => limits(subject, setting),
        own => own,
    }
}

/// None for `-1`.
fn number<T: std::str::FromStr>(name: &'static str, text: &str) -> Read<Option<T>> {
    (text != "-1").then(|| text.parse().or(Err(Mistake::BadNumber(name)))).transpose()
}

fn factor(name: &'static str, text: &str) -> Read<Option<f64>> {
    let factor = number(name, text)?;
    let sound = factor.is_none_or(|it: f64| it.is_finite() && it >= 0.0);
    if sound { Ok(factor) } else { Err(Mistake::BadNumber(name)) }
}

fn reset_usage(text: &str) -> Read<Change> {
    (text == "0")
        .then_some(Change::ResetUsage)
        .ok_or(Mistake::Other("RawUsage can only be set to 0".into()))
}

fn of_association(subject: Subject, setting: &Setting) -> Read<Vec<Change>> {
    let (text, lowered) = (setting.value, setting.value.to_lowercase());
    let only = |owner, change| if subject == owner { Ok(change) } else { Err(Mistake::UnknownKey) };
    Ok(vec![by_keyword! { setting.key;
        "Fairshare" | "Shares" => Change::Share(match &*lowered {
            // The number is how older dumps spell the word.
            "parent" | "2147483647" => Share::Parent,
            _ => number("FairShare", text)?.map_or(Share::default(), Share::Own),
        }),
        "Priority" => Change::Priority(number("Priority", text)?),
        "QOSLevel" => return Ok(grants(setting)),
        "Comment" => Change::Comment(setting.filled()),
        "RawUsage" => reset_usage(text)?,
        "Description" => only(Subject::Account, Change::Description(lowered))?,
        "Organization" => only(Subject::Account, Change::Organization(lowered))?,
        "Parent" => only(Subject::Account, Change::Parent(lowered))?,
        "DefaultAccount" => only(Subject::User, Change::DefaultAccount(lowered))?,
        "DefaultQOS" | "DefQOS" => {
            Change::DefaultQos(Some(lowered).filter(|it| !["", "-1"].contains(&&**it)))
        },
        "AdminLevel" => {
            let level = admin_level(text).ok_or(Mistake::BadNumber("AdminLevel"))?;
            only(Subject::User, Change::AdminLevel(level))?
        },
        "NewName" => only(Subject::User, Change::Rename(text.into()))?,
        _ => return Err(Mistake::UnknownKey),
    }])
}

/// A sign may stand before `=`, or before each name: `QOS=+high,-low`.
fn grants(setting: &Setting) -> Vec<Change> {
    let (signed, plain): (Vec<_>, Vec<_>) =
        setting.lowered().into_iter().partition(|it| it.starts_with(['+', '-']));
    let whole = (signed.is_empty() || !plain.is_empty()).then(|| setting.edit(plain));
    let each = signed.iter().map(|word| match word.split_at(1) {
        ("+", name) => ListEdit::Add(vec![name.into()]),
        (_, name) => ListEdit::Remove(vec![name.into()]),
    });
    whole.into_iter().chain(each).map(Change::Qoses).collect()
}

fn of_qos(setting: &Setting) -> Read<Change> {
    let text = setting.value;
    Ok(by_keyword! { setting.key;
        "Description" => Change::Description(text.to_lowercase()),
        "Priority" => Change::Priority(number("Priority", text)?),
        "Flags" => Change::Flags(setting.edit(flags(setting)?)),
        "Preempt" => Change::Preempts(setting.edit(setting.lowered())),
        "PreemptMode" => preempt_mode(setting)?,
        "PreemptExemptTime" => {
            let length = (text != "-1").then(|| time::parse_length(text)).transpose();
            Change::PreemptExemptTime(length.or(Err(Mistake::BadTime("PreemptExemptTime")))?)
        },
        "GraceTime" => {
            Change::GraceTime(Seconds(number::<u32>("GraceTime", text)?.unwrap_or(0).into()))
        },
        "UsageFactor" => Change::UsageFactor(factor("UsageFactor", text)?),
        "UsageThreshold" => Change::UsageThreshold(factor("UsageThreshold", text)?),
        "LimitFactor" => Change::LimitFactor(factor("LimitFactor", text)?),
        "RawUsage" => reset_usage(text)?,
        _ => return Err(Mistake::UnknownKey),
    })
}

fn flags(setting: &Setting) -> Read<Vec<QosFlag>> {
    let names = QOS_FLAGS.map(|(name, ..)| name);
    let flag = |word: &String| {
        let name = resolve(word, &names);
        QOS_FLAGS.iter().find(|it| Some(it.0) == name).map(|it| it.2).ok_or(Mistake::BadFlag)
    };
    setting.names().iter().filter(|word| *word != "-1").map(flag).collect()
}

/// `GANG` is the cluster's to set, and Slurm drops it here too.
fn preempt_mode(setting: &Setting) -> Read<Change> {
    let (mut mode, mut within) = (None, false);
    for word in setting.lowered() {
        match &*word {
            "within" => within = true,
            "cluster" | "gang" => {}
            _ => {
                mode = Some(lookup(&PREEMPT_MODES, &word).ok_or(Mistake::BadNumber("PreemptMode"))?)
            }
        }
    }
    Ok(Change::PreemptMode { mode, within })
}

/// In a QOS, an association's own limits are those for each user.
fn kind_for(subject: Subject, kind: LimitKind) -> Read<LimitKind> {
    use LimitKind::*;
    match (subject, kind, kind.scope()) {
        (Subject::Qos, MaxJobs, _) => Ok(MaxJobsPerUser),
        (Subject::Qos, MaxJobsAccrue, _) => Ok(MaxJobsAccruePerUser),
        (Subject::Qos, MaxSubmitJobs, _) => Ok(MaxSubmitJobsPerUser),
        (Subject::Qos, ..) => Ok(kind),
        (_, MinTres, _) | (.., Scope::User | Scope::Account) => Err(Mistake::UnknownKey),
        _ => Ok(kind),
    }
}

fn limits(subject: Subject, setting: &Setting) -> Read<Vec<Change>> {
    let own = LimitKind::ALL.iter().map(|&kind| (kind.name(), (kind, None)));
    let aliases = ALIASES.iter().map(|&(name, kind)| (name, (kind, None)));
    let old = OLD_SPELLINGS.iter().cloned().map(|(name, (kind, tres))| (name, (kind, Some(tres))));
    let all = own.chain(aliases).chain(old).collect_vec();
    let name = resolve(setting.key, &all.iter().map(|it| it.0).collect_vec());
    let (kind, tres) = name.and_then(|name| lookup(&all, name)).ok_or(Mistake::UnknownKey)?;
    let (kind, text) = (kind_for(subject, kind)?, setting.value);
    let other = |cause: slotline_syntax::Invalid| Mistake::Other(cause.to_string());
    let values = match (tres, kind.measure()) {
        (Some(tres), _) => {
            vec![(Some(tres.clone()), tres::parse_amount(&tres, text).map_err(other)?)]
        }
        (None, Measure::Wall) => {
            let limit = time::parse_limit(text).or(Err(Mistake::BadTime(kind.name())))?;
            vec![(None, limit.length().map(|length| length.minutes().unsigned_abs()))]
        }
        (None, _) if kind.is_by_tres() => tres::parse(text)
            .map_err(other)?
            .into_iter()
            .map(|(tres, it)| (Some(tres), it))
            .collect(),
        (None, _) => vec![(None, number(kind.name(), text)?)],
    };
    Ok(values
        .into_iter()
        .map(|(tres, value)| Change::Limit(LimitKey { kind, tres }, value))
        .collect())
}
