//! The probe that a supervisor makes when its pass has a job waiting for one.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use slotline_controller::gpus::{Probed, Uuids};
use slotline_controller::host::GpuProbe;

#[derive(Default)]
pub(crate) enum GpuCheck {
    #[default]
    None,
    /// With the cards that jobs had when it began.
    UnderWay(GpuProbe, Uuids),
    /// It is for the next transaction.
    Done(Probed),
}

impl GpuCheck {
    pub(crate) fn start(held: Uuids) -> Self {
        match GpuProbe::start(&[]) {
            Ok(probe) => Self::UnderWay(probe, held),
            Err(report) => Self::Done(Probed { report, held }),
        }
    }

    /// True once it is done.
    pub(crate) fn advance(&mut self) -> bool {
        if let Self::UnderWay(probe, held) = self
            && let Some(report) = probe.report()
        {
            *self = Self::Done(Probed { report, held: std::mem::take(held) });
        }
        matches!(self, Self::Done(_))
    }

    pub(crate) fn take_result(&mut self) -> Option<Probed> {
        match std::mem::take(self) {
            Self::Done(probed) => return Some(probed),
            other => *self = other,
        }
        None
    }

    /// What to wait on, and until when.
    pub(crate) fn under_way(&self) -> Option<(BorrowedFd<'_>, Instant)> {
        let Self::UnderWay(probe, _) = self else { return None };
        Some((probe.as_fd(), probe.deadline()))
    }
}
