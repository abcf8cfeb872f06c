//! The system's users and groups. A lookup may cross the network, so names are remembered.
//!
//! It may also fail, which is not the answer that there is no such user. Whatever decides something
//! gets that error. Only what is merely shown falls back to a number.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nix::errno::Errno;
use nix::unistd::{self, Group, User};
use slotline_model::{Gid, Identity, Refusal, Uid};

use crate::errors::OrLog;

/// No group has this name, so every source of groups is asked for it.
const NO_GROUP: &str = "slotline-no-such-group";

/// A source of users or groups did not answer. It may next time.
#[derive(Debug)]
pub struct LookupError {
    subject: String,
    cause: Errno,
}

type Lookup<T> = Result<T, LookupError>;

impl Display for LookupError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the lookup of {} failed: {}", self.subject, self.cause.desc())
    }
}

impl std::error::Error for LookupError {}

impl From<LookupError> for io::Error {
    fn from(error: LookupError) -> Self {
        Self::other(error)
    }
}

impl From<LookupError> for Refusal {
    fn from(error: LookupError) -> Self {
        Self::Unreachable(format!("{error}. Try again."))
    }
}

pub fn is_lookup_error(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<LookupError>())
}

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
pub fn current() -> Lookup<Identity> {
    identity(current_uid(), current_gid())
}

/// The name is the uid in digits where the system knows none.
pub fn identity(uid: Uid, gid: Gid) -> Lookup<Identity> {
    Ok(Identity { uid, gid, name: look_up_user_name(uid)? })
}

pub fn look_up_user_name(uid: Uid) -> Lookup<String> {
    static NAMES: Names = Mutex::new(BTreeMap::new());
    remembered(&NAMES, uid.0, || Ok(user(uid)?.map(|user| user.name)))
}

pub fn look_up_group_name(gid: Gid) -> Lookup<String> {
    static NAMES: Names = Mutex::new(BTreeMap::new());
    remembered(&NAMES, gid.0, || {
        Ok(found(Group::from_gid(gid.0.into()), format_args!("group {gid}"))?.map(|it| it.name))
    })
}

/// For showing: the login name, or else the uid in digits.
pub fn user_name(uid: Uid) -> String {
    look_up_user_name(uid).or_log("name a user").unwrap_or_else(|| uid.to_string())
}

/// For showing: the group's name, or else the gid in digits.
pub fn group_name(gid: Gid) -> String {
    look_up_group_name(gid).or_log("name a group").unwrap_or_else(|| gid.to_string())
}

/// The user that a login name, or else a number, stands for.
pub fn uid_of(name: &str) -> Lookup<Option<Uid>> {
    let named = found(User::from_name(name), format_args!("user {name}"));
    Ok(or_number(named.map(|it| it.map(|user| user.uid.as_raw())), name)?.map(Uid))
}

/// The group that a name, or else a number, stands for.
pub fn gid_of(name: &str) -> Lookup<Option<Gid>> {
    let named = found(Group::from_name(name), format_args!("group {name}"));
    Ok(or_number(named.map(|it| it.map(|group| group.gid.as_raw())), name)?.map(Gid))
}

/// A number needs no source to answer.
fn or_number(named: Lookup<Option<u32>>, name: &str) -> Lookup<Option<u32>> {
    match (named, name.parse()) {
        (Ok(None) | Err(_), Ok(number)) => Ok(Some(number)),
        (named, _) => named,
    }
}

/// Every group that the user is in, with the one that they act as.
pub fn groups(user: &Identity) -> Lookup<Vec<Gid>> {
    let subject = format!("the groups of {}", user.name);
    let failed = |cause| LookupError { subject: subject.clone(), cause };
    let name = CString::new(user.name.as_str()).map_err(|_| failed(Errno::EINVAL))?;
    Errno::clear();
    let listed = unistd::getgrouplist(&name, user.gid.0.into()).map_err(failed)?;
    // getgrouplist passes over a source that fails, and at most leaves errno set. Another lookup
    // does report one.
    if let cause @ (Errno::EIO | Errno::ETIMEDOUT) = Errno::last() {
        return Err(failed(cause));
    }
    found(Group::from_name(NO_GROUP), &subject)?;
    Ok(listed.iter().map(|gid| Gid(gid.as_raw())).collect())
}

pub fn login(uid: Uid) -> Lookup<Option<Login>> {
    Ok(user(uid)?.map(|user| Login { home: user.dir, shell: user.shell }))
}

/// For showing: the first field of the user's GECOS entry.
pub fn full_name(name: &str) -> Option<String> {
    let user =
        found(User::from_name(name), format_args!("user {name}")).or_log("name a user")??;
    Some(user.gecos.to_string_lossy().split(',').next()?.into())
}

fn user(uid: Uid) -> Lookup<Option<User>> {
    found(User::from_uid(uid.0.into()), format_args!("user {uid}"))
}

/// As getpwnam(3) says, some errors mean only that there is no such entry. They also come from a
/// missing `/etc/passwd`, and from a source that is listed and was never set up.
fn found<T>(answer: nix::Result<Option<T>>, subject: impl Display) -> Lookup<Option<T>> {
    match answer {
        Err(Errno::ENOENT | Errno::ESRCH) => Ok(None),
        answer => answer.map_err(|cause| LookupError { subject: subject.to_string(), cause }),
    }
}

type Names = Mutex<BTreeMap<u32, String>>;

fn remembered(
    names: &Names,
    id: u32,
    look_up: impl FnOnce() -> Lookup<Option<String>>,
) -> Lookup<String> {
    let mut names = names.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(name) = names.get(&id) {
        return Ok(name.clone());
    }
    let name = look_up()?.unwrap_or_else(|| id.to_string());
    names.insert(id, name.clone());
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_both_name_a_user() {
        assert_eq!(["root", "0"].map(|name| uid_of(name).unwrap()), [Some(Uid::ROOT); 2]);
        assert_eq!(uid_of("no such user").unwrap(), None);
    }

    #[test]
    fn an_unknown_user_is_named_by_number() {
        assert_eq!(user_name(Uid(3_999_999_001)), "3999999001");
    }
}
