//! What top has seen, and what the user has chosen to look at.

use slotline_model::{JobId, JobRef};
use slotline_protocol::{Explanation, JobView};

use super::snapshot::{Meter, Snapshot};
use crate::gpus::Gpus;
use crate::plan::chart::By;

/// What the lower half shows.
pub enum Pane {
    Plan,
    Why(Option<Box<Explanation>>),
    Output(Vec<String>),
    Gpus(Option<Gpus>),
}

/// All that is on the screen.
pub struct State {
    pub snapshot: Snapshot,
    pub meter: Meter,
    /// The selection follows a job as the list changes round it.
    pub selected: Option<JobId>,
    /// The first row that is on the screen, and how many are.
    pub visible_rows: (usize, usize),
    pub pane: Pane,
    pub scroll: u16,
    pub by: By,
    /// The job that the user is being asked whether to cancel.
    pub to_cancel: Option<JobRef>,
    pub notice: Option<String>,
}

impl State {
    pub fn new(snapshot: Snapshot) -> Self {
        let (meter, selected, visible_rows, scroll, by, to_cancel, notice) = Default::default();
        Self {
            snapshot,
            meter,
            selected,
            visible_rows,
            pane: Pane::Plan,
            scroll,
            by,
            to_cancel,
            notice,
        }
    }

    pub fn place(&self) -> usize {
        self.snapshot.jobs.iter().position(|view| Some(view.job.id) == self.selected).unwrap_or(0)
    }

    pub fn job(&self) -> Option<&JobView> {
        self.snapshot.jobs.get(self.place())
    }
}
