//! The end of a job's output, read with the viewer's own rights.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use slotline_model::Job;
use slotline_syntax::pattern::{self, Writer};
use slotline_views::phrases::printable;

const BYTES: u64 = 32 << 10;

/// Lines that are safe to show, or one that says why there are none.
pub(super) fn of(job: &Job) -> Vec<String> {
    if job.run.is_none() {
        return vec!["It has not started.".into()];
    }
    if !job.is_batch() {
        return vec!["Its output goes to the srun or salloc that started it.".into()];
    }
    let file = Writer::batch(job).path(&pattern::output_of(job));
    match last_bytes(file.as_path()) {
        Ok(bytes) if bytes.is_empty() => vec![printable(&format!("{file} is empty."))],
        Ok(bytes) => String::from_utf8_lossy(&bytes).lines().map(as_last_drawn).collect(),
        Err(error) => vec![printable(&format!("Cannot read {file}: {error}"))],
    }
}

fn last_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // To open a pipe would wait for a writer, and to read it would take the output away.
    let about = fs::metadata(path)?;
    if !about.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(about.len().saturating_sub(BYTES)))?;
    file.take(BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A progress bar redraws its line after each carriage return.
fn as_last_drawn(line: &str) -> String {
    printable(
        &line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().replace('\t', "    "),
    )
}
