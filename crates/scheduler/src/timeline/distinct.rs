//! How many distinct members are present over time. One that is there twice counts once.

use super::level::{Level, Window};

#[derive(Clone, Debug, Default)]
pub(crate) struct DistinctCount {
    pub(super) distinct: Level,
    presence: Vec<Level>,
}

impl DistinctCount {
    pub(crate) fn add(&mut self, members: &[usize], window: &Window) {
        self.count_absences(members, window, 1);
        for &member in members {
            if self.presence.len() <= member {
                self.presence.resize_with(member + 1, Level::default);
            }
            self.presence[member].shift(window, 1);
        }
    }

    pub(crate) fn remove(&mut self, members: &[usize], window: &Window) {
        members.iter().for_each(|&member| self.presence[member].shift(window, -1));
        self.count_absences(members, window, -1);
    }

    pub(crate) fn admits(&self, members: &[usize], window: &Window, capacity: u64) -> bool {
        let absent = self.absent(members, window);
        let mut stretches = absent.stretches(window);
        stretches.all(|(stretch, new)| new == 0 || self.distinct.peak(&stretch) + new <= capacity)
    }

    /// For how many seconds of a window a member is not there.
    pub(crate) fn absence(&self, member: usize, window: &Window) -> u64 {
        self.gaps(member, window).map(|gap| (gap.end - gap.start).unsigned()).sum()
    }

    fn count_absences(&mut self, members: &[usize], window: &Window, sign: i64) {
        for (stretch, count) in self.absent(members, window).stretches(window) {
            self.distinct.shift(&stretch, sign * count.cast_signed());
        }
    }

    /// How many of these members are not there, through a window.
    fn absent(&self, members: &[usize], window: &Window) -> Level {
        let mut absent = Level::default();
        let gaps = members.iter().flat_map(|&member| self.gaps(member, window));
        gaps.for_each(|gap| absent.shift(&gap, 1));
        absent
    }

    fn gaps(&self, member: usize, window: &Window) -> impl Iterator<Item = Window> {
        static NEVER_THERE: Level = Level::EMPTY;
        let stretches = self.presence.get(member).unwrap_or(&NEVER_THERE).stretches(window);
        stretches.filter_map(|(stretch, present)| (present == 0).then_some(stretch))
    }
}
