//! Starts one of a job's programs: a batch script, a task of a step, a Prolog.
//!
//! For another user, all that depends on them happens in the child, after it has dropped its
//! privileges. So no path of theirs is opened with the supervisor's rights, or can stall it.

mod direct;
mod hooks;
mod login;
mod program;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::SIGKILL;
use nix::unistd::{self, ForkResult, Pid};
use slotline_model::{Gid, OpenMode, ProcessAttributes, SoftLimit, Uid};

use crate::affinity::Binding;
use crate::descriptors::{self, Interest};
use crate::errors::{self, OrLog};
use crate::exec::exit_now;
use crate::mount_namespace::MountNamespace;
use crate::processes::Mark;
use crate::{attributes, cgroup, limits, signals, sockets, terminal, yielding};

pub use crate::exec::Environment;
pub use hooks::{TaskHook, TaskHooks};
pub use login::LoginShell;

/// The descriptor that a task finds its [`Task::channel`] on.
pub const CHANNEL: i32 = 3;
/// The child's end of its [`StartStatus`].
const STATUS: i32 = 4;
const READY: u8 = b'+';
const FAILED: u8 = b'-';

pub struct Task<'a> {
    /// The program, which is looked for on the task's own `PATH`, and its arguments.
    pub command: Vec<OsString>,
    pub environment: Environment,
    pub hooks: TaskHooks<'a>,
    /// Lay the environment over the one that this shell sets up.
    pub login: Option<LoginShell>,
    /// A variable to hold the task's process id.
    pub pid_variable: Option<&'a str>,
    pub work_dir: &'a Path,
    pub umask: u32,
    pub limits: &'a [SoftLimit],
    /// Its submitter's, where they differ from this process's.
    pub attributes: Option<&'a ProcessAttributes>,
    /// None is the user of this process.
    pub user: Option<&'a Credentials>,
    pub mark: Mark,
    /// The folders of the cgroup that it is to be in.
    pub cgroup: &'a [PathBuf],
    /// None is this process's.
    pub mounts: Option<&'a MountNamespace>,
    pub binding: &'a Binding,
    /// It gives way to the host's other processes.
    pub yields: bool,
    pub streams: Streams,
    /// A socket to its launcher.
    pub channel: Option<OwnedFd>,
    /// Starts each message that explains a failure on the task's standard error.
    pub error_prefix: String,
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub uid: Uid,
    pub gid: Gid,
    pub groups: Vec<Gid>,
}

pub enum Streams {
    Null,
    /// Input, output and error.
    Open([OwnedFd; 3]),
    /// The same, where the input is to be the task's controlling terminal.
    Terminal([OwnedFd; 3]),
    /// Missing folders on the way to the output and the error are made.
    Files {
        input: PathBuf,
        output: PathBuf,
        error: PathBuf,
        mode: OpenMode,
    },
}

/// How a task's start went.
pub struct StartStatus {
    /// None if it is already known.
    socket: Option<UnixStream>,
    failure: Option<String>,
    error_stream: Option<File>,
}

impl StartStatus {
    /// Why it has ended with its program never tried, if it has: for want of its files or identity.
    pub fn failure(&mut self) -> Option<&str> {
        self.read();
        self.failure.as_deref()
    }

    /// Writes a line to its standard error, unless that would mean waiting.
    pub fn tell(&mut self, line: &str) {
        self.read();
        let open =
            |stream: &&File| descriptors::ready_within(stream, Interest::Write, Duration::ZERO);
        if let Some(mut stream) = self.error_stream.as_ref().filter(open) {
            // The job's file is its owner's business, and may be full or closed.
            let _ = stream.write_all(format!("{line}\n").as_bytes());
        }
    }

    fn read(&mut self) {
        let (mut bytes, mut passed) = ([0; 1024], Vec::new());
        if let Some(Ok(count @ 1..)) =
            self.socket.as_ref().map(|it| sockets::receive(it, &mut bytes, &mut passed))
        {
            let cause = bytes[..count].strip_prefix(&[FAILED]);
            self.failure = cause.map(|cause| String::from_utf8_lossy(cause).into());
            self.error_stream = passed.pop().map(File::from);
        }
    }
}

impl Task<'_> {
    /// Returns its process id without waiting for it. The caller must have one thread.
    pub fn start(mut self) -> io::Result<(u32, StartStatus)> {
        if let Some(started) = self.start_directly() {
            return Ok(started);
        }
        let (socket, childs_end) = UnixStream::pair()?;
        let null = File::options().read(true).write(true).open("/dev/null")?;
        let supervisor = Pid::this();
        // SAFETY: there is no other thread to leave a lock held. The child never returns from here.
        if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
            let status = StartStatus { socket: Some(socket), failure: None, error_stream: None };
            return Ok((child.as_raw().cast_unsigned(), status));
        }
        self.mark.apply();
        let inherited = self.attributes.map(|_| attributes::current());
        // The namespace's descriptors are about to be closed.
        self.mounts.map(|it| it.enter().or_log("enter a job's mount namespace"));
        let arranged = self.arrange_descriptors(null.as_fd(), childs_end.as_fd());
        let Some(status) = arranged.or_log("arrange the descriptors of a task") else {
            exit_now(1);
        };
        // Sending fails only if the supervisor has not kept its end, and so does not want to know.
        let assumed = inherited.transpose().and_then(|it| self.assume_identity(supervisor, it));
        if let Err(error) = assumed.and_then(|()| self.open_streams()) {
            let _ =
                sockets::send(&status, &[&[FAILED], error.to_string().as_bytes()].concat(), &[]);
            exit_now(1);
        }
        // The supervisor holds the error stream only where no one waits for it to close. Without
        // it the job only lacks the line that says why it was ended.
        if matches!(self.streams, Streams::Files { .. }) {
            let _ = sockets::send(&status, &[READY], &[io::stderr().as_fd()]);
        }
        signals::restore_for_task();
        exit_now(self.execute())
    }

    /// Lets go of the supervisor's locks before anything else, and returns the status's socket.
    fn arrange_descriptors(&self, null: BorrowedFd, status: BorrowedFd) -> io::Result<UnixStream> {
        let [input, output, error] = match &self.streams {
            Streams::Open(open) | Streams::Terminal(open) => open.each_ref().map(AsFd::as_fd),
            Streams::Null | Streams::Files { .. } => [null; 3],
        };
        let channel = self.channel.as_ref().map_or(null, AsFd::as_fd);
        // SAFETY: this is the child, which ends in `execve` or `_exit` and so drops nothing.
        unsafe { descriptors::keep_only(&[input, output, error, channel, status]) }?;
        if self.channel.is_none() {
            // SAFETY: it was put there just above, and nothing owns it.
            drop(unsafe { OwnedFd::from_raw_fd(CHANNEL) });
        }
        // SAFETY: likewise.
        let status = unsafe { UnixStream::from_raw_fd(STATUS) };
        descriptors::close_on_exec(&status)?;
        Ok(status)
    }

    fn assume_identity(&self, supervisor: Pid, ours: Option<ProcessAttributes>) -> io::Result<()> {
        unistd::setsid()?;
        cgroup::join(self.cgroup).inspect_err(|error| tracing::error!("cannot join {error}"))?;
        if let Some((ours, due)) = ours.zip(self.attributes) {
            attributes::assume(&ours, due, !self.cgroup.is_empty())?;
        }
        self.give_way().or_log("have a job give way to other processes");
        if let Some(user) = self.user {
            unistd::setgroups(&user.groups.iter().map(|gid| gid.0.into()).collect::<Vec<_>>())?;
            unistd::setgid(user.gid.0.into())?;
            unistd::setuid(user.uid.0.into())?;
        }
        limits::set_umask(self.umask);
        // A script must not go on with nobody to account for it. A change of user clears this.
        prctl::set_pdeathsig(SIGKILL)?;
        if unistd::getppid() == supervisor { Ok(()) } else { Err(Errno::ESRCH.into()) }
    }

    /// Whoever types at a task is still answered at once.
    fn give_way(&self) -> io::Result<()> {
        match self.streams {
            _ if !self.yields => Ok(()),
            Streams::Terminal(_) => yielding::be_killed_first(),
            _ => yielding::be_killed_first().and(yielding::be_scheduled_as_batch()),
        }
    }

    fn open_streams(&self) -> io::Result<()> {
        match &self.streams {
            Streams::Null | Streams::Open(_) => Ok(()),
            Streams::Terminal(_) => terminal::control(&io::stdin()),
            Streams::Files { input, output, error, mode } => {
                unistd::dup2_stdout(create(output, *mode).map_err(errors::naming(output))?)?;
                if error == output {
                    unistd::dup2_stderr(io::stdout())?;
                } else {
                    unistd::dup2_stderr(create(error, *mode).map_err(errors::naming(error))?)?;
                }
                let opened = File::open(input).inspect_err(|error| {
                    self.complain(&format!("Could not open stdin file {}", input.display()), error);
                });
                Ok(unistd::dup2_stdin(opened.map_err(errors::naming(input))?)?)
            }
        }
    }

    /// Returns only on failure, with the error's number, which Slurm makes the exit status.
    fn execute(&mut self) -> i32 {
        if let Err(error) = self.binding.apply() {
            self.complain("cannot bind the task to its CPUs or memory", &error);
        }
        self.enter_work_dir();
        if let Some(shell) = &self.login {
            let given = std::mem::replace(&mut self.environment, shell.environment());
            self.environment.extend(given);
        }
        if let Some(name) = self.pid_variable {
            self.environment.insert(name.into(), std::process::id().to_string().into());
        }
        limits::apply(self.limits);
        if let Some(status) = self.run_hooks() {
            return status;
        }
        let (subject, error) = program::execute(&self.command, &self.environment);
        self.complain(&format!("execve(): {subject}"), &error);
        error.raw_os_error().unwrap_or(1)
    }

    fn enter_work_dir(&mut self) {
        if let Err(error) = std::env::set_current_dir(self.work_dir) {
            let (folder, cause) = (self.work_dir.display(), describe(&error));
            self.say(&format!("couldn't chdir to `{folder}': {cause}: going to /tmp instead"));
            // Failing that too, it runs in the root folder.
            let _ = std::env::set_current_dir("/tmp");
        }
    }

    fn complain(&self, subject: &str, error: &io::Error) {
        self.say(&format!("{subject}: {}", describe(error)));
    }

    fn say(&self, message: &str) {
        // There is nowhere else that its owner would look.
        let _ = io::stderr().write_all(format!("{}{message}\n", self.error_prefix).as_bytes());
    }
}

/// The system's words for an error, without Rust's `(os error 2)`.
pub fn describe(error: &io::Error) -> String {
    error.raw_os_error().map_or(error.to_string(), |number| Errno::from_raw(number).desc().into())
}

/// Opens a file for a job's output. It always appends, so that tasks which share it lose nothing.
pub fn create(path: &Path, mode: OpenMode) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let truncate = if mode == OpenMode::Truncate { libc::O_TRUNC } else { 0 };
    let flags = truncate | libc::O_NOCTTY;
    let open = || File::options().append(true).create(true).custom_flags(flags).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}
