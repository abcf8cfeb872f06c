//! Each GPU: who has it, and what it is really doing.

mod json;
mod text;

use itertools::Itertools;
use slotline_model::{
    Config, Device, DeviceGrant, Gpu, GpuLoad, GpuProcess, GpuReport, Job, JobState, Node, Withheld,
};
use slotline_protocol::{ClusterView, JobTag, JobView};
use slotline_runtime::processes::Mark;
use slotline_syntax::job_ref;

pub struct Gpus {
    pub(crate) rows: Vec<Row>,
    /// What keeps some of the host's cards from being seen.
    pub(crate) faults: Vec<String>,
}

pub(crate) struct Row {
    pub index: u32,
    /// Several logical nodes may have the same card.
    pub nodes: Vec<String>,
    pub kind: Option<String>,
    /// None for a GPU that is only a number.
    pub card: Option<Gpu>,
    pub load: GpuLoad,
    pub holders: Vec<Holder>,
    /// The work on it that belongs to none of its holders.
    pub outsiders: Vec<GpuProcess>,
    pub drain: Option<String>,
    pub fault: Option<String>,
}

pub(crate) struct Holder {
    /// None if the reader may not see it.
    pub job: Option<JobTag>,
    pub grant: DeviceGrant,
    /// It runs, and does nothing with the card just now.
    pub idle: bool,
}

impl Gpus {
    /// `jobs` has at least those with resources. `report` is a probe that has just been made.
    pub fn new(cluster: &ClusterView, jobs: &[JobView], report: &GpuReport) -> Self {
        let config = &cluster.header.config;
        let mut rows = Vec::<(String, Row)>::new();
        for (node, view) in config.nodes.iter().zip(&cluster.nodes) {
            for device in node.gpus() {
                let key = device.key(node);
                let place = rows.iter().position(|it| it.0 == key).unwrap_or_else(|| {
                    let withheld = view.withheld.iter().find(|it| it.0 == device.index);
                    rows.push((key, Row::new(config, device, withheld.map(|it| &it.1), report)));
                    rows.len() - 1
                });
                rows[place].1.add_node(node, device, &view.devices, jobs);
            }
        }
        let mut rows = rows.into_iter().map(|(_, row)| row).collect_vec();
        rows.sort_by_key(|row| row.card.as_ref().map_or(u32::MAX, |_| row.index));
        Self { rows, faults: report.faults.clone() }
    }
}

impl Row {
    fn new(
        config: &Config,
        device: &Device,
        withheld: Option<&Withheld>,
        report: &GpuReport,
    ) -> Self {
        let card = config.card_of(device);
        let load = card.and_then(|card| report.loads.get(&card.uuid));
        let fault = device.fault.clone().or_else(|| card.and(report.faults.first().cloned()));
        let work = load.into_iter().flat_map(|it| &it.processes).filter(|it| it.is_work());
        Self {
            index: device.index,
            nodes: Vec::new(),
            kind: device.kind.clone().or(card.map(Gpu::kind)),
            card: card.cloned(),
            load: load.cloned().unwrap_or_default(),
            holders: Vec::new(),
            outsiders: work.cloned().collect(),
            drain: match withheld {
                Some(Withheld::Drained(outage)) => Some(outage.reason.clone()),
                _ => None,
            },
            // A card that has just answered is sound, whatever was last stored.
            fault: fault.filter(|_| load.is_none()),
        }
    }

    fn add_node(
        &mut self,
        node: &Node,
        device: &Device,
        granted: &[DeviceGrant],
        jobs: &[JobView],
    ) {
        self.nodes.push(node.name.clone());
        let mut unnamed = granted.iter().filter(|it| it.is_of(device)).collect_vec();
        for job in jobs.iter().map(|it| &it.job).filter(|it| it.ended.is_none()) {
            let here = job.nodes().iter().filter(|it| it.node == node.name);
            for grant in here.flat_map(|it| &it.devices).filter(|it| it.is_of(device)) {
                unnamed.iter().position(|&it| it == grant).map(|place| unnamed.remove(place));
                self.add_holder(job, grant);
            }
        }
        for grant in unnamed {
            self.holders.push(Holder { job: None, grant: grant.clone(), idle: false });
            self.outsiders.retain(|it| Mark::of_process(it.pid).is_none());
        }
    }

    fn add_holder(&mut self, job: &Job, grant: &DeviceGrant) {
        let is_own = |process: &GpuProcess| {
            let marks = job.supervisor().zip(Mark::of_process(process.pid));
            marks.is_some_and(|(it, mark)| mark.same_attempt(Mark(it.mark)))
        };
        self.outsiders.retain(|it| !is_own(it));
        // Work in a container may be the job's, so on a whole card all of it counts for the job.
        let counts = |it: &&GpuProcess| is_own(it) || grant.shares.is_none() && it.is_work();
        let mut work = self.load.processes.iter().filter(counts);
        let is_measured = self.load.percent.is_some() || self.load.memory.is_some();
        let idle = is_measured
            && job.state == JobState::Running
            && work.all(|it| it.percent.or(self.load.percent) == Some(0));
        let tag =
            JobTag { id: job_ref::of(job), name: job.name.clone(), user: job.owner.name.clone() };
        self.holders.push(Holder { job: Some(tag), grant: grant.clone(), idle });
    }

    /// One word for it.
    pub(crate) fn state(&self) -> &'static str {
        match (&self.drain, &self.holders[..]) {
            _ if self.fault.is_some() => "failed",
            (Some(_), []) => "drained",
            (Some(_), _) => "draining",
            (None, []) if self.outsiders.is_empty() => "free",
            (None, []) => "outsider",
            (None, all) if all.iter().all(|it| it.idle) => "idle",
            (None, _) => "allocated",
        }
    }
}
