//! `-M NAME`: hands a command to a real Slurm, through a command such as `ssh login`.
//!
//! `clusters.conf` has a line for each: `big = ssh login.example.org`. That command gets one more
//! argument, a line for the remote shell, in which every word is quoted.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use slotline_controller::host::SHARED_CONFIG;
use slotline_formats::exit::EarlyExit;
use slotline_formats::invocation;
use slotline_formats::output::print_line;
use slotline_model::RawText;
use slotline_syntax::{directives, typed};

use super::getopt::{Occurrence, Scanned};

const FILE: &str = "clusters.conf";

/// The variables that shape output and stand in for no flag.
const FORMATS: [&str; 6] = [
    "SACCT_FORMAT",
    "SINFO_FORMAT",
    "SLURM_TIME_FORMAT",
    "SPRIO_FORMAT",
    "SQUEUE_FORMAT",
    "SQUEUE_FORMAT2",
];

pub(crate) struct Remote {
    pub(crate) name: String,
    program: RawText,
    arguments: Vec<RawText>,
}

/// The user's, and then the host's.
fn files() -> impl Iterator<Item = PathBuf> {
    let configured =
        std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    let own = configured.or_else(|| Some(std::env::home_dir()?.join(".config")));
    own.map(|it| it.join("slotline").join(FILE))
        .into_iter()
        .chain([Path::new(SHARED_CONFIG).with_file_name(FILE)])
}

impl Remote {
    /// The cluster that the last `--clusters` names, if that is one that is reached by a command.
    pub(crate) fn named_in<'a>(
        flags: impl IntoIterator<Item = &'a Occurrence>,
    ) -> Result<Option<Self>, EarlyExit> {
        let named = flags.into_iter().filter(|given| given.flag == "clusters").last();
        let Some(name) = named.and_then(|given| given.value.as_ref()) else { return Ok(None) };
        for file in files() {
            let failed = |cause: &dyn std::fmt::Display| {
                EarlyExit::error(format_args!("{}: {cause}", file.display()))
            };
            let remotes = match std::fs::read_to_string(&file) {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::NotFound | ErrorKind::PermissionDenied
                    ) =>
                {
                    continue;
                }
                read => {
                    Self::parse(&read.map_err(|error| failed(&error))?).map_err(|it| failed(&it))?
                }
            };
            if let Some(remote) = remotes.into_iter().find(|it| name.eq_ignore_ascii_case(&it.name))
            {
                return Ok(Some(remote));
            }
        }
        Ok(None)
    }

    fn parse(text: &str) -> Result<Vec<Self>, String> {
        let remote = |line: &str| {
            let (name, command) = line.split_once('=')?;
            let mut words = directives::split(command.as_bytes()).ok()?.into_iter();
            Some(Self {
                name: name.trim().to_lowercase(),
                program: words.next()?,
                arguments: words.collect(),
            })
        };
        typed::statements(text)
            .map(|(number, line)| {
                remote(line).ok_or(format!("line {number} is not NAME = COMMAND"))
            })
            .collect()
    }

    /// What runs this program there. `before` is shell text that goes ahead of it.
    pub(crate) fn command<'a>(
        &self,
        before: &str,
        flags: impl IntoIterator<Item = &'a Occurrence>,
        operands: &[OsString],
    ) -> Command {
        let formats = FORMATS
            .iter()
            .filter_map(|name| Some(format!("{name}={}", invocation::variable(name)?).into()));
        let flags =
            flags.into_iter().filter(|given| given.flag != "clusters").map(Occurrence::spelled);
        let divider =
            operands.iter().any(|word| word.as_bytes().starts_with(b"-")).then(|| "--".into());
        let words =
            [OsString::from("env")].into_iter().chain(formats).chain([invocation::name().into()]);
        let words = words.chain(flags).chain(divider).chain(operands.iter().cloned());

        let mut command = Command::new(self.program.as_os_str());
        command.args(self.arguments.iter().map(RawText::as_os_str));
        command.arg(OsString::from_vec([before.as_bytes(), &line(words)].concat()));
        command
    }

    /// Becomes the command that reaches the cluster, and so returns only if that fails.
    pub(super) fn hand_over(&self, scanned: &Scanned) -> EarlyExit {
        let bare = scanned.flags.iter().any(|it| ["noheader", "json", "yaml"].contains(&&*it.flag));
        if ["squeue", "sinfo"].contains(&invocation::name())
            && !bare
            && let Err(exit) = print_line(format_args!("CLUSTER: {}", self.name))
        {
            return exit;
        }
        self.unreachable(&self.command("", &scanned.flags, &scanned.operands).exec())
    }

    pub(crate) fn unreachable(&self, error: &io::Error) -> EarlyExit {
        EarlyExit::error(format_args!(
            "cannot reach cluster {} through {}: {error}",
            self.name, self.program
        ))
    }
}

/// A shell's command line of these words. None holds a NUL, which is all that cannot be quoted.
pub(crate) fn line(words: impl IntoIterator<Item: AsRef<OsStr>>) -> Vec<u8> {
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    let words: Vec<_> = words.into_iter().collect();
    quoter.join(words.iter().map(|word| word.as_ref().as_bytes())).unwrap_or_default()
}
