//! Jobs as users name them: `7`, `7_3`, `7_[1-4]`, `7+1`, `7.0`, `7.batch`.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, u32 as number};
use nom::combinator::{opt, verify};
use nom::sequence::{delimited, preceded};
use slotline_model::{Job, JobId, JobRef, StepId, TaskSet, Tasks};

use crate::{Invalid, Parsed, array, whole};

fn job_ref(input: &str) -> Parsed<'_, JobRef> {
    let tasks = alt((
        number.map(|task| Some(TaskSet::single(task))),
        delimited(char('['), array::spec, char(']')).map(|spec| Some(spec.tasks)),
        char('*').map(|_| None),
    ));
    let step = alt((
        number.map(StepId::Numbered),
        tag("batch").map(|_| StepId::Batch),
        tag("interactive").map(|_| StepId::Interactive),
    ));
    let id = verify(number, |&id| id > 0).map(JobId);
    let part = alt((
        preceded(char('_'), tasks).map(|tasks| (tasks, None)),
        preceded(char('+'), number).map(|offset| (None, Some(offset))),
    ));
    (id, opt(part).map(Option::unwrap_or_default), opt(preceded(char('.'), step)))
        .map(|(id, (tasks, offset), step)| JobRef { id, tasks, offset, step })
        .parse(input)
}

pub fn parse(text: &str) -> Result<JobRef, Invalid> {
    whole(job_ref, text, "a job id")
}

/// Ids that commas or spaces separate. An error names the one that is wrong.
pub fn parse_list(list: &str) -> Result<Vec<JobRef>, Invalid> {
    let mut bracketed = false;
    let separates = |letter: char| {
        bracketed = letter == '[' || (bracketed && letter != ']');
        !bracketed && (letter == ',' || letter.is_whitespace())
    };
    list.split(separates).filter(|item| !item.is_empty()).map(parse).collect()
}

pub fn write(job: &JobRef) -> String {
    let tasks = match &job.tasks {
        None => String::new(),
        Some(tasks) if tasks.len() == 1 => format!("_{}", array::write(tasks, None)),
        Some(tasks) => format!("_[{}]", array::write(tasks, None)),
    };
    let step = job.step.map(|step| format!(".{step}")).unwrap_or_default();
    let offset = job.offset.map(|offset| format!("+{offset}")).unwrap_or_default();
    format!("{}{tasks}{offset}{step}", job.id)
}

/// A record's id as squeue and sacct print it: `7`, `7+1`, `7_3` or `7_[4-9%2]`.
pub fn of(job: &Job) -> String {
    match &job.array {
        None => job.het.map_or(job.id.to_string(), |it| format!("{}+{}", it.leader, it.offset)),
        Some(part) => match &part.tasks {
            Tasks::One(task) => format!("{}_{task}", part.id),
            Tasks::Many(tasks) => format!("{}_[{}]", part.id, array::write(tasks, part.throttle)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_brackets_do_not_separate() {
        let jobs = parse_list("7,8_[1-2,5] 9_3.batch,10.0,11+2.0").unwrap();
        let texts: Vec<_> = jobs.iter().map(write).collect();
        assert_eq!(texts, ["7", "8_[1-2,5]", "9_3.batch", "10.0", "11+2.0"]);
        assert_eq!(parse_list("1,2x").unwrap_err().text, "2x");
        assert!(parse("0").is_err() && parse("7_1+1").is_err());
    }
}
