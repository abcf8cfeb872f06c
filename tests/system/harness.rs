//! What the system tests do in their labs.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use slotline_runtime::signals;

use crate::lab::{self, Lab};

/// A line of slurm.conf, without which a requeued job waits two minutes.
pub(crate) const PROMPT_REQUEUE: &str = "SchedulerParameters=requeue_delay=0";
/// A job that makes `up-ID`, and then runs until there is a `go-ID` or a `go`.
const GATE: &str = r#"#!/bin/sh
touch "up-$SLURM_JOB_ID"
until [ -e go ] || [ -e "go-$SLURM_JOB_ID" ]; do sleep 0.05; done
"#;
const AS: &str = r#"as() { setpriv --reuid="$1" --regid="$(id -g "$1")" --init-groups "${@:2}"; }"#;

/// Runs a test on a personal cluster with the default configuration.
pub(crate) fn in_lab(test: impl FnOnce(&Lab)) {
    let lab = Lab::around().expect("the runner starts each test in a lab");
    lab.configure(lab::DEFAULT_CONF);
    lab.script("gate", GATE);
    test(&lab);
}

/// Runs a test that acts as other users, with `as USER COMMAND`.
pub(crate) fn with_users(test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        lab.needs_users();
        lab.sh("chmod 1777 .");
        test(lab);
    });
}

/// Adds to the default configuration. `$PWD` is the working folder.
pub(crate) fn add_to_default(lab: &Lab, lines: &str) {
    let lines = lines.replace("$PWD", &lab.work().to_string_lossy());
    lab.configure(&format!("{}{lines}", lab::DEFAULT_CONF));
}

pub(crate) fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The living processes of this lab whose command lines start so.
pub(crate) fn processes(start: &str) -> Vec<u32> {
    assert!(Lab::around().is_some(), "only a lab's own processes are looked at");
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let line = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    pids.filter(|pid| line(pid).replace('\0', " ").starts_with(start)).collect()
}

/// A job's process looks like its supervisor until it executes, but is no child of the lab's first.
pub(crate) fn supervisors() -> Vec<u32> {
    let status = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let mut found = processes("slotline-supervisor");
    found.retain(|pid| status(pid).contains("\nPPid:\t1\n"));
    found
}

pub(crate) fn kill(pids: impl IntoIterator<Item = u32>) {
    pids.into_iter().for_each(|pid| signals::send(pid, signals::KILL));
}

impl Lab {
    /// Runs bash commands, each of which must succeed, and gives their output less its last newline.
    #[track_caller]
    pub(crate) fn sh(&self, commands: &str) -> String {
        let (succeeded, output, errors) = self.attempt(commands);
        assert!(succeeded, "{commands}\n{output}\n{errors}");
        output
    }

    /// Runs commands that must fail, and gives their errors.
    #[track_caller]
    pub(crate) fn refused(&self, commands: &str) -> String {
        let (succeeded, output, errors) = self.attempt(commands);
        assert!(!succeeded, "it succeeded: {commands}\n{output}");
        errors
    }

    pub(crate) fn attempt(&self, commands: &str) -> (bool, String, String) {
        let script = format!("{}\n{AS}\nset -e\n{commands}", lab::PRELUDE);
        let done = self.command("bash").args(["-c", &script]).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
        (done.status.success(), text(&done.stdout), text(&done.stderr))
    }

    pub(crate) fn script(&self, name: &str, text: &str) {
        let mut options = fs::File::options();
        let file = options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o755)
            .open(self.work().join(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Empty if there is no such file.
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work().join(name)).unwrap_or_default()
    }

    /// Waits without running any command of ours, which might do what is waited for.
    pub(crate) fn await_file(&self, name: &str) {
        until(name, || self.work().join(name).exists());
    }

    pub(crate) fn await_quiet(&self) {
        until("the last supervisor to leave", || supervisors().is_empty());
    }

    pub(crate) fn states(&self) -> String {
        self.sh("sacct -a -nXP -S 2000-01-01 -E 2100-01-01 -o state | paste -sd,")
    }

    pub(crate) fn database(&self) -> Connection {
        Connection::open(self.root.join("state/slotline.db")).unwrap()
    }
}
