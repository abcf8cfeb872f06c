//! The plan as rectangles: a row for each node, GPU or limit, with time across and amounts down.

use std::collections::HashMap;
use std::ops::Range;

use slotline_model::{Device, Node, NodeGrant, ReservedNode, Seconds, Status, Timestamp};
use slotline_protocol::{Booking, Cap, PlanView};

use crate::phrases::{self, Calendar, count};

const SHORTEST_SPAN: Seconds = Seconds::from_minutes(10);
/// The steps between ticks, in minutes.
const STEPS: [i64; 15] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080, 40_320];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum By {
    /// Each node's CPUs
    #[default]
    Node,
    /// Each node's memory
    Memory,
    /// Each GPU
    Gpu,
    /// Each limit on a sum of running jobs, and each license
    Limit,
}

impl By {
    /// They form a ring.
    pub fn next(self) -> Self {
        match self {
            Self::Node => Self::Memory,
            Self::Memory => Self::Gpu,
            Self::Gpu => Self::Limit,
            Self::Limit => Self::Node,
        }
    }
}

pub struct Chart<'v> {
    pub calendar: Calendar,
    window: Range<Timestamp>,
    pub(super) rows: Vec<Row<'v>>,
    pub(super) by: By,
}

pub(super) struct Row<'v> {
    pub(super) name: String,
    pub(super) detail: String,
    pub(super) capacity: u64,
    pub(super) blocks: Vec<Block<'v>>,
    /// When it is reserved or out of service, and the word for that.
    pub(super) closures: Vec<(Range<Timestamp>, String)>,
}

pub(super) struct Block<'v> {
    pub(super) booking: &'v Booking,
    /// Tells it from its neighbours: its booking's place in the plan.
    pub(super) hue: usize,
    pub(super) units: Range<u64>,
}

/// A booking's place in the plan, and how much of a row it takes.
type Share = (usize, u64);

impl<'v> Chart<'v> {
    pub fn new(view: &'v PlanView, calendar: Calendar, by: By, span: Option<Seconds>) -> Self {
        // A job whose end is unknown is given some width.
        let ends = view.bookings.iter().filter_map(|it| {
            it.end.known().or(it.start.known().map(|it| it.max(calendar.now) + Seconds::HOUR))
        });
        let last = ends.max().unwrap_or(calendar.now + Seconds::HOUR);
        let span = span.map_or((last - calendar.now).max(SHORTEST_SPAN), |it| {
            it.clamp(Seconds::MINUTE, Seconds::YEAR)
        });
        let mut chart =
            Self { calendar, window: calendar.now..calendar.now + span, rows: Vec::new(), by };
        chart.rows = if by == By::Limit { chart.limit_rows(view) } else { chart.node_rows(view) };
        chart
    }

    /// Why there are no rows.
    pub(super) fn emptiness(&self) -> &'static str {
        match self.by {
            By::Node | By::Memory => "There are no nodes to show.",
            By::Gpu => "There are no GPUs to show.",
            By::Limit => "No job counts against a limit or a license.",
        }
    }

    /// How far across a time is, from 0 to 1.
    pub(super) fn across(&self, at: Timestamp) -> f64 {
        ((at - self.window.start).0 as f64 / (self.window.end - self.window.start).0 as f64)
            .clamp(0.0, 1.0)
    }

    /// No more than `most` round times, each with how far across it is.
    pub(super) fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let (now, zone) = (self.calendar.now, self.calendar.zone);
        let least = (self.window.end - now).0 / most.max(1) as i64;
        let step =
            STEPS.iter().map(|minutes| minutes * 60).find(|&step| step >= least).unwrap_or(least);
        let first = now + Seconds(step - zone(now).and_utc().timestamp().rem_euclid(step));
        let times = std::iter::successors(Some(first), |&at| Some(at + Seconds(step)));
        let label = |at| {
            if step < Seconds::DAY.0 {
                self.calendar.clock(at)
            } else {
                zone(at).format("%-d %b").to_string()
            }
        };
        times
            .take_while(|at| self.window.contains(at))
            .map(|at| (self.across(at), label(at)))
            .collect()
    }

    fn node_rows(&self, view: &'v PlanView) -> Vec<Row<'v>> {
        let mut grants = HashMap::<_, Vec<_>>::new();
        for (place, booking) in view.bookings.iter().enumerate() {
            booking
                .nodes
                .iter()
                .for_each(|it| grants.entry(&it.node).or_default().push((place, it)));
        }
        let rows_of = |node: &'v Node| {
            let rows = self.rows_of(view, node, grants.get(&node.name).map_or(&[], Vec::as_slice));
            let mut gpus = node.gpus().filter(|_| self.by == By::Gpu);
            rows.into_iter()
                .map(move |row| Row { closures: self.closures(view, node, gpus.next()), ..row })
        };
        view.header.config.nodes.iter().flat_map(rows_of).collect()
    }

    fn rows_of(
        &self,
        view: &'v PlanView,
        node: &Node,
        grants: &[(usize, &NodeGrant)],
    ) -> Vec<Row<'v>> {
        let shares = |amount: &dyn Fn(usize, &NodeGrant) -> u64| {
            grants.iter().map(|&(place, it)| (place, amount(place, it))).collect()
        };
        let (name, cpus, memory) =
            (node.name.clone(), node.usable_cpus().into(), node.usable_memory().0);
        match self.by {
            By::Memory => vec![self.row(
                view,
                (name, phrases::memory(memory), memory),
                shares(&|_, it| it.memory.0),
            )],
            By::Gpu => {
                let gpus = node.gpus().map(|gpu| {
                    let whole = gpu.shares.as_ref().map_or(1, |shares| shares.count);
                    let taken = |_, grant: &NodeGrant| {
                        let parts = grant.devices.iter().filter(|it| it.is_of(gpu));
                        parts
                            .map(|it| if it.shares.is_some() { it.count } else { it.count * whole })
                            .sum()
                    };
                    let heading = (
                        format!("{name} GPU {}", gpu.index),
                        gpu.kind.clone().unwrap_or_default(),
                        gpu.count * whole,
                    );
                    self.row(view, heading, shares(&taken))
                });
                gpus.collect()
            }
            By::Node | By::Limit => {
                let busy = |place: usize, it: &NodeGrant| {
                    if view.bookings[place].status == Status::Suspended {
                        0
                    } else {
                        it.cpus.into()
                    }
                };
                vec![self.row(view, (name, count(cpus, "CPU"), cpus), shares(&busy))]
            }
        }
    }

    fn limit_rows(&self, view: &'v PlanView) -> Vec<Row<'v>> {
        let row = |(index, cap)| {
            let draws = view.bookings.iter().enumerate().flat_map(|(place, booking)| {
                booking
                    .draws
                    .iter()
                    .filter(move |&&(cap, _)| cap == index)
                    .map(move |&(_, amount)| (place, amount))
            });
            self.row(view, describe_cap(cap), draws.collect())
        };
        view.caps.iter().enumerate().map(row).collect()
    }

    /// Stacks the shares: in the order of their starts, each takes the first units that are free.
    fn row(
        &self,
        view: &'v PlanView,
        (name, detail, capacity): (String, String, u64),
        mut shares: Vec<Share>,
    ) -> Row<'v> {
        let drawn = |it: &Booking| it.start.known().is_some_and(|start| start < self.window.end);
        shares.retain(|&(place, amount)| amount > 0 && drawn(&view.bookings[place]));
        shares.sort_by_key(|&(place, _)| view.bookings[place].start.at);
        let (mut blocks, mut taken) = (Vec::new(), Vec::<(Range<u64>, Timestamp)>::new());
        for (hue, mut amount) in shares {
            let booking = &view.bookings[hue];
            taken.retain(|&(_, end)| end > booking.start.at);
            taken.sort_by_key(|(units, _)| units.start);
            let (mut from, first) = (0, blocks.len());
            for next in taken
                .iter()
                .map(|(units, _)| units.clone())
                .chain(std::iter::once(u64::MAX..u64::MAX))
            {
                let length = amount.min(next.start - from);
                blocks.extend((length > 0).then(|| Block {
                    booking,
                    hue,
                    units: from..from + length,
                }));
                (from, amount) = (next.end, amount - length);
            }
            taken.extend(blocks[first..].iter().map(|block| (block.units.clone(), booking.end.at)));
        }
        Row { name, detail, capacity, blocks, closures: Vec::new() }
    }

    /// Of one of a node's GPUs, or else of its CPUs.
    fn closures(
        &self,
        view: &PlanView,
        node: &Node,
        gpu: Option<&Device>,
    ) -> Vec<(Range<Timestamp>, String)> {
        let has_it = |part: &ReservedNode| match (part.cpus, gpu) {
            (None, _) => true,
            (Some(cpus), None) => cpus > 0,
            (Some(_), Some(gpu)) => part.gpus.iter().any(|it| it.is_of(gpu)),
        };
        let reservations = view
            .reservations
            .iter()
            .filter(|it| it.nodes.iter().any(|it| it.name == node.name && has_it(it)));
        let reserved = reservations.flat_map(|it| {
            let windows = it
                .occurrences(self.window.start)
                .take_while(|window| window.start < self.window.end);
            windows.map(|window| (window, format!("reserved: {}", it.name)))
        });
        let outage = view
            .outages
            .get(&node.name)
            .map(|it| format!("{}: {}", if it.down { "down" } else { "drained" }, it.reason));
        let withheld = gpu.and_then(|gpu| view.withheld.get(&gpu.key(node))).map(phrases::withheld);
        reserved.chain(outage.or(withheld).map(|words| (self.window.clone(), words))).collect()
    }
}

impl Row<'_> {
    /// More than its capacity where CPUs are shared, or jobs are exempt from a limit.
    pub(super) fn height(&self) -> u64 {
        self.blocks.iter().map(|block| block.units.end).fold(self.capacity.max(1), u64::max)
    }
}

/// Its name, whose it is, and its capacity.
pub(super) fn describe_cap(cap: &Cap) -> (String, String, u64) {
    match cap {
        Cap::License { name, count: all } => (name.clone(), count(*all, "license"), *all),
        Cap::Limit { limit, setter, member } => {
            let member = member.as_ref().map(|it| format!(", for {it}")).unwrap_or_default();
            (phrases::limit(limit), phrases::setter(setter) + &member, limit.value)
        }
    }
}
