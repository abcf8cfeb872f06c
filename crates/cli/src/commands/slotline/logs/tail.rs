//! The end of a job's output, as lines that are safe to show.

use std::io;

use slotline_model::{Job, RawText};
use slotline_views::phrases::printable;

use super::file;

const BYTES: u64 = 32 << 10;

/// Its output's, or one line that says why there are none.
pub(in super::super) fn of(job: &Job) -> Vec<String> {
    if let Some(why) = job.run.is_none().then_some("It has not started.").or(file::obstacle(job)) {
        return vec![why.into()];
    }
    let ((output, errors), mut shown) = (file::paths(job), Vec::new());
    for path in [output].into_iter().chain(errors) {
        match lines(&path) {
            Ok(lines) if lines.is_empty() => shown.push(printable(&format!("{path} is empty."))),
            Ok(lines) => shown.extend(lines),
            Err(error) => shown.push(printable(&format!("Cannot read {path}: {error}"))),
        }
    }
    shown
}

/// The file that best tells why a job failed, and its lines. None if there is none to show.
pub(in super::super) fn last_words(job: &Job) -> Option<(RawText, Vec<String>)> {
    job.run.as_ref().filter(|_| file::obstacle(job).is_none())?;
    let (output, errors) = file::paths(job);
    // A log may have been deleted, or been /dev/null. The failure is told without it.
    let read = |path| Some((lines(&path).ok()?, path)).filter(|(lines, _)| !lines.is_empty());
    errors.into_iter().chain([output]).find_map(read).map(|(lines, path)| (path, lines))
}

fn lines(path: &RawText) -> io::Result<Vec<String>> {
    let (mut file, length, _) = file::open(path.as_path())?;
    let bytes = file::read(&mut file, length.saturating_sub(BYTES), BYTES)?;
    Ok(String::from_utf8_lossy(&bytes).lines().map(as_last_drawn).collect())
}

/// A progress bar redraws its line after each carriage return.
fn as_last_drawn(line: &str) -> String {
    printable(
        &line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().replace('\t', "    "),
    )
}
