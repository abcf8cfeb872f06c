//! A queue that needs no store, for simulations and tests.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Bound;

use slotline_model::{ClassId, Config, Job, JobId, Mebibytes, RunTimes, TimeLimit};

use super::{Class, ClassKey, Entry, Position, Queue, Size};
use crate::estimates::{Peers, learned};

#[derive(Clone, Debug, Default)]
pub struct InMemory {
    classes: BTreeMap<ClassId, Members>,
    places: HashMap<JobId, (ClassId, Position)>,
    run_times: HashMap<u64, RunTimes>,
}

#[derive(Clone, Debug, Default)]
struct Members {
    jobs: BTreeMap<Position, Box<Job>>,
    times: BTreeSet<(TimeLimit, JobId)>,
    memories: BTreeSet<(Mebibytes, JobId)>,
}

impl InMemory {
    pub fn insert(&mut self, job: Job, config: &Config) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(ClassKey::of(&job, config));
        let (class, Entry { position, size, .. }) = (ClassId(hash.cast_signed()), Entry::of(&job));
        self.places.insert(job.id, (class, position));
        let members = self.classes.entry(class).or_default();
        members.times.insert((size.time, job.id));
        members.memories.insert((size.memory, job.id));
        members.jobs.insert(position, Box::new(job));
    }

    pub fn remove(&mut self, id: JobId) -> Option<Job> {
        let (class, position) = self.places.remove(&id)?;
        let members = self.classes.get_mut(&class)?;
        let job = members.jobs.remove(&position)?;
        let size = Size::of(&job);
        members.times.remove(&(size.time, id));
        members.memories.remove(&(size.memory, id));
        if members.jobs.is_empty() {
            self.classes.remove(&class);
        }
        Some(*job)
    }

    /// Takes in an attempt that has ended.
    pub(crate) fn learn(&mut self, job: &Job) {
        for peers in Peers::of(job) {
            let times = self.run_times.entry(peers.key()).or_default();
            *times = learned(std::mem::take(times), job);
        }
    }

    pub fn job(&self, id: JobId) -> Option<&Job> {
        let (class, position) = self.places.get(&id)?;
        Some(self.classes.get(class)?.jobs.get(position)?)
    }

    /// In no particular order.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.classes.values().flat_map(|members| members.jobs.values()).map(Box::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }
}

impl Queue for InMemory {
    type Error = Infallible;

    fn classes(&self) -> Result<Vec<Class<'_>>, Infallible> {
        let mut classes = Vec::with_capacity(self.classes.len());
        classes.extend(self.classes.iter().filter_map(|(&id, members)| {
            let least =
                Size { time: members.times.first()?.0, memory: members.memories.first()?.0 };
            Some(Class { id, first: Cow::Borrowed(members.jobs.values().next()?), least })
        }));
        Ok(classes)
    }

    fn entries(
        &self,
        class: ClassId,
        after: Position,
        too_large: Option<Size>,
        count: usize,
    ) -> Result<Vec<Entry>, Infallible> {
        let later = (Bound::Excluded(after), Bound::Unbounded);
        let jobs =
            self.classes.get(&class).into_iter().flat_map(|members| members.jobs.range(later));
        let entries = jobs.map(|(_, job)| Entry::of(job));
        Ok(entries
            .filter(|it| !too_large.is_some_and(|size| it.size.covers(size)))
            .take(count)
            .collect())
    }

    fn record(&self, id: JobId) -> Result<Option<Cow<'_, Job>>, Infallible> {
        Ok(self.job(id).map(Cow::Borrowed))
    }

    fn run_times(&self, peers: &Peers) -> Result<RunTimes, Infallible> {
        Ok(self.run_times.get(&peers.key()).cloned().unwrap_or_default())
    }
}
