//! Looking at the GPUs from a process of its own.
//!
//! A driver can be slow, hang or crash, and its library starts threads. None of that may befall a
//! supervisor, or a command that holds a lock. So this same program is run under another name, and
//! writes one [`GpuReport`] to a pipe.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use slotline_model::GpuReport;
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::detach::Detached;
use slotline_runtime::{gpus, signals};

const NAME: &str = "slotline-gpu-probe";
/// Without persistence mode a driver takes seconds to wake each card.
const TIMEOUT: Duration = Duration::from_secs(60);

/// A probe that is under way. Its descriptor is readable when there is more of the report.
pub struct GpuProbe {
    pipe: PipeReader,
    received: Vec<u8>,
    deadline: Instant,
}

impl GpuProbe {
    /// Of the loads of the cards with these UUIDs or, with none, of the whole host. One that cannot
    /// be started has its report at once, with the cause as a fault.
    pub fn start(uuids: &[String]) -> Result<Self, GpuReport> {
        Self::spawn(uuids)
            .map_err(|error| failed(format!("cannot start a probe of the GPUs: {error}")))
    }

    fn spawn(uuids: &[String]) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        let arguments = [NAME.into()].into_iter().chain(uuids.iter().map(Into::into)).collect();
        let (program, environment) = ("/proc/self/exe".as_ref(), std::env::vars_os().collect());
        Detached { program, arguments, environment, passed: vec![writer.as_fd()] }.start()?;
        Ok(Self { pipe, received: Vec::new(), deadline: Instant::now() + TIMEOUT })
    }

    /// Probes the whole host, and waits. Whatever goes wrong is among the report's faults.
    pub fn run() -> GpuReport {
        let mut probe = match Self::start(&[]) {
            Ok(probe) => probe,
            Err(report) => return report,
        };
        loop {
            let left = probe.deadline.saturating_duration_since(Instant::now());
            descriptors::ready_within(&probe, Interest::Read, left);
            if let Some(report) = probe.report() {
                return report;
            }
        }
    }

    /// When it is given up.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Reads what has come, without waiting. None if more is to come.
    pub fn report(&mut self) -> Option<GpuReport> {
        let mut buffer = [0; 4096];
        while descriptors::ready_within(self, Interest::Read, Duration::ZERO) {
            match self.pipe.read(&mut buffer) {
                Ok(0) => {
                    let died = |_| failed("the probe of the GPUs died in their driver".into());
                    return Some(serde_json::from_slice(&self.received).unwrap_or_else(died));
                }
                Ok(count) => self.received.extend(&buffer[..count]),
                Err(error) => return Some(failed(format!("cannot hear the GPUs' probe: {error}"))),
            }
        }
        let silent = || failed(format!("the GPUs' driver has not answered in {TIMEOUT:?}"));
        (self.deadline <= Instant::now()).then(silent)
    }

    /// In a process that was started as a probe, this never returns.
    pub fn run_if_asked() {
        let mut arguments = std::env::args_os();
        if arguments.next().is_some_and(|name| name == NAME) {
            let uuids = Vec::from_iter(arguments.map(|it| it.to_string_lossy().into_owned()));
            // Whoever asked hears of a failure as a report that is cut short.
            std::process::exit(answer(&uuids).is_err().into());
        }
    }
}

impl AsFd for GpuProbe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

fn answer(uuids: &[String]) -> io::Result<()> {
    let [pipe] = descriptors::inherited().ok_or(io::ErrorKind::InvalidInput)?;
    signals::die_after(TIMEOUT + Duration::from_secs(1));
    let report = if uuids.is_empty() { gpus::probe() } else { gpus::measure(uuids) };
    File::from(pipe).write_all(&serde_json::to_vec(&report)?)
}

fn failed(fault: String) -> GpuReport {
    GpuReport { faults: vec![fault], ..GpuReport::default() }
}
