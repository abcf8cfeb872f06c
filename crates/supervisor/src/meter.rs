//! What a step's tasks use.
//!
//! A reaped process gives its exact CPU time and its own peak of memory. Samples of the living add
//! what several processes held at once.

use slotline_model::{Consumption, Extreme, GpuConsumption, Spread};
use slotline_runtime::processes::Usage;

use crate::gpu_meter::{GpuSample, GpuUsage};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meter {
    reaped: Usage,
    sampled: Usage,
    gpu: Option<GpuUsage>,
}

impl Meter {
    pub(crate) fn add_reaped(&mut self, used: Usage) {
        let resident_bytes = self.reaped.resident_bytes.max(used.resident_bytes);
        self.reaped = Usage { resident_bytes, ..self.reaped.combine(used, u64::saturating_add) };
    }

    /// `living` is the sum over the task's processes.
    pub(crate) fn add_sample(&mut self, living: Usage) {
        let all = Usage { resident_bytes: 0, ..self.reaped }.combine(living, u64::saturating_add);
        self.sampled = self.sampled.combine(all, u64::max);
    }

    pub(crate) fn add_gpu_sample(&mut self, sample: GpuSample) {
        self.gpu = Some(self.gpu.map_or(GpuUsage::of(sample), |usage| usage.and(sample)));
    }

    fn reading(&self) -> Usage {
        self.reaped.combine(self.sampled, u64::max)
    }
}

/// Sums up tasks, each given with its node's place in the step.
pub(crate) fn consumption<'m>(tasks: impl Iterator<Item = (&'m Meter, u32)>) -> Consumption {
    let tasks = Vec::from_iter(tasks);
    let readings: Vec<_> = tasks.iter().map(|&(meter, node)| (meter.reading(), node)).collect();
    let each = |measure: fn(&Usage) -> u64| {
        let numbered = readings.iter().zip(0..);
        numbered.map(move |((used, node), task)| Extreme {
            value: measure(used),
            task,
            node: *node,
        })
    };
    let spread = |measure| Spread {
        total: each(measure).map(|it| it.value).sum(),
        most: each(measure).max_by_key(|it| it.value).unwrap_or_default(),
    };
    Consumption {
        user_micros: spread(|it| it.user_micros).total,
        system_micros: spread(|it| it.system_micros).total,
        least_cpu_micros: each(|it| it.user_micros + it.system_micros)
            .min_by_key(|it| it.value)
            .unwrap_or_default(),
        resident_bytes: spread(|it| it.resident_bytes),
        virtual_bytes: spread(|it| it.virtual_bytes),
        page_faults: spread(|it| it.page_faults),
        read_bytes: spread(|it| it.read_bytes),
        written_bytes: spread(|it| it.written_bytes),
        gpu: gpu_consumption(&tasks),
    }
}

fn gpu_consumption(tasks: &[(&Meter, u32)]) -> Option<GpuConsumption> {
    let measured =
        tasks.iter().zip(0..).filter_map(|(&(meter, node), task)| Some((meter.gpu?, task, node)));
    let spread = |summed: fn(GpuUsage) -> u64, peak: fn(GpuUsage) -> u64| {
        let peaks =
            measured.clone().map(|(it, task, node)| Extreme { value: peak(it), task, node });
        let total = measured.clone().map(|(it, ..)| summed(it)).sum();
        Some(Spread { total, most: peaks.max_by_key(|it| it.value)? })
    };
    Some(GpuConsumption {
        memory_bytes: spread(|it| it.peak.bytes, |it| it.peak.bytes)?,
        percent: spread(GpuUsage::mean_percent, |it| it.peak.percent)?,
    })
}
