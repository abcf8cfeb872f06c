//! Running job_submit.lua, in a process of its own: this program under another name.
//!
//! Nothing inside Lua can stop a script that waits in `os.execute`, but its process can be killed.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mlua::{Function, Lua, LuaSerdeExt, MultiValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use slotline_runtime::{children, signals};

use crate::host::channel::Channel;
use crate::host::message::HOOK_PATH;

const NAME: &str = "slotline-job-submit";
const TIMEOUT: Duration = Duration::from_secs(10);
const MEMORY_BYTES: usize = 64 << 20;
/// Defines the table `slurm`.
const PRELUDE: &str = include_str!("slurm.lua");

#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub script: PathBuf,
    pub function: String,
    /// The first argument, which the function may change.
    pub job: Map<String, Value>,
    pub others: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Verdict {
    /// The name in `slurm` of what the function returned, or else its number.
    pub code: String,
    pub job: Map<String, Value>,
    /// From `slurm.log_user`.
    pub for_user: Vec<String>,
    /// From `slurm.log_error`.
    pub for_log: Vec<String>,
}

impl Call {
    pub(super) fn make(&self) -> io::Result<Verdict> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).env_clear().env("PATH", HOOK_PATH).current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let child = signals::unblock_in(&mut command).spawn()?;
        drop(command);
        let deadline = Some(Instant::now() + TIMEOUT);
        let answer = Channel::client(ours).and_then(|mut channel| {
            channel.send(self, &[], deadline)?;
            channel.receive::<Result<Verdict, String>>(deadline)
        });
        children::finish(child, answer.is_err());
        match answer {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                Err(io::Error::other(format!("it had not finished after {} s", TIMEOUT.as_secs())))
            }
            answer => answer?.map_err(io::Error::other),
        }
    }

    fn evaluate(&self) -> mlua::Result<Verdict> {
        let lua = Lua::new();
        lua.set_memory_limit(MEMORY_BYTES)?;
        let conclude: Function = lua.load(PRELUDE).set_name("=slurm").eval()?;
        lua.load(self.script.as_path()).exec()?;
        let function: Option<Function> = lua.globals().get(self.function.as_str())?;
        let function = function
            .ok_or_else(|| mlua::Error::runtime(format!("it has no function {}", self.function)))?;
        let options = mlua::serde::ser::Options::new().serialize_unit_to_null(false);
        let job = lua.to_value_with(&self.job, options)?;
        let others = self.others.iter().map(|it| lua.to_value_with(it, options));
        let arguments =
            [Ok(job.clone())].into_iter().chain(others).collect::<mlua::Result<MultiValue>>()?;
        let code: mlua::Value = function.call(arguments)?;
        let (code, for_user, for_log) = conclude.call(code)?;
        Ok(Verdict { code, job: lua.from_value(job)?, for_user, for_log })
    }
}

/// In a process that was started to run the script, this never returns.
pub fn run_job_submit_if_asked() {
    if std::env::args_os().next().is_none_or(|name| name != NAME) {
        return;
    }
    // Whoever asked may have been killed, and so cannot end this.
    signals::die_after(TIMEOUT + Duration::from_secs(1));
    let answer = || {
        let mut channel = Channel::client(io::stdin().as_fd().try_clone_to_owned()?.into())?;
        let verdict = channel.receive::<Call>(None)?.evaluate();
        channel.send(&verdict.map_err(|error| error.to_string()), &[], None)
    };
    // Whoever asked hears of a failure as a hang-up.
    std::process::exit(answer().is_err().into());
}
