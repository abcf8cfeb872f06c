//! The probe that a supervisor makes when its pass has a job waiting for one.

use slotline_controller::gpus::{Probed, Uuids};
use slotline_controller::host::GpuProbe;

#[derive(Default)]
pub(crate) struct GpuCheck {
    pub probe: GpuProbe,
    /// The cards that jobs had when it was asked.
    held: Uuids,
    /// For the next transaction.
    pub result: Option<Probed>,
}

impl GpuCheck {
    pub(crate) fn start(&mut self, held: Uuids) {
        self.held = held;
        self.probe.ask();
    }

    /// True once it is done.
    pub(crate) fn advance(&mut self) -> bool {
        if let Some(report) = self.probe.report() {
            self.result = Some(Probed { report, held: std::mem::take(&mut self.held) });
        }
        self.result.is_some()
    }

    /// Lets the probe's process go, unless it is at work.
    pub(crate) fn rest(&mut self) {
        if !self.probe.is_asked() {
            self.probe = GpuProbe::default();
        }
    }
}
