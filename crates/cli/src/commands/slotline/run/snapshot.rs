//! `--snapshot`: a copy of the git work tree for a job to run in.
//!
//! What git tracks, or would, is copied. What it ignores is mostly data, environments and results,
//! and is linked. The copy is in the work tree, where its owner will find what the job writes there.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use slotline_formats::exit::EarlyExit;
use slotline_model::RawText;
use slotline_protocol::Submit;
use slotline_syntax::pattern;
use tempfile::TempDir;

const FOLDER: &str = ".slotline";
const MAX_BYTES: u64 = 1 << 30;

/// It is removed unless it is kept.
pub(super) struct Snapshot(TempDir);

/// Paths from the top of the work tree.
#[derive(Default)]
struct Contents {
    copied: Vec<PathBuf>,
    linked: Vec<PathBuf>,
    bytes: u64,
}

impl Snapshot {
    /// Moves the job into the copy. Its logs stay where they would have been.
    pub(super) fn take(submit: &mut Submit) -> Result<Self, EarlyExit> {
        let details = &mut submit.details;
        let (snapshot, work_dir) = Self::of(details.work_dir.as_path())
            .map_err(|error| EarlyExit::error(format_args!("cannot take a snapshot: {error}")))?;
        let home = pattern::literal(&std::mem::replace(&mut details.work_dir, work_dir.into()));
        details.stdout.get_or_insert_with(|| pattern::default_output(submit.array.is_some()));
        for file in [&mut details.stdout, &mut details.stderr].into_iter().flatten() {
            *file = RawText::from(home.as_path().join(file.as_path()));
        }
        Ok(snapshot)
    }

    pub(super) fn keep(self) -> PathBuf {
        self.0.keep()
    }

    /// With the folder in it that stands for `here`.
    fn of(here: &Path) -> io::Result<(Self, PathBuf)> {
        let top = git(here, &["rev-parse", "--show-toplevel"])?;
        let top = Path::new(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
        let mut contents = Contents::default();
        contents.add(top, Path::new(""))?;
        if contents.bytes > MAX_BYTES {
            let size = contents.bytes >> 20;
            return Err(io::Error::other(format!(
                "it would copy {size} MiB, and the most is 1 GiB. What .gitignore names is linked instead"
            )));
        }
        let all = top.join(FOLDER);
        fs::create_dir_all(&all)?;
        fs::write(all.join(".gitignore"), "*\n")?;
        let folder = TempDir::with_prefix_in("snapshot-", all)?;
        contents.reproduce(top, folder.path())?;
        let here = here.canonicalize()?;
        let work_dir = folder.path().join(here.strip_prefix(top).map_err(io::Error::other)?);
        fs::create_dir_all(&work_dir)?;
        Ok((Self(folder), work_dir))
    }
}

impl Contents {
    /// Those of the repository in `within`, and of any inside it.
    fn add(&mut self, top: &Path, within: &Path) -> io::Result<()> {
        let list = |which: &[&str]| -> io::Result<Vec<PathBuf>> {
            let words = [&["ls-files", "-z", "--exclude-standard", "--others"], which].concat();
            let names = git(&top.join(within), &words)?;
            let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            let paths =
                names.map(|name| within.join(OsStr::from_bytes(name)).components().collect());
            Ok(paths.filter(|path: &PathBuf| !is_ours(path)).collect())
        };
        self.linked.extend(list(&["--ignored", "--directory"])?);
        for path in list(&["--cached", "--deduplicate"])? {
            match fs::symlink_metadata(top.join(&path)) {
                Ok(_) if top.join(&path).join(".git").exists() => self.add(top, &path)?,
                Ok(about) if about.is_dir() => {}
                Ok(about) => {
                    self.bytes += about.len();
                    self.copied.push(path);
                }
                // It has been deleted since it was committed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(about(&path)(error)),
            }
        }
        Ok(())
    }

    fn reproduce(&self, top: &Path, copy: &Path) -> io::Result<()> {
        let make = |path: &Path, linked: bool| {
            let (source, target) = (top.join(path), copy.join(path));
            // git lists both a folder that has only ignored files, and those files.
            if linked && target.symlink_metadata().is_ok() {
                return Ok(());
            }
            target.parent().map(fs::create_dir_all).transpose()?;
            match fs::read_link(&source) {
                _ if linked => symlink(source, target),
                // One that leaves the tree must still find what it did.
                Ok(_) if source.canonicalize().is_ok_and(|it| !it.starts_with(top)) => {
                    symlink(source, target)
                }
                Ok(text) => symlink(text, target),
                Err(_) => fs::copy(source, target).map(drop),
            }
        };
        self.copied.iter().try_for_each(|path| make(path, false).map_err(about(path)))?;
        self.linked.iter().try_for_each(|path| make(path, true).map_err(about(path)))
    }
}

/// Earlier snapshots and logs. Python's cache too, which would be of the code as it is later.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    path.starts_with(FOLDER)
        || path.iter().any(|part| part == "__pycache__")
        || (name.starts_with(b"slurm-") && name.ends_with(b".out"))
}

fn git(folder: &Path, words: &[&str]) -> io::Result<Vec<u8>> {
    let done = Command::new("git").arg("-C").arg(folder).args(words).output();
    let done = done.map_err(about(Path::new("git")))?;
    let complaint =
        || io::Error::other(format!("git: {}", String::from_utf8_lossy(&done.stderr).trim()));
    if done.status.success() { Ok(done.stdout) } else { Err(complaint()) }
}

fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}
