//! The umask and soft resource limits, which a job inherits from the command that submitted it.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::stat::{self, Mode};
use slotline_model::SoftLimit;

/// The limits that are passed on, by the names that `--propagate` takes.
const PROPAGATED: [(&str, Resource); 10] = [
    ("CPU", Resource::RLIMIT_CPU),
    ("FSIZE", Resource::RLIMIT_FSIZE),
    ("DATA", Resource::RLIMIT_DATA),
    ("STACK", Resource::RLIMIT_STACK),
    ("CORE", Resource::RLIMIT_CORE),
    ("RSS", Resource::RLIMIT_RSS),
    ("NPROC", Resource::RLIMIT_NPROC),
    ("NOFILE", Resource::RLIMIT_NOFILE),
    ("MEMLOCK", Resource::RLIMIT_MEMLOCK),
    ("AS", Resource::RLIMIT_AS),
];

pub fn umask() -> u32 {
    let mask = set_umask(0o077);
    set_umask(mask);
    mask
}

/// For files that are not the user's own choice, which must be usable whatever their umask is.
pub fn with_umask<T>(mask: u32, act: impl FnOnce() -> T) -> T {
    let before = set_umask(mask);
    let result = act();
    set_umask(before);
    result
}

/// Returns the one that it replaces.
pub fn set_umask(mask: u32) -> u32 {
    stat::umask(Mode::from_bits_truncate(mask)).bits()
}

/// This process's soft limits.
pub fn soft_limits() -> Vec<SoftLimit> {
    list(|(soft, _)| soft)
}

pub(crate) fn hard_limits() -> Vec<SoftLimit> {
    list(|(_, hard)| hard)
}

fn list(pick: fn((u64, u64)) -> u64) -> Vec<SoftLimit> {
    let read = |&(name, resource): &(&str, Resource)| {
        let value = pick(getrlimit(resource).ok()?);
        Some(SoftLimit { name: name.into(), value: (value != RLIM_INFINITY).then_some(value) })
    };
    PROPAGATED.iter().filter_map(read).collect()
}

/// Sets each soft limit, or comes as near to it as the hard limit allows.
pub(crate) fn apply(limits: &[SoftLimit]) {
    for (name, resource) in PROPAGATED {
        if let Some(limit) = limits.iter().find(|limit| limit.name == name) {
            set_soft(resource, limit.value);
        }
    }
}

/// Sets each hard limit, and brings the soft one down to it.
pub(crate) fn apply_hard(limits: &[SoftLimit]) {
    for (name, resource) in PROPAGATED {
        let limit = limits.iter().find(|limit| limit.name == name);
        if let (Some(limit), Ok((soft, _))) = (limit, getrlimit(resource)) {
            let hard = limit.value.unwrap_or(RLIM_INFINITY);
            // Only a limit that an earlier boot sized can be out of reach, and today's then stands.
            let _ = setrlimit(resource, soft.min(hard), hard);
        }
    }
}

/// Sheds the limits of whoever started this process, as far as that is allowed.
pub fn lift() {
    for (_, resource) in PROPAGATED {
        // An unlimited stack changes the layout of memory, and core files are the user's choice.
        if !matches!(resource, Resource::RLIMIT_STACK | Resource::RLIMIT_CORE) {
            set_soft(resource, None);
        }
    }
}

fn set_soft(resource: Resource, value: Option<u64>) {
    if let Ok((soft, hard)) = getrlimit(resource) {
        let wanted = value.unwrap_or(RLIM_INFINITY).min(hard);
        if wanted != soft {
            // A value within the hard limit cannot be refused.
            let _ = setrlimit(resource, wanted, hard);
        }
    }
}
