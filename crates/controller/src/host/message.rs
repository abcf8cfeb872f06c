//! Running the program that delivers a mail or a notice, or a hook that no job waits for.
//!
//! Whoever commits must not wait for it, and yet its failure must be logged. So it is the child of
//! a detached process, which is this program under another name.

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use slotline_model::{Config, RawText};
use slotline_runtime::detach::Detached;
use slotline_runtime::errors::OrLog;
use slotline_runtime::task::Environment;
use slotline_runtime::{children, descriptors};

use super::log;
use super::state_dir::StateDir;
use crate::hooks::HookRun;

const NAME: &str = "slotline-message";
pub(super) const HOOK_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const TIMEOUT: Duration = Duration::from_secs(60);
/// How much of the program's complaint is logged.
const COMPLAINT_BYTES: u64 = 500;

#[derive(Serialize, Deserialize)]
pub(super) struct Message {
    /// `send mail about job 7`.
    pub what: String,
    /// The program, and then its arguments.
    pub command: Vec<String>,
    pub input: String,
    pub environment: Vec<(RawText, RawText)>,
    timeout: Duration,
}

impl Message {
    pub(super) fn new(
        what: String,
        command: Vec<String>,
        input: String,
        variables: Environment,
    ) -> Self {
        let environment = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let what = format!("send {what}");
        Self { what, command, input, environment: environment.collect(), timeout: TIMEOUT }
    }

    pub(super) fn of_hook(hook: HookRun, config: &Config) -> Self {
        let cluster =
            [("PATH", HOOK_PATH.into()), ("SLURM_CLUSTER_NAME", config.cluster_name.clone())];
        let file = config.origin.file.clone().map(|file| ("SLURM_CONF", file));
        let variables = cluster.into_iter().chain(file).chain(hook.variables);
        Self {
            what: format!("run {}", hook.what),
            command: hook.command,
            input: String::new(),
            environment: variables
                .map(|(name, value)| (name.into(), value.as_str().into()))
                .collect(),
            timeout: hook.timeout.map_or(TIMEOUT, |it| Duration::from_secs(it.0.unsigned_abs())),
        }
    }

    pub(super) fn start(self, state_dir: &StateDir) {
        let start = || {
            let order = descriptors::in_memory(&serde_json::to_vec(&(state_dir, &self))?)?;
            let (program, arguments) = ("/proc/self/exe".as_ref(), vec![OsString::from(NAME)]);
            let passed = vec![std::os::fd::AsFd::as_fd(&order)];
            Detached { program, arguments, environment: Vec::new(), passed }.start()
        };
        start().or_log(&self.what);
    }

    fn carry_out(&self, state_dir: &StateDir) -> io::Result<()> {
        let (program, arguments) = self.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (input, mut errors) =
            (descriptors::in_memory(self.input.as_bytes())?, descriptors::in_memory(&[])?);
        let variables =
            self.environment.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
        let mut command = Command::new(program);
        command.args(arguments).envs(variables).envs([state_dir.variable()]).process_group(0);
        command.stdin(input).stdout(Stdio::null()).stderr(errors.try_clone()?);
        let fault = |cause: String| io::Error::other(format!("{program}: {cause}"));
        let child = command.spawn().map_err(|error| fault(error.to_string()))?;
        let status = children::wait_within(child, self.timeout)?;
        let mut complaint = Vec::new();
        errors.rewind()?;
        errors.take(COMPLAINT_BYTES).read_to_end(&mut complaint)?;
        match status {
            Some(status) if status.success() => Ok(()),
            Some(status) => {
                Err(fault(format!("{status}: {}", String::from_utf8_lossy(&complaint).trim())))
            }
            None => Err(fault(format!("it had not finished after {} s", self.timeout.as_secs()))),
        }
    }
}

/// In a process that was started to deliver something, this never returns.
pub fn deliver_if_asked() {
    if std::env::args_os().next().is_none_or(|name| name != NAME) {
        return;
    }
    let order =
        descriptors::inherited().map(|[order]| io::BufReader::new(std::fs::File::from(order)));
    // Until the order is read there is no log to complain to.
    let Some(Ok((state_dir, message))) =
        order.map(serde_json::from_reader::<_, (StateDir, Message)>)
    else {
        std::process::exit(1);
    };
    log::start(&state_dir);
    let sent = message.carry_out(&state_dir).or_log(&message.what);
    std::process::exit(sent.is_none().into());
}
