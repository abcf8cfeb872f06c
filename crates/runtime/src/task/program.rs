//! Finding and executing a task's program as Slurm does, which is not quite as `execvp` does.

use std::env::split_paths;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::{self, AccessFlags};

use crate::exec::Environment;
use crate::exec::{assignments, c_string};

/// Returns only on failure, with what to blame and why.
pub(super) fn execute(command: &[OsString], environment: &Environment) -> (String, io::Error) {
    let name = command.first().map_or(OsStr::new(""), OsString::as_os_str);
    let program = find(name, environment, Path::new("."));
    let attempt = || -> io::Result<_> {
        let arguments = command.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        Ok(unistd::execve(&c_string(&program)?, &arguments, &assignments(environment.iter()))?)
    };
    let Err(error) = attempt();
    match interpreter(&program).filter(|_| error.kind() == ErrorKind::NotFound) {
        Some(interpreter) => (format!("bad interpreter({interpreter})"), error),
        None => (name.display().to_string(), error),
    }
}

/// There is no default `PATH`, and the working folder is tried last.
pub(super) fn find(name: &OsStr, environment: &Environment, work_dir: &Path) -> PathBuf {
    let search = environment.get(OsStr::new("PATH")).filter(|_| !name.as_bytes().contains(&b'/'));
    let mut candidates = search.into_iter().flat_map(split_paths).map(|folder| folder.join(name));
    let runs = |path: &Path| path.is_file() && unistd::access(path, AccessFlags::X_OK).is_ok();
    candidates.find(|path| runs(&work_dir.join(path))).unwrap_or_else(|| name.into())
}

fn interpreter(script: &Path) -> Option<String> {
    let first_line = BufReader::new(File::open(script).ok()?).lines().next()?.ok()?;
    Some(first_line.strip_prefix("#!")?.trim().to_owned())
}
