//! What the readers of keys, nodes and partitions fill in.

use slotline_model::Config;

use super::line::Line;
use super::problem::Problem;

/// A configuration that is being read.
#[derive(Default)]
pub struct Draft {
    pub(super) config: Config,
    /// What the setting at hand has to warn of.
    remarks: Vec<String>,
    pub(super) warnings: Vec<Problem>,
}

impl Draft {
    /// Runs a step that reads one line, and gives its error and remarks that line's place.
    pub(super) fn reading<T>(
        &mut self,
        line: &Line,
        step: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, Problem> {
        let result = step(self).map_err(|cause| line.problem(cause));
        self.warnings.extend(self.remarks.drain(..).map(|remark| line.problem(remark)));
        result
    }

    pub(super) fn ignore(&mut self, what: &str, reason: &str) {
        self.remarks.push(format!("{what} has no effect: {reason}"));
    }
}
