//! The ways in which things are timed. Times are in seconds.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(900);

/// Runs a command that must succeed, and gives its output.
pub(crate) fn output(command: &mut Command) -> String {
    let done = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().unwrap();
    assert!(done.status.success(), "{command:?} failed");
    String::from_utf8_lossy(&done.stdout).trim().into()
}

pub(crate) fn once<T>(action: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    action();
    began.elapsed().as_secs_f64()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(crate) fn typical<T>(runs: usize, mut action: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| once(&mut action)).collect())
}

/// The ratio of two typical times. They are taken in turns, so that both meet the same conditions.
pub(crate) fn ratio<T>(runs: usize, one: impl Fn() -> T, other: impl Fn() -> T) -> f64 {
    let (ones, others) = (0..runs).map(|_| (once(&one), once(&other))).unzip();
    median(ones) / median(others)
}

pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Jobs a second. `submit` is given a job that appends a byte to a file in its working folder, and
/// the clock stops at the last byte.
pub(crate) fn rate(folder: &Path, jobs: u32, submit: impl FnOnce(&str)) -> f64 {
    let finished = folder.join("finished");
    fs::write(&finished, "").unwrap();
    let seconds = once(|| {
        submit("echo >>finished");
        wait_until(|| fs::metadata(&finished).unwrap().len() >= jobs.into());
    });
    f64::from(jobs) / seconds
}

/// From calling the command that submits a job to the job's first write, on an idle queue.
pub(crate) fn start(folder: &Path, submission: impl Fn(&str) -> Command, settle: impl Fn()) -> f64 {
    let fifo = folder.join("started");
    output(Command::new("mkfifo").arg(&fifo));
    let sample = |_| {
        let began = Instant::now();
        let mut client = submission("echo >started").stdout(Stdio::null()).spawn().unwrap();
        fs::read(&fifo).unwrap();
        let seconds = began.elapsed().as_secs_f64();
        client.wait().unwrap();
        settle();
        seconds
    };
    let typical = median((0..15).map(sample).collect());
    fs::remove_file(fifo).unwrap();
    typical
}
