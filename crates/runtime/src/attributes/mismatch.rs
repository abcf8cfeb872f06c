//! Whether a child of this process could be given what a job is due.
//!
//! Any process can lower a limit or a priority, and none can leave a namespace or a filter. The
//! numbers of namespaces are new after each boot and in each container, so they only ever prove
//! that two are the same.

use slotline_model::{Mounts, ProcessAttributes};

use super::{mounts, read, set_oom_score_adj, status};
use crate::errors::OrLog;
use crate::{cgroup, logind, systemd};

const CAP_SETGID: u32 = 6;
const CAP_SYS_NICE: u32 = 23;
const CAP_SYS_RESOURCE: u32 = 24;
/// systemd raises a desktop's programs by up to so much, which is no reason to keep a job waiting.
const DESKTOP_OOM_SCORE_ADJ: i32 = 200;
/// The kernel works these out at each boot, from the memory that it finds.
const SIZED_AT_BOOT: [&str; 2] = ["NPROC", "MEMLOCK"];

/// What stands in the way, worded to follow "this process". `ours` are this process's attributes.
pub fn mismatch(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    let checks = [namespaces, filters, groups, hard_limits, priorities, cgroups];
    checks.iter().find_map(|check| check(ours, due))
}

/// A job may leave a private `/tmp` or `/proc`, which go with their service or container, for the
/// mounts that they were laid over. It never enters one.
pub fn sees_the_same_files(ours: &ProcessAttributes, due: &ProcessAttributes) -> bool {
    let covers = |here: &Mounts| {
        let there = &due.mounts;
        here.layout == there.layout && here.procs <= there.procs && here.tmps <= there.tmps
    };
    match (ours.mounts.layout, due.mounts.layout) {
        _ if ours.mounts.instance == due.mounts.instance => true,
        (None, None) => ours.boot != due.boot,
        (None, Some(_)) => {
            mounts::described().or_log("read the mounts").is_some_and(|it| covers(&it))
        }
        (Some(_), _) => covers(&ours.mounts),
    }
}

fn namespaces(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    let same_network = match ours.mounts.instance == due.mounts.instance && ours.boot == due.boot {
        true => ours.network == due.network,
        false => ours.network.is_some() == due.network.is_some(),
    };
    let cause = match () {
        () if !sees_the_same_files(ours, due) => "mount namespace or root directory",
        () if ours.user_map != due.user_map => "user namespace",
        () if !same_network => "network namespace",
        () => return None,
    };
    Some(format!("has another {cause}"))
}

fn filters(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    if ours.no_new_privs && !due.no_new_privs {
        return Some("has no_new_privs set".into());
    }
    (ours.seccomp_filters > due.seccomp_filters).then(|| "is under a seccomp filter".into())
}

/// More groups do no harm: the user has been added to one since. After a boot every login has
/// today's groups, and those of the submission may be gone for good.
fn groups(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    let missing = due.groups.iter().find(|&&gid| gid != ours.gid && !ours.groups.contains(&gid));
    let cause = match missing {
        _ if ours.gid != due.gid => format!("has group {} and not {}", ours.gid, due.gid),
        missing => format!("is not in group {}", missing?),
    };
    (ours.boot == due.boot && !may_set_groups(ours)).then_some(cause)
}

fn hard_limits(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    let size = |value: Option<u64>| value.unwrap_or(u64::MAX);
    let comparable = |name: &str| ours.boot == due.boot || !SIZED_AT_BOOT.contains(&name);
    let lower = ours.hard_limits.iter().filter(|it| comparable(&it.name)).find(|limit| {
        due.hard_limits.iter().any(|it| it.name == limit.name && size(it.value) > size(limit.value))
    })?;
    (!is_capable(ours, CAP_SYS_RESOURCE))
        .then(|| format!("has a lower hard limit RLIMIT_{}", lower.name))
}

fn priorities(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    if ours.nice > due.nice && !is_capable(ours, CAP_SYS_NICE) {
        return Some(format!("has the nice value {}", ours.nice));
    }
    // How far down it may go is shown nowhere, so that is tried.
    let bearable = due.oom_score_adj.max(0) + DESKTOP_OOM_SCORE_ADJ;
    if ours.oom_score_adj > bearable {
        if set_oom_score_adj(bearable).is_err() {
            return Some(format!("has the oom_score_adj {}", ours.oom_score_adj));
        }
        set_oom_score_adj(ours.oom_score_adj).or_log("restore the oom_score_adj");
    }
    None
}

/// Paths can be compared only within one container and one boot.
fn cgroups(ours: &ProcessAttributes, due: &ProcessAttributes) -> Option<String> {
    let comparable = ours.boot == due.boot && ours.mounts.instance == due.mounts.instance;
    if !comparable || ours.cgroups == due.cgroups || systemd::has_own_scope() {
        return None;
    }
    let [ends, would_end] = [ours, due].map(|it| logind::stops_with_user_manager(&it.cgroups));
    if ends && !would_end {
        return Some("would be killed at logout, as its user does not linger".into());
    }
    let limit = cgroup::limit_beyond(&due.cgroups)?;
    Some(format!("is under the cgroup limit {}", limit.display()))
}

pub(super) fn may_set_groups(ours: &ProcessAttributes) -> bool {
    has_capability(CAP_SETGID)
        && (ours.user_map.is_none()
            || read("/proc/self/setgroups").is_ok_and(|it| it.trim() == "allow"))
}

/// The root of a user namespace has no say over limits and priorities.
fn is_capable(ours: &ProcessAttributes, capability: u32) -> bool {
    ours.user_map.is_none() && has_capability(capability)
}

fn has_capability(capability: u32) -> bool {
    let effective = status("CapEff:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    effective.is_some_and(|mask| mask >> capability & 1 == 1)
}
