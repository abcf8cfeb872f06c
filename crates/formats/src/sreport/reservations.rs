//! `reservation Utilization`: how much of what was set aside was used.

use std::ops::Range;

use itertools::Itertools;
use slotline_model::{Job, Reservation, Seconds, Timestamp, TresKind};
use slotline_protocol::ReservationHistory;
use slotline_syntax::time;

use super::conditions::Conditions;
use super::unit::Unit;
use crate::info::{ListingContext, ReservationInfo};
use crate::table::{Column, columns};

pub const FORMAT: &str = "Cluster,Name,Start,End,TRESName,Allocated,Idle";

/// One resource in one occurrence of a reservation.
pub struct Row<'a> {
    context: &'a ListingContext,
    conditions: &'a Conditions,
    reservation: ReservationInfo<'a>,
    window: Range<Timestamp>,
    kind: &'a TresKind,
    count: u64,
    unit: Unit,
    used: f64,
}

/// Those that fall in the period, with nothing used yet.
pub fn rows<'a>(
    history: &'a ReservationHistory,
    kinds: &'a [TresKind],
    conditions: &'a Conditions,
    context: &'a ListingContext,
    unit: Unit,
) -> Vec<Row<'a>> {
    let gone = history.gone.iter().map(|it| (&it.what, it.at));
    let mut rows = Vec::new();
    for (it, went) in gone.chain(history.current.iter().map(|it| (it, Timestamp::NEVER))) {
        let (reservation, mut from) = (ReservationInfo::new(it, context), conditions.period.start);
        while let Some(window) = it
            .occurrences(from)
            .next()
            .filter(|it| it.start <= went && it.start < conditions.period.end)
        {
            from = window.end;
            let window = window.start..window.end.min(went);
            let counts = kinds
                .iter()
                .map(|kind| (kind, count_of(kind, it, reservation)))
                .filter(|it| it.1 > 0);
            rows.extend(counts.map(|(kind, count)| Row {
                context,
                conditions,
                reservation,
                window: window.clone(),
                kind,
                count,
                unit,
                used: 0.0,
            }));
        }
    }
    rows.retain(|row| conditions.covers(context) && row.window.end >= conditions.period.start);
    rows.sort_by_key(|row| row.window.start);
    rows
}

fn count_of(kind: &TresKind, reservation: &Reservation, info: ReservationInfo) -> u64 {
    let licenses = reservation.licenses.iter().filter(|it| TresKind::license(it.0) == *kind);
    match kind {
        TresKind::Cpu => info.parts().map(|it| u64::from(it.cpus)).sum(),
        _ => licenses.map(|it| it.1).sum(),
    }
}

impl Row<'_> {
    pub fn name(&self) -> &str {
        &self.reservation.name
    }

    pub fn add(&mut self, job: &Job) {
        if let Some(run) =
            job.run.as_ref().filter(|it| it.reservation.as_deref() == Some(self.name()))
        {
            let seconds = self.overlap(run.started, job.ended.unwrap_or(self.context.now));
            self.used += seconds.0 as f64 * run.tres.get(self.kind) as f64;
        }
    }

    fn overlap(&self, start: Timestamp, end: Timestamp) -> Seconds {
        self.conditions.within(start.max(self.window.start), end.min(self.window.end), self.context)
    }

    fn length(&self) -> Seconds {
        self.overlap(self.window.start, self.window.end)
    }

    fn offered(&self) -> f64 {
        self.length().0 as f64 * self.count as f64
    }
}

pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    columns! { r: Row<'a>;
        "Allocated" in 20 => r.unit.write(r.used, r.offered());
        "Cluster" in 9 => &r.context.config.cluster_name;
        "End" in 19 => r.context.date(r.window.end, "");
        "Flags" in 20 => r.reservation.flag_names().iter().join(",");
        "Idle" in 20 => r.unit.write((r.offered() - r.used).max(0.0), r.offered());
        "Name" in 9 => r.name();
        "Nodes" in 15 => r.reservation.node_list();
        "Start" in 19 => r.context.date(r.window.start, "");
        "TotalTime" in 9 => time::write(r.length());
        "TRESCount|CPUCount" as "TRES count" in 14 => r.count;
        "TRESName" as "TRES Name" in 14 => r.kind.name();
        "TRESTime|CPUTime" as "TRES Time" in 12 => time::write(Seconds(r.offered() as i64));
    }
}
