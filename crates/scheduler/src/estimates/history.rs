//! What is remembered of a job that has ended: its run time, in one small row for each way in which
//! a later job could be like it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Serialize;
use slotline_model::{BlobId, Job, JobId, Likeness, RunTimes, Seconds, Shape, TimeLimit};

/// How many run times a row keeps. People's work changes, so older ones would mislead.
const KEPT: usize = 16;

/// Names the jobs that are like one job in one way. The store keeps a digest of its JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Peers<'j> {
    user: &'j str,
    common: Common<'j>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
enum Common<'j> {
    Array(JobId),
    Script(BlobId, &'j Shape),
    Name(&'j str, &'j Shape, TimeLimit),
    Owner,
}

impl<'j> Peers<'j> {
    /// The best evidence first.
    pub fn of(job: &'j Job) -> impl Iterator<Item = Self> {
        let (user, shape) = (&job.owner.name, &job.ask.shape);
        let script = job.script().map(|script| Common::Script(script, shape));
        let array = job.array.as_ref().map(|array| Common::Array(array.id));
        let name = Common::Name(&job.name, shape, job.ask.time_limit);
        let all = array.into_iter().chain(script).chain([name, Common::Owner]);
        all.map(move |common| Self { user, common })
    }

    pub(super) fn owner_of(job: &'j Job) -> Self {
        Self { user: &job.owner.name, common: Common::Owner }
    }

    pub(super) fn likeness(&self) -> Likeness {
        match self.common {
            Common::Array(_) => Likeness::Array,
            Common::Script(..) => Likeness::Script,
            Common::Name(..) => Likeness::Name,
            Common::Owner => Likeness::Owner,
        }
    }

    /// For maps in memory. It may change from one build to the next.
    pub(crate) fn key(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self)
    }
}

/// A row once it has taken in an attempt that has ended. One that crashed, was cancelled or
/// ran out of time shows only that the work takes at least so long.
pub fn learned(mut times: RunTimes, job: &Job) -> RunTimes {
    let Some(ran) = job.run.as_ref().and(job.ended).map(|ended| job.elapsed(ended)) else {
        return times;
    };
    if job.succeeded() {
        times.completed.drain(..times.completed.len().saturating_sub(KEPT - 1));
        times.completed.push(ran);
        times.cut_short = Seconds::ZERO;
    } else {
        times.cut_short = times.cut_short.max(ran);
    }
    times
}
