//! srun's input, on its way to the tasks that are to have it.
//!
//! It is read as fast as the fastest task takes it. What the others have not yet taken is kept for
//! them, since a task that reads late cannot be told from one that never will.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use slotline_runtime::{descriptors, task};

const CHUNK: usize = 1 << 16;
/// More than this goes to a file.
const KEPT_IN_MEMORY: usize = 4 << 20;

pub(super) struct InputRelay {
    /// None after its end.
    pub(super) source: Option<File>,
    /// Each does not block, and has been given so many bytes.
    pipes: Vec<(File, u64)>,
    /// After a failure they stay open, or the tasks would take it for the end of their input.
    abandoned: Vec<(File, u64)>,
    backlog: Backlog,
}

impl InputRelay {
    pub(super) fn new(source: File) -> Self {
        Self {
            source: Some(source),
            pipes: Vec::new(),
            abandoned: Vec::new(),
            backlog: Backlog::default(),
        }
    }

    pub(super) fn add(&mut self, pipe: File) {
        self.pipes.push((pipe, 0));
    }

    pub(super) fn abandon(&mut self) {
        self.abandoned.append(&mut self.pipes);
    }

    pub(super) fn needs_more(&self) -> bool {
        self.pipes.iter().any(|&(_, given)| given == self.backlog.end())
    }

    pub(super) fn blocked(&self) -> impl Iterator<Item = &File> {
        self.pipes.iter().filter(|&&(_, given)| given < self.backlog.end()).map(|(pipe, _)| pipe)
    }

    /// Call it only when the source is ready, since that one may block.
    pub(super) fn fill(&mut self) -> Result<(), String> {
        let Some(mut source) = self.source.as_ref() else { return Ok(()) };
        let mut buffer = [0; CHUNK];
        match source.read(&mut buffer) {
            Ok(count @ 1..) => return self.backlog.push(&buffer[..count]).map_err(not_kept),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) if !source.is_terminal() && descriptors::is_readable(source) => {
                return Err(format!("Could not read standard input: {}", task::describe(&error)));
            }
            // A terminal that has hung up ends with an error, and so does what nohup leaves.
            Ok(0) | Err(_) => self.source = None,
        }
        Ok(())
    }

    /// Gives each task as much as it will take at once.
    pub(super) fn feed(&mut self) -> Result<(), String> {
        let mut buffer = Vec::new();
        for place in (0..self.pipes.len()).rev() {
            let (pipe, given) = &mut self.pipes[place];
            let bytes = self.backlog.read_at(*given, &mut buffer).map_err(not_kept)?;
            let open = match pipe.write(bytes) {
                Ok(count) => {
                    *given += count as u64;
                    self.source.is_some() || *given < self.backlog.end()
                }
                // Anything else means that the task has closed its input.
                Err(error) => error.kind() == ErrorKind::WouldBlock,
            };
            if !open {
                self.pipes.swap_remove(place);
            }
        }
        let slowest = self.pipes.iter().map(|&(_, given)| given).min();
        self.backlog.forget_before(slowest.unwrap_or(self.backlog.end()));
        Ok(())
    }
}

/// The part of the input that some task still lacks. Places count from the input's start.
#[derive(Default)]
struct Backlog {
    /// The older bytes, in a file with no name, and the place of the first.
    spilled: Option<(File, u64)>,
    recent: VecDeque<u8>,
    recent_start: u64,
}

impl Backlog {
    fn end(&self) -> u64 {
        self.recent_start + self.recent.len() as u64
    }

    fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.recent.len() + bytes.len() > KEPT_IN_MEMORY {
            self.spill()?;
        }
        self.recent.extend(bytes);
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let (file, start) = match &self.spilled {
            Some(spilled) => spilled,
            None => self.spilled.insert((temporary_file()?, self.recent_start)),
        };
        file.write_all_at(self.recent.make_contiguous(), self.recent_start - start)?;
        self.recent_start = self.end();
        self.recent.clear();
        Ok(())
    }

    /// Some of the bytes from this place on.
    fn read_at<'a>(&'a self, place: u64, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        if let Some((file, start)) = self.spilled.as_ref().filter(|_| place < self.recent_start) {
            buffer.resize((self.recent_start - place).min(CHUNK as u64) as usize, 0);
            return file.read_exact_at(buffer, place - start).map(|()| &buffer[..]);
        }
        let (skipped, (front, back)) =
            ((place - self.recent_start) as usize, self.recent.as_slices());
        Ok(if skipped < front.len() { &front[skipped..] } else { &back[skipped - front.len()..] })
    }

    fn forget_before(&mut self, place: u64) {
        if let Some(count) = place.checked_sub(self.recent_start) {
            self.recent.drain(..count as usize);
            (self.spilled, self.recent_start) = (None, place);
        }
    }
}

/// `/tmp` is often in memory, so it is the last choice.
fn temporary_file() -> io::Result<File> {
    let folder = std::env::var_os("TMPDIR").map_or("/var/tmp".into(), PathBuf::from);
    tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile_in("/tmp"))
}

fn not_kept(error: io::Error) -> String {
    format!(
        "Could not keep standard input for the tasks that have not read it: {}. \
         Set TMPDIR, or give it to one task with --input=0",
        task::describe(&error)
    )
}
