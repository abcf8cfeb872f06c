//! The limits that a job can break all by itself.

use slotline_model::{Limit, Measure, Scope, Seconds, TimeLimit, Tres, TresKind};

use super::{Rule, binding};

/// The first limit that a job of this size would break even if it were the only job.
pub(crate) fn broken_by<'r>(rules: &'r [Rule], tres: &Tres, time: TimeLimit) -> Option<&'r Limit> {
    let minutes = time.planned().minutes().unsigned_abs();
    let breaks = |limit: &&Limit| match limit.key.kind.measure() {
        Measure::RunningJobs => limit.value == 0,
        Measure::Tres => amount(limit, tres) > limit.value,
        Measure::TresPerNode => amount(limit, tres).div_ceil(tres.nodes.max(1)) > limit.value,
        Measure::LeastTres => amount(limit, tres) < limit.value,
        _ => allowed_minutes(limit, tres).is_some_and(|allowed| minutes > allowed),
    };
    let own_first = |limit: &&Limit| limit.key.kind.scope() != Scope::Job;
    binding(rules).filter(breaks).min_by_key(own_first)
}

/// The time limit that the rules give a job that sets none.
pub(crate) fn longest_time(rules: &[Rule], tres: &Tres) -> TimeLimit {
    let minutes = binding(rules).filter_map(|limit| allowed_minutes(limit, tres)).min();
    minutes.map_or(TimeLimit::Unlimited, |minutes| {
        TimeLimit::Limited(Seconds::from_minutes(minutes.try_into().unwrap_or(i64::MAX).max(1)))
    })
}

/// For how long a limit lets one job of this size run, if it says.
fn allowed_minutes(limit: &Limit, tres: &Tres) -> Option<u64> {
    match (limit.key.kind.measure(), limit.key.kind.scope()) {
        (Measure::Wall, Scope::Job) => Some(limit.value),
        (Measure::TresMinutes, Scope::Job) | (Measure::TresRunMinutes, _) => {
            limit.value.checked_div(amount(limit, tres))
        }
        _ => None,
    }
}

fn amount(limit: &Limit, tres: &Tres) -> u64 {
    limit.key.tres.as_ref().map_or(0, |kind: &TresKind| tres.get(kind))
}
