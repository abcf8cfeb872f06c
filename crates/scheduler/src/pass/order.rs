//! The queue in order of rank, as a merge of one lane for each class in each of its partitions.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use slotline_model::{ClassId, Job, JobId};

use crate::books::Books;
use crate::priority::Score;
use crate::route::Routes;
use crate::seat::Seat;
use crate::{Advantage, Class, Entry, Position, Queue, Size, preemption};

/// A lane reads this many jobs at first, and twice as many each time after, up to the most.
const PAGES: std::ops::Range<usize> = 4..512;

/// What comes before priority in the order of the queue. Greater goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    promised: bool,
    precedence: u32,
    reserved: bool,
    tier: u32,
}

impl Standing {
    /// None if it is for priority to decide.
    pub fn advantage(self, other: Self) -> Option<Advantage> {
        let rules = [
            (self.promised != other.promised, Advantage::Promise),
            (self.precedence != other.precedence, Advantage::Preemption),
            (self.reserved != other.reserved, Advantage::Reservation),
            (self.tier != other.tier, Advantage::Tier),
        ];
        rules.into_iter().find_map(|(differs, rule)| differs.then_some(rule))
    }
}

/// A partition, and perhaps a reservation: jobs in the same line want the same nodes.
pub type Line<'j> = (&'j str, Option<&'j str>);

/// The jobs of one class, as they stand in one partition.
pub struct Lane<'j> {
    /// None for the job in focus, which has lanes to itself.
    class: Option<ClassId>,
    pub seat: Seat<'j>,
    pub partition: &'j str,
    pub least: Size,
    pub standing: Standing,
    score: Score,
    routes: OnceCell<Routes<'j>>,
}

impl<'j> Lane<'j> {
    pub fn all_of(
        books: &Books<'j>,
        class: Option<ClassId>,
        job: &'j Job,
        least: Size,
    ) -> impl Iterator<Item = Self> {
        job.ask.partitions.iter().map(move |partition| {
            let seat = Seat::new(books.state.cluster, job, partition);
            let standing = Standing {
                promised: job.promised,
                precedence: preemption::precedence(&seat),
                reserved: job.ask.reservation.is_some(),
                tier: seat.partition.map_or(0, |it| it.priority_tier),
            };
            let score = books.scales.score(&seat, &books.machine);
            Self { class, seat, partition, least, standing, score, routes: OnceCell::new() }
        })
    }

    pub fn of_class(books: &Books<'j>, class: &'j Class) -> impl Iterator<Item = Self> {
        Self::all_of(books, Some(class.id), &class.first, class.least)
    }

    /// Worked out only for a lane that the pass comes to.
    pub fn routes(&self, books: &mut Books<'j>) -> &Routes<'j> {
        self.routes.get_or_init(|| Routes::new(books, self.seat.job, self.partition))
    }

    pub fn priority(&self, books: &Books, entry: &Entry) -> u32 {
        books.scales.priority(self.score, entry.position.since)
    }

    pub fn line(&self) -> Line<'j> {
        (self.partition, self.seat.job.ask.reservation.as_deref())
    }

    pub fn is_focus(&self) -> bool {
        self.class.is_none()
    }

    /// Among a job's lanes, the greatest is the one that it is first considered in.
    pub fn rank(&self, books: &Books, entry: &Entry) -> impl Ord + use<> {
        (self.standing, self.priority(books, entry))
    }
}

/// A lane's next job, by standing, priority and position, with the lane's index.
type Head = (Standing, u32, Reverse<(Position, usize)>);

/// How far a lane has been read.
struct Cursor {
    /// The first is the lane's next job.
    ahead: VecDeque<Entry>,
    read_to: Option<Position>,
    page: usize,
    /// Sizes that have been found unable to start or to hold a slot. None covers another.
    hopeless: Vec<Size>,
}

/// A job's turn in one of its lanes.
#[derive(Clone, Copy)]
pub struct Turn {
    pub lane: usize,
    pub entry: Entry,
    pub priority: u32,
}

pub struct Order<'a, 'j, Q> {
    queue: &'a Q,
    lanes: &'a [Lane<'j>],
    cursors: Vec<Cursor>,
    heads: BinaryHeap<Head>,
    focus: Option<JobId>,
}

impl<'a, 'j, Q: Queue> Order<'a, 'j, Q> {
    pub fn new(books: &Books, queue: &'a Q, lanes: &'a [Lane<'j>], focus: Option<JobId>) -> Self {
        let (cursors, heads) =
            (Vec::with_capacity(lanes.len()), BinaryHeap::with_capacity(lanes.len()));
        let mut order = Self { queue, lanes, cursors, heads, focus };
        for (index, lane) in lanes.iter().enumerate() {
            let first = Entry::of(lane.seat.job);
            let read_to = lane.class.map(|_| first.position);
            order.cursors.push(Cursor {
                ahead: [first].into(),
                read_to,
                page: PAGES.start,
                hopeless: Vec::new(),
            });
            order.enqueue(books, index, first);
        }
        order
    }

    /// The lane of the turn that this gives stays out of the order until it is [`advance`](Self::advance)d.
    pub fn next(&mut self, books: &Books) -> Result<Option<Turn>, Q::Error> {
        while let Some((_, priority, Reverse((_, lane)))) = self.heads.pop() {
            let Some(&entry) = self.cursors[lane].ahead.front() else { continue };
            if self.lanes[lane].is_focus() || self.focus != Some(entry.position.id) {
                return Ok(Some(Turn { lane, entry, priority }));
            }
            self.advance(books, lane)?;
        }
        Ok(None)
    }

    /// Moves a lane on to its next job that is not hopeless.
    pub fn advance(&mut self, books: &Books, index: usize) -> Result<(), Q::Error> {
        let cursor = &mut self.cursors[index];
        cursor.ahead.pop_front();
        loop {
            match (cursor.ahead.front(), self.lanes[index].class.zip(cursor.read_to)) {
                (Some(next), _) if cursor.hopeless.iter().any(|&it| next.size.covers(it)) => {
                    cursor.ahead.pop_front();
                }
                (Some(&next), _) => {
                    self.enqueue(books, index, next);
                    return Ok(());
                }
                (None, None) => return Ok(()),
                (None, Some((class, after))) => {
                    let page = self.queue.entries(
                        class,
                        after,
                        cursor.hopeless.last().copied(),
                        cursor.page,
                    )?;
                    cursor.read_to =
                        page.last().filter(|_| page.len() == cursor.page).map(|it| it.position);
                    cursor.page = (cursor.page * 2).min(PAGES.end);
                    cursor.ahead = page.into();
                }
            }
        }
    }

    /// No later job of the lane that is at least this size needs a turn.
    pub fn rule_out(&mut self, lane: usize, size: Size) {
        let hopeless = &mut self.cursors[lane].hopeless;
        hopeless.retain(|it| !it.covers(size));
        hopeless.push(size);
    }

    pub fn close(&mut self, lane: usize) {
        self.cursors[lane].ahead.clear();
    }

    /// A lane's next job, unless it has none or is closed.
    pub fn head(&self, lane: usize) -> Option<Entry> {
        self.cursors[lane].ahead.front().copied()
    }

    fn enqueue(&mut self, books: &Books, index: usize, entry: Entry) {
        let lane = &self.lanes[index];
        self.heads.push((
            lane.standing,
            lane.priority(books, &entry),
            Reverse((entry.position, index)),
        ));
    }
}
