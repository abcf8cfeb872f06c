//! `--gpu-bind`: which of a step's GPUs on a node each of its tasks there sees.

use serde::{Deserialize, Serialize};

use crate::{GPU, GresAsk, Shape};

/// A GPU is named by its place among the step's, from zero.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuBind {
    /// Each task sees them all.
    None,
    /// Those that are near its CPUs.
    Closest,
    /// So many for each task.
    PerTask(u32),
    /// One for so many tasks.
    Single(u32),
    /// A bit for each GPU, and a mask for each task in turn.
    Masks(Vec<u64>),
}

impl GpuBind {
    /// What `--gpus-per-task` and `--ntasks-per-gpu` imply.
    pub fn implied_by(shape: &Shape) -> Self {
        let each = shape.gres_per_task.iter().filter(|it| it.name == GPU).map(GresAsk::amount);
        match (each.fold(0, u64::saturating_add), shape.tasks_per_gpu) {
            (0, None) => Self::None,
            (0, Some(tasks)) => Self::Single(tasks),
            (each, _) => Self::PerTask(each.try_into().unwrap_or(u32::MAX)),
        }
    }

    /// How many GPUs a step must have for every one that is named to exist.
    pub fn least_gpus(&self) -> u32 {
        match self {
            Self::Masks(masks) => {
                u64::BITS - masks.iter().fold(0, |all, it| all | it).leading_zeros()
            }
            Self::PerTask(each) => *each,
            _ => 0,
        }
    }

    /// Those of a node's `gpus` that its `nth` task sees. When they run out, they go round again.
    /// A task that would be left with none sees them all.
    pub fn of_task(&self, gpus: &[u32], nth: usize, is_near: impl Fn(u32) -> bool) -> Vec<u32> {
        let count = gpus.len().max(1);
        let sees = |&(place, &gpu): &(usize, &u32)| match self {
            Self::None => true,
            Self::Closest => is_near(gpu),
            Self::PerTask(each) => {
                let first = nth % count * (*each as usize % count) % count;
                (place + count - first) % count < *each as usize
            }
            Self::Single(tasks) => place == nth / (*tasks).max(1) as usize % count,
            Self::Masks(masks) => {
                let mask = masks.get(nth % masks.len().max(1)).copied().unwrap_or(0);
                place < u64::BITS as usize && mask >> place & 1 == 1
            }
        };
        let seen = Vec::from_iter(gpus.iter().enumerate().filter(sees).map(|(_, &gpu)| gpu));
        if seen.is_empty() { gpus.into() } else { seen }
    }
}
