//! Task prologs and epilogs. They are children of a process that has already become the job's
//! owner, so they have the task's rights, cgroup and CPUs.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use super::{Task, program};
use crate::exec::Environment;
use crate::{children, descriptors};

/// How much of a prolog's output is read. An environment is smaller.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub struct TaskHook<'a> {
    /// The key or the flag that named it.
    pub name: &'static str,
    pub program: &'a Path,
    /// For an epilog.
    pub timeout: Option<Duration>,
}

/// What a task's process runs, in order, beside its command.
pub enum TaskHooks<'a> {
    /// Before it.
    Prologs(Vec<TaskHook<'a>>),
    /// In its place.
    Epilogs(Vec<TaskHook<'a>>),
}

impl Default for TaskHooks<'_> {
    fn default() -> Self {
        Self::Prologs(Vec::new())
    }
}

impl TaskHooks<'_> {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Prologs(hooks) if hooks.is_empty())
    }
}

impl Task<'_> {
    /// Gives the exit status of a process that is not to go on to its command.
    pub(super) fn run_hooks(&mut self) -> Option<i32> {
        match std::mem::take(&mut self.hooks) {
            TaskHooks::Prologs(hooks) => hooks.iter().find_map(|hook| {
                let ended = self.run_prolog(hook);
                self.failure_of(hook, ended)
            }),
            TaskHooks::Epilogs(hooks) => {
                let failures =
                    hooks.iter().filter_map(|it| self.failure_of(it, self.run_epilog(it)));
                Some(failures.max().unwrap_or(0))
            }
        }
    }

    fn command_of(&self, hook: &TaskHook, context: &str) -> Command {
        let here = Path::new(".");
        let path = program::find(hook.program.as_os_str(), &self.environment, here);
        let mut command = Command::new(here.join(path));
        command.env_clear().envs(&self.environment).env("SLURM_SCRIPT_CONTEXT", context);
        command.stdin(Stdio::null());
        command
    }

    /// Its output goes to a file, since an agent that it starts would hold a pipe open.
    fn run_prolog(&mut self, hook: &TaskHook) -> io::Result<ExitStatus> {
        let mut output = descriptors::in_memory(&[])?;
        let status = self.command_of(hook, "prolog_task").stdout(output.try_clone()?).status()?;
        output.rewind()?;
        if output.metadata()?.len() > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(format!("it printed over {MAX_OUTPUT_BYTES} bytes")));
        }
        for line in BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(b'\n') {
            obey(&line?, &mut self.environment)?;
        }
        Ok(status)
    }

    fn run_epilog(&self, hook: &TaskHook) -> io::Result<ExitStatus> {
        let child = self.command_of(hook, "epilog_task").process_group(0).spawn()?;
        let status = children::wait_within(child, hook.timeout.unwrap_or(Duration::MAX))?;
        status.ok_or_else(|| io::Error::other("it took too long, and was killed"))
    }

    fn failure_of(&self, hook: &TaskHook, ended: io::Result<ExitStatus>) -> Option<i32> {
        match ended {
            Ok(status) if status.success() => None,
            Ok(status) => {
                let code = status.code().unwrap_or(1);
                self.say(&format!("{} failed status={code}", hook.name));
                Some(code)
            }
            Err(error) => {
                self.complain(&format!("{} {}", hook.name, hook.program.display()), &error);
                Some(1)
            }
        }
    }
}

/// As in Slurm, a line that is none of the three is dropped.
fn obey(line: &[u8], environment: &mut Environment) -> io::Result<()> {
    let line = line.trim_ascii_start();
    let text = |bytes: &[u8]| OsStr::from_bytes(bytes).to_owned();
    if let Some(words) = line.strip_prefix(b"print ") {
        let mut out = io::stdout();
        out.write_all(&[words.trim_ascii_start(), b"\n"].concat())?;
        out.flush()?;
    } else if let Some(name) = line.strip_prefix(b"unset ") {
        environment.remove(&text(name.trim_ascii()));
    } else if let Some(setting) = line.strip_prefix(b"export ")
        && let Some(place) = setting.iter().position(|&byte| byte == b'=')
    {
        environment.insert(text(setting[..place].trim_ascii()), text(&setting[place + 1..]));
    }
    Ok(())
}
