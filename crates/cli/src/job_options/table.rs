//! The options that describe a job, each defined once for sbatch, srun, salloc and `#SBATCH`.

use clap::{Arg, ArgAction};
use slotline_formats::exit::EarlyExit;
use slotline_model::{Memory, Sharing};
use slotline_syntax::{gpu_bind, mail, signal, size, time};

use super::options::JobOptions;
use super::source::Submitter;
use super::value::Given;
use crate::flags::{Flag, Support, Takes};

pub(super) struct JobOption {
    pub(super) long: &'static str,
    short: Option<char>,
    /// The name of its value, in square brackets if it is optional.
    value: Option<&'static str>,
    /// Empty is all three.
    only: &'static [Submitter],
    support: Support,
    help: &'static str,
    pub(super) apply: fn(&mut JobOptions, &Given) -> Result<(), EarlyExit>,
}

impl JobOption {
    pub(super) fn flag(&self) -> Flag<'_> {
        let takes = match self.value.map(optional) {
            None => Takes::Nothing,
            Some(None) => Takes::Required,
            Some(Some(_)) => Takes::Optional,
        };
        let Self { long, short, support, .. } = *self;
        // Slurm has both spellings, and as an abbreviation this one would be ambiguous.
        let aliases = Vec::from_iter((long == "clusters").then_some("cluster"));
        Flag { long, aliases, short, takes, support, help: &self.help }
    }

    pub(super) fn arg(&self) -> Arg {
        let arg = Arg::new(self.long).long(self.long).short(self.short).help(self.help);
        self.support.mark(match self.value.map(|name| (name, optional(name))) {
            None => arg.action(ArgAction::SetTrue),
            Some((name, None)) => arg.value_name(name),
            Some((_, Some(name))) => arg.value_name(name).num_args(0..=1).require_equals(true),
        })
    }
}

/// What is inside the square brackets, if they are round the whole name.
fn optional(name: &str) -> Option<&str> {
    name.strip_prefix('[')?.strip_suffix(']').filter(|inside| !inside.contains(']'))
}

pub(super) fn options(submitter: Submitter) -> impl Iterator<Item = &'static JobOption> {
    let all = [WORKING, NEEDLESS, WARNED, REFUSED].into_iter().flatten();
    all.filter(move |option| option.only.is_empty() || option.only.contains(&submitter))
}

/// Lists options as `LONG [-SHORT] [= VALUE] [for COMMANDS], HELP [=> EFFECT];`.
macro_rules! job_options {
    ($support:ident, |$job:ident, $given:ident| $(
        $long:literal $(- $short:literal)? $(= $value:literal)? $(for $($only:ident)+)?,
            $help:literal $(=> $effect:expr)?;
    )*) => {
        &[$(JobOption {
            long: $long,
            short: job_options!(@some $($short)?),
            value: job_options!(@some $($value)?),
            only: &[$($(Submitter::$only),+)?],
            support: Support::$support,
            help: $help,
            apply: |$job, $given| {
                // Not every option uses both.
                let _ = (&$job, $given);
                $($effect;)?
                Ok(())
            },
        }),*]
    };
    (@some $value:literal) => { Some($value) };
    (@some) => { None };
}

const WORKING: &[JobOption] = job_options! { Works, |job, given|
    "account" -'A' = "ACCOUNT", "Charge the job to this account"
        => job.request.account = given.filled().map(|name| name.to_lowercase());
    "array" -'a' = "INDICES" for Sbatch, "Submit one task for each index, such as 0-99:2%4"
        => job.unparsed.array = given.filled();
    "begin" -'b' = "TIME", "Start no earlier than this, such as now+1hour or 2030-01-31T08:00"
        => job.request.begin = Some(given.moment()?);
    "chdir" -'D' = "FOLDER", "Run in this folder" => job.chdir = Some(given.raw());
    "clusters" -'M' = "NAMES", "This cluster, or for sbatch a real Slurm that clusters.conf names"
        => job.clusters = given.filled();
    "comment" = "TEXT", "Keep a note with the job" => job.request.details.comment = given.filled();
    "constraint" -'C' = "FEATURES", "Use only nodes with these features, such as (intel|amd)&ssd"
        => job.unparsed.constraint = given.filled();
    "container" = "BUNDLE", "Run in this OCI bundle, with the runtime that oci.conf names"
        => job.request.details.container = given.absolute_path()?;
    "cpus-per-gpu" = "COUNT", "CPUs for each GPU"
        => job.request.shape.cpus_per_gpu = Some(given.count()?);
    "cpus-per-task" -'c' = "COUNT", "CPUs for each task"
        => job.request.shape.cpus_per_task = Some(given.count()?);
    "deadline" = "TIME", "Drop the job once it can no longer end by this time"
        => job.request.deadline = Some(given.moment()?);
    "dependency" -'d' = "LIST", "Wait for other jobs, such as afterok:12:13 or singleton"
        => job.unparsed.dependency = given.filled();
    "distribution" -'m' = "METHOD", "How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic"
        => job.distribute(given)?;
    "error" -'e' = "PATTERN" for Sbatch Srun, "Write standard error to this file"
        => job.request.details.stderr = Some(given.file(job.submitter));
    "exclude" -'x' = "NODES", "Keep off these nodes" => job.unparsed.excluded = Some(given.hosts()?);
    "exclusive" = "[SCOPE]", "Take whole nodes" => job.request.shape.sharing = given.exclusive()?;
    "export" = "LIST" for Sbatch Srun, "The variables to pass on: ALL, NONE, NIL, or NAME[=VALUE],..."
        => job.export = Some(given.raw());
    "export-file" = "FILE" for Sbatch, "Take the variables from a file or descriptor, NUL between them"
        => job.export_file = Some(given.raw());
    "extra" = "TEXT", "Keep free-form data with the job" => job.request.details.extra = given.filled();
    "get-user-env" = "[MODE]" for Sbatch, "Start from the login environment"
        => job.login_environment = true;
    "gpu-bind" = "TYPE", "Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST"
        => job.bind_gpus(given, gpu_bind::parse)?;
    "gpus" -'G' = "[TYPE:]COUNT", "GPUs for the whole job" => job.unparsed.gpus = given.filled();
    "gpus-per-node" = "[TYPE:]COUNT", "GPUs on each node" => job.unparsed.gpus_per_node = given.filled();
    "gpus-per-task" = "[TYPE:]COUNT", "GPUs for each task" => job.unparsed.gpus_per_task = given.filled();
    "gres" = "LIST", "Generic resources on each node, such as gpu:a100:2"
        => job.unparsed.gres = given.filled();
    "hint" = "HINT", "With nomultithread or compute_bound, use one thread of each core"
        => job.request.shape.threads_per_core = given.hint()?;
    "hold" -'H', "Submit the job held, until scontrol release" => job.request.hold = true;
    "ignore-pbs" for Sbatch, "Pass over the script's #PBS and #BSUB lines" => job.ignore_foreign = true;
    "input" -'i' = "PATTERN" for Sbatch Srun, "Read standard input from this file"
        => job.request.details.stdin = Some(given.file(job.submitter));
    "job-name" -'J' = "NAME", "Name the job" => job.name = given.filled();
    "kill-on-invalid-dep" = "yes|no" for Sbatch, "Cancel the job if its dependency can never be met"
        => job.request.kill_on_invalid_dependency = Some(given.yes_or_no()?);
    "licenses" -'L' = "LIST", "Licenses to hold, such as matlab:2" => job.unparsed.licenses = given.filled();
    "mail-type" = "EVENTS", "Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others"
        => job.add_mail_events(given.read(mail::parse)?);
    "mail-user" = "ADDRESS", "Who gets the mail" => job.request.details.mail_user = given.filled();
    "mem" = "SIZE", "Memory on each node, such as 4G; 0 is all of it"
        => job.set_memory(given, Memory::PerNode)?;
    "mem-bind" = "TYPE", "The NUMA nodes of each task's memory: local, none, rank, map_mem:LIST or mask_mem:LIST"
        => job.memory_bind = Some(given.memory_bind()?);
    "mem-per-cpu" = "SIZE", "Memory for each CPU" => job.set_memory(given, Memory::PerCpu)?;
    "mem-per-gpu" = "SIZE", "Memory for each GPU" => job.set_memory(given, Memory::PerGpu)?;
    "mincpus" = "COUNT", "The fewest CPUs on each node"
        => job.request.shape.min_cpus_per_node = Some(given.count()?);
    "nice" = "[AMOUNT]", "Lower the job's priority, by 100 if no amount is given"
        => job.request.nice = given.nice()?;
    "no-requeue" for Sbatch, "Never run the job a second time" => job.request.requeue = Some(false);
    "nodefile" -'F' = "FILE", "Use the nodes that this file lists"
        => job.unparsed.required = Some(given.file_text()?);
    "nodelist" -'w' = "NODES", "Use these nodes" => job.unparsed.required = Some(given.hosts()?);
    "nodes" -'N' = "MIN[-MAX]", "How many nodes" => job.request.shape.nodes = Some(given.nodes()?);
    "ntasks" -'n' = "COUNT", "How many tasks" => job.request.shape.tasks = Some(given.count()?);
    "ntasks-per-core" = "COUNT", "The most tasks on each core"
        => job.request.shape.tasks_per_core = Some(given.count()?);
    "ntasks-per-gpu" = "COUNT", "Tasks for each GPU"
        => job.request.shape.tasks_per_gpu = Some(given.count()?);
    "ntasks-per-node" = "COUNT", "Tasks on each node"
        => job.request.shape.tasks_per_node = Some(given.count()?);
    "ntasks-per-socket" = "COUNT", "The most tasks on each socket"
        => job.request.shape.tasks_per_socket = Some(given.count()?);
    "open-mode" = "append|truncate" for Sbatch Srun, "How to open output files that exist"
        => job.request.details.open_mode = Some(given.open_mode()?);
    "output" -'o' = "PATTERN" for Sbatch Srun, "Write standard output to this file, such as %x-%j.out"
        => job.request.details.stdout = Some(given.file(job.submitter));
    "overcommit" -'O', "Let the tasks on a node share one task's CPUs"
        => job.request.shape.overcommit = true;
    "oversubscribe" -'s', "Share CPUs with other jobs, where the partition allows it"
        => job.request.shape.sharing = Sharing::Oversubscribe;
    "partition" -'p' = "NAMES", "Run in whichever of these partitions can start the job first"
        => job.request.partitions = given.list();
    "prefer" = "FEATURES", "Use nodes with these features if any are free"
        => job.unparsed.prefer = given.filled();
    "priority" = "VALUE", "Fix the job's priority, or TOP; for operators"
        => job.request.priority = Some(given.priority()?);
    "propagate" = "[LIMITS]" for Sbatch Srun, "The resource limits to pass on, such as STACK,NOFILE"
        => job.propagate = given.limit_names()?;
    "qos" -'q' = "QOS", "Run under this quality of service"
        => job.request.qos = given.filled().map(|name| name.to_lowercase());
    "quiet" -'Q', "Print errors only" => job.quiet = true;
    "requeue" for Sbatch, "Let the job be run again after a failure or preemption"
        => job.request.requeue = Some(true);
    "reservation" = "NAME", "Run in this reservation" => job.request.reservation = given.filled();
    "signal" = "[B:]SIGNAL[@SECONDS]", "Signal the steps, or with B: the script, before the time limit"
        => job.request.details.warning = Some(given.read(signal::parse_warning)?);
    "tasks-per-node" = "COUNT", "An older name of --ntasks-per-node"
        => job.request.shape.tasks_per_node = Some(given.count()?);
    "test-only" for Sbatch Srun, "Say when and where the job would start, and submit nothing"
        => job.test_only = true;
    "threads-per-core" = "COUNT", "Use at most this many threads of each core"
        => job.request.shape.threads_per_core = Some(given.count()?);
    "time" -'t' = "LIMIT", "The time limit: MINUTES, H:M:S or D-H:M:S"
        => job.request.time_limit = Some(given.read(time::parse_job_limit)?);
    "time-min" = "LIMIT", "Accept a time limit as low as this, to start sooner"
        => job.request.time_min = given.read(time::parse_job_limit)?.length();
    "tmp" = "SIZE", "Use only nodes with this much temporary disk"
        => job.request.shape.tmp_disk = given.read(size::parse)?;
    "tres-bind" = "gres/gpu:TYPE", "The same as --gpu-bind=TYPE"
        => job.bind_gpus(given, gpu_bind::parse_tres)?;
    "tres-per-task" = "LIST", "Resources for each task, such as cpu=4,gres/gpu=1"
        => job.set_tres_per_task(given)?;
    "use-min-nodes", "Take the fewest nodes of the range" => job.use_min_nodes = true;
    "verbose" -'v', "List the options that are in force" => job.verbose = true;
    "wckey" = "KEY", "Label the job for accounting" => job.request.details.wckey = given.filled();
};

const NEEDLESS: &[JobOption] = job_options! { Needless, |job, given|
    "cluster-constraint" = "FEATURES", "There is one cluster";
    "delay-boot" = "MINUTES", "Nodes are never rebooted";
    "get-user-env" = "[MODE]" for Salloc, "The command runs in this environment";
    "gres-flags" = "FLAGS", "CPUs near a job's GPUs are always preferred, and enforce-binding is warned of"
        => given.gres_flags();
    "network" = "TYPE", "There is no network between nodes";
    "no-kill" -'k' = "[off]" for Srun, "A step's nodes do not fail one at a time";
    "segment" = "SIZE", "There is no network between nodes";
    "stepmgr", "Each job's supervisor already manages its steps";
    "switches" = "COUNT[@TIME]", "There is no network between nodes";
    "wait-all-nodes" = "0|1" for Sbatch Salloc, "Nodes are always ready";
    "x11" = "[WHICH]" for Srun Salloc, "The job runs on this host, with this DISPLAY";
};

const WARNED: &[JobOption] = job_options! { Warned, |job, given|
    "acctg-freq" = "INTERVALS", "JobAcctGatherFrequency sets the pace for every job";
    "batch" = "FEATURES" for Sbatch, "The script runs on the job's first node";
    "contiguous", "Nodes are chosen by weight and order";
    "core-spec" -'S' = "COUNT", "Only slurm.conf sets cores aside";
    "cores-per-socket" = "COUNT", "Nodes are not chosen by their layout";
    "cpu-freq" = "FREQUENCY", "Clock speeds are left alone";
    "extra-node-info" -'B' = "S:C:T", "Nodes are not chosen by their layout";
    "gpu-freq" = "FREQUENCY", "Clock speeds are left alone";
    "no-kill" -'k' = "[off]" for Sbatch Salloc, "A job ends when any of its nodes is set down";
    "oom-kill-step" = "[0|1]", "The kernel chooses what to kill";
    "power" = "FLAGS", "Power is not managed";
    "profile" = "TYPES", "Jobs are not profiled";
    "resv-ports" = "[COUNT]", "No ports are set aside";
    "sockets-per-node" = "COUNT", "Nodes are not chosen by their layout";
    "spread-job", "Use --nodes or --ntasks-per-node";
    "thread-spec" = "COUNT", "Only slurm.conf sets threads aside";
};

const REFUSED: &[JobOption] = job_options! { Refused, |job, given|
    "bb" = "SPEC", "There are no burst buffers";
    "bbf" = "FILE", "There are no burst buffers";
    "container-id" = "NAME", "oci.conf names each container";
    "gid" = "GROUP", "A job runs as whoever submits it";
    "gpus-per-socket" = "COUNT", "Use --gpus-per-node";
    "mcs-label" = "LABEL", "There are no security categories";
    "reboot", "Nodes are never rebooted";
    "uid" = "USER", "A job runs as whoever submits it";
};
