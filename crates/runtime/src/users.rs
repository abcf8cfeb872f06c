//! The system's users and groups. A lookup may cross the network, so names are remembered.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nix::unistd::{self, Group, User};
use slotline_model::{Gid, Identity, Uid};

use crate::errors::OrLog;

/// What a login would give a user.
#[derive(Clone, Debug)]
pub struct Login {
    pub home: PathBuf,
    pub shell: PathBuf,
}

pub fn current_uid() -> Uid {
    Uid(unistd::geteuid().as_raw())
}

pub fn current_gid() -> Gid {
    Gid(unistd::getegid().as_raw())
}

/// The user that this process acts as.
pub fn current() -> Identity {
    identity(current_uid(), current_gid())
}

pub fn identity(uid: Uid, gid: Gid) -> Identity {
    Identity { uid, gid, name: user_name(uid) }
}

/// The login name, or the uid in digits where the system knows none.
pub fn user_name(uid: Uid) -> String {
    static NAMES: Names = Mutex::new(BTreeMap::new());
    remembered(&NAMES, uid.0, || Some(user(uid)?.name))
}

/// The group's name, or the gid in digits where the system knows none.
pub fn group_name(gid: Gid) -> String {
    static NAMES: Names = Mutex::new(BTreeMap::new());
    remembered(&NAMES, gid.0, || {
        Some(Group::from_gid(gid.0.into()).or_log(format_args!("look up group {gid}"))??.name)
    })
}

/// The user that a login name, or else a number, stands for.
pub fn uid_of(name: &str) -> Option<Uid> {
    let named = User::from_name(name)
        .or_log(format_args!("look up user {name}"))
        .flatten()
        .map(|user| user.uid.as_raw());
    named.or_else(|| name.parse().ok()).map(Uid)
}

/// The group that a name, or else a number, stands for.
pub fn gid_of(name: &str) -> Option<Gid> {
    let named = Group::from_name(name)
        .or_log(format_args!("look up group {name}"))
        .flatten()
        .map(|group| group.gid.as_raw());
    named.or_else(|| name.parse().ok()).map(Gid)
}

/// Every group that the user is in, with the one that they act as.
pub fn groups(user: &Identity) -> Vec<Gid> {
    let name = CString::new(user.name.as_str()).ok();
    let listed = name.and_then(|name| {
        unistd::getgrouplist(&name, user.gid.0.into())
            .or_log(format_args!("list the groups of {}", user.name))
    });
    listed.map_or(vec![user.gid], |groups| groups.iter().map(|gid| Gid(gid.as_raw())).collect())
}

pub fn login(uid: Uid) -> Option<Login> {
    user(uid).map(|user| Login { home: user.dir, shell: user.shell })
}

/// The first field of the user's GECOS entry.
pub fn full_name(uid: Uid) -> Option<String> {
    Some(user(uid)?.gecos.to_string_lossy().split(',').next()?.into())
}

fn user(uid: Uid) -> Option<User> {
    User::from_uid(uid.0.into()).or_log(format_args!("look up user {uid}"))?
}

type Names = Mutex<BTreeMap<u32, String>>;

fn remembered(names: &Names, id: u32, look_up: impl FnOnce() -> Option<String>) -> String {
    let mut names = names.lock().unwrap_or_else(PoisonError::into_inner);
    names.entry(id).or_insert_with(|| look_up().unwrap_or_else(|| id.to_string())).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_both_name_a_user() {
        assert_eq!((uid_of("root"), uid_of("0")), (Some(Uid::ROOT), Some(Uid::ROOT)));
        assert_eq!(uid_of("no such user"), None);
    }

    #[test]
    fn an_unknown_user_is_named_by_number() {
        assert_eq!(user_name(Uid(3_999_999_001)), "3999999001");
    }
}
