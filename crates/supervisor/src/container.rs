//! `--container`. The task is this program, run again as the job's owner. It copies the bundle's
//! config.json with the task's command and variables in it, and runs oci.conf's runtime on the copy.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slotline_model::{ContainerRuntime, RawText};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::{children, errors, users};

use crate::claimed_job::error_line;

const PROGRAM: &str = "/proc/self/exe";
const NAME: &str = "slotline-container";
/// Where a batch script appears inside.
const SCRIPT: &str = "/tmp/slurm/startup";

#[derive(Serialize, Deserialize)]
pub(crate) struct Container {
    pub runtime: ContainerRuntime,
    pub bundle: RawText,
    /// The command's first word is a file of the host's.
    pub is_script: bool,
}

impl Container {
    /// The command that runs `inside` in it.
    pub(crate) fn around(&self, inside: Vec<OsString>) -> io::Result<Vec<OsString>> {
        let lead = [PROGRAM.into(), NAME.into(), serde_json::to_string(self)?.into()];
        Ok(lead.into_iter().chain(inside).collect())
    }

    fn run(&self, mut command: Vec<String>) -> io::Result<u8> {
        let bundle = std::path::absolute(self.bundle.as_path())?;
        let file = bundle.join("config.json");
        let read = || Ok(serde_json::from_slice::<Value>(&fs::read(&file)?)?);
        let mut config = read().map_err(errors::naming(&file))?;
        let root = config["root"]["path"].as_str().filter(|_| config["process"].is_object());
        let root = bundle.join(root.ok_or_else(|| {
            io::Error::other(format!("{} has no root or no process", file.display()))
        })?);
        if let Some(script) = command.first_mut().filter(|_| self.is_script) {
            let source = std::mem::replace(script, SCRIPT.into());
            let mount = json!({ "destination": SCRIPT, "type": "none", "source": source, "options": ["bind", "ro"] });
            config["mounts"] =
                config["mounts"].as_array().into_iter().flatten().cloned().chain([mount]).collect();
        }
        let variables = variables(&config["process"]["env"]);
        config["root"]["path"] = root.to_string_lossy().into();
        config["process"]["args"] = command.clone().into();
        config["process"]["env"] = variables.clone().into();
        config["process"]["terminal"] = io::stdin().is_terminal().into();
        let copy = tempfile::Builder::new().prefix(NAME).tempdir()?;
        fs::write(copy.path().join("config.json"), config.to_string())?;
        if let Some(end) = self.runtime.environment_file {
            fs::write(
                copy.path().join("environment"),
                variables.iter().map(|it| format!("{it}{end}")).join(""),
            )?;
        }
        let shell = |pattern: &str| -> io::Result<Command> {
            let mut shell = Command::new("/bin/sh");
            shell.arg("-c").arg(format!("exec {}", fill(pattern, copy.path(), &root, &command)?));
            Ok(shell)
        };
        // As a rule there is none to delete, which a runtime calls a failure. An attempt that was
        // killed may have left one with this name.
        let delete = || {
            let quietly = |it| {
                shell(it)?.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
            };
            self.runtime.delete.as_deref().map(quietly).transpose()
        };
        delete()?;
        let status = relay_signals(&mut shell(&self.runtime.run)?)?;
        delete().map(|_| status)
    }
}

/// The bundle's, and then the task's in place of any with the same name.
fn variables(of_bundle: &Value) -> Vec<String> {
    let is_own = |it: &&str| it.split_once('=').is_none_or(|(name, _)| env::var_os(name).is_none());
    let own = of_bundle.as_array().into_iter().flatten().filter_map(Value::as_str).filter(is_own);
    let of_task =
        env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    own.map(String::from).chain(of_task).collect()
}

/// Each value is quoted for the shell.
fn fill(pattern: &str, bundle: &Path, root: &Path, command: &[String]) -> io::Result<String> {
    let variable = |name| vec![env::var(name).unwrap_or_default()];
    let path = |path: &Path| vec![path.display().to_string()];
    let (mut filled, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        let words = match (letter == '%').then(|| letters.next()) {
            None | Some(Some('%')) => {
                filled.push(letter);
                continue;
            }
            Some(Some('@')) => command.to_vec(),
            Some(Some('b' | 'm')) => path(bundle),
            Some(Some('e')) => path(&bundle.join("environment")),
            Some(Some('j')) => variable("SLURM_JOB_ID"),
            Some(Some('n')) => variable("SLURMD_NODENAME"),
            Some(Some('r')) => path(root),
            Some(Some('s')) => variable("SLURM_STEP_ID"),
            Some(Some('t')) => variable("SLURM_PROCID"),
            Some(Some('u')) => variable("SLURM_JOB_USER"),
            Some(Some('U')) => vec![users::current_uid().to_string()],
            Some(other) => {
                return Err(io::Error::other(format!(
                    "oci.conf has an unknown pattern, %{}",
                    other.unwrap_or(' ')
                )));
            }
        };
        filled += &shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)?;
    }
    Ok(filled)
}

/// Runs the runtime, and gives it the signals that are meant for the task.
fn relay_signals(runtime: &mut Command) -> io::Result<u8> {
    use signals::{ALARM, CHILD, HANGUP, INTERRUPT, QUIT, TERMINATE, USER1, USER2};
    let taken = SignalFd::open(&[ALARM, CHILD, HANGUP, INTERRUPT, QUIT, TERMINATE, USER1, USER2])?;
    let mut child = signals::unblock_in(runtime).spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(children::exit_of(status).status());
        }
        let mut waiting = PollSet::default();
        waiting.add(&taken, Interest::Read, ());
        waiting.until(None);
        taken
            .take()
            .filter(|&it| it != CHILD)
            .into_iter()
            .for_each(|it| signals::send(child.id(), it));
    }
}

/// In a process that was started as a container's task, this never returns.
pub fn run_container_if_asked() {
    let mut words = env::args_os();
    if words.next().is_none_or(|it| it != PROGRAM) || words.next().is_none_or(|it| it != NAME) {
        return;
    }
    let run = || {
        let not_text = |_| io::Error::other("a container's command must be UTF-8");
        let mut words: Vec<String> =
            words.map(OsString::into_string).try_collect().map_err(not_text)?;
        let order = words.drain(..words.len().min(1)).join("");
        serde_json::from_str::<Container>(&order)?.run(words)
    };
    let status = run().unwrap_or_else(|error: io::Error| {
        eprintln!("{}", error_line(&format!("cannot run the container: {error}")));
        1
    });
    std::process::exit(status.into());
}
