//! Where a job goes, given how much room each node has. It knows nothing of time.

pub(crate) mod devices;
mod geometry;
mod links;
mod pieces;

use std::cmp::Reverse;

pub(crate) use geometry::{Geometry, Portions};
pub(crate) use pieces::{Piece, total};
use slotline_model::{Distribution, Mebibytes, Node, Unit};

use crate::machine::NodeIndex;

/// What is free on a node.
#[derive(Clone, Debug)]
pub(crate) struct Room {
    pub cpus: u32,
    pub memory: Mebibytes,
    pub devices: devices::Amounts,
}

impl Room {
    pub(crate) fn all_of(node: &Node) -> Self {
        let devices = node.devices.iter().map(devices::capacity).collect();
        Self { cpus: node.usable_cpus(), memory: node.usable_memory(), devices }
    }
}

/// The most of a job that one node could take.
#[derive(Clone, Debug)]
struct Offer {
    node: NodeIndex,
    room: Room,
    tasks: u32,
    portions: Portions,
    required: bool,
}

impl Offer {
    fn size(&self) -> (u64, u32) {
        (self.portions.iter().sum(), self.tasks)
    }
}

/// Lays one job out.
pub(crate) struct Layout<'a> {
    pub geometry: &'a Geometry<'a>,
    pub nodes: &'a [Node],
    /// Sorted.
    pub required: &'a [NodeIndex],
}

impl Layout<'_> {
    /// Uses the first of the `candidates` that will do. The pieces are in the cluster's order.
    pub(crate) fn place(
        &self,
        candidates: &[NodeIndex],
        room: impl Fn(NodeIndex) -> Room,
    ) -> Option<Vec<Piece>> {
        let required = self.required.iter().map(|&node| self.offer(node, room(node)));
        let mut chosen = Selection::new(self.geometry, required.collect::<Option<_>>()?);
        let optional = candidates.iter().filter(|node| self.required.binary_search(node).is_err());
        let mut offers = optional.filter_map(|&node| self.offer(node, room(node)));
        while !chosen.is_complete() {
            let Some(offer) = offers.next() else { break };
            chosen.add(offer);
        }
        self.divide(chosen.finish()?)
    }

    /// As [`place`](Self::place) on idle nodes, but on as few as can be.
    pub(crate) fn place_tightly(&self, candidates: &[NodeIndex]) -> Option<Vec<Piece>> {
        let room = |node: NodeIndex| Room::all_of(&self.nodes[node]);
        let mut largest_first = candidates.to_vec();
        if self.geometry.nodes.start() < self.geometry.nodes.end() {
            let size = |&node: &NodeIndex| self.offer(node, room(node)).map(|offer| offer.size());
            largest_first.sort_by_cached_key(|node| Reverse(size(node)));
        }
        self.place(&largest_first, room)
    }

    /// The least of the job that a node could be given, if it has room for that.
    pub(crate) fn least_piece(&self, index: NodeIndex, room: &Room) -> Option<Piece> {
        self.piece(index, room, self.geometry.least_tasks(), &self.geometry.least_portions())
    }

    fn offer(&self, index: NodeIndex, room: Room) -> Option<Offer> {
        let (geometry, mut portions) = (self.geometry, self.geometry.least_portions());
        let fits = |tasks, portions: &[u64]| self.piece(index, &room, tasks, portions).is_some();
        let (least, most) = (geometry.least_tasks(), *geometry.tasks_per_node.end());
        let tasks =
            greatest(least.into(), most.into(), |tasks| fits(tasks as u32, &portions))? as u32;
        for (place, ask) in geometry.shape.gres_per_job.iter().enumerate() {
            portions[place] = greatest(portions[place], ask.amount(), |amount| {
                let mut trial = portions.clone();
                trial[place] = amount;
                fits(tasks, &trial)
            })?;
        }
        let required = self.required.binary_search(&index).is_ok();
        Some(Offer { node: index, room, tasks, portions, required })
    }

    /// The part of a node that these tasks would take, if there is room for it.
    fn piece(&self, index: NodeIndex, room: &Room, tasks: u32, portions: &[u64]) -> Option<Piece> {
        let node = &self.nodes[index];
        let need = self.geometry.need(node, tasks, portions);
        if need.cpus > room.cpus || need.memory > room.memory {
            return None;
        }
        let asks = self.geometry.gres(tasks, portions);
        let mut devices = match asks.clone().next() {
            Some(_) => devices::pick(node, &room.devices, asks)?,
            None => Vec::new(),
        };
        if self.geometry.unit == Unit::Node {
            devices = devices::with_the_rest(node, &room.devices, devices);
        }
        Some(Piece { node: index, tasks, cpus: need.cpus, memory: need.memory, devices })
    }

    /// Gives each node its least, and the rest to the first that can take it.
    fn divide(&self, mut offers: Vec<Offer>) -> Option<Vec<Piece>> {
        let (geometry, count) = (self.geometry, offers.len() as u64);
        if let Some(tasks) = geometry.tasks.filter(|_| count > 1) {
            let order = Distribution { pack: Some(!geometry.spreads()), ..Distribution::default() };
            let rooms = Vec::from_iter(offers.iter().map(|offer| offer.tasks));
            let counts = order.tasks_per_node(&rooms, tasks);
            offers.iter_mut().zip(counts).for_each(|(offer, tasks)| offer.tasks = tasks);
        }
        let asks = geometry.shape.gres_per_job.iter();
        let mut spare: Portions = asks.map(|ask| ask.amount().saturating_sub(count)).collect();
        let take = |most: u64, spare: &mut u64| {
            let extra = most.saturating_sub(1).min(*spare);
            *spare -= extra;
            most.min(1) + extra
        };
        let piece = |offer: Offer| {
            let tasks = offer.tasks.min(geometry.tasks.unwrap_or(u32::MAX));
            let portions = offer.portions.iter().zip(&mut spare).map(|(&most, it)| take(most, it));
            self.piece(offer.node, &offer.room, tasks, &portions.collect::<Portions>())
        };
        offers.into_iter().map(piece).collect()
    }
}

/// The nodes chosen so far, with what they could take between them.
struct Selection<'a> {
    geometry: &'a Geometry<'a>,
    offers: Vec<Offer>,
    tasks: u64,
    portions: Portions,
}

impl<'a> Selection<'a> {
    fn new(geometry: &'a Geometry<'a>, required: Vec<Offer>) -> Self {
        let portions = geometry.shape.gres_per_job.iter().map(|_| 0).collect();
        let mut selection = Self { geometry, offers: Vec::new(), tasks: 0, portions };
        required.into_iter().for_each(|offer| selection.add(offer));
        selection
    }

    /// Once there are as many nodes as the job may have, a new one displaces the smallest.
    fn add(&mut self, offer: Offer) {
        self.tasks += u64::from(offer.tasks);
        self.portions.iter_mut().zip(&offer.portions).for_each(|(sum, more)| *sum += more);
        self.offers.push(offer);
        if self.offers.len() > *self.geometry.nodes.end() as usize {
            self.drop_smallest();
        }
    }

    fn drop_smallest(&mut self) -> Option<Offer> {
        let optional = self.offers.iter().enumerate().filter(|(_, offer)| !offer.required);
        let (place, _) = optional.rev().min_by_key(|(_, offer)| offer.size())?;
        let offer = self.offers.remove(place);
        self.tasks -= u64::from(offer.tasks);
        self.portions.iter_mut().zip(&offer.portions).for_each(|(sum, less)| *sum -= less);
        Some(offer)
    }

    fn suffices(&self) -> bool {
        let mut asks = self.geometry.shape.gres_per_job.iter().zip(&self.portions);
        self.geometry.nodes.contains(&(self.offers.len() as u32))
            && self.geometry.tasks.is_none_or(|tasks| self.tasks >= tasks.into())
            && asks.all(|(ask, &offered)| offered >= ask.amount())
    }

    fn is_complete(&self) -> bool {
        let full = self.offers.len() == *self.geometry.nodes.end() as usize;
        self.suffices() && (full || !self.geometry.wide)
    }

    /// Drops the small nodes that a larger one, found later, has made needless.
    fn finish(mut self) -> Option<Vec<Offer>> {
        while !self.geometry.wide && self.suffices() && self.offers.len() > 1 {
            let Some(dropped) = self.drop_smallest() else { break };
            if !self.suffices() {
                self.add(dropped);
                break;
            }
        }
        self.offers.sort_by_key(|offer| offer.node);
        self.suffices().then_some(self.offers)
    }
}

/// The greatest number from `least` to `most` that passes a test which smaller numbers pass too.
pub(crate) fn greatest(least: u64, most: u64, mut passes: impl FnMut(u64) -> bool) -> Option<u64> {
    if least > most || !passes(least) {
        return None;
    }
    let (mut good, mut untried) = (least, most);
    let mut trial = most;
    while good < untried {
        if passes(trial) {
            good = trial
        } else {
            untried = trial - 1
        }
        trial = good + (untried - good).div_ceil(2);
    }
    Some(good)
}
