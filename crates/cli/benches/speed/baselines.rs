//! What the host does with no scheduler, or with the smallest.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::cluster::CPUS;
use crate::timing::{self, output};

pub(crate) struct Baselines {
    /// One process and one synced write: the least that a durable submission can take.
    pub floor: f64,
    pub xargs_rate: f64,
    /// None if task-spooler is not installed.
    pub spooler: Option<Spooler>,
    pub pueue: Option<Spooler>,
}

/// A queue that has a daemon, and knows nothing of resources.
pub(crate) struct Spooler {
    pub start: f64,
    pub rate: f64,
}

impl Baselines {
    pub(crate) fn measure(folder: &Path, jobs: u32) -> Self {
        eprintln!("timing the baselines");
        let mut file = File::create(folder.join("synced")).unwrap();
        let sync =
            timing::typical(100, || file.write_all(&[0; 4096]).and(file.sync_data()).unwrap());
        let spawn = timing::typical(100, || output(&mut Command::new("true")));
        fs::write(folder.join("lines"), "x\n".repeat(jobs as usize)).unwrap();
        let xargs_rate = timing::rate(folder, jobs, |job| {
            let mut xargs = Command::new("xargs");
            output(xargs.args(["-a", "lines", "-P", &CPUS.to_string(), "-I{}", "sh", "-c", job]));
        });
        let (spooler, pueue) = (Spooler::task_spooler(folder, jobs), Spooler::pueue(folder, jobs));
        Self { floor: spawn + sync, xargs_rate, spooler, pueue }
    }
}

impl Spooler {
    fn task_spooler(folder: &Path, jobs: u32) -> Option<Self> {
        // Its clients stay behind to run their jobs, so their output cannot be waited for.
        let tsp = |words: &[&str]| {
            let mut tsp = Command::new("tsp");
            tsp.args(words)
                .env("TS_SOCKET", "tsp.socket")
                .env("TMPDIR", folder)
                .stdout(Stdio::null());
            tsp
        };
        // Where task-spooler is not installed, there is no such baseline.
        tsp(&["-S", &CPUS.to_string()]).status().ok()?;
        let figures = Self::measure(folder, jobs, |job| tsp(&["sh", "-c", job]));
        tsp(&["-K"]).status().unwrap();
        Some(figures)
    }

    fn pueue(folder: &Path, jobs: u32) -> Option<Self> {
        let command = |name, words: &[&str]| {
            let mut command = Command::new(name);
            command.args(words).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
            command.env("HOME", folder).stdout(Stdio::null()).stderr(Stdio::null());
            command
        };
        let mut daemon = command("pueued", &[]).spawn().ok()?;
        let slots = CPUS.to_string();
        timing::wait_until(|| command("pueue", &["parallel", &slots]).status().unwrap().success());
        // It runs few jobs a second.
        let figures = Self::measure(folder, jobs / 5, |job| command("pueue", &["add", job]));
        daemon.kill().and_then(|()| daemon.wait()).unwrap();
        Some(figures)
    }

    fn measure(folder: &Path, jobs: u32, queue: impl Fn(&str) -> Command) -> Self {
        let start = timing::start(folder, &queue, || std::thread::sleep(Duration::from_millis(20)));
        let each =
            |job: &str| (0..jobs).for_each(|_| assert!(queue(job).status().unwrap().success()));
        Self { start, rate: timing::rate(folder, jobs, each) }
    }
}

impl fmt::Display for Baselines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (floor, rate) = (self.floor * 1e3, self.xargs_rate);
        write!(f, "The floor is {floor:.2} ms. xargs runs {rate:.0} jobs a second.")?;
        for (name, peer) in [("task-spooler", &self.spooler), ("pueue", &self.pueue)] {
            match peer {
                Some(Spooler { start, rate }) => {
                    let start = start * 1e3;
                    write!(
                        f,
                        " {name} starts a job in {start:.1} ms, and runs {rate:.0} a second."
                    )?
                }
                None => write!(f, " {name} is not installed.")?,
            }
        }
        Ok(())
    }
}
