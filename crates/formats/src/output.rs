//! Output, gathered whole before it is printed so that a slow reader holds nothing up.
//!
//! Off a terminal it is bytes, as Slurm prints them. On one, control characters are escaped,
//! since names and comments come from other users, and states have colours.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use owo_colors::{AnsiColors, Style};

use crate::exit::EarlyExit;

#[derive(Default)]
pub struct Output {
    bytes: Vec<u8>,
    terminal: bool,
    colour: bool,
}

impl Output {
    /// For standard output.
    pub fn new() -> Self {
        Self::for_stream(&io::stdout())
    }

    pub(crate) fn for_stream(stream: &impl IsTerminal) -> Self {
        let terminal = stream.is_terminal();
        let colour = terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { bytes: Vec::new(), terminal, colour }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A value as it may be shown here. The characters in `kept` are left as they are.
    pub(crate) fn safe<'a>(&self, value: &'a [u8], kept: &[char]) -> Cow<'a, [u8]> {
        if !self.terminal {
            return value.into();
        }
        let mut safe = String::new();
        for letter in String::from_utf8_lossy(value).chars() {
            match letter.is_control() && !kept.contains(&letter) {
                true => safe.extend(letter.escape_default()),
                false => safe.push(letter),
            }
        }
        safe.into_bytes().into()
    }

    /// Bytes that are already safe to show.
    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn repeat(&mut self, byte: u8, count: usize) {
        self.bytes.resize(self.bytes.len() + count, byte);
    }

    /// Bytes that are already safe to show, in a colour if this stream has colours.
    #[inline]
    pub fn tinted(&mut self, bytes: &[u8], tint: Option<AnsiColors>) {
        let Some(tint) = tint.filter(|_| self.colour) else { return self.raw(bytes) };
        let text = Style::new().color(tint).style(String::from_utf8_lossy(bytes)).to_string();
        self.raw(text.as_bytes());
    }

    /// Lines of anyone's text, such as a script.
    pub fn passage(&mut self, text: &[u8]) {
        let safe = self.safe(text, &['\n', '\t']);
        self.raw(&safe);
    }

    /// Lines of a log. On a terminal its colours and progress bars work, and nothing else in it does.
    pub fn log(&mut self, text: &[u8]) {
        let escapes = self.terminal;
        for (place, mut part) in text.split(|&byte| escapes && byte == 0x1b).enumerate() {
            let end = part.iter().skip(1).position(|byte| !b"0123456789;".contains(byte));
            match end.map(|end| part.split_at(end + 2)) {
                _ if place == 0 => {}
                Some((style @ [b'[', .., b'm'], rest)) => {
                    if self.colour {
                        self.raw(&[b"\x1b", style].concat());
                    }
                    part = rest;
                }
                _ => self.passage(b"\x1b"),
            }
            let safe = self.safe(part, &['\n', '\t', '\r']);
            self.raw(&safe);
        }
    }

    pub fn text(&mut self, text: impl Display) {
        self.passage(text.to_string().as_bytes());
    }

    pub fn line(&mut self, text: impl Display) {
        self.text(text);
        self.raw(b"\n");
    }

    /// Writes all that has been gathered. A reader that has left ends the command quietly.
    pub fn print(&mut self) -> Result<(), EarlyExit> {
        let mut output = io::stdout().lock();
        match output.write_all(&std::mem::take(&mut self.bytes)).and_then(|()| output.flush()) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(EarlyExit::silent(0)),
            Err(error) => Err(EarlyExit::error(format_args!("cannot write the output: {error}"))),
        }
    }
}

/// Prints one line on standard output.
pub fn print_line(text: impl Display) -> Result<(), EarlyExit> {
    let mut out = Output::new();
    out.line(text);
    out.print()
}

/// Shows a prompt and reads one line. None at the end of the input.
pub fn prompt(prompt: impl Display) -> Result<Option<String>, EarlyExit> {
    let mut out = Output::new();
    out.text(prompt);
    out.print()?;
    let line = io::stdin().lines().next().transpose();
    line.map_err(|error| EarlyExit::error(format_args!("cannot read standard input: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_never_gets_a_users_escape_codes() {
        let mut out = Output { terminal: true, ..Output::default() };
        out.line("a\x1b[2J\u{9b}b\tc");
        assert_eq!(out.bytes(), b"a\\u{1b}[2J\\u{9b}b\tc\n");
        assert_eq!(*Output::default().safe(b"\x1b\xff", &[]), *b"\x1b\xff");
    }
}
