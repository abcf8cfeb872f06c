//! The variables that tell a job's processes where they are.
//!
//! Each layer also removes those of its variables that do not apply, so that a job which another
//! submitted does not take its parent's array index or task count for its own.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::net::Ipv4Addr;

use itertools::Itertools;
use slotline_model::{
    Config, Context, Exit, GPU, GresAsk, Job, Memory, NodeGrant, RawText, Shape, Sharing, StepId,
    Tasks,
};
use slotline_protocol::supervisor::StepGrant;
use slotline_runtime::task::Environment;
use slotline_runtime::users;
use slotline_syntax::{dependency, hostlist, license};

use super::gpu_variables::VisibleGpus;
use super::state_dir::StateDir;

/// The step id that Slurm shows a batch script.
const BATCH_STEP: i32 = -5;
const INTERACTIVE_STEP: u32 = 0xffff_fffa;

/// How many components a heterogeneous job has.
pub const HET_SIZE: &str = "SLURM_HET_SIZE";
/// What comes between a variable's name and the offset of the component that it describes.
pub const HET_GROUP: &str = "_HET_GROUP_";

pub struct Variables(pub Environment);

/// One task of a step.
pub struct TaskPlace<'a> {
    pub grant: &'a StepGrant,
    pub task: u32,
    pub cpus_on_node: u32,
}

impl Variables {
    pub fn inherit(context: &Context) -> Self {
        Self(owned(&context.environment).collect())
    }

    pub fn extend(&mut self, pairs: &[(RawText, RawText)]) {
        self.0.extend(owned(pairs));
    }

    /// `names` may be several, with spaces between them.
    pub fn set(&mut self, names: &str, value: impl Display) {
        self.offer(names, Some(value));
    }

    pub fn offer(&mut self, names: &str, value: Option<impl Display>) {
        let value = value.map(|value| OsString::from(value.to_string()));
        for name in names.split(' ') {
            match &value {
                Some(value) => self.0.insert(name.into(), value.clone()),
                None => self.0.remove(OsStr::new(name)),
            };
        }
    }

    /// What holds for all that runs in an allocation, salloc's command too.
    pub fn allocation(&mut self, job: &Job, config: &Config, state_dir: &StateDir) {
        let (name, value) = state_dir.variable();
        self.0.insert(name.into(), value);
        self.identify(job, config);
        self.set("SLURM_SUBMIT_HOST", &job.details.submit_host);
        self.offer("SLURM_CONTAINER", job.details.container.as_ref());
        if job.het.is_none() {
            self.forget_components();
        }
        self.tasks(job, config);
        // mpirun starts a daemon on each node through srun, and the daemon then starts the ranks.
        for name in [
            "HYDRA_LAUNCHER_EXTRA_ARGS",
            "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
            "OMPI_MCA_plm_slurm_args",
            "PRTE_MCA_plm_slurm_args",
        ] {
            self.0.entry(name.into()).or_insert("--external-launcher".into());
        }
        self.offer("SLURM_JOB_DEPENDENCY", job.dependency.as_ref().map(dependency::write));
        let licenses = license::write(&job.ask.shape.licenses);
        self.offer("SLURM_JOB_LICENSES", Some(licenses).filter(|it| !it.is_empty()));
    }

    /// Describes each component of a heterogeneous job, under names that end in its offset.
    pub fn components(&mut self, components: &[Job], config: &Config) {
        self.forget_components();
        for (job, het) in components.iter().filter_map(|job| Some((job, job.het?))) {
            let mut own = Self(Environment::new());
            own.identify(job, config);
            own.tasks(job, config);
            own.memory(job.ask.memory);
            for (mut name, value) in own.0 {
                name.push(format!("{HET_GROUP}{}", het.offset));
                self.0.insert(name, value);
            }
            self.set(HET_SIZE, het.size);
        }
    }

    fn forget_components(&mut self) {
        if self.0.remove(OsStr::new(HET_SIZE)).is_some() {
            let is_own = |name: &str| name.starts_with("SLURM_") && name.contains(HET_GROUP);
            self.0.retain(|name, _| !name.to_str().is_some_and(is_own));
        }
    }

    fn tasks(&mut self, job: &Job, config: &Config) {
        let shape = &job.ask.shape;
        self.request(shape);
        let counted = shape.tasks.or(shape.tasks_per_node).or(shape.tasks_per_gpu);
        let tasks = counted.map(|_| job.nodes().iter().map(|it| it.tasks).sum::<u32>());
        self.offer("SLURM_NTASKS SLURM_NPROCS", tasks);
        // With no count of tasks, this is how many would fit.
        let each = shape.cpus_per_task.unwrap_or(1).max(1);
        let room = |it: &NodeGrant| it.tasks.max(cpus_used(it, shape, config) / each);
        let per_node =
            job.nodes().iter().map(|it| if counted.is_some() { it.tasks } else { room(it) });
        self.set("SLURM_TASKS_PER_NODE", counts(per_node));
    }

    pub fn memory(&mut self, memory: Memory) {
        let amount = |wanted: bool| wanted.then(|| memory.amount().unwrap_or_default().0);
        self.offer("SLURM_MEM_PER_NODE", amount(matches!(memory, Memory::PerNode(_))));
        self.offer("SLURM_MEM_PER_CPU", amount(matches!(memory, Memory::PerCpu(_))));
        self.offer("SLURM_MEM_PER_GPU", amount(matches!(memory, Memory::PerGpu(_))));
    }

    pub fn batch(&mut self, job: &Job, config: &Config, first: &NodeGrant) {
        self.process(job, &first.node);
        self.memory(job.ask.memory);
        self.set("ENVIRONMENT", "BATCH");
        if config.execution.python_unbuffered {
            self.0.entry("PYTHONUNBUFFERED".into()).or_insert("1".into());
        }
        self.set("HOSTNAME", &first.node);
        self.set("SLURM_CPUS_ON_NODE", cpus_used(first, &job.ask.shape, config));
        self.set("SLURM_GTIDS SLURM_LOCALID SLURM_NODEID SLURM_PROCID", 0);
        self.set("SLURM_STEPID SLURM_STEP_ID", BATCH_STEP);
        let sharing = job.ask.shape.sharing;
        let exclusive = match sharing {
            Sharing::Exclusive => "NODE",
            Sharing::User => "USER",
            Sharing::Nodes | Sharing::Oversubscribe => "NO",
        };
        self.set("SLURM_JOB_EXCLUSIVE", exclusive);
        self.set(
            "SLURM_JOB_OVERSUBSCRIBE",
            if sharing == Sharing::Oversubscribe { "YES" } else { "NO" },
        );
        let stepped = "SLURM_STEP_NODELIST SLURM_STEP_NUM_NODES SLURM_STEP_NUM_TASKS \
                       SLURM_STEP_TASKS_PER_NODE SLURM_STEP_GPUS";
        self.offer(stepped, None::<u32>);
        self.devices("SLURM_JOB_GPUS", &first.gpus().collect_vec());
        let shards = first.devices.iter().filter(|it| it.shares.as_deref() == Some("shard"));
        self.offer("SLURM_SHARDS_ON_NODE", shards.map(|it| it.count).reduce(u64::saturating_add));
    }

    pub fn task(&mut self, job: &Job, shape: &Shape, place: &TaskPlace) {
        let StepGrant { id, nodes, node_of_task } = place.grant;
        self.process(job, &nodes[node_of_task[place.task as usize] as usize]);
        self.request(shape);
        self.set("SLURM_JOB_GROUP", users::group_name(job.owner.gid));
        match id {
            StepId::Interactive => self.set("SLURM_STEPID SLURM_STEP_ID", INTERACTIVE_STEP),
            _ => self.set("SLURM_STEPID SLURM_STEP_ID", id),
        }
        self.set("SLURM_CPUS_ON_NODE", place.cpus_on_node);
        self.set("SLURM_LAUNCH_NODE_IPADDR SLURM_SRUN_COMM_HOST", Ipv4Addr::LOCALHOST);
        self.rank(place.grant, place.task);
    }

    /// A task's place among all those of its step.
    pub fn rank(&mut self, StepGrant { nodes, node_of_task, .. }: &StepGrant, task: u32) {
        let node = node_of_task[task as usize];
        let on = |node| node_of_task.iter().zip(0..).filter(move |it| *it.0 == node).map(|it| it.1);
        self.set("SLURM_STEP_NODELIST", hostlist::fold(nodes));
        self.set("SLURM_STEP_NUM_NODES SLURM_NNODES", nodes.len());
        self.set("SLURM_STEP_NUM_TASKS SLURM_NTASKS SLURM_NPROCS", node_of_task.len());
        let per_node = (0..nodes.len() as u32).map(|node| on(node).count() as u32);
        self.set("SLURM_STEP_TASKS_PER_NODE SLURM_TASKS_PER_NODE", counts(per_node));
        self.set("SLURM_NODEID", node);
        self.set("SLURM_PROCID", task);
        self.set("SLURM_LOCALID", on(node).filter(|&other: &u32| other < task).count());
        self.set("SLURM_GTIDS", on(node).join(","));
    }

    pub fn pmi(&mut self, rank: u32, size: u32, step: impl Display) {
        self.set("PMI_RANK", rank);
        self.set("PMI_SIZE", size);
        self.set("PMI_JOBID", step);
    }

    /// The components that one step runs in, as if they were one job with the leader's id.
    pub fn as_one_job(&mut self, jobs: &[&Job]) {
        self.offer("SLURM_JOB_ID SLURM_JOBID", jobs.iter().find_map(|it| Some(it.het?.leader)));
        let grants = || jobs.iter().flat_map(|job| job.nodes());
        let nodes = grants().map(|grant| &grant.node).unique().collect_vec();
        let cpus = |node| grants().filter(|it| it.node == node).map(|it| it.cpus).sum();
        self.set("SLURM_JOB_CPUS_PER_NODE", counts(nodes.iter().map(|it| cpus(it.as_str()))));
        self.set("SLURM_JOB_NUM_NODES", nodes.len());
        self.set("SLURM_JOB_NODELIST SLURM_NODELIST", hostlist::fold(nodes));
    }

    pub fn into_pairs(self) -> Vec<(RawText, RawText)> {
        self.0.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// `subject` is `CPU` or `MEM`, and `kind` is such as `local` or `mask_cpu:0x1,0x2`.
    pub fn binding(&mut self, subject: &str, kind: Option<&str>, verbose: bool) {
        let parts = kind.map(|it| it.split_at(it.find(':').map_or(it.len(), |colon| colon + 1)));
        self.offer(&format!("SLURM_{subject}_BIND_TYPE"), parts.map(|it| it.0));
        self.offer(&format!("SLURM_{subject}_BIND_LIST"), parts.map(|it| it.1));
        let verbosity = kind.map(|_| if verbose { "verbose" } else { "quiet" });
        self.offer(&format!("SLURM_{subject}_BIND_VERBOSE"), verbosity);
    }

    pub fn devices(&mut self, name: &str, gpus: &[u32]) {
        self.offer(name, (!gpus.is_empty()).then(|| gpus.iter().join(",")));
        self.offer("SLURM_GPUS_ON_NODE", (!gpus.is_empty()).then_some(gpus.len()));
    }

    fn identify(&mut self, job: &Job, config: &Config) {
        self.set("SLURM_CLUSTER_NAME", &config.cluster_name);
        self.set("SLURM_JOB_ID SLURM_JOBID", job.id);
        self.set("SLURM_JOB_NAME", &job.name);
        self.offer("SLURM_JOB_ACCOUNT", job.ask.account.as_ref());
        self.set("SLURM_JOB_QOS", &job.ask.qos);
        self.set("SLURM_JOB_PARTITION", job.partitions().join(","));
        self.offer("SLURM_JOB_RESERVATION", job.reservation());
        self.offer("SLURM_RESTART_COUNT", Some(job.restarts).filter(|&count| count > 0));
        self.set(
            "SLURM_JOB_NODELIST SLURM_NODELIST",
            hostlist::fold(job.nodes().iter().map(|it| &it.node)),
        );
        self.set("SLURM_JOB_NUM_NODES SLURM_NNODES", job.nodes().len());
        let cpus = job.nodes().iter().map(|it| cpus_used(it, &job.ask.shape, config));
        self.set("SLURM_JOB_CPUS_PER_NODE", counts(cpus));
        let array = job.array.as_ref().filter(|array| matches!(array.tasks, Tasks::One(_)));
        self.offer("SLURM_ARRAY_JOB_ID", array.map(|array| array.id));
        self.offer("SLURM_ARRAY_TASK_ID", job.task());
        self.offer("SLURM_ARRAY_TASK_COUNT", array.map(|array| array.extent.count));
        self.offer("SLURM_ARRAY_TASK_MIN", array.map(|array| array.extent.min));
        self.offer("SLURM_ARRAY_TASK_MAX", array.map(|array| array.extent.max));
        self.offer("SLURM_ARRAY_TASK_STEP", array.map(|array| array.extent.step));
    }

    /// The options that srun takes from the environment, so that a step inherits its job's.
    fn request(&mut self, shape: &Shape) {
        let gpus = |asks: &[GresAsk]| {
            let item = |ask: &GresAsk| match &ask.kind {
                Some(kind) => format!("{kind}:{}", ask.amount()),
                None => ask.amount().to_string(),
            };
            let items = asks.iter().filter(|ask| ask.name == GPU).map(item).join(",");
            Some(items).filter(|items| !items.is_empty())
        };
        self.offer("SLURM_CPUS_PER_TASK", shape.cpus_per_task);
        self.offer("SLURM_TRES_PER_TASK", shape.cpus_per_task.map(|cpus| format!("cpu={cpus}")));
        self.offer("SLURM_NTASKS_PER_NODE", shape.tasks_per_node);
        self.offer("SLURM_NTASKS_PER_GPU", shape.tasks_per_gpu);
        self.offer("SLURM_NTASKS_PER_SOCKET", shape.tasks_per_socket);
        self.offer("SLURM_NTASKS_PER_CORE", shape.tasks_per_core);
        self.offer("SLURM_CPUS_PER_GPU", shape.cpus_per_gpu);
        self.offer("SLURM_THREADS_PER_CORE", shape.threads_per_core);
        self.offer("SLURM_OVERCOMMIT", shape.overcommit.then_some(1));
        self.offer("SLURM_GPUS", gpus(&shape.gres_per_job));
        self.offer("SLURM_GPUS_PER_TASK", gpus(&shape.gres_per_task));
    }

    fn process(&mut self, job: &Job, node: &str) {
        self.owner(job);
        self.set("SLURMD_NODENAME", node);
        self.set("SLURM_PRIO_PROCESS", 0);
        self.set("SLURM_TOPOLOGY_ADDR", node);
        self.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
        self.0.entry("TMPDIR".into()).or_insert("/tmp".into());
        let of_binding = "SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_LIST SLURM_CPU_BIND_VERBOSE SLURM_MEM_BIND_TYPE \
                          SLURM_MEM_BIND_LIST SLURM_MEM_BIND_VERBOSE SLURM_MEM_BIND_PREFER";
        self.offer(of_binding, None::<u32>);
        // What an MPI rank starts is no member of its world.
        self.offer("PMI_FD PMI_JOBID PMI_RANK PMI_SIZE PMIX_NAMESPACE PMIX_RANK", None::<u32>);
        self.0.retain(|name, _| !name.as_encoded_bytes().starts_with(b"PMIX_SERVER_"));
    }

    fn owner(&mut self, job: &Job) {
        self.set("SLURM_JOB_USER", &job.owner.name);
        self.set("SLURM_JOB_UID", job.owner.uid);
        self.set("SLURM_JOB_GID", job.owner.gid);
        let started = job.started();
        self.offer("SLURM_JOB_START_TIME", started.map(|time| time.0));
        self.offer(
            "SLURM_JOB_END_TIME",
            started.and_then(|it| job.expected_end(it)).map(|it| it.0),
        );
    }
}

/// Those of a job's or a step's CPUs on a node that `--threads-per-core` lets it use.
pub fn cpus_used(grant: &NodeGrant, shape: &Shape, config: &Config) -> u32 {
    let node = shape.threads_per_core.and_then(|_| config.node(&grant.node));
    node.map_or(grant.cpus, |node| shape.cpus_used(node, grant.cpus))
}

fn owned(pairs: &[(RawText, RawText)]) -> impl Iterator<Item = (OsString, OsString)> {
    pairs.iter().map(|(name, value)| (name.as_os_str().into(), value.as_os_str().into()))
}

/// For Prolog, Epilog and MailProg. One that runs for a `node` is told of the job's GPUs there,
/// by their numbers outside any cgroup.
pub fn of_hook(job: &Job, config: &Config, node: Option<&str>) -> Environment {
    let mut variables = Variables(Environment::new());
    variables.identify(job, config);
    variables.owner(job);
    variables.set("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    variables.offer("SLURM_CONF", config.origin.file.as_ref());
    variables.offer("SLURM_JOB_COMMENT", job.details.comment.as_ref());
    let grants = job.nodes().iter().filter(|it| node.is_none_or(|node| it.node == node));
    let indices = grants.clone().flat_map(NodeGrant::gpus).collect_vec();
    variables.devices("SLURM_JOB_GPUS", &indices);
    for grant in grants.filter(|_| node.is_some() && !indices.is_empty()) {
        variables.gpus(&VisibleGpus { config, grant, indices: &indices, open: None });
    }
    let (code, signal) = match job.exit {
        Exit::Code(code) => (code.into(), 0),
        Exit::Signal(signal) => (0, signal.0),
        Exit::NotLaunched => (1, 0),
    };
    variables.set("SLURM_JOB_EXIT_CODE", code << 8 | signal);
    variables.set("SLURM_JOB_EXIT_CODE2", format_args!("{code}:{signal}"));
    variables.0.insert("SLURM_JOB_WORK_DIR".into(), job.details.work_dir.as_os_str().into());
    variables.0
}

/// `2(x3),1`, as MPI launchers read it.
fn counts(per_node: impl Iterator<Item = u32>) -> String {
    let run = |(times, count): (usize, u32)| match times {
        1 => count.to_string(),
        _ => format!("{count}(x{times})"),
    };
    per_node.dedup_with_count().map(run).join(",")
}
