//! Starts a plain batch script or task without copying the supervisor.
//!
//! After a `fork` each page that either side writes is a fault, which together cost more than a
//! short job does. Here the child borrows the supervisor's memory until its `execve`, as after
//! `vfork`. It may then make only system calls, so this is only for a program that needs no other
//! user, cgroup or login. If anything fails, the general way tries again and says why.

use std::ffi::{CString, OsStr, c_char};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::ptr;

use nix::sched::{self, CloneFlags};
use nix::sys::prctl;
use nix::sys::signal::SIGKILL;
use nix::sys::wait::waitpid;
use nix::unistd::{self, Pid};

use super::{StartStatus, Streams, Task, create, program};
use crate::exec::{assignments, c_string};
use crate::{limits, signals};

const STACK_BYTES: usize = 64 << 10;

impl Task<'_> {
    /// None if nothing has run.
    pub(super) fn start_directly(&self) -> Option<(u32, StartStatus)> {
        let plain = self.user.is_none()
            && self.attributes.is_none()
            && self.hooks.is_empty()
            && self.login.is_none()
            && self.channel.is_none()
            && self.mounts.is_none()
            && self.cgroup.is_empty();
        let (pid_variable, streams) = (self.pid_variable.filter(|_| plain)?, self.open_here()?);
        let arguments = self.command.iter().map(c_string).collect::<io::Result<Vec<_>>>().ok()?;
        let variables = assignments(
            self.environment.iter().filter(|(name, _)| *name != OsStr::new(pid_variable)),
        );
        let program = program::find(self.command.first()?, &self.environment, self.work_dir);
        let (program, folder) = (c_string(&program).ok()?, c_string(self.work_dir).ok()?);
        let (argv, mut envp) = (pointers(&arguments, 1), pointers(&variables, 2));
        let (supervisor, mut pid_setting, mut failed) = (Pid::this(), [0; 64], false);
        let mut child = || -> io::Result<()> {
            self.mark.apply();
            unistd::setsid()?;
            prctl::set_pdeathsig(SIGKILL)?;
            (unistd::getppid() == supervisor).then_some(()).ok_or(io::ErrorKind::NotFound)?;
            // Every other descriptor of a supervisor's closes on `execve`.
            unistd::dup2_stdin(&streams[0])?;
            unistd::dup2_stdout(&streams[1])?;
            unistd::dup2_stderr(&streams[2])?;
            unistd::chdir(folder.as_c_str())?;
            write!(&mut pid_setting[..], "{pid_variable}={}\0", Pid::this())?;
            envp[variables.len()] = pid_setting.as_ptr().cast();
            self.give_way()?;
            self.binding.apply()?;
            limits::set_umask(self.umask);
            limits::apply(self.limits);
            signals::restore_for_task();
            // SAFETY: both lists end in null, and point to C strings that outlive the call.
            unsafe { libc::execve(program.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
            Err(io::Error::last_os_error())
        };
        let run = Box::new(|| {
            failed = child().is_err();
            1
        });
        let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
        // SAFETY: this process has one thread, which stands still until the child has executed or
        // ended. The child allocates nothing and takes no lock, so its death at any point leaves
        // our memory sound, and its few calls need a small part of the stack.
        let pid =
            unsafe { sched::clone(run, &mut vec![0; STACK_BYTES], flags, Some(libc::SIGCHLD)) }
                .ok()?;
        if failed {
            // It has exited, and the general way will find the cause again.
            let _ = waitpid(pid, None);
            return None;
        }
        let [_, _, error] = streams;
        let error_stream = matches!(self.streams, Streams::Files { .. }).then_some(error);
        Some((
            pid.as_raw().cast_unsigned(),
            StartStatus { socket: None, failure: None, error_stream },
        ))
    }

    /// Opening a named pipe would make the supervisor wait for its other end.
    fn open_here(&self) -> Option<[File; 3]> {
        let (input, output, error, mode) = match &self.streams {
            Streams::Files { input, output, error, mode } => (input, output, error, mode),
            Streams::Open(open) => {
                let [input, output, error] = open.each_ref().map(|it| it.try_clone().ok());
                return Some([input?, output?, error?].map(File::from));
            }
            Streams::Null | Streams::Terminal(_) => return None,
        };
        let is_pipe = |path: &Path| fs::metadata(path).is_ok_and(|it| it.file_type().is_fifo());
        if is_pipe(input) || is_pipe(output) || error != output && is_pipe(error) {
            return None;
        }
        let ours = limits::set_umask(self.umask);
        let opened = create(output, *mode).and_then(|out| {
            let err = if error == output { out.try_clone() } else { create(error, *mode) }?;
            Ok([File::open(input)?, out, err])
        });
        limits::set_umask(ours);
        opened.ok()
    }
}

fn pointers(strings: &[CString], nulls: usize) -> Vec<*const c_char> {
    strings.iter().map(|it| it.as_ptr()).chain(std::iter::repeat_n(ptr::null(), nulls)).collect()
}
