//! The configuration in force: slurm.conf and the files beside it, or what was detected.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Affinity, Confinement, CpuInventory, GpuDefaults, GpuInventory, Memory, Node, OpenMode, Outage,
    Partition, PreemptMode, Seconds, TaskDefaults, TimeLimit, TresKind, TresWeights, sparse,
};

/// [`Config::default`] has Slurm's defaults, and no nodes or partitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub cluster_name: String,
    /// Sorted by name, with numbers in their natural order.
    pub nodes: Vec<Node>,
    /// Nodes that the file itself drains or sets down.
    pub outages: BTreeMap<String, Outage>,
    pub partitions: Vec<Partition>,
    pub licenses: BTreeMap<String, u64>,
    pub gres_types: Vec<String>,
    /// The host's real GPUs, as they were last probed.
    pub gpus: GpuInventory,
    /// This host's, as they were last probed.
    pub cpus: CpuInventory,
    pub select: Select,
    pub task_defaults: TaskDefaults,
    pub scheduler: SchedulerConfig,
    pub priority: PriorityConfig,
    pub preempt: PreemptConfig,
    pub enforce: Enforce,
    pub enforce_partition_limits: EnforcePartitionLimits,
    /// The generic resources and licenses that `AccountingStorageTRES` names.
    pub tracked_tres: Vec<TresKind>,
    pub private: PrivateData,
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub gpu_defaults: GpuDefaults,
    pub first_job_id: u32,
    pub max_job_count: u64,
    pub max_array_size: u32,
    /// How long squeue and scontrol show a job after it ends.
    pub min_job_age: Seconds,
    pub job_requeue: bool,
    pub max_batch_requeue: u32,
    pub requeue_delay: Seconds,
    pub requeue_exit: Vec<u8>,
    pub requeue_exit_hold: Vec<u8>,
    pub kill_invalid_dependency: bool,
    pub disable_root_jobs: bool,
    /// `SlurmUser`, who is an administrator.
    pub slurm_user: Option<String>,
    /// `SchedulerParameters=enable_user_top`.
    pub user_top: bool,
    /// `ScronParameters=enable`.
    pub scrontab: bool,
    /// `JobSubmitPlugins=lua`.
    pub job_submit_lua: bool,
    pub reservation_overrun: TimeLimit,
    /// `PurgeJobAfter`: how long the records of ended jobs are kept.
    pub purge_jobs_after: Option<Seconds>,
    pub purge_steps_after: Option<Seconds>,
    pub execution: Execution,
    pub origin: Origin,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cluster_name: "slotline".into(),
            nodes: Vec::new(),
            outages: BTreeMap::new(),
            partitions: Vec::new(),
            licenses: BTreeMap::new(),
            gres_types: Vec::new(),
            gpus: GpuInventory::default(),
            cpus: CpuInventory::default(),
            task_defaults: TaskDefaults::default(),
            select: Select { unit: Unit::Core, memory: true, least_loaded: false },
            scheduler: SchedulerConfig::default(),
            priority: PriorityConfig::default(),
            preempt: PreemptConfig::default(),
            enforce: Enforce::default(),
            enforce_partition_limits: EnforcePartitionLimits::No,
            tracked_tres: Vec::new(),
            private: PrivateData::default(),
            default_memory: None,
            max_memory: None,
            gpu_defaults: GpuDefaults::default(),
            first_job_id: 1,
            max_job_count: 10_000,
            max_array_size: 1001,
            min_job_age: Seconds(300),
            job_requeue: true,
            max_batch_requeue: 5,
            requeue_delay: Seconds(120),
            requeue_exit: Vec::new(),
            requeue_exit_hold: Vec::new(),
            kill_invalid_dependency: false,
            disable_root_jobs: false,
            slurm_user: None,
            user_top: false,
            scrontab: false,
            job_submit_lua: false,
            reservation_overrun: TimeLimit::Limited(Seconds::ZERO),
            purge_jobs_after: None,
            purge_steps_after: None,
            execution: Execution::default(),
            origin: Origin::default(),
        }
    }
}

impl Config {
    /// Where job_submit.lua is, if it is to be run.
    pub fn job_submit_script(&self) -> Option<std::path::PathBuf> {
        let file = self.origin.file.as_ref().filter(|_| self.job_submit_lua)?;
        Some(std::path::Path::new(file).with_file_name("job_submit.lua"))
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name == name)
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        self.partitions.iter().find(|partition| partition.name == name)
    }

    pub fn default_partition(&self) -> Option<&Partition> {
        self.partitions.iter().rfind(|partition| partition.default)
    }

    /// Whether accounting shows this kind.
    pub fn tracks(&self, kind: &TresKind) -> bool {
        !matches!(kind, TresKind::Named(_)) || self.tracked_tres.contains(kind)
    }
}

/// `SelectType` and its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Select {
    pub unit: Unit,
    /// Memory is used up by jobs; else it is only checked against the size of a node.
    pub memory: bool,
    pub least_loaded: bool,
}

/// The smallest piece of a node that a job is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Cpu,
    Core,
    Socket,
    Node,
}

/// `SchedulerType`, and the `SchedulerParameters` that state policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SchedulerConfig {
    /// Off under `sched/builtin`: no job passes one that waits for the same nodes.
    pub backfill: bool,
    /// `bf_max_job_test`: how many waiting jobs hold a slot in the plan.
    pub max_slots: u32,
    /// `bf_max_job_user`, `bf_max_job_assoc`, `bf_max_job_part`.
    pub max_slots_per_user: Option<u32>,
    pub max_slots_per_association: Option<u32>,
    pub max_slots_per_partition: Option<u32>,
    /// `bf_job_part_count_reserve`.
    pub reserve_per_partition: Option<u32>,
    /// `bf_max_job_array_resv`.
    pub max_slots_per_array: u32,
    /// `bf_min_age_reserve` and `bf_min_prio_reserve`.
    pub min_age_for_slot: Seconds,
    pub min_priority_for_slot: u32,
    /// `bf_busy_nodes`: plan waiting jobs on nodes that are in use before idle ones.
    pub prefer_busy_nodes: bool,
    /// `ignore_gpu_processes`: hand out a GPU that is in use outside the queue.
    pub ignore_gpu_processes: bool,
    /// Off under `no_estimates`.
    pub estimates: bool,
    /// `short_first`, with the wait after which a job is overdue.
    pub short_first: Option<Seconds>,
}

impl SchedulerConfig {
    /// What `short_first` means with no time after it.
    pub const OVERDUE_AFTER: Seconds = Seconds::DAY;
}

impl Default for SchedulerConfig {
    fn default() -> Self {
        Self {
            backfill: true,
            max_slots: 500,
            max_slots_per_user: None,
            max_slots_per_association: None,
            max_slots_per_partition: None,
            reserve_per_partition: None,
            max_slots_per_array: 20,
            min_age_for_slot: Seconds::ZERO,
            min_priority_for_slot: 0,
            prefer_busy_nodes: false,
            ignore_gpu_processes: false,
            estimates: true,
            short_first: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PriorityConfig {
    /// Off under `priority/basic`: first come, first served.
    pub multifactor: bool,
    pub weights: PriorityWeights,
    /// Zero is no decay.
    pub decay_half_life: Seconds,
    pub usage_reset: Option<ResetPeriod>,
    /// How often the queue is looked at again while time alone may reorder it.
    pub calc_period: Seconds,
    pub max_age: Seconds,
    pub favor_small: bool,
    pub flags: PriorityFlags,
}

impl Default for PriorityConfig {
    fn default() -> Self {
        Self {
            multifactor: true,
            weights: PriorityWeights::default(),
            decay_half_life: Seconds::WEEK,
            usage_reset: None,
            calc_period: Seconds(300),
            max_age: Seconds::WEEK,
            favor_small: false,
            flags: PriorityFlags::default(),
        }
    }
}

sparse! {
    pub struct PriorityWeights {
        pub age: u32,
        pub association: u32,
        pub fair_share: u32,
        pub job_size: u32,
        pub partition: u32,
        pub qos: u32,
        pub tres: TresWeights,
    }
}

sparse! {
    pub struct PriorityFlags {
        pub accrue_always: bool,
        /// `MAX_TRES`: bill the largest weighted resource of a node, and not their sum.
        pub max_tres: bool,
        pub small_relative_to_time: bool,
        /// `NO_NORMAL_*`: use these factors as they are.
        pub raw_association: bool,
        pub raw_partition: bool,
        pub raw_qos: bool,
        pub raw_tres: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResetPeriod {
    /// Whenever the configuration is loaded.
    Now,
    Daily,
    Weekly,
    Monthly,
    Quarterly,
    Yearly,
}

sparse! {
    pub struct PreemptConfig {
        /// None is no preemption.
        pub by: Option<PreemptBy>,
        pub mode: PreemptMode,
        /// `GANG` was given. Jobs that were suspended resume by themselves with or without it.
        pub gang: bool,
        pub exempt_time: Seconds,
        /// `send_user_signal`: a job gets its `--signal` when it is preempted.
        pub user_signal: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PreemptBy {
    PartitionTier,
    Qos,
}

sparse! {
    /// `AccountingStorageEnforce`, with the options that others imply already set.
    pub struct Enforce {
        pub associations: bool,
        pub limits: bool,
        pub qos: bool,
        pub safe: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EnforcePartitionLimits {
    No,
    Any,
    All,
}

sparse! {
    /// What ordinary users may see only their own part of.
    pub struct PrivateData {
        pub accounts: bool,
        pub jobs: bool,
        pub nodes: bool,
        pub partitions: bool,
        pub reservations: bool,
        pub usage: bool,
        pub users: bool,
    }
}

/// The settings that only supervisors and srun read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    pub kill_wait: Seconds,
    /// `UnkillableStepTimeout`: how long a process may outlast SIGKILL before its node is drained.
    pub unkillable_timeout: Seconds,
    /// `SignalChildrenProcesses`: a signal for a step also goes to all that its tasks have started.
    pub signal_children: bool,
    pub over_time_limit: TimeLimit,
    pub append_output: bool,
    pub prolog: Vec<String>,
    pub epilog: Vec<String>,
    /// `PrologSlurmctld` and `EpilogSlurmctld`: run once for a job, and not for each node.
    pub job_prolog: Vec<String>,
    pub job_epilog: Vec<String>,
    pub script_timeout: Option<Seconds>,
    pub hooks: crate::Hooks,
    /// None unless an oci.conf has `RunTimeRun`.
    pub containers: Option<crate::ContainerRuntime>,
    /// The soft limits that jobs do not take from their submitter.
    pub unpropagated_limits: Vec<String>,
    /// How often a job's processes are measured, if at all before they end.
    pub sample_period: Option<Seconds>,
    /// `OverMemoryKill`: a job that is measured over its memory is ended.
    pub over_memory_kill: bool,
    /// The defaults of srun's `--kill-on-bad-exit`, `--wait` and `--mpi`.
    pub kill_on_bad_exit: bool,
    pub straggler_wait: Option<Seconds>,
    pub mpi: Option<MpiType>,
    /// Jobs give way to the host's other processes, unless `LaunchParameters` has `no_yield`.
    pub yields: bool,
    pub affinity: Affinity,
    pub mail_program: Option<String>,
    /// `Notify`: a program's path, or a webhook's address.
    pub notify: Option<String>,
    /// `LaunchParameters=python_unbuffered`.
    pub python_unbuffered: bool,
    /// `LaunchParameters=use_interactive_step`, and `InteractiveStepOptions`.
    pub interactive_step: bool,
    pub interactive_options: Option<String>,
    pub mail_domain: Option<String>,
    /// None where there is no cgroup.conf.
    pub confinement: Option<Confinement>,
}

/// The default of `InteractiveStepOptions`.
pub const INTERACTIVE_STEP_OPTIONS: &str = "--interactive --preserve-env --pty $SHELL";

/// What srun offers MPI ranks to find each other by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MpiType {
    None,
    Pmi2,
    /// With PMI beside it.
    Pmix,
}

impl Execution {
    /// How a job's or a step's output files are opened, given what `--open-mode` said.
    pub fn open_mode(&self, asked: Option<OpenMode>) -> OpenMode {
        asked.unwrap_or(if self.append_output { OpenMode::Append } else { OpenMode::Truncate })
    }
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            kill_wait: Seconds(30),
            unkillable_timeout: Seconds(60),
            signal_children: false,
            over_time_limit: TimeLimit::Limited(Seconds::ZERO),
            append_output: false,
            prolog: Vec::new(),
            epilog: Vec::new(),
            job_prolog: Vec::new(),
            job_epilog: Vec::new(),
            script_timeout: None,
            hooks: crate::Hooks::default(),
            containers: None,
            unpropagated_limits: Vec::new(),
            sample_period: Some(Seconds(30)),
            over_memory_kill: false,
            kill_on_bad_exit: false,
            straggler_wait: None,
            mpi: None,
            yields: true,
            affinity: Affinity::default(),
            mail_program: None,
            notify: None,
            python_unbuffered: false,
            interactive_step: false,
            interactive_options: None,
            mail_domain: None,
            confinement: None,
        }
    }
}

sparse! {
    /// Where a configuration came from.
    pub struct Origin {
        /// None if it was detected.
        pub file: Option<String>,
        /// Changes whenever the text of any of its files does or, if it was detected, at each boot.
        pub fingerprint: String,
        /// The same of the host, if the file defines no node and so adds to what is detected.
        pub host: Option<String>,
        /// The cluster-wide keys and their values as written, under Slurm's spelling of each key.
        pub stated: Vec<(String, String)>,
    }
}
