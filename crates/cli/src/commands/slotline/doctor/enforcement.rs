//! What the kernel holds jobs to. Each constraint that is asked for is tried, and not inferred.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use slotline_controller::host::SHARED_CONFIG;
use slotline_model::{CgroupVersion, Config, Uid};
use slotline_runtime::cgroup::{Constraint, Hierarchy};
use slotline_runtime::processes::Mark;
use slotline_runtime::yielding::CPU_WEIGHT;
use slotline_runtime::{host, systemd, users};

use super::Findings;

impl Findings {
    /// It comes last, since it moves this process to where a supervisor would be.
    pub(super) fn enforcement(&mut self, config: &Config) {
        self.fact("Time limits", "enforced");
        let execution = &config.execution;
        let rules = execution.confinement.clone().unwrap_or_default();
        let place =
            self.supervisors_place(execution.yields).map(|()| Hierarchy::find(rules.version));
        let has_gpus = config.gpu_devices().next().is_some();
        let constraints = [
            Some(("CPUs", "ConstrainCores", rules.cores, Constraint::Cpus)),
            Some(("Memory", "ConstrainRAMSpace", rules.memory, Constraint::Memory)),
            host::has_swap().then_some((
                "Swap",
                "ConstrainSwapSpace",
                rules.swap,
                Constraint::Swap,
            )),
            has_gpus.then_some(("GPUs", "ConstrainDevices", rules.devices, Constraint::Devices)),
        ];
        for (subject, key, asked, constraint) in constraints.into_iter().flatten() {
            let tried = asked.then(|| place.as_ref().map(|it| constraint.prove(it)));
            match tried {
                None => self.not_asked(subject, key, constraint, config),
                Some(Err(why)) => self.fact(subject, format_args!("{key} is set, and {why}")),
                Some(Ok(Ok(version))) => self.held(subject, version, constraint, config),
                Some(Ok(Err(error))) => self.problem(
                    format_args!("{key} is set, and not enforced: {error}"),
                    self.remedy(constraint, &error),
                ),
            }
        }
        self.desktop(config, place.ok().as_ref());
    }

    /// Fails with the reason if this process cannot stand for a supervisor.
    fn supervisors_place(&self, yields: bool) -> Result<(), &'static str> {
        if self.shared && users::current_uid() != Uid::ROOT {
            return Err("only root can try it");
        }
        if Mark::current().is_some() {
            return Err("can be tried only from outside a job");
        }
        systemd::leave_callers_unit(self.shared, Duration::ZERO, yields);
        Ok(())
    }

    /// The kernel has held a trial to it, which is not always enough.
    fn held(
        &mut self,
        subject: &str,
        version: CgroupVersion,
        constraint: Constraint,
        config: &Config,
    ) {
        let unfenced = config.gpu_devices().find(|(_, gpu)| config.files_of(gpu).is_empty());
        if let (Constraint::Devices, Some((node, gpu))) = (constraint, unfenced) {
            return self.problem(
                format_args!(
                    "ConstrainDevices is set, and GPU {} of {} has no file to deny",
                    gpu.index, node.name
                ),
                "Name its File in gres.conf.",
            );
        }
        self.fact(subject, format_args!("enforced by cgroup {version:?}: a trial was held to it"));
        if constraint == Constraint::Cpus && !config.nodes_fit_host() {
            self.fact("", "the nodes have more CPUs than the host, so jobs may share them");
        }
    }

    fn not_asked(&mut self, subject: &str, key: &str, constraint: Constraint, config: &Config) {
        let state = match constraint {
            Constraint::Memory if config.execution.over_memory_kill => {
                return self.fact(subject, "enforced by polling");
            }
            Constraint::Cpus if config.execution.affinity.enabled => {
                "bound by task/affinity, which a job can undo"
            }
            Constraint::Swap => "a job may use any amount",
            _ => "counted by the scheduler, and not enforced",
        };
        self.fact(subject, state);
        let usual = if self.shared { SHARED_CONFIG } else { "slurm.conf" };
        let file = Path::new(config.origin.file.as_deref().unwrap_or(usual));
        let file = file.with_file_name("cgroup.conf");
        self.fact("  to change", format_args!("{key}=yes in {}", file.display()));
    }

    fn remedy(&self, constraint: Constraint, error: &io::Error) -> String {
        let is_root = users::current_uid() == Uid::ROOT;
        let cgroup = match error.kind() {
            _ if constraint == Constraint::Devices && !is_root => "sudo slotline setup",
            ErrorKind::NotFound if constraint == Constraint::Swap => "Boot with swapaccount=1",
            ErrorKind::Unsupported if systemd::has_own_scope() && !is_root => {
                "Add the controller to Delegate= with sudo systemctl edit user@.service"
            }
            _ if systemd::is_running() && !systemd::has_own_scope() && !self.shared => {
                "loginctl enable-linger, or sudo slotline setup"
            }
            ErrorKind::ResourceBusy => "Move those processes to a cgroup of their own",
            _ => "Run Slotline in a cgroup that it may write to, and that has the controller",
        };
        match constraint {
            Constraint::Memory => format!("{cgroup}; or set JobAcctGatherParams=OverMemoryKill"),
            _ => cgroup.into(),
        }
    }

    fn desktop(&mut self, config: &Config, hierarchy: Option<&Hierarchy>) {
        if !config.execution.yields {
            return self.fact("Other work", "jobs do not yield to it (LaunchParameters=no_yield)");
        }
        self.fact("Other work", "jobs are killed before it when memory runs out");
        let Some(hierarchy) = hierarchy else { return };
        let has_low_weight = match systemd::has_own_scope() {
            true => hierarchy.cpu_weight() == Some(CPU_WEIGHT),
            false => {
                config.execution.confinement.is_some()
                    && Constraint::Weight.prove(hierarchy).is_ok()
            }
        };
        if has_low_weight {
            return self.fact("", format_args!("for CPU time they weigh {CPU_WEIGHT} to its 100"));
        }
        self.fact("", "for CPU time they weigh as much as it does");
        if systemd::is_running() && !systemd::gives_scopes(self.shared) {
            self.fact("  to change", "loginctl enable-linger");
        }
    }
}
