//! Passing a task's output on, in whole lines or with a label.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::rc::Rc;

use slotline_model::RawText;
use slotline_protocol::supervisor::TaskNews;

use super::attached::Attached;
use super::sink::Sink;

/// What a pipe holds. A line that grows past this is passed on in pieces.
const LONGEST_LINE: usize = 1 << 16;

/// One output stream of one task. Dropping it gives the task a broken pipe.
pub(super) struct OutputRelay {
    pub(super) task: u32,
    /// It does not block.
    pub(super) source: File,
    pub(super) sink: Rc<Sink>,
    label: String,
    /// Only whole lines are passed on, so that those of different tasks do not mix.
    by_line: bool,
    held: Vec<u8>,
    /// Who else is shown it, and whether as standard error.
    copies: Option<(Rc<Attached>, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Moved,
    WouldBlock,
    Closed,
}

impl OutputRelay {
    pub(super) fn new(
        task: u32,
        source: File,
        sink: Rc<Sink>,
        label: String,
        by_line: bool,
    ) -> Self {
        Self { task, source, sink, label, by_line, held: Vec::new(), copies: None }
    }

    pub(super) fn copied_to(mut self, attached: &Rc<Attached>, is_error: bool) -> Self {
        self.copies = Some((attached.clone(), is_error));
        self
    }

    /// Passes on what the task has written, up to a pipeful.
    pub(super) fn pump(&mut self) -> Flow {
        self.held.reserve(LONGEST_LINE);
        let flow = match (&self.source).take(LONGEST_LINE as u64).read_to_end(&mut self.held) {
            Ok(LONGEST_LINE) => Flow::Moved,
            Err(error) if error.kind() == ErrorKind::WouldBlock => Flow::WouldBlock,
            // A pseudo-terminal ends with an error.
            Ok(_) | Err(_) => Flow::Closed,
        };
        self.pass_on(if self.by_line { self.whole_lines() } else { self.held.len() });
        flow
    }

    /// How many of the held bytes need not wait for the end of their line.
    fn whole_lines(&self) -> usize {
        let end = self.held.iter().rposition(|&byte| byte == b'\n').map_or(0, |it| it + 1);
        if self.held.len() - end >= LONGEST_LINE { self.held.len() } else { end }
    }

    fn pass_on(&mut self, count: usize) {
        let rest = self.held.split_off(count);
        let text = std::mem::replace(&mut self.held, rest);
        if let Some((attached, is_error)) = self.copies.as_ref().filter(|_| !text.is_empty()) {
            attached.tell(|| TaskNews::Output {
                task: self.task,
                is_error: *is_error,
                text: RawText(text.clone()),
            });
        }
        self.sink.write(if self.label.is_empty() { text } else { self.labelled(&text) });
    }

    fn labelled(&self, text: &[u8]) -> Vec<u8> {
        let mut labelled = Vec::with_capacity(text.len());
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            labelled.extend(self.label.as_bytes().iter().chain(line));
            labelled.extend((!line.ends_with(b"\n")).then_some(b'\n'));
        }
        labelled
    }
}

impl Drop for OutputRelay {
    fn drop(&mut self) {
        self.pass_on(self.held.len());
    }
}
