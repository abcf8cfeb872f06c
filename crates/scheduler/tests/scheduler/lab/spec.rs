//! Jobs, described as briefly as on a command line.

use slotline_model::{
    ArrayExtent, ArrayPart, Ask, BlobId, DEFAULT_QOS, Identity, Job, JobId, Mebibytes, Memory,
    NodeRange, Seconds, Sharing, Tasks, TimeLimit, Uid, Work,
};
use slotline_syntax::{array, features, gres, hostlist, items, license};

pub(crate) const USERS: [&str; 3] = ["ada", "bob", "cy"];

#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub job: Job,
    /// Without one, it runs to its limit.
    pub length: Option<Seconds>,
}

/// Ada's, of one CPU and 10 MiB, with no time limit.
pub(crate) fn job(name: &str) -> Spec {
    let ask =
        Ask { qos: DEFAULT_QOS.into(), memory: Memory::PerCpu(Mebibytes(10)), ..Ask::default() };
    let job = Job { name: name.into(), ask, requeueable: true, ..Job::default() };
    Spec { job, length: None }.by(USERS[0])
}

impl Spec {
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Ask)) -> Self {
        change(&mut self.job.ask);
        self
    }

    pub(crate) fn by(mut self, user: &str) -> Self {
        let uid = Uid(1000 + USERS.iter().position(|it| *it == user).unwrap() as u32);
        self.job.owner = Identity { uid, name: user.into(), ..Identity::default() };
        self
    }

    pub(crate) fn lasting(self, minutes: i64) -> Self {
        Self { length: Some(Seconds::from_minutes(minutes)), ..self }
    }

    /// Scripts go by number.
    pub(crate) fn script(mut self, number: i64) -> Self {
        self.job.work = Work::Batch { script: BlobId(number), context: BlobId(0) };
        self
    }

    pub(crate) fn array(mut self, spec: &str) -> Self {
        let spec = array::parse(spec).unwrap();
        let (min, max) = (spec.tasks.first().unwrap(), spec.tasks.last().unwrap());
        let extent = ArrayExtent { count: spec.tasks.len(), min, max, step: spec.step };
        let (tasks, throttle) = (Tasks::Many(spec.tasks), spec.throttle);
        self.job.array = Some(ArrayPart { id: JobId(0), tasks, throttle, extent });
        self
    }

    pub(crate) fn minutes(self, minutes: i64) -> Self {
        self.with(|it| it.time_limit = TimeLimit::minutes(minutes))
    }

    /// For each task.
    pub(crate) fn cpus(self, cpus: u32) -> Self {
        self.with(|it| it.shape.cpus_per_task = Some(cpus))
    }

    pub(crate) fn tasks(self, tasks: u32) -> Self {
        self.with(|it| it.shape.tasks = Some(tasks))
    }

    pub(crate) fn nodes(self, nodes: u32) -> Self {
        self.with(|it| it.shape.nodes = Some(NodeRange::exactly(nodes)))
    }

    pub(crate) fn whole_nodes(self, nodes: u32) -> Self {
        self.nodes(nodes).with(|it| it.shape.sharing = Sharing::Exclusive)
    }

    /// For each node.
    pub(crate) fn memory(self, mebibytes: u64) -> Self {
        self.with(|it| it.memory = Memory::PerNode(Mebibytes(mebibytes)))
    }

    pub(crate) fn gres(self, list: &str) -> Self {
        self.with(|it| it.shape.gres_per_node = gres::parse(list).unwrap())
    }

    pub(crate) fn licenses(self, list: &str) -> Self {
        self.with(|it| it.shape.licenses = license::parse(list).unwrap())
    }

    pub(crate) fn on(self, nodes: &str) -> Self {
        self.with(|it| it.shape.required_nodes = hostlist::expand(nodes).unwrap())
    }

    pub(crate) fn constraint(self, text: &str) -> Self {
        self.with(|it| it.shape.constraint = Some(features::parse(text).unwrap()))
    }

    pub(crate) fn partition(self, list: &str) -> Self {
        self.with(|it| it.partitions = items(list).map(String::from).collect())
    }

    pub(crate) fn account(self, name: &str) -> Self {
        self.with(|it| it.account = Some(name.into()))
    }

    pub(crate) fn qos(self, name: &str) -> Self {
        self.with(|it| it.qos = name.into())
    }

    pub(crate) fn reservation(self, name: &str) -> Self {
        self.with(|it| it.reservation = Some(name.into()))
    }

    pub(crate) fn nice(self, nice: i32) -> Self {
        self.with(|it| it.nice = nice)
    }
}
