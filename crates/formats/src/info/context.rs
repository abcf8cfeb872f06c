//! What all the rows of one listing share.

use std::cell::RefCell;
use std::collections::HashMap;

use slotline_model::{Config, Gid, Timestamp, Tres, TresKind, Uid};
use slotline_protocol::ReplyHeader;
use slotline_runtime::users;
use slotline_syntax::date::DateFormat;
use slotline_syntax::size::{Scale, Unit};
use slotline_syntax::tres;

use crate::invocation;
use crate::output::Output;
use crate::table::Cell;

/// The moment and the cluster that a listing is of, and the user's choice of formats.
pub struct ListingContext {
    pub now: Timestamp,
    pub config: Config,
    pub scale: Scale,
    dates: DateFormat,
    groups: RefCell<HashMap<Gid, String>>,
}

impl ListingContext {
    pub fn new(ReplyHeader { now, config }: ReplyHeader) -> Self {
        let dates = DateFormat::new(invocation::variable("SLURM_TIME_FORMAT").as_deref(), now);
        Self { now, config, scale: Scale::Exact, dates, groups: RefCell::default() }
    }

    /// `--noconvert`.
    pub fn unconverted(self, unconverted: bool) -> Self {
        Self { scale: if unconverted { Scale::Unchanged } else { self.scale }, ..self }
    }

    /// An absent moment sorts after all others.
    pub fn date(
        &self,
        moment: impl Into<Option<Timestamp>>,
        absent: &'static str,
    ) -> Cell<'static> {
        match moment.into() {
            Some(moment) => Cell::ranked(self.dates.write(moment), moment.0),
            None => Cell::ranked(absent, i64::MAX),
        }
    }

    pub(crate) fn size(&self, mebibytes: u64) -> Cell<'static> {
        Cell::ranked(self.scale.write(mebibytes, Unit::Mebi), mebibytes)
    }

    pub(crate) fn group(&self, gid: Gid) -> String {
        self.groups.borrow_mut().entry(gid).or_insert_with(|| users::group_name(gid)).clone()
    }

    /// The amounts that accounting tracks.
    pub fn tracked<'t>(&self, tres: &'t Tres) -> impl Iterator<Item = (&'t TresKind, u64)> {
        tres.iter().filter(|(kind, _)| self.config.tracks(kind))
    }

    pub(crate) fn tres(&self, amounts: &Tres) -> String {
        tres::write(self.tracked(amounts), self.scale)
    }

    /// Every kind that is tracked, in the order of Slurm's ids for them.
    pub fn tres_kinds(&self) -> impl Iterator<Item = TresKind> {
        let named = self.config.tracked_tres.iter().filter(|it| matches!(it, TresKind::Named(_)));
        TresKind::BUILT_IN.into_iter().chain(named.cloned())
    }

    /// Slurm numbers the kinds that a site adds from 1001. One that is not tracked has no number.
    pub fn tres_id(&self, kind: &TresKind) -> u32 {
        let ids = (1..=TresKind::BUILT_IN.len() as u32).chain(1001..);
        self.tres_kinds().zip(ids).find(|(own, _)| own == kind).map_or(0, |(_, id)| id)
    }

    /// Whether a listing leaves a partition out unless it is asked for.
    pub fn hides(&self, partition: &str) -> bool {
        self.config.partition(partition).is_some_and(|partition| partition.hidden)
            && users::current_uid() != Uid::ROOT
    }

    /// The lines that squeue and sinfo put above their header.
    pub fn preamble(&self, out: &mut Output, dated: bool, name_cluster: bool) {
        if dated {
            out.line(DateFormat::Pattern("%a %b %d %H:%M:%S %Y".into()).write(self.now));
        }
        if name_cluster {
            out.line(format_args!("CLUSTER: {}", self.config.cluster_name));
        }
    }
}
