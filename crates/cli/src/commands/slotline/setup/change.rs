//! One thing that setup does to the host.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_runtime::{errors, limits};

pub(super) enum Change {
    Keep(PathBuf),
    Write(PathBuf, String),
    Copy(PathBuf, PathBuf),
    /// The name of a file beside it, and the link.
    Link(&'static str, PathBuf),
    Remove(PathBuf),
    Systemctl(Vec<&'static str>),
}

impl Change {
    pub(super) fn carry_out(&self, dry_run: bool) -> Result<(), EarlyExit> {
        let (verb, past, object) = match self {
            Self::Write(path, text) if fs::read_to_string(path).is_ok_and(|it| it == *text) => {
                return Self::Keep(path.clone()).carry_out(dry_run);
            }
            Self::Keep(path) => ("keep", "Kept", path.display().to_string()),
            Self::Write(path, _) => ("write", "Wrote", path.display().to_string()),
            Self::Copy(_, path) | Self::Link(_, path) => {
                ("install", "Installed", path.display().to_string())
            }
            Self::Remove(path) => ("remove", "Removed", path.display().to_string()),
            Self::Systemctl(words) => ("run", "Ran", format!("systemctl {}", words.join(" "))),
        };
        if dry_run {
            let text = if let Self::Write(_, text) = self { text.as_str() } else { "" };
            let indented = |line| format!("\n    {line}").trim_end_matches(' ').to_owned();
            let lines: String = text.lines().map(indented).collect();
            return print_line(format_args!("Would {verb} {object}{lines}"));
        }
        self.apply()
            .map_err(|error| EarlyExit::error(format_args!("cannot {verb} {object}: {error}")))?;
        print_line(format_args!("{past} {object}"))
    }

    fn apply(&self) -> io::Result<()> {
        match self {
            Self::Keep(_) => Ok(()),
            Self::Write(path, text) => replace(path, text.as_bytes(), 0o644),
            Self::Copy(source, path) => replace(path, &fs::read(source)?, 0o755),
            Self::Link(target, path) => {
                let draft = path.with_added_extension("new");
                errors::unless_missing(fs::remove_file(&draft))?;
                symlink(target, &draft).and_then(|()| fs::rename(draft, path))
            }
            Self::Remove(path) => fs::remove_file(path),
            Self::Systemctl(words) => {
                match Command::new("systemctl").arg("--quiet").args(words).status()? {
                    status if status.success() => Ok(()),
                    status => Err(io::Error::other(status.to_string())),
                }
            }
        }
    }
}

/// By renaming, so that a program that is running can be replaced and none is seen half written.
fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    limits::set_umask(0o022);
    path.parent().map(fs::create_dir_all).transpose()?;
    let draft = path.with_added_extension("new");
    fs::write(&draft, contents)?;
    fs::set_permissions(&draft, Permissions::from_mode(mode))?;
    fs::rename(draft, path)
}
