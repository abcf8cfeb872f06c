//! The script that submits the waiting jobs again. Each job's new id goes in a variable, from
//! which the dependencies of later ones are made.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use slotline_formats::info::{self, ListingContext, ReservationInfo};
use slotline_model::{
    Condition, Job, JobId, Progress, RawText, Reservation, ReservationFlag, Target,
};
use slotline_runtime::users;
use slotline_syntax::{date, time};

use super::options;
use crate::flags::remote::line;

const HEAD: &str = r#"#!/bin/sh
# Submits the jobs that were waiting in Slotline, and prints each one's old and new id.
# It stops at the first that is refused.
set -eu
jobs=$(cd "$(dirname "$0")/jobs" && pwd)
"#;

/// The records of the live jobs, each under its own id and its array's.
struct Queue<'a> {
    by_id: HashMap<JobId, Vec<&'a Job>>,
    exported: HashSet<JobId>,
}

/// `staying` are the live jobs that are not exported.
pub(super) fn script(
    waiting: &[&Job],
    staying: &[&Job],
    reservations: &[Reservation],
    context: &ListingContext,
) -> Vec<u8> {
    let ids = |job: &Job| [job.id, job.array_id()].into_iter().dedup();
    let all = waiting.iter().chain(staying).flat_map(|&job| ids(job).map(move |id| (id, job)));
    let queue =
        Queue { by_id: all.into_group_map(), exported: waiting.iter().map(|it| it.id).collect() };
    let reservations =
        reservations.iter().map(|it| reserve(ReservationInfo::new(it, context), context));
    let jobs = queue.in_order(waiting).into_iter().map(|job| queue.submission(job));
    [HEAD.into()].into_iter().chain(reservations).chain(jobs).collect_vec().join(&b'\n')
}

fn reserve(it: ReservationInfo, context: &ListingContext) -> Vec<u8> {
    let derived = [ReservationFlag::SpecificNodes, ReservationFlag::AllNodes];
    let flags = it.flags.iter().zip(it.flag_names()).filter(|(flag, _)| !derived.contains(flag));
    let partial = it.parts().any(|part| !part.whole);
    let start = it.start.max(context.now);
    let settings = [
        ("ReservationName", it.name.clone()),
        ("StartTime", if start > context.now { date::write(start) } else { "now".into() }),
        ("Duration", time::write(it.end() - start)),
        ("Nodes", it.node_list()),
        ("CoreCnt", if partial { it.cores().to_string() } else { String::new() }),
        ("Licenses", it.license_list()),
        ("Users", info::signed(&it.users)),
        ("Accounts", info::signed(&it.accounts)),
        ("Groups", it.groups.join(",")),
        ("Flags", flags.map(|(_, name)| name).join(",")),
    ];
    let set = settings
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(|(key, value)| format!("{key}={value}"));
    [b"scontrol create reservation ", &line(set)[..], b"\n"].concat()
}

fn open_conditions(job: &Job) -> impl Iterator<Item = Condition> {
    let open = job.dependency.iter().filter(|it| it.progress() == Progress::Open);
    open.flat_map(|it| &it.clauses)
        .filter(|it| it.progress == Progress::Open)
        .map(|it| it.condition)
}

impl<'a> Queue<'a> {
    fn records(&self, target: Target) -> impl Iterator<Item = &'a Job> {
        self.by_id.get(&target.id()).into_iter().flatten().copied().filter(
            move |job| match target {
                Target::Job(id) => job.id == id,
                Target::Array(_) => true,
                Target::Task(_, task) => {
                    job.array.as_ref().is_some_and(|it| it.tasks.to_set().contains(task))
                }
            },
        )
    }

    /// By id, but each after those that it waits for. A chain may be too long to recurse along.
    fn in_order(&self, waiting: &[&'a Job]) -> Vec<&'a Job> {
        let (mut ordered, mut seen) = (Vec::new(), HashSet::new());
        let mut stack = waiting.iter().rev().map(|&job| (job, false)).collect_vec();
        while let Some((job, ready)) = stack.pop() {
            if ready {
                ordered.push(job);
            } else if self.exported.contains(&job.id) && seen.insert(job.id) {
                let targets = open_conditions(job).filter_map(Condition::target);
                stack.push((job, true));
                stack.extend(targets.flat_map(|it| self.records(it)).map(|it| (it, false)));
            }
        }
        ordered
    }

    /// None if it names a job that stays behind.
    fn clause(&self, condition: Condition) -> Option<String> {
        let (kind, target, delay) = match condition {
            Condition::Singleton => return Some("singleton".into()),
            Condition::After(target, delay) => {
                ("after", target, Some(delay.minutes()).filter(|&it| it > 0))
            }
            Condition::AfterAny(target) => ("afterany", target, None),
            Condition::AfterOk(target) => ("afterok", target, None),
            Condition::AfterNotOk(target) => ("afternotok", target, None),
            Condition::AfterCorr(target) => ("aftercorr", target, None),
        };
        let task =
            if let Target::Task(_, task) = target { format!("_{task}") } else { String::new() };
        let delay = delay.map(|minutes| format!("+{minutes}")).unwrap_or_default();
        let id = |job: &Job| {
            self.exported.contains(&job.id).then(|| format!(":${{job{}}}{task}{delay}", job.id))
        };
        let ids: String = self.records(target).map(id).collect::<Option<_>>()?;
        (!ids.is_empty()).then(|| format!("{kind}{ids}"))
    }

    fn submission(&self, job: &Job) -> Vec<u8> {
        let clauses = open_conditions(job).map(|it| self.clause(it)).collect_vec();
        let held = clauses.contains(&None) || job.dependency_progress() == Progress::Failed;
        let between = if job.dependency.as_ref().is_some_and(|it| it.any) { "?" } else { "," };
        // It is given even where it is empty, so that one in the script is not used again.
        let dependency = clauses.into_iter().flatten().join(between);
        let mut flags = options::of(job, held);
        if job.owner.uid != users::current_uid() {
            flags.extend(
                [format!("--uid={}", job.owner.uid), format!("--gid={}", job.owner.gid)]
                    .map(Into::into),
            );
        }
        let arguments = job.details.arguments.iter().map(RawText::as_os_str);
        let (id, note) =
            (job.id, if held { ", held: it waited for a job that was not exported" } else { "" });
        [
            format!("job{id}=$(sbatch --parsable --dependency=\"{dependency}\" ").into_bytes(),
            line(flags),
            format!(" --export-file=\"$jobs/{id}.env\" \"$jobs/{id}.sh\" ").into_bytes(),
            line(arguments),
            format!(")\njob{id}=${{job{id}%;*}}\necho \"{id} is now $job{id}{note}\"\n")
                .into_bytes(),
        ]
        .concat()
    }
}
