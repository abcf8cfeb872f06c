//! Looking at the GPUs from a process of its own.
//!
//! A driver can be slow, hang or crash, and its library starts threads. None of that may befall a
//! supervisor, or a command that holds a lock. So this same program is run under another name, and
//! answers each byte on a socket with a [`GpuReport`], on one line.
//!
//! It stays until the socket closes, since it is nobody's child: where the first process of a
//! container reaps no orphans, a process for each report would fill the host with zombies. It forks
//! for each all the same, so that a driver which has been upgraded is loaded afresh.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use slotline_model::{Exit, GpuReport, Seconds};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::detach::{self, Detached};
use slotline_runtime::{children, gpus, signals};

const NAME: &str = "slotline-gpu-probe";
/// Without persistence mode a driver takes seconds to wake each card.
const TIMEOUT: Duration = Duration::from_secs(60);

/// By default it is of the whole host. Its process starts when it is first asked.
#[derive(Default)]
pub struct GpuProbe {
    uuids: Vec<String>,
    socket: Option<UnixStream>,
    request: Option<Request>,
}

struct Request {
    began: Instant,
    /// What has come of the answer, or why none will.
    received: io::Result<Vec<u8>>,
}

impl GpuProbe {
    /// Of only the loads of these cards.
    pub fn of_cards(uuids: Vec<String>) -> Self {
        Self { uuids, ..Self::default() }
    }

    /// Probes the whole host, and waits.
    pub fn run() -> GpuReport {
        let mut probe = Self::default();
        probe.ask();
        loop {
            if let Some(report) = probe.report() {
                return report;
            }
            if let Some((socket, deadline)) = probe.descriptor().zip(probe.deadline()) {
                let left = deadline.saturating_duration_since(Instant::now());
                descriptors::ready_within(&socket, Interest::Read, left);
            }
        }
    }

    /// Asks for a [`report`](Self::report), unless one is coming.
    pub fn ask(&mut self) {
        if self.request.is_none() {
            let received = self.send().map(|()| Vec::new());
            self.request = Some(Request { began: Instant::now(), received });
        }
    }

    pub fn is_asked(&self) -> bool {
        self.request.is_some()
    }

    /// While a report is coming, this is readable when there is more of it.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.socket.as_ref().filter(|_| self.is_asked()).map(AsFd::as_fd)
    }

    /// By when there will be a report, if one was asked for.
    pub fn deadline(&self) -> Option<Instant> {
        let Request { began, received } = self.request.as_ref()?;
        Some(if received.is_ok() { *began + TIMEOUT } else { *began })
    }

    /// The one that was asked for, once it has come. Whatever went wrong is among its faults.
    pub fn report(&mut self) -> Option<GpuReport> {
        let Request { began, received } = self.request.take()?;
        let report = match received.and_then(|bytes| self.receive(bytes)) {
            Ok(line) if line.ends_with(b"\n") => serde_json::from_slice(&line).map_err(Into::into),
            Ok(_) if began.elapsed() >= TIMEOUT => Err(io::ErrorKind::TimedOut.into()),
            Ok(part) => {
                self.request = Some(Request { began, received: Ok(part) });
                return None;
            }
            Err(error) => Err(error),
        };
        let report = report.unwrap_or_else(|error: io::Error| {
            self.socket = None;
            let faults = vec![format!("the probe of the GPUs has failed: {error}")];
            GpuReport { faults, ..GpuReport::default() }
        });
        Some(GpuReport { took: Seconds(began.elapsed().as_secs().cast_signed()), ..report })
    }

    /// A process that has been killed since its last answer is replaced.
    fn send(&mut self) -> io::Result<()> {
        let mut socket = match self.socket.take() {
            Some(it) if !descriptors::ready_within(&it, Interest::HangUp, Duration::ZERO) => it,
            _ => self.spawn()?,
        };
        socket.write_all(b"?")?;
        self.socket = Some(socket);
        Ok(())
    }

    fn spawn(&self) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let arguments =
            [NAME.into()].into_iter().chain(self.uuids.iter().map(Into::into)).collect();
        let (program, environment) = ("/proc/self/exe".as_ref(), std::env::vars_os().collect());
        Detached { program, arguments, environment, passed: vec![theirs.as_fd()] }.start()?;
        ours.set_nonblocking(true)?;
        Ok(ours)
    }

    fn receive(&self, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        match self.socket.as_ref().map_or(Ok(0), |mut socket| socket.read_to_end(&mut bytes)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(bytes),
            Err(error) => Err(error),
            Ok(_) => Err(io::Error::other("it crashed, or was killed")),
        }
    }

    /// In a process that was started as a probe, this never returns.
    pub fn run_if_asked() {
        let mut arguments = std::env::args_os();
        if arguments.next().is_some_and(|name| name == NAME) {
            let uuids = Vec::from_iter(arguments.map(|it| it.to_string_lossy().into_owned()));
            // Whoever asked hears of a failure as a hang-up.
            std::process::exit(answer(&uuids).is_err().into());
        }
    }
}

/// A child returns from this too, once it has written its report.
fn answer(uuids: &[String]) -> io::Result<()> {
    let [socket] = descriptors::inherited().ok_or(io::ErrorKind::InvalidInput)?;
    let mut socket = UnixStream::from(socket);
    while socket.read(&mut [0])? > 0 {
        let Some(child) = detach::fork()? else {
            signals::die_after(TIMEOUT + Duration::from_secs(1));
            let report = if uuids.is_empty() { gpus::probe() } else { gpus::measure(uuids) };
            return socket.write_all((serde_json::to_string(&report)? + "\n").as_bytes());
        };
        if children::reap(child).0 != Exit::SUCCESS {
            break;
        }
    }
    Ok(())
}
