//! Starts a program that is no child of this process and keeps none of its descriptors.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};

use crate::errors::OrLog;
use crate::exec::{assignments, c_string, exit_now};
use crate::processes::Mark;
use crate::{affinity, descriptors, limits, signals};

/// It starts in a session of its own, in `/`, with `/dev/null` for its standard streams.
pub struct Detached<'a> {
    pub program: &'a OsStr,
    /// From the zeroth.
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    /// They become its descriptors 3, 4 and so on.
    pub passed: Vec<BorrowedFd<'a>>,
}

impl Detached<'_> {
    /// Returns once the process exists, without waiting for its program to load: a failure of that
    /// is only logged. The caller must have one thread.
    pub fn start(&self) -> io::Result<()> {
        self.spawn(None)
    }

    /// The same, but it waits for `execve` and returns its error.
    pub fn start_and_confirm(&self) -> io::Result<()> {
        let (mut reader, writer) = io::pipe()?;
        self.spawn(Some(writer.as_fd()))?;
        drop(writer);
        let mut number = [0];
        match reader.read(&mut number)? {
            0 => Ok(()),
            _ => Err(io::Error::from_raw_os_error(number[0].into())),
        }
    }

    fn spawn(&self, errors: Option<BorrowedFd>) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        let kept = [&[null.as_fd(); 3][..], &self.passed, errors.as_slice()].concat();
        let program = c_string(self.program)?;
        let arguments = self.arguments.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let environment = assignments(self.environment.iter().map(|(name, value)| (name, value)));
        let execute = || -> io::Result<Infallible> {
            signals::reset();
            unistd::setsid()?;
            unistd::chdir("/")?;
            // SAFETY: this is a child, which goes straight on to `execve` or `_exit`.
            unsafe { descriptors::keep_only(&kept) }?;
            // SAFETY: `keep_only` has just put it last.
            let errors = errors.map(|_| unsafe { BorrowedFd::borrow_raw(kept.len() as i32 - 1) });
            errors.iter().try_for_each(descriptors::close_on_exec)?;
            let Err(error) = unistd::execve(&program, &arguments, &environment);
            errors.map(|pipe| unistd::write(pipe, &[error as u8])).transpose()?;
            Err(error.into())
        };
        let run = || {
            let name = self.arguments.first().map_or(self.program, OsString::as_os_str);
            execute().or_log(format_args!("execute {}", name.display()));
        };
        // The orphans of a subreaper come back to it, so it starts a sibling instead.
        if prctl::get_child_subreaper()? { as_sibling(run) } else { as_orphan(run) }
    }
}

fn as_sibling(run: impl FnOnce()) -> io::Result<()> {
    let flags = libc::c_long::from(libc::CLONE_PARENT | libc::SIGCHLD);
    // SAFETY: with no stack and no shared memory this is `fork`, and there is no other thread to
    // leave a lock held. The child never returns from here.
    if Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize) })? == 0 {
        run();
        exit_now(127);
    }
    Ok(())
}

fn as_orphan(run: impl FnOnce()) -> io::Result<()> {
    // SAFETY: there is no other thread to leave a lock held. The child never returns from here.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        // SAFETY: likewise.
        match unsafe { unistd::fork() } {
            Ok(ForkResult::Child) => run(),
            Ok(ForkResult::Parent { .. }) => {}
            Err(error) => exit_now(error as i32),
        }
        exit_now(0);
    };
    match waitpid(child, None) {
        Ok(WaitStatus::Exited(_, error @ 1..)) => Err(io::Error::from_raw_os_error(error)),
        _ => Ok(()),
    }
}

/// Splits this process, which must have one thread. Gives the parent the child's id.
pub fn fork() -> io::Result<Option<u32>> {
    // SAFETY: there is no other thread to leave a lock held.
    Ok(match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Some(child.as_raw().cast_unsigned()),
        ForkResult::Child => None,
    })
}

/// Makes a detached process fit to run others' jobs: it adopts their orphans, and sheds the limits,
/// affinity and mark of whoever started it.
pub fn become_supervisor() -> io::Result<()> {
    prctl::set_name(c"slotline")?;
    limits::lift();
    limits::set_umask(0o077);
    Mark::clear();
    affinity::reset().or_log("reset the CPU affinity");
    Ok(prctl::set_child_subreaper(true)?)
}

/// What `ps` and `pkill` know this process by, which is otherwise the name of its file.
pub fn set_process_name(name: &str) {
    let set = || io::Result::Ok(prctl::set_name(&CString::new(name)?)?);
    set().or_log("name this process");
}

/// The file that has taken the place of this process's program, if an upgrade has replaced it.
pub fn replacement() -> Option<PathBuf> {
    let program = std::env::current_exe().or_log("find this program")?;
    let path = program.as_os_str().as_bytes().strip_suffix(b" (deleted)")?;
    Some(OsStr::from_bytes(path).into())
}
