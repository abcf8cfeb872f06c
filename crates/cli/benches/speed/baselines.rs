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
}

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
        Self { floor: spawn + sync, xargs_rate, spooler: Spooler::measure(folder, jobs) }
    }
}

impl Spooler {
    fn measure(folder: &Path, jobs: u32) -> Option<Self> {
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
        let queue = |job: &str| tsp(&["sh", "-c", job]);
        let start = timing::start(folder, queue, || std::thread::sleep(Duration::from_millis(20)));
        let each =
            |job: &str| (0..jobs).for_each(|_| assert!(queue(job).status().unwrap().success()));
        let rate = timing::rate(folder, jobs, each);
        tsp(&["-K"]).status().unwrap();
        Some(Self { start, rate })
    }
}

impl fmt::Display for Baselines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "The floor is {:.2} ms. xargs runs {:.0} jobs a second. ",
            self.floor * 1e3,
            self.xargs_rate
        )?;
        match self.spooler {
            Some(Spooler { start, rate }) => {
                write!(
                    f,
                    "task-spooler starts a job in {:.1} ms, and runs {rate:.0} a second.",
                    start * 1e3
                )
            }
            None => write!(f, "task-spooler is not installed."),
        }
    }
}
