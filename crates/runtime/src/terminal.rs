//! Terminals, for `srun --pty` and salloc's shell.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::errno::Errno;
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{self, SetArg, Termios};
use nix::unistd;

use crate::descriptors::close_on_exec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

/// A new pseudo-terminal, set up like standard input if that is a terminal.
pub struct Pty {
    pub controller: File,
    pub device: OwnedFd,
}

impl Pty {
    pub fn open() -> io::Result<Self> {
        let ends = openpty(None, termios::tcgetattr(io::stdin()).ok().as_ref())?;
        close_on_exec(&ends.master)?;
        close_on_exec(&ends.slave)?;
        Ok(Self { controller: ends.master.into(), device: ends.slave })
    }

    /// One that passes bytes on unchanged.
    pub fn open_raw() -> io::Result<Self> {
        let pty = Self::open()?;
        let mut settings = termios::tcgetattr(&pty.device)?;
        termios::cfmakeraw(&mut settings);
        termios::tcsetattr(&pty.device, SetArg::TCSANOW, &settings)?;
        Ok(pty)
    }
}

pub fn size(terminal: &impl AsFd) -> Option<Size> {
    let mut size = Winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is what this request writes.
    let status =
        unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &raw mut size) };
    (status == 0).then_some(Size { rows: size.ws_row, columns: size.ws_col })
}

/// The kernel tells the programs on the terminal.
pub fn resize(terminal: &impl AsFd, size: Size) {
    let size = Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is what this request reads.
    unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &raw const size) };
}

/// Makes this the controlling terminal of a process that leads a new session.
pub(crate) fn control(terminal: &impl AsFd) -> io::Result<()> {
    // SAFETY: this request takes a number, and touches no memory.
    Errno::result(unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSCTTY, 0) })?;
    Ok(())
}

/// Makes a command lead a new session, whose terminal is its standard input.
pub fn control_in(command: &mut Command) -> &mut Command {
    // SAFETY: both calls are async-signal-safe.
    unsafe { command.pre_exec(|| unistd::setsid().map_err(Into::into).and(control(&io::stdin()))) }
}

/// Whether standard input is this process's terminal and another job has it, so that reading from
/// it would stop this process.
pub fn in_background() -> bool {
    unistd::tcgetpgrp(io::stdin()).is_ok_and(|group| group != unistd::getpgrp())
}

/// Takes the terminal back from a shell that was killed before it could give it back. SIGTTOU must
/// be blocked.
pub fn take_foreground() {
    // With no terminal there is nothing to take back.
    let _ = unistd::tcsetpgrp(io::stdin(), unistd::getpgrp());
}

/// While this lives, standard input passes every key on as it is typed, Ctrl-C too.
pub struct RawMode(Termios);

impl RawMode {
    /// None if standard input is no terminal.
    pub fn enter() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(io::stdin(), SetArg::TCSADRAIN, &raw).ok()?;
        Some(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // A terminal that has hung up needs no restoring.
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}
