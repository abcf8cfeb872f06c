//! From files to logical lines: comments, continuations and `Include`.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::line::{self, Line};
use super::problem::Problem;
use crate::typed;

const MAX_INCLUDE_DEPTH: usize = 16;
/// For all the files together, so that a few which include each other many times are refused too.
const MAX_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 1000;

/// A configuration's text, read but not yet interpreted.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) file: Option<String>,
    pub(super) fingerprint: String,
    pub(super) lines: Vec<Line>,
    pub(super) gres_lines: Vec<Line>,
    pub(super) cgroup_lines: Option<Vec<Line>>,
    pub(super) oci_lines: Vec<Line>,
}

impl Source {
    /// Reads a slurm.conf, what it includes, and any gres.conf, cgroup.conf and oci.conf beside it.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut reader = Reader::default();
        let at_top = |path: &Path, error: io::Error| Problem {
            place: path.display().to_string(),
            cause: error.to_string(),
        };
        let text = reader.text(path).map_err(|error| at_top(path, error))?;
        let lines = reader.lines(path, &text, 0)?;
        let mut beside = |name| {
            let path = path.with_file_name(name);
            match reader.text(&path) {
                Ok(text) => reader.lines(&path, &text, 0).map(Some),
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                Err(error) => Err(at_top(&path, error)),
            }
        };
        let (gres_lines, cgroup_lines) =
            (beside("gres.conf")?.unwrap_or_default(), beside("cgroup.conf")?);
        let oci_lines = beside("oci.conf")?.unwrap_or_default();
        let fingerprint = format!("{:016x}", reader.hasher.finish());
        Ok(Self {
            file: Some(path.display().to_string()),
            fingerprint,
            lines,
            gres_lines,
            cgroup_lines,
            oci_lines,
        })
    }

    /// A configuration that is in no file.
    pub fn from_text(text: &str, fingerprint: String) -> Result<Self, Problem> {
        let lines = Reader::default().lines(Path::new("slurm.conf"), text, 0)?;
        Ok(Self {
            file: None,
            fingerprint,
            lines,
            gres_lines: Vec::new(),
            cgroup_lines: None,
            oci_lines: Vec::new(),
        })
    }

    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// `StateSaveLocation`, from whichever lines of a file with mistakes can be read.
    pub fn state_location_in(path: &Path) -> Option<PathBuf> {
        let mut reader = Reader { skips_mistakes: true, ..Reader::default() };
        // The mistakes have been found by `read` already.
        let lines = reader.text(path).ok().and_then(|text| reader.lines(path, &text, 0).ok())?;
        state_location(&lines).map(Into::into)
    }

    /// `StateSaveLocation`.
    pub fn state_location(&self) -> Option<&Path> {
        state_location(&self.lines)
    }
}

fn state_location(lines: &[Line]) -> Option<&Path> {
    lines.iter().rev().find_map(|line| line.get("StateSaveLocation")).map(Path::new)
}

#[derive(Default)]
struct Reader {
    hasher: DefaultHasher,
    bytes: u64,
    files: usize,
    /// What `%c` stands for in an `Include`.
    cluster_name: String,
    skips_mistakes: bool,
}

impl Reader {
    fn text(&mut self, path: &Path) -> io::Result<String> {
        let mut bytes = Vec::with_capacity(4096);
        File::open(path)?
            .take((MAX_BYTES + 1).saturating_sub(self.bytes))
            .read_to_end(&mut bytes)?;
        (self.bytes, self.files) = (self.bytes + bytes.len() as u64, self.files + 1);
        if self.bytes > MAX_BYTES || self.files > MAX_FILES {
            let limit = format!("more than {} MiB or {MAX_FILES} files in all", MAX_BYTES >> 20);
            return Err(io::Error::other(limit));
        }
        self.hasher.write(&bytes);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn lines(&mut self, path: &Path, text: &str, depth: usize) -> Result<Vec<Line>, Problem> {
        let file: Rc<str> = path.display().to_string().into();
        let mut lines = Vec::new();
        for (number, text) in logical_lines(text) {
            let line = Line { file: file.clone(), number, settings: Vec::new() };
            match self.expand(line, &text, path, depth) {
                Err(_) if self.skips_mistakes && self.files <= MAX_FILES => {}
                expanded => lines.extend(expanded?),
            }
        }
        Ok(lines)
    }

    /// The line with its settings, or else the lines that it includes.
    fn expand(
        &mut self,
        mut line: Line,
        text: &str,
        path: &Path,
        depth: usize,
    ) -> Result<Vec<Line>, Problem> {
        if let Some(name) = included(text) {
            let name = name.replace("%c", &self.cluster_name);
            return self.include(&line, &path.with_file_name(name), depth + 1);
        }
        line.settings = line::parse(text).map_err(|cause| line.problem(cause))?;
        if let Some(name) = line.get("ClusterName") {
            self.cluster_name = name.to_lowercase();
        }
        Ok(vec![line])
    }

    fn include(&mut self, from: &Line, path: &Path, depth: usize) -> Result<Vec<Line>, Problem> {
        if depth > MAX_INCLUDE_DEPTH {
            return Err(from.problem(format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let unread = |error| from.problem(format!("cannot include {}: {error}", path.display()));
        let text = self.text(path).map_err(unread)?;
        self.lines(path, &text, depth)
    }
}

fn included(line: &str) -> Option<&str> {
    let (word, name) = line.trim().split_once(char::is_whitespace)?;
    word.eq_ignore_ascii_case("include").then(|| name.trim().trim_matches('"'))
}

/// The lines that say something, each with the number of the physical line that it starts on.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut continued) = (Vec::<(usize, String)>::new(), false);
    for (number, line) in typed::lines(text) {
        let line = without_comment(line).trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line).replace("\\#", "#");
        match lines.last_mut().filter(|_| continued) {
            Some((_, start)) => start.push_str(&content),
            None => lines.push((number, content)),
        }
        continued = line.ends_with('\\');
    }
    lines.retain(|(_, line)| !line.trim().is_empty());
    lines
}

fn without_comment(line: &str) -> &str {
    let mut starts = line.match_indices('#').map(|(place, _)| &line[..place]);
    starts.find(|before| !before.ends_with('\\')).unwrap_or(line)
}
