//! A throwaway host for one test: a folder, and PID and mount namespaces in which the test is root.
//! When the test ends, so does every process that it started.
//!
//! A test that finds its host lacking calls [`skip`], and is counted as ignored, with the reason.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use libtest_mimic::{Completion, Failed, Trial};
use slotline_model::Uid;
use slotline_runtime::users;
use tempfile::TempDir;

pub(crate) const DEFAULT_CONF: &str = include_str!("default.conf");
pub(crate) const PRELUDE: &str = include_str!("prelude.sh");

/// Set to the lab's folder in the process that runs inside it.
const INSIDE: &str = "SLOTLINE_TEST_LAB";
/// If this is set, as it is in CI, a test that would be skipped fails.
const NO_SKIPS: &str = "SLOTLINE_TEST_NO_SKIPS";
/// The exit status of a skipped test, as in Automake. Its last line of errors is the reason.
const SKIPPED: i32 = 77;
/// The commands are mounted where other users can reach them, and the host's systemd and GPUs are
/// hidden. The first shell reaps orphans.
const INIT: &str = r#"mount --bind "$1" "$2/bin" && mount -t tmpfs tmpfs /dev/shm || exit
    [ ! -d /run/systemd/system ] || mount -t tmpfs tmpfs /run/systemd || exit
    [ ! -d /sys/class/kfd ] || mount -t tmpfs tmpfs /sys/class/kfd || exit
    for nvml in /usr/lib{,64,/*,/wsl/lib}/libnvidia-ml.so.1; do
        [ ! -e "$nvml" ] || mount --bind /dev/null "$nvml" || exit
    done
    "${@:3}" & wait $!"#;

pub(crate) struct Lab {
    pub root: PathBuf,
}

/// A test that runs this program again, with these arguments, inside a new lab.
pub(crate) fn trial(name: impl Into<String>, arguments: Vec<OsString>) -> Trial {
    Trial::ignorable_test(name, move || {
        if !unshare().arg("true").stderr(Stdio::null()).status().is_ok_and(|it| it.success()) {
            return skipped("it needs root or user namespaces");
        }
        let done = run_inside(&arguments);
        let [output, errors] = [&done.stdout, &done.stderr].map(|it| String::from_utf8_lossy(it));
        match done.status.code() {
            Some(0) => Ok(Completion::Completed),
            Some(SKIPPED) => skipped(errors.lines().last().unwrap_or_default()),
            _ => Err(format!("{output}{errors}").into()),
        }
    })
}

fn skipped(why: &str) -> Result<Completion, Failed> {
    match std::env::var_os(NO_SKIPS) {
        Some(_) => Err(format!("{why}, and {NO_SKIPS} is set").into()),
        None => Ok(Completion::ignored_with(why)),
    }
}

/// Ends the test that this lab was made for, which neither passes nor fails.
pub(crate) fn skip(why: &str) -> ! {
    eprintln!("{why}");
    std::process::exit(SKIPPED)
}

fn unshare() -> Command {
    let mut command = Command::new("unshare");
    command.args((users::current_uid() != Uid::ROOT).then_some("--map-root-user"));
    command.args(["--pid", "--fork", "--kill-child", "--mount-proc"]);
    command
}

fn run_inside(arguments: &[OsString]) -> Output {
    let root = TempDir::with_prefix("lab-").unwrap();
    fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
    ["bin", "etc", "out", "work"]
        .iter()
        .for_each(|it| fs::create_dir(root.path().join(it)).unwrap());
    let built = Path::new(env!("CARGO_BIN_EXE_sbatch")).parent().unwrap();
    let mut command = unshare();
    command
        .args(["bash", "-c", INIT, "-"])
        .args([built, root.path()])
        .args(["timeout", "-k", "2", "400"]);
    command
        .arg(std::env::current_exe().unwrap())
        .args(arguments)
        .env(INSIDE, root.path())
        .output()
        .unwrap()
}

impl Lab {
    /// The lab that this process is in, if it is in one.
    pub(crate) fn around() -> Option<Self> {
        Some(Self { root: std::env::var_os(INSIDE)?.into() })
    }

    /// Skips the test unless these bash commands succeed.
    pub(crate) fn needs(&self, what: &str, probe: &str) {
        if !self.command("bash").args(["-c", probe]).output().unwrap().status.success() {
            skip(&format!("it needs {what}"));
        }
    }

    /// Skips the test in a user namespace, which has one user and cannot set its groups.
    pub(crate) fn needs_users(&self) {
        self.needs("root, to act as several users", "setpriv --reuid=1 --clear-groups true");
    }

    pub(crate) fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    /// The cluster is named `lab`, and its first job is 1.
    pub(crate) fn configure(&self, policy: &str) {
        let text =
            format!("ClusterName=lab\nStateSaveLocation={}/state\n{policy}", self.root.display());
        fs::write(self.root.join("etc/slurm.conf"), text).unwrap();
    }

    /// Puts the cluster in shared mode, standing in for systemd's socket activation.
    pub(crate) fn share(&self) {
        let listener = UnixListener::bind(self.socket()).unwrap();
        fs::set_permissions(self.socket(), Permissions::from_mode(0o666)).unwrap();
        let mut serve = self.command(self.root.join("bin/slotline"));
        serve.arg("serve").current_dir("/");
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let mut server = serve.stdin(OwnedFd::from(connection.unwrap())).spawn().unwrap();
                serve.stdin(Stdio::null());
                std::thread::spawn(move || server.wait());
            }
        });
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.root.join("socket")
    }

    /// A program in the working folder, with the variables of a plain root login.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}/bin:/usr/sbin:/usr/bin:/sbin:/bin", self.root.display());
        command.current_dir(self.work()).stdin(Stdio::null()).env_clear().env("PATH", path);
        command.env("HOME", self.work()).env("SLURM_CONF", self.root.join("etc/slurm.conf"));
        command.envs([
            ("USER", "root"),
            ("LOGNAME", "root"),
            ("SHELL", "/bin/bash"),
            ("TZ", "UTC"),
            ("LC_ALL", "C.UTF-8"),
        ]);
        command
            .envs(Some(("SLOTLINE_SOCKET", self.socket())).filter(|(_, socket)| socket.exists()));
        command
    }
}
