//! A job's output files, read with the viewer's own rights.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use slotline_model::{Job, RawText, Uid};
use slotline_runtime::users;
use slotline_syntax::pattern::{self, Writer};

/// Why a job's output is not for the viewer to see, if it is not.
pub(super) fn obstacle(job: &Job) -> Option<&'static str> {
    if ![job.owner.uid, Uid::ROOT].contains(&users::current_uid()) {
        return Some("It is another user's job.");
    }
    (!job.is_batch()).then_some("Its output goes to the srun or salloc that started it.")
}

/// That of its standard output, and that of its errors if it is another.
pub(super) fn paths(job: &Job) -> (RawText, Option<RawText>) {
    let writer = Writer::batch(job);
    let output = writer.path(&pattern::output_of(job));
    let errors = job.details.stderr.as_ref().map(|it| writer.path(it)).filter(|it| *it != output);
    (output, errors)
}

/// With its length and when it was last written.
pub(super) fn open(path: &Path) -> io::Result<(File, u64, i64)> {
    // To open a pipe would wait for a writer, and to read it would take the output away.
    let about = fs::metadata(path)?;
    if !about.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    Ok((File::open(path)?, about.len(), about.mtime()))
}

/// At most so many bytes from this offset.
pub(super) fn read(file: &mut File, from: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(from))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
