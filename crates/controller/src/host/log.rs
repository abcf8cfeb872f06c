//! The log of failures in the state folder, which `tracing` events go to.
//!
//! Any number of processes write at once, each line in one append. The file is opened for each
//! line, so a command with nothing to say pays nothing, and a forked child can write too.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::{DateTime, Local, SecondsFormat};
use slotline_model::Timestamp;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use super::state_dir::StateDir;

/// At this size the file takes the place of the one older file that is kept.
const MAX_FILE_BYTES: u64 = 512 << 10;
const MAX_MESSAGE_CHARS: usize = 1000;
/// A process that keeps retrying says so only this often.
const REPEAT_PERIOD: Duration = Duration::from_secs(60);

/// Sends this process's events to a cluster's log.
pub fn start(state_dir: &StateDir) {
    let log = Log { path: state_dir.log(), written: Mutex::default() };
    // A command may open its cluster more than once. The first log stays.
    let _ = tracing::subscriber::set_global_default(log);
}

/// The lines written since a moment, oldest first.
pub fn lines_since(state_dir: &StateDir, since: Timestamp) -> io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    for path in [older(&state_dir.log()), state_dir.log()] {
        match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            read => bytes.extend(read?),
        }
    }
    let is_recent = |line: &&str| {
        let time = DateTime::parse_from_rfc3339(line.split(' ').next().unwrap_or_default());
        time.is_ok_and(|time| time.timestamp() >= since.0)
    };
    Ok(String::from_utf8_lossy(&bytes).lines().filter(is_recent).map(String::from).collect())
}

struct Log {
    path: PathBuf,
    /// The messages of the last [`REPEAT_PERIOD`].
    written: Mutex<Vec<(String, Instant)>>,
}

impl Log {
    fn write(&self, message: String) -> io::Result<()> {
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        written.retain(|(_, time)| time.elapsed() < REPEAT_PERIOD);
        if written.iter().all(|(earlier, _)| *earlier != message) {
            let time = Local::now().to_rfc3339_opts(SecondsFormat::Secs, false);
            append(&self.path, &format!("{time} [{}] {message}\n", std::process::id()))?;
            written.push((message, Instant::now()));
        }
        Ok(())
    }
}

/// There are no spans: each message says what was being done.
impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::WARN)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => text += &format!("{value:?}"),
            name => text += &format!(" {name}={value:?}"),
        });
        // A log that cannot be written has nowhere to say so.
        let _ = self.write(one_line(&text));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Users choose names and paths, which must neither forge a line nor drive a terminal.
fn one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars().take(MAX_MESSAGE_CHARS) {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    file.write_all(line.as_bytes())?;
    let opened = file.metadata()?;
    // Of several writers that find it full, one renames it, and none renames its successor.
    if opened.len() >= MAX_FILE_BYTES
        && file.try_lock().is_ok()
        && fs::metadata(path)?.ino() == opened.ino()
    {
        fs::rename(path, older(path))?;
    }
    Ok(())
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_writers_leave_whole_lines_in_bounded_space() {
        let folder = tempfile::tempdir().unwrap();
        let (path, line) = (folder.path().join("log"), format!("{}\n", "x".repeat(999)));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                // A writer may find the file just renamed, after its line is in it.
                scope.spawn(|| (0..500).for_each(|_| drop(append(&path, &line))));
            }
        });
        let text = fs::read_to_string(older(&path)).unwrap();
        assert!((MAX_FILE_BYTES..4 * MAX_FILE_BYTES).contains(&(text.len() as u64)));
        assert!(text.lines().all(|it| it.len() == 999));
    }
}
