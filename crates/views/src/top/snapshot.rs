//! One look at the cluster, and what its jobs use.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use slotline_model::{GpuReport, Job, JobId, JobState, Step, Timestamp};
use slotline_protocol::{Booking, JobView, PlanView};

pub struct Snapshot {
    /// Those that have resources, then those that wait, by when they are to start, then those
    /// that have just ended.
    pub jobs: Vec<JobView>,
    pub plan: PlanView,
    /// Each record's bookings in the plan.
    places: HashMap<JobId, Range<usize>>,
}

impl Snapshot {
    pub fn new(mut jobs: Vec<JobView>, ended: Vec<Job>, plan: PlanView) -> Self {
        let mut places = HashMap::<_, Range<usize>>::new();
        for (place, booking) in plan.bookings.iter().enumerate() {
            if let Some((id, _)) = booking.ids {
                places.entry(id).or_insert(place..place).end = place + 1;
            }
        }
        jobs.sort_by_key(|view| {
            let start = places.get(&view.job.id).map(|it| plan.bookings[it.start].start.at);
            (start.unwrap_or(Timestamp::NEVER), Reverse(view.priority), view.job.id)
        });
        let view =
            |job| JobView { job, priority: 0, reason: None, planned: None, preemptible_from: None };
        jobs.retain(|live| ended.iter().all(|job| job.id != live.job.id));
        jobs.extend(ended.into_iter().map(view));
        Self { jobs, plan, places }
    }

    pub(super) fn bookings(&self, job: &Job) -> &[Booking] {
        self.places.get(&job.id).map_or(&[], |places| &self.plan.bookings[places.clone()])
    }
}

/// What supervisors and GPUs have said. A supervisor tells only those who may run sstat on its job.
#[derive(Default)]
pub struct Meter {
    readings: HashMap<JobId, Reading>,
    /// The last probe.
    pub gpus: GpuReport,
}

#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// How many CPUs it has kept busy since the reading before, or else since it started.
    pub(super) cpus: f64,
    pub(super) peak_mebibytes: u64,
    cpu_seconds: f64,
    taken: Instant,
}

impl Meter {
    /// Reads only the jobs in these rows, since each costs a call to its supervisor.
    pub fn read(
        &mut self,
        snapshot: &Snapshot,
        rows: Range<usize>,
        measure: impl Fn(&Job) -> Option<Vec<Step>>,
    ) {
        let jobs = snapshot.jobs.iter().take(rows.end).skip(rows.start).map(|view| &view.job);
        let running = jobs.filter(|job| job.state == JobState::Running);
        let now = snapshot.plan.header.now;
        self.readings =
            running.filter_map(|job| Some((job.id, self.take(job, &measure(job)?, now)))).collect();
    }

    pub(super) fn of(&self, job: &Job) -> Option<Reading> {
        self.readings.get(&job.id).copied()
    }

    /// The mean load of a job's GPUs, in percent, where they are this host's real ones.
    pub(super) fn gpu_load(&self, job: &Job) -> Option<u32> {
        let own = job.nodes().iter().flat_map(|grant| &grant.devices);
        let loads =
            Vec::from_iter(own.filter_map(|it| self.gpus.loads.get(it.uuid.as_ref()?)?.percent));
        loads.iter().sum::<u32>().checked_div(loads.len() as u32)
    }

    fn take(&self, job: &Job, steps: &[Step], now: Timestamp) -> Reading {
        let taken = Instant::now();
        let used = steps.iter().map(|step| &step.consumed);
        let cpu_seconds =
            used.clone().map(|it| it.user_micros + it.system_micros).sum::<u64>() as f64 / 1e6;
        let cpus = match self.of(job) {
            // The sum falls when a step ends.
            Some(last) => {
                (cpu_seconds - last.cpu_seconds).max(0.0) / (taken - last.taken).as_secs_f64()
            }
            None => cpu_seconds / job.elapsed(now).0.max(1) as f64,
        };
        Reading {
            cpus,
            peak_mebibytes: used.map(|it| it.resident_bytes.total).sum::<u64>() >> 20,
            cpu_seconds,
            taken,
        }
    }
}
