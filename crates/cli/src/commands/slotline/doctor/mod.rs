//! slotline doctor: how this cluster is set up, what is wrong with it, and the fix.

mod enforcement;
mod gpus;
mod policy;

use std::fmt::Display;
use std::path::Path;

use clap::Args;
use itertools::Itertools;
use slotline_controller::attempts::KILL_TASK_FAILED;
use slotline_controller::host::{Client, DetectedHost, Location, Service, StateDir, log};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_model::{Config, Hold, Job, JobState, Seconds, Status, Uid};
use slotline_protocol::{
    ClusterView, DescribeAccounts, DescribeCluster, JobFilter, ListJobs, Refusal,
};
use slotline_runtime::{host, logind, systemd, users};
use slotline_syntax::conf::Source;

/// How far back the log is shown, and how many of its lines.
const RECENT: Seconds = Seconds(24 * 60 * 60);
const SHOWN_FAILURES: usize = 10;
/// A job that has had its resources for so long should have a supervisor.
const LAUNCH_TIME: Seconds = Seconds(10);

/// Check the set-up: the mode, the store, what is enforced, and settings that have no effect
#[derive(Args)]
pub(super) struct Doctor {}

struct Findings {
    out: Output,
    problems: u32,
    shared: bool,
}

impl Doctor {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let mut findings = Findings { out: Output::new(), problems: 0, shared: false };
        match findings.examine() {
            Ok(()) => {}
            Err(Refusal::BadSetting(cause)) => findings.problem(cause, "Correct that line."),
            Err(refusal) if findings.shared => {
                findings.problem(refusal, "systemctl status slotline.socket");
            }
            // A personal cluster's refusal names its own way out.
            Err(refusal) => findings.fault(refusal),
        }
        findings.out.line(match findings.problems {
            0 => "\nNo problem was found.".into(),
            count => format!("\nProblems found: {count}"),
        });
        findings.out.print()?;
        Err(EarlyExit::silent((findings.problems > 0).into()))
    }
}

impl Findings {
    fn fact(&mut self, subject: &str, text: impl Display) {
        self.out.line(format_args!("{subject:<15}{text}"));
    }

    fn fault(&mut self, cause: impl Display) {
        self.problems += 1;
        self.fact("PROBLEM", cause);
    }

    fn problem(&mut self, cause: impl Display, fix: impl Display) {
        self.fault(cause);
        self.fact("  fix", fix);
    }

    fn examine(&mut self) -> Result<(), Refusal> {
        self.shared = match Location::find()? {
            Location::Shared(socket) => {
                self.fact("Mode", format_args!("shared, through {}", socket.display()));
                true
            }
            Location::Personal(..) => {
                self.fact(
                    "Mode",
                    format_args!("personal: every job runs as {}", users::current()?.name),
                );
                false
            }
        };
        let mut client = Client::connect()?;
        let described = client.call(DescribeCluster);
        // The log is most wanted when the store does not answer.
        client.state_dir().into_iter().for_each(|state_dir| self.state(state_dir));
        let described = described?;
        self.unkillable(&described);
        self.gpus(&described);
        let config = described.header.config;
        self.store()?;
        self.launches(&mut client)?;
        self.configuration(&config)?;
        self.policy(&config, &client.call(DescribeAccounts)?.accounts);
        if systemd::is_running() {
            self.scopes(&config);
            self.logout();
        }
        self.enforcement(&config);
        Ok(())
    }

    fn scopes(&mut self, config: &Config) {
        if !systemd::gives_scopes(self.shared) {
            return;
        }
        if let Err(error) = systemd::ping(self.shared) {
            self.problem(
                format_args!("systemd cannot be reached: {error}. Jobs get no scope of their own"),
                if self.shared { "systemctl start dbus" } else { "systemctl --user start dbus" },
            );
        }
        let most = systemd::USER_MANAGER_STOP_TIMEOUT.as_secs();
        if !self.shared && config.execution.kill_wait.unsigned() >= most {
            self.fact("Shutdown", format_args!("user@.service cuts KillWait short at {most} s"));
            self.fact("  to change", "raise TimeoutStopSec with sudo systemctl edit user@.service");
        }
    }

    fn logout(&mut self) {
        match logind::logout_risk(self.shared) {
            _ if self.shared && logind::removes_ipc() => self.problem(
                "logind deletes a job's shared memory when its user logs out (RemoveIPC)",
                "sudo slotline setup",
            ),
            Some(risk) => self.problem(risk.consequence(), risk.remedy(self.shared)),
            None => self.fact("Logout", "jobs outlive it"),
        }
    }

    fn state(&mut self, state_dir: &StateDir) {
        let folder = state_dir.path.as_path();
        self.fact("State", folder.display());
        if host::forbids_programs(folder) {
            self.problem(
                "it is mounted noexec, and batch scripts are run from there",
                "Name another folder in SLOTLINE_STATE or StateSaveLocation.",
            );
        }
        if host::is_full(folder) {
            self.problem("its disk is full, so no job can be launched", "Free some space there.");
        }
        self.failures(state_dir);
    }

    /// What has failed is no problem in itself: it may have been mended since.
    fn failures(&mut self, state_dir: &StateDir) {
        let file = state_dir.log();
        match log::lines_since(state_dir, host::now() - RECENT) {
            Err(error) => self.fact("Log", format_args!("cannot read {}: {error}", file.display())),
            Ok(lines) if lines.is_empty() => self.fact("Log", "no failure in the last day"),
            Ok(lines) => {
                self.fact(
                    "Log",
                    format_args!(
                        "failures in the last day: {}, in {}",
                        lines.len(),
                        file.display()
                    ),
                );
                lines.iter().tail(SHOWN_FAILURES).for_each(|line| self.fact("", line));
            }
        }
    }

    fn launches(&mut self, client: &mut Client) -> Result<(), Refusal> {
        let filter =
            JobFilter { statuses: vec![Status::Pending, Status::Running], ..JobFilter::default() };
        let list = client.call(ListJobs { filter, steps: false, unplanned: true })?;
        let ids = |test: &dyn Fn(&Job) -> bool| {
            list.jobs
                .iter()
                .filter(|it| test(&it.job))
                .map(|it| it.job.id)
                .take(SHOWN_FAILURES)
                .join(",")
        };
        let held = ids(&|job| job.hold == Some(Hold::LaunchFailed));
        if !held.is_empty() {
            self.problem(
                format_args!("jobs are held because their launch failed: {held}"),
                format_args!("Mend what the log names, then: scontrol release {held}"),
            );
        }
        let elsewhere = ids(&|job| job.hold == Some(Hold::SubmittedElsewhere));
        if !elsewhere.is_empty() {
            self.problem(
                format_args!("jobs cannot be started from here as they were submitted: {elsewhere}"),
                format_args!(
                    "Run squeue where they were, or: SLOTLINE_RUN_HERE=1 scontrol release {elsewhere}"
                ),
            );
        }
        let overdue = |job: &Job| job.elapsed(list.header.now) > LAUNCH_TIME;
        let stuck = ids(&|job| job.state == JobState::Starting && overdue(job));
        if !stuck.is_empty() {
            self.problem(
                format_args!("jobs have their resources and no supervisor: {stuck}"),
                "Mend what the log names. They are launched again by themselves.",
            );
        }
        Ok(())
    }

    fn unkillable(&mut self, cluster: &ClusterView) {
        for (node, view) in cluster.header.config.nodes.iter().zip(&cluster.nodes) {
            let outage = view.outage.as_ref().filter(|it| it.reason.starts_with(KILL_TASK_FAILED));
            let Some(outage) = outage else { continue };
            self.problem(
                format_args!("{} is drained: {}", node.name, outage.reason),
                format_args!(
                    "Free or reboot what it is stuck in, then: scontrol update NodeName={} State=RESUME",
                    node.name
                ),
            );
        }
    }

    fn store(&mut self) -> Result<(), Refusal> {
        if self.shared && users::current_uid() != Uid::ROOT {
            self.fact("Store", "it answers; only root can check it through");
            return Ok(());
        }
        match Service::local()?.store_problems()?.first() {
            None => self.fact("Store", "sound"),
            Some(damage) => self.problem(
                format_args!("the store is damaged: {damage}"),
                "Go back to a backup with slotline restore FILE.",
            ),
        }
        Ok(())
    }

    fn configuration(&mut self, config: &Config) -> Result<(), Refusal> {
        let Some(file) = &config.origin.file else {
            self.fact("Configuration", "detected from this host");
            return Ok(());
        };
        self.fact("Configuration", file);
        let bad =
            |problem: slotline_syntax::conf::Problem| Refusal::BadSetting(problem.to_string());
        let source = Source::read(Path::new(file)).map_err(bad)?;
        let loaded = match source.defines_nodes() {
            true => source.load(host::now()),
            false => DetectedHost::find(None).load(Some(&source), host::now()),
        };
        for warning in loaded.map_err(bad)?.warnings {
            self.problem(warning, "Remove it.");
        }
        if source.fingerprint() != config.origin.fingerprint {
            self.problem("it has been edited since it was put in force", "scontrol reconfigure");
        }
        Ok(())
    }
}
