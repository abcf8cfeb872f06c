//! Messages over a Unix socket: a line of JSON each, with descriptors alongside.
//!
//! Nothing here blocks without a deadline, since the other end may be anyone's.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;
use slotline_runtime::descriptors::{self, Interest, PollSet};
use slotline_runtime::sockets;

/// Room for the largest script and environment, whose bytes JSON may spell with six characters.
const MAX_REQUEST_BYTES: usize = 64 << 20;
const MAX_UNCLAIMED_DESCRIPTORS: usize = 16;

pub struct Channel {
    stream: UnixStream,
    limit: usize,
    received: Vec<u8>,
    /// No line ends before this place in `received`.
    searched: usize,
    descriptors: Vec<OwnedFd>,
    unsent: Vec<u8>,
}

impl Channel {
    /// The client's end, which takes answers of any size.
    pub fn client(stream: UnixStream) -> io::Result<Self> {
        Ok(Self { limit: usize::MAX, ..Self::server(stream)? })
    }

    pub fn server(stream: UnixStream) -> io::Result<Self> {
        descriptors::set_nonblocking(&stream)?;
        let (received, descriptors, unsent) = Default::default();
        Ok(Self { stream, limit: MAX_REQUEST_BYTES, received, searched: 0, descriptors, unsent })
    }

    /// Queues a message, and sends as much as will go at once. A peer that has left is noticed by
    /// reading.
    pub fn send_or_queue(&mut self, message: &impl Serialize) {
        let _ = self.queue(message).and_then(|()| self.flush(&[]));
    }

    /// Sends a message whole.
    pub fn send(
        &mut self,
        message: &impl Serialize,
        mut passed: &[BorrowedFd],
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        self.queue(message)?;
        loop {
            if self.flush(passed)? {
                passed = &[];
            }
            if self.unsent.is_empty() {
                return Ok(());
            }
            self.wait(Interest::Write, deadline)?;
        }
    }

    /// Waits until all that was queued has gone.
    pub fn drain(&mut self, deadline: Instant) -> io::Result<()> {
        while !self.unsent.is_empty() {
            self.wait(Interest::Write, Some(deadline))?;
            self.flush(&[])?;
        }
        Ok(())
    }

    /// The next message, if all of it has arrived. A peer that has left is an error.
    pub fn poll<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        // A peer that has left may still have sent something first.
        let _ = self.flush(&[]);
        if self.unsent.len() > self.limit {
            return Err(io::Error::other("it asks, and does not read the answers"));
        }
        let mut buffer = [0; 1 << 14];
        loop {
            if let Some(end) = self.received[self.searched..].iter().position(|&it| it == b'\n') {
                let rest = self.received.split_off(std::mem::take(&mut self.searched) + end + 1);
                let line = std::mem::replace(&mut self.received, rest);
                // As the store reads it, so that each type's decoder is in the program only once.
                return Ok(serde_json::from_str(str::from_utf8(&line).map_err(io::Error::other)?)?);
            }
            self.searched = self.received.len();
            if self.searched > self.limit || self.descriptors.len() > MAX_UNCLAIMED_DESCRIPTORS {
                return Err(io::Error::other(format!("it is over {} MiB", self.limit >> 20)));
            }
            match sockets::receive(&self.stream, &mut buffer, &mut self.descriptors) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.received.extend(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    pub fn receive<T: DeserializeOwned>(&mut self, deadline: Option<Instant>) -> io::Result<T> {
        loop {
            match self.poll()? {
                Some(message) => return Ok(message),
                None => self.wait(Interest::Read, deadline)?,
            }
        }
    }

    /// The oldest descriptor that has come and not been taken.
    pub fn take_descriptor(&mut self) -> Option<OwnedFd> {
        (!self.descriptors.is_empty()).then(|| self.descriptors.remove(0))
    }

    /// Whether a message may be in hand already, which no wait would tell of.
    pub fn has_backlog(&self) -> bool {
        self.searched < self.received.len()
    }

    /// What to wait for before the next [`poll`](Self::poll).
    pub fn interest(&self) -> Interest {
        if self.unsent.is_empty() { Interest::Read } else { Interest::Both }
    }

    fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.unsent, message)?;
        self.unsent.push(b'\n');
        Ok(())
    }

    /// Whether any bytes went, and so the descriptors.
    fn flush(&mut self, passed: &[BorrowedFd]) -> io::Result<bool> {
        if self.unsent.is_empty() {
            return Ok(false);
        }
        match sockets::send(&self.stream, &self.unsent, passed) {
            Ok(count) => Ok(self.unsent.drain(..count).count() > 0),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn wait(&self, interest: Interest, deadline: Option<Instant>) -> io::Result<()> {
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(ErrorKind::TimedOut.into());
        }
        let mut waiting = PollSet::default();
        waiting.add(self, interest, ());
        waiting.until(deadline);
        Ok(())
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
