//! Passing bytes between srun's own streams and its tasks'.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::rc::Rc;

/// A line that grows past this is passed on in pieces.
const LONGEST_LINE: usize = 1 << 16;
/// How far one task may fall behind another in reading their input.
const LARGEST_BACKLOG: usize = 16 << 20;

/// One output stream of one task.
pub(super) struct OutputRelay {
    /// It does not block.
    pub(super) source: File,
    sink: Rc<File>,
    label: String,
    /// Only whole lines are passed on, so that those of different tasks do not mix.
    by_line: bool,
    held: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Moved,
    WouldBlock,
    Closed,
}

impl OutputRelay {
    pub(super) fn new(source: File, sink: Rc<File>, label: String, by_line: bool) -> Self {
        Self { source, sink, label, by_line, held: Vec::new() }
    }

    /// Closing it after a failure to write gives the task the broken pipe.
    pub(super) fn pump(&mut self) -> Flow {
        let mut buffer = [0; LONGEST_LINE];
        match self.source.read(&mut buffer) {
            Ok(count @ 1..) => self.held.extend(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Flow::WouldBlock,
            _ => return Flow::Closed,
        }
        let lines_end = self.held.iter().rposition(|&byte| byte == b'\n').map_or(0, |it| it + 1);
        let whole = !self.by_line || self.held.len() - lines_end >= LONGEST_LINE;
        self.pass_on(if whole { self.held.len() } else { lines_end })
    }

    fn pass_on(&mut self, count: usize) -> Flow {
        let mut text = Vec::with_capacity(count);
        for line in self.held[..count].split_inclusive(|&byte| byte == b'\n') {
            text.extend(self.label.as_bytes().iter().chain(line));
            if !self.label.is_empty() && !line.ends_with(b"\n") {
                text.push(b'\n');
            }
        }
        self.held.drain(..count);
        (&*self.sink).write_all(&text).map_or(Flow::Closed, |()| Flow::Moved)
    }
}

impl Drop for OutputRelay {
    fn drop(&mut self) {
        self.pass_on(self.held.len());
    }
}

/// srun's input, on its way to the tasks that are to have it.
pub(super) struct InputRelay {
    /// None after its end.
    pub(super) source: Option<File>,
    /// Each does not block, and has what it is still to be given.
    sinks: Vec<(File, Vec<u8>)>,
}

impl InputRelay {
    pub(super) fn new(source: File) -> Self {
        Self { source: Some(source), sinks: Vec::new() }
    }

    pub(super) fn add(&mut self, sink: File) {
        self.sinks.push((sink, Vec::new()));
    }

    pub(super) fn needs_more(&self) -> bool {
        self.sinks.iter().any(|(_, backlog)| backlog.is_empty())
            && self.sinks.iter().all(|(_, backlog)| backlog.len() < LARGEST_BACKLOG)
    }

    pub(super) fn blocked(&self) -> impl Iterator<Item = &File> {
        self.sinks.iter().filter(|(_, backlog)| !backlog.is_empty()).map(|(sink, _)| sink)
    }

    /// Call it only when the source is ready, since that one does block.
    pub(super) fn fill(&mut self) {
        let mut buffer = [0; LONGEST_LINE];
        match self.source.as_ref().map(|mut source| source.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => {
                self.sinks.iter_mut().for_each(|it| it.1.extend(&buffer[..count]))
            }
            _ => self.source = None,
        }
    }

    pub(super) fn feed(&mut self) {
        self.sinks.retain_mut(|(sink, backlog)| {
            match sink.write(backlog) {
                Ok(count) => drop(backlog.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => return false,
            }
            self.source.is_some() || !backlog.is_empty()
        });
    }
}
