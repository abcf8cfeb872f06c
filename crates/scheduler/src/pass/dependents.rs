//! When a job that waits on others will be free to start, if they go as forecast and succeed.

use std::collections::HashMap;

use slotline_model::{
    Basis, Clause, Condition, Job, JobId, Moment, Progress, Seconds, Target, Timestamp, Uid,
};

use super::forecast::Expected;

/// When the last of some tasks starts, and when all have ended.
#[derive(Clone, Copy)]
struct Span {
    start: Moment,
    end: Moment,
}

/// Of the jobs so far. A span is missing where some task has no place in the forecast.
#[derive(Default)]
pub(super) struct Ends {
    /// By each job's id, and by its array's.
    jobs: HashMap<JobId, Option<Span>>,
    namesakes: HashMap<(Uid, String), Option<Span>>,
}

impl Ends {
    pub(super) fn note(&mut self, job: &Job, slots: &[Expected]) {
        let whole = slots.iter().map(|it| it.tasks).sum::<u64>() >= job.count();
        let spans = slots.iter().map(|it| Span { start: it.slot.start, end: it.slot.end });
        let span = spans.reduce(Span::join).filter(|_| whole);
        let add = |known: &mut Option<Span>| *known = known.zip(span).map(|(a, b)| a.join(b));
        add(self.jobs.entry(job.id).or_insert(span));
        add(self.jobs.entry(job.array_id()).or_insert(span));
        add(self.namesakes.entry((job.owner.uid, job.name.clone())).or_insert(span));
    }

    /// None if it is held, or waits for a failure or for a job that has no place.
    pub(super) fn ready(&self, job: &Job, now: Timestamp) -> Option<Moment> {
        let begin = Moment { at: job.begin.map_or(now, |it| it.max(now)), basis: Basis::Limits };
        let met = match &job.dependency {
            _ if job.hold.is_some() => None,
            None => Some(begin),
            Some(dependency) => {
                let mut times = dependency.clauses.iter().map(|it| self.met(job, it, begin));
                match dependency.any {
                    true => times.flatten().min(),
                    false => times.try_fold(begin, |last, next| Some(last.later(next?))),
                }
            }
        };
        met.map(|met| begin.later(met))
    }

    /// A clause on one task, or on corresponding tasks, is taken to wait for their whole array.
    fn met(&self, job: &Job, clause: &Clause, begin: Moment) -> Option<Moment> {
        let of = |target: Target| self.jobs.get(&target.id()).copied();
        let delayed = |start: Moment, delay: Seconds| Moment { at: start.at + delay, ..start };
        match (clause.progress, clause.condition) {
            (Progress::Met, _) => Some(begin),
            (Progress::Failed, _) | (_, Condition::AfterNotOk(_)) => None,
            (_, Condition::After(target, delay)) => match of(target) {
                Some(span) => Some(delayed(span?.start, delay)),
                None => Some(Moment { at: job.dependency_due?, ..begin }),
            },
            (_, Condition::AfterAny(it) | Condition::AfterOk(it) | Condition::AfterCorr(it)) => {
                Some(of(it)??.end)
            }
            (_, Condition::Singleton) => {
                Some(self.namesakes.get(&(job.owner.uid, job.name.clone())).copied()??.end)
            }
        }
    }
}

impl Span {
    fn join(self, other: Self) -> Self {
        Self { start: self.start.later(other.start), end: self.end.later(other.end) }
    }
}
