//! The environment that a user would have after logging in, for `--export=NONE`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nix::sys::memfd::{MFdFlags, memfd_create};

use crate::errors::OrLog;
use crate::exec::Environment;
use crate::users::Login;

/// Parts what a profile prints from the variables.
const DIVIDER: &str = "SLOTLINE-ENVIRONMENT-FOLLOWS";

pub struct LoginShell {
    pub user: String,
    pub login: Login,
    /// A folder that must come first on `PATH`, whatever the profile does.
    pub commands: Option<PathBuf>,
}

impl LoginShell {
    /// What `login` itself sets, if the shell does not answer. Call it as the user.
    pub(super) fn environment(&self) -> Environment {
        let given: [(&str, &OsStr); 5] = [
            ("HOME", self.login.home.as_ref()),
            ("LOGNAME", self.user.as_ref()),
            ("PATH", "/usr/local/bin:/usr/bin:/bin".as_ref()),
            ("SHELL", self.login.shell.as_ref()),
            ("USER", self.user.as_ref()),
        ];
        let mut environment: Environment =
            given.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        environment.extend(variables(
            &self.listing(&environment).or_log("run a login shell").unwrap_or_default(),
        ));
        if let (Some(commands), Some(path)) =
            (&self.commands, environment.get_mut(OsStr::new("PATH")))
        {
            *path = [commands.as_os_str(), path].join(OsStr::new(":"));
        }
        environment
    }

    /// It goes to a file, since an agent that the profile starts would hold a pipe open.
    fn listing(&self, environment: &Environment) -> io::Result<Vec<u8>> {
        let mut file = File::from(memfd_create(c"login", MFdFlags::MFD_CLOEXEC)?);
        let mut shell = Command::new(&self.login.shell);
        shell.arg0(format!("-{}", self.login.shell.file_name().unwrap_or_default().display()));
        shell
            .args(["-c", &format!("echo {DIVIDER}; /usr/bin/env -0")])
            .env_clear()
            .envs(environment);
        shell.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(Stdio::null()).status()?;
        let mut listing = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut listing)?;
        Ok(listing)
    }
}

fn variables(listing: &[u8]) -> impl Iterator<Item = (OsString, OsString)> {
    let divider = listing.windows(DIVIDER.len()).position(|bytes| bytes == DIVIDER.as_bytes());
    let variables = divider.and_then(|start| listing.get(start + DIVIDER.len() + 1..));
    variables.unwrap_or_default().split(|&byte| byte == 0).filter_map(|entry| {
        let mut parts = entry.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        Some((parts.next()?.into(), parts.next()?.into()))
    })
}
