//! What sreport can say of one resource on one line.

use slotline_model::TresKind;
use slotline_runtime::users;

use super::rows::{Line, Usage};
use super::unit::Unit;
use crate::table::{Column, columns};

/// The least width of a column of amounts.
const AMOUNT: i32 = 8;

pub struct Row<'a> {
    pub usage: &'a Usage<'a>,
    pub line: &'a Line<'a>,
    pub kind: &'a TresKind,
    pub unit: Unit,
}

impl Row<'_> {
    fn used(&self) -> f64 {
        self.line.used(self.kind)
    }

    fn offered(&self) -> f64 {
        self.usage.offered(self.kind)
    }

    fn amount(&self, amount: f64) -> String {
        self.unit.write(amount, self.offered())
    }

    fn proper_name(&self) -> Option<String> {
        users::full_name(self.line.user?)
    }
}

/// A column of amounts is as wide as its widest.
pub fn fitted<'a>(rows: &[Row<'a>], tree: bool) -> Vec<Column<Row<'a>>> {
    let mut all = columns! { r: Row<'a>;
        "Accounts" as "Account" in 15 => &r.line.account;
        "Allocated" in 8 => r.amount(r.used());
        "Cluster" in 9 => &r.usage.context.config.cluster_name;
        "TRESCount|CPUCount" as "TRES Count" in 10 => r.usage.capacity(r.kind);
        // How long nodes were down or kept idle for a job is not recorded, so it counts as idle.
        "Down" in 8 => r.amount(0.0);
        "Energy" in 8 => r.amount(0.0);
        "Idle" in 8 => r.amount((r.offered() - r.used()).max(0.0));
        "Login" in 9 => r.line.user;
        "Overcommitted" as "Over Comm" in 8 => r.amount((r.used() - r.offered()).max(0.0));
        "Planned|Reserved" in 8 => r.amount(0.0);
        "PlannedDown" as "PLND Down" in 8 => r.amount(0.0);
        "Proper" as "Proper Name" in 15 => r.proper_name();
        "QOS" in 15 => r.line.label;
        "Reported" in 8 => r.amount(r.offered());
        "TRESName" as "TRES Name" in 14 => r.kind.name();
        "Used" in 8 => r.amount(r.used());
        "WCKey" in 15 => r.line.label;
    };
    for column in &mut all {
        if column.width == AMOUNT {
            let widest = rows.iter().map(|row| (column.get)(row).text.len()).max();
            column.width = AMOUNT.max(widest.and_then(|it| it.try_into().ok()).unwrap_or(0));
        } else if tree && column.name() == "Accounts" {
            column.width = -20;
        }
    }
    all
}
