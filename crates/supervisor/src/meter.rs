//! What a step's tasks use.
//!
//! A reaped process gives its exact CPU time and its own peak of memory. Samples of the living add
//! what several processes held at once.

use slotline_model::{Consumption, Extreme, Spread};
use slotline_runtime::processes::Usage;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meter {
    reaped: Usage,
    sampled: Usage,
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

    fn reading(&self) -> Usage {
        self.reaped.combine(self.sampled, u64::max)
    }
}

/// Sums up tasks, each given with its node's place in the step.
pub(crate) fn consumption<'m>(tasks: impl Iterator<Item = (&'m Meter, u32)>) -> Consumption {
    let readings: Vec<_> = tasks.map(|(meter, node)| (meter.reading(), node)).collect();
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
    }
}
