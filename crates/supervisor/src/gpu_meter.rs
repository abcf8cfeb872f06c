//! What a job does with its GPUs. Each sample is a probe that the supervisor does not wait for.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use slotline_controller::host::GpuProbe;
use slotline_model::{GpuLoad, GpuReport, Mebibytes};
use slotline_runtime::processes::Mark;

use crate::claimed_job::ClaimedJob;
use crate::countdown::duration;
use crate::job_processes::SCRIPT_SERIAL;

/// The first sample comes this soon, so that most jobs have one.
const FIRST_DELAY: Duration = Duration::from_secs(5);

pub(crate) struct GpuMeter {
    /// The job's cards, and whether it has each whole.
    cards: BTreeMap<String, bool>,
    mark: Mark,
    period: Option<Duration>,
    next: Option<Instant>,
    probe: GpuProbe,
    /// What its shards or percentage of MPS come to, until it has been told that it is over that.
    share: Option<Mebibytes>,
    has_failed: bool,
}

/// What one task's processes had of the job's GPUs together.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GpuSample {
    pub bytes: u64,
    /// A hundred for each card that it kept busy.
    pub percent: u64,
}

impl GpuMeter {
    /// None if the job has no real GPU.
    pub(crate) fn new(claimed: &ClaimedJob) -> Option<Self> {
        let (config, nodes) = (&claimed.config, claimed.job.nodes());
        let grants = nodes.iter().flat_map(|it| it.devices.iter().map(|grant| (&it.node, grant)));
        let cards =
            grants.clone().filter_map(|(_, it)| Some((it.uuid.clone()?, it.shares.is_none())));
        let cards = Some(BTreeMap::from_iter(cards)).filter(|it| !it.is_empty())?;
        let shares = grants.filter_map(|(node, grant)| config.share_of(node, grant)?.memory);
        let period = config.execution.sample_period.map(duration);
        Some(Self {
            probe: GpuProbe::of_cards(cards.keys().cloned().collect()),
            cards,
            mark: claimed.mark(),
            period,
            next: period.map(|period| Instant::now() + period.min(FIRST_DELAY)),
            share: shares.reduce(|sum, it| Mebibytes(sum.0 + it.0)),
            has_failed: false,
        })
    }

    /// Takes a sample now, for whoever next asks.
    pub(crate) fn hurry(&mut self) {
        self.next = Some(Instant::now());
    }

    pub(crate) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.probe.descriptor()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.probe.deadline().or(self.next)
    }

    /// Starts a sample that is due. Gives one that has come, by the serial of each task.
    pub(crate) fn advance(&mut self) -> Option<BTreeMap<u64, GpuSample>> {
        if !self.probe.is_asked() {
            self.next.filter(|&time| time <= Instant::now())?;
            self.next = self.period.map(|period| Instant::now() + period);
            self.probe.ask();
        }
        let report = self.probe.report()?;
        self.log(&report);
        let mut tasks = BTreeMap::new();
        report.loads.iter().for_each(|(uuid, load)| self.divide(uuid, load, &mut tasks));
        (!report.loads.is_empty()).then_some(tasks)
    }

    /// Its share, the first time that a sample is over it.
    pub(crate) fn exceeded_share(&mut self, bytes: u64) -> Option<Mebibytes> {
        self.share.take_if(|share| bytes > share.bytes())
    }

    /// Once a job, since a card that fails does so at every sample.
    fn log(&mut self, report: &GpuReport) {
        if let Some(fault) = report.faults.first().filter(|_| !self.has_failed) {
            tracing::error!("cannot measure a job's GPUs: {fault}");
            self.has_failed = true;
        }
    }

    /// All the work on a card that the job has whole is the job's: that of a container which its
    /// script has had a daemon start, too.
    fn divide(&self, uuid: &str, load: &GpuLoad, tasks: &mut BTreeMap<u64, GpuSample>) {
        let is_whole = self.cards.get(uuid) == Some(&true);
        let own = Vec::from_iter(load.processes.iter().filter_map(|process| {
            let mark = Mark::of_process(process.pid).filter(|it| it.same_attempt(self.mark));
            let stray = (is_whole && process.is_work()).then_some(SCRIPT_SERIAL);
            Some((mark.map(Mark::serial).or(stray)?, process))
        }));
        // Where the driver tells only the card's load, its processes share that evenly.
        let even = load.percent.filter(|_| is_whole).unwrap_or(0) / own.len().max(1) as u32;
        for (serial, process) in own {
            let sample = tasks.entry(serial).or_default();
            sample.bytes += process.memory.map_or(0, Mebibytes::bytes);
            sample.percent += u64::from(process.percent.unwrap_or(even));
        }
    }
}

/// The samples of one task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuUsage {
    pub peak: GpuSample,
    /// Each sample stands for the time since the one before, since sstat makes them uneven.
    percent_seconds: f64,
    seconds: f64,
    last: Instant,
}

impl GpuUsage {
    pub(crate) fn of(peak: GpuSample) -> Self {
        Self { peak, percent_seconds: peak.percent as f64, seconds: 1.0, last: Instant::now() }
    }

    pub(crate) fn and(self, sample: GpuSample) -> Self {
        let (peak, seconds) = (self.peak, self.last.elapsed().as_secs_f64());
        Self {
            peak: GpuSample {
                bytes: peak.bytes.max(sample.bytes),
                percent: peak.percent.max(sample.percent),
            },
            percent_seconds: self.percent_seconds + sample.percent as f64 * seconds,
            seconds: self.seconds + seconds,
            last: Instant::now(),
        }
    }

    pub(crate) fn mean_percent(self) -> u64 {
        (self.percent_seconds / self.seconds).round() as u64
    }
}
