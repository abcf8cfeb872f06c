//! Dependencies: `afterok:1:2,singleton`, or with `?` where one clause is enough.

use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case};
use nom::character::complete::{alpha1, char, u32 as number};
use nom::combinator::opt;
use nom::multi::{many1, separated_list1};
use nom::sequence::{preceded, terminated};
use slotline_model::{Clause, Condition, Dependency, JobId, Progress, Seconds, Target};

use crate::{Invalid, Parsed, whole};

fn target(input: &str) -> Parsed<'_, Target> {
    let task = preceded(char('_'), alt((number.map(Some), char('*').map(|_| None))));
    (number.map(JobId), opt(task))
        .map(|(id, task)| match task {
            None => Target::Job(id),
            Some(None) => Target::Array(id),
            Some(Some(task)) => Target::Task(id, task),
        })
        .parse(input)
}

fn condition(kind: &str, target: Target, delay: Option<u32>) -> Option<Condition> {
    match (kind.to_ascii_lowercase().as_str(), delay) {
        ("after", _) => {
            Some(Condition::After(target, Seconds::from_minutes(delay.unwrap_or(0).into())))
        }
        // With no burst buffer to drain, a job is staged out as soon as it ends.
        ("afterany" | "afterburstbuffer", None) => Some(Condition::AfterAny(target)),
        ("afterok", None) => Some(Condition::AfterOk(target)),
        ("afternotok", None) => Some(Condition::AfterNotOk(target)),
        ("aftercorr", None) => Some(Condition::AfterCorr(target)),
        _ => None,
    }
}

fn conditions(input: &str) -> Parsed<'_, Vec<Condition>> {
    let job = preceded(char(':'), (target, opt(preceded(char('+'), number))));
    let typed = (alpha1, many1(job)).map_opt(|(kind, jobs)| {
        jobs.into_iter().map(|(target, delay)| condition(kind, target, delay)).collect()
    });
    let singleton = tag_no_case("singleton").map(|_| vec![Condition::Singleton]);
    let bare = target.map(|target| vec![Condition::AfterAny(target)]);
    // What squeue prints can be given back to scontrol.
    terminated(alt((singleton, typed, bare)), opt(alt((tag("(unfulfilled)"), tag("(failed)")))))
        .parse(input)
}

/// None for the empty text and for `0`, which both mean no dependency.
pub fn parse(text: &str) -> Result<Option<Dependency>, Invalid> {
    if matches!(text, "" | "0") {
        return Ok(None);
    }
    let any = text.contains('?');
    let list = separated_list1(char(if any { '?' } else { ',' }), conditions);
    let all = whole(list, text, "a dependency, such as afterok:12")?.into_iter().flatten();
    let clauses = all.map(|condition| Clause { condition, progress: Progress::Open }).collect();
    Ok(Some(Dependency { any, clauses }))
}

fn write_condition(condition: Condition) -> String {
    let (kind, target) = match condition {
        Condition::Singleton => return "singleton".into(),
        Condition::After(target, _) => ("after", target),
        Condition::AfterAny(target) => ("afterany", target),
        Condition::AfterOk(target) => ("afterok", target),
        Condition::AfterNotOk(target) => ("afternotok", target),
        Condition::AfterCorr(target) => ("aftercorr", target),
    };
    let clause = match target {
        Target::Job(id) => format!("{kind}:{id}"),
        Target::Array(id) => format!("{kind}:{id}_*"),
        Target::Task(id, task) => format!("{kind}:{id}_{task}"),
    };
    match condition {
        Condition::After(_, delay) if delay > Seconds::ZERO => {
            format!("{clause}+{}", delay.minutes())
        }
        _ => clause,
    }
}

fn separator(dependency: &Dependency) -> &'static str {
    if dependency.any { "?" } else { "," }
}

/// Every clause, whatever its progress.
pub fn write(dependency: &Dependency) -> String {
    let clauses = dependency.clauses.iter();
    clauses.map(|clause| write_condition(clause.condition)).join(separator(dependency))
}

/// The clauses that are not met, each with its progress. None once the whole is met.
pub fn write_remaining(dependency: &Dependency) -> Option<String> {
    let remaining = |clause: &Clause| match clause.progress {
        Progress::Met => None,
        Progress::Open => Some(write_condition(clause.condition) + "(unfulfilled)"),
        Progress::Failed => Some(write_condition(clause.condition) + "(failed)"),
    };
    (dependency.progress() != Progress::Met)
        .then(|| dependency.clauses.iter().filter_map(remaining).join(separator(dependency)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_job_becomes_a_clause() {
        let mut dependency = parse("afterok:1:2_3,after:4+10,5,singleton").unwrap().unwrap();
        assert_eq!(write(&dependency), "afterok:1,afterok:2_3,after:4+10,afterany:5,singleton");
        dependency.clauses.truncate(2);
        dependency.clauses[0].progress = Progress::Met;
        assert_eq!(write_remaining(&dependency).unwrap(), "afterok:2_3(unfulfilled)");
    }

    #[test]
    fn mixed_separators_and_unknown_kinds_are_refused() {
        for text in ["afterok:1,afterok:3?afterany:2", "whenever:1", "afterok:", "afterok:1+5"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
