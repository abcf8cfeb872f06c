//! slotline setup: makes this host a shared cluster. It first lists what is to be done, so that a
//! dry run, a second run and the report are all that same list.

mod change;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use slotline_controller::host::{
    DetectedHost, GpuProbe, SHARED_CONFIG, SHARED_SOCKET, SHARED_STATE,
};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_model::{Gpu, GpuVendor, Uid};
use slotline_runtime::{logind, systemd, users};

use self::change::Change;
use crate::commands::SLURM_NAMES;
use crate::program::SLURM_PROGRAM;

const UNIT_FOLDER: &str = "/etc/systemd/system";
const LOCAL_COMMANDS: &str = "/usr/local/bin";
const UNITS: [(&str, &str); 3] = [
    ("slotline.socket", include_str!("slotline.socket")),
    ("slotline.service", include_str!("slotline.service")),
    ("slotline-resume.service", include_str!("slotline-resume.service")),
];
const ENABLED: [&str; 2] = ["slotline.socket", "slotline-resume.service"];

const PREAMBLE: &str = "# Slotline's configuration. After an edit, run `scontrol reconfigure`.\n\n";
const FAIR_SHARE: &str = "
# Whoever has used least of late goes first, and waiting counts for a little.
PriorityType=priority/multifactor
PriorityWeightFairshare=10000
PriorityWeightAge=1000
PriorityDecayHalfLife=7-0
";
const CGROUP_CONF: &str = "\
# Each job is held to the CPUs, memory and GPUs that it was given.
ConstrainCores=yes
ConstrainRAMSpace=yes
ConstrainSwapSpace=yes
ConstrainDevices=yes
";

const LOGIND_FILE: &str = "/etc/systemd/logind.conf.d/slotline.conf";
const LOGIND_CONF: &str = "\
# Jobs run on after their user logs out, and must keep their shared memory and semaphores.
[Login]
RemoveIPC=no
";

/// Share this host among its users: write a configuration, and install and start the units
#[derive(Args)]
pub(super) struct Setup {
    /// Say what would be done, show the files, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Stop and remove the units; the configuration and the history stay
    #[arg(long)]
    undo: bool,
}

impl Setup {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        if !self.dry_run && users::current_uid() != Uid::ROOT {
            return Err(EarlyExit::error(
                "setup needs root. Without it, each user has a personal cluster.",
            ));
        }
        if !self.dry_run && !systemd::is_running() {
            return Err(EarlyExit::error("setup needs systemd, which is not running this host."));
        }
        for change in if self.undo { removal() } else { installation()? } {
            change.carry_out(self.dry_run)?;
        }
        match (self.dry_run, self.undo) {
            (true, _) => Ok(()),
            (false, true) => print_line(format_args!(
                "Kept {SHARED_CONFIG} and the history in {SHARED_STATE}. Running jobs go on."
            )),
            (false, false) => print_line(format_args!(
                "Every user can now submit through {SHARED_SOCKET}. Check with: slotline doctor"
            )),
        }
    }
}

fn installation() -> Result<Vec<Change>, EarlyExit> {
    let program = std::env::current_exe()
        .map_err(|error| EarlyExit::error(format_args!("cannot find this program: {error}")))?;
    let (mut changes, mut folder) = (Vec::new(), program.parent().unwrap_or(&program));
    if !is_roots_alone(&program) {
        let local = |name| Path::new(LOCAL_COMMANDS).join(name);
        changes.push(Change::Copy(program.clone(), local("slotline")));
        changes.push(Change::Copy(folder.join("sbatch"), local(SLURM_PROGRAM)));
        changes.extend(SLURM_NAMES.iter().map(|&name| Change::Link(SLURM_PROGRAM, local(name))));
        folder = Path::new(LOCAL_COMMANDS);
    }
    let beside = |name| Path::new(SHARED_CONFIG).with_file_name(name);
    if Path::new(SHARED_CONFIG).exists() {
        changes.push(Change::Keep(SHARED_CONFIG.into()));
    } else {
        changes.push(Change::Write(beside("cgroup.conf"), CGROUP_CONF.into()));
        let cards = cards()?;
        let library = cards.iter().map(|card| card.vendor).all_equal_value().map(|it| match it {
            GpuVendor::Nvidia => "nvml",
            GpuVendor::Amd => "rsmi",
        });
        changes.extend(
            library.map(|it| Change::Write(beside("gres.conf"), format!("AutoDetect={it}\n"))),
        );
        changes.push(Change::Write(
            SHARED_CONFIG.into(),
            [PREAMBLE, &DetectedHost::find(None).slurm_conf_with(&cards), FAIR_SHARE].concat(),
        ));
    }
    let commands = format!("{}/", folder.display());
    changes.extend(
        UNITS.map(|(name, text)| Change::Write(unit(name), text.replace("/usr/bin/", &commands))),
    );
    changes.push(Change::Write(LOGIND_FILE.into(), LOGIND_CONF.into()));
    changes.extend(reload_logind());
    changes.push(Change::Systemctl(vec!["daemon-reload"]));
    changes.push(Change::Systemctl([&["enable", "--now"][..], &ENABLED].concat()));
    Ok(changes)
}

/// A file that was written while a driver fails would lack its cards for good.
fn cards() -> Result<Vec<Gpu>, EarlyExit> {
    let report = GpuProbe::run();
    match report.faults.first() {
        None => Ok(report.cards),
        Some(fault) => Err(EarlyExit::error(format_args!(
            "cannot list this host's GPUs: {fault}. Mend that, or write {SHARED_CONFIG} yourself."
        ))),
    }
}

fn removal() -> Vec<Change> {
    let installed: Vec<_> = UNITS
        .iter()
        .map(|(name, _)| unit(name))
        .chain([LOGIND_FILE.into()])
        .filter(|path| path.exists())
        .collect();
    let stop = (!installed.is_empty())
        .then(|| Change::Systemctl([&["disable", "--now"][..], &ENABLED].concat()));
    stop.into_iter()
        .chain(installed.into_iter().map(Change::Remove))
        .chain(reload_logind())
        .chain([Change::Systemctl(vec!["daemon-reload"])])
        .collect()
}

/// Older releases of its unit have no reload, and a restart can end graphical sessions.
fn reload_logind() -> Option<Change> {
    let words = vec!["kill", "--signal=HUP", "systemd-logind.service"];
    logind::is_running().then_some(Change::Systemctl(words))
}

fn unit(name: &str) -> PathBuf {
    Path::new(UNIT_FOLDER).join(name)
}

/// Root will run this program for anyone, so nobody else may be able to replace it, and all must be
/// able to reach it. A copy in someone's home is neither.
fn is_roots_alone(program: &Path) -> bool {
    let safe = |it: fs::Metadata| it.uid() == 0 && it.mode() & 0o023 == 0o001;
    program.ancestors().all(|path| fs::metadata(path).is_ok_and(safe))
}
