//! A file, pipe or terminal that srun writes to.
//!
//! A reader may stall, and srun must go on taking signals. It shares these descriptors with other
//! programs, so it cannot make them non-blocking. A thread therefore does the waiting.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use slotline_runtime::descriptors::{self, Interest, PollSet};
use slotline_runtime::task;

/// With this much unwritten, the tasks are left to wait on their pipes.
const FULL: usize = 256 << 10;

pub(super) struct Sink {
    name: String,
    /// It has no reader to wait for.
    regular: bool,
    shared: Arc<Shared>,
    /// To the thread, which starts with the first bytes.
    queue: OnceCell<mpsc::Sender<Vec<u8>>>,
    reported: Cell<bool>,
}

struct Shared {
    file: File,
    unwritten: AtomicUsize,
    failure: OnceLock<io::Error>,
    progress: Arc<Progress>,
}

impl Sink {
    pub(super) fn new(name: String, file: File, progress: &Arc<Progress>) -> io::Result<Self> {
        let regular = file.metadata()?.is_file();
        let (unwritten, failure, queue, reported) = Default::default();
        let shared = Arc::new(Shared { file, unwritten, failure, progress: progress.clone() });
        Ok(Self { name, regular, shared, queue, reported })
    }

    pub(super) fn file(&self) -> &File {
        &self.shared.file
    }

    /// Never waits for a reader. What goes wrong is kept for [`take_failure`](Self::take_failure).
    pub(super) fn write(&self, bytes: Vec<u8>) {
        if bytes.is_empty() || self.has_failed() {
            return;
        }
        let outcome = if self.regular { self.file().write_all(&bytes) } else { self.send(bytes) };
        outcome.unwrap_or_else(|error| self.shared.fail(error));
    }

    pub(super) fn is_full(&self) -> bool {
        self.shared.unwritten.load(Ordering::SeqCst) >= FULL
    }

    /// Nothing more will come of what it was given.
    pub(super) fn is_idle(&self) -> bool {
        self.shared.unwritten.load(Ordering::SeqCst) == 0 || self.has_failed()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.shared.failure.get().is_some()
    }

    /// Stops waiting for its reader.
    pub(super) fn give_up(&self) {
        if !self.is_idle() {
            self.shared.fail(io::Error::other("nothing is reading it"));
        }
    }

    /// Says, once, why output was lost. A reader that has closed its pipe wants no more.
    pub(super) fn take_failure(&self) -> Option<String> {
        let error = self.shared.failure.get().filter(|it| it.kind() != ErrorKind::BrokenPipe)?;
        (!self.reported.replace(true))
            .then(|| format!("Could not write to {}: {}", self.name, task::describe(error)))
    }

    fn send(&self, bytes: Vec<u8>) -> io::Result<()> {
        let queue = match self.queue.get() {
            Some(queue) => queue,
            None => {
                let (shared, (queue, queued)) = (self.shared.clone(), mpsc::channel());
                std::thread::Builder::new().spawn(move || shared.write_each(queued))?;
                self.queue.get_or_init(|| queue)
            }
        };
        self.shared.unwritten.fetch_add(bytes.len(), Ordering::SeqCst);
        queue.send(bytes).map_err(io::Error::other)
    }
}

impl Shared {
    fn write_each(&self, queued: mpsc::Receiver<Vec<u8>>) {
        for bytes in queued {
            if let Err(error) = Patient(&self.file).write_all(&bytes) {
                return self.fail(error);
            }
            self.unwritten.fetch_sub(bytes.len(), Ordering::SeqCst);
            self.progress.announce();
        }
    }

    /// The first failure is the one that counts.
    fn fail(&self, error: io::Error) {
        self.failure.get_or_init(|| error);
        self.progress.announce();
    }
}

/// A file that another program may have made non-blocking, written as if it were not.
struct Patient<'a>(&'a File);

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let mut waiting = PollSet::default();
                    waiting.add(self.0, Interest::Write, ());
                    waiting.until(None);
                }
                outcome => return outcome,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Readable when some sink has written or failed.
pub(super) struct Progress(io::PipeReader, io::PipeWriter);

impl Progress {
    pub(super) fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        descriptors::set_nonblocking(&reader)?;
        descriptors::set_nonblocking(&writer)?;
        Ok(Self(reader, writer))
    }

    pub(super) fn clear(&self) {
        // It fails only when it is already empty.
        let _ = (&self.0).read(&mut [0; 256]);
    }

    fn announce(&self) {
        // It fails only when it is full, and so readable.
        let _ = (&self.1).write(b"!");
    }
}

impl AsFd for Progress {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
