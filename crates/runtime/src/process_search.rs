//! Finding this user's processes by their command line, where no record says which they are.

use std::ffi::OsStr;
use std::io;

use procfs::process;

use crate::users;

pub struct Found {
    pub pid: u32,
    /// It has a living child with another command line.
    pub has_children: bool,
}

pub fn with_command_line(words: &[&OsStr]) -> io::Result<Vec<Found>> {
    let (mut found, mut parents) = (Vec::new(), Vec::new());
    // One that cannot be read has ended, or is hidden because it is another user's.
    for process in process::all_processes().map_err(io::Error::other)?.flatten() {
        let Some(stat) = process.stat().ok().filter(|stat| stat.state != 'Z') else { continue };
        let ours = process.uid().is_ok_and(|uid| uid == users::current_uid().0);
        match ours
            && process
                .cmdline()
                .is_ok_and(|line| line.iter().map(OsStr::new).eq(words.iter().copied()))
        {
            true => found.push(stat.pid),
            false => parents.push(stat.ppid),
        }
    }
    let describe =
        |pid: i32| Found { pid: pid.unsigned_abs(), has_children: parents.contains(&pid) };
    Ok(found.into_iter().map(describe).collect())
}
