//! What sstat can say of a running step.

use slotline_model::Step;
use slotline_syntax::hostlist;
use slotline_syntax::size::Scale;

use crate::table::{Column, columns};
use crate::usage::{self, Measured};

pub struct Row {
    pub label: String,
    pub allocated: String,
    pub scale: Scale,
    pub step: Step,
}

impl Measured for Row {
    fn step(&self) -> Option<&Step> {
        Some(&self.step)
    }

    fn scale(&self) -> Scale {
        self.scale
    }
}

pub fn all() -> Vec<Column<Row>> {
    let own = columns! { r: Row;
        "AllocTRES" in 10 => r.allocated.as_str();
        "JobID" in -12 => r.label.as_str();
        "Nodelist" in 20 => hostlist::fold(&r.step.nodes);
        "NTasks" in 8 => r.step.tasks;
    };
    [own, usage::columns()].concat()
}
