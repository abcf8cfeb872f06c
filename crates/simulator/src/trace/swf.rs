//! The Standard Workload Format of the Parallel Workloads Archive: comments after `;`, then 18
//! numbers a job, with -1 for what is not known.

use std::collections::{BTreeMap, HashSet};

use slotline_model::{JobRequest, Mebibytes, Memory, Seconds, Shape, TimeLimit, Timestamp};

use super::{Record, Trace};

const FIELDS: usize = 18;
/// No field of a real log comes near it, and no sum of such times can overflow.
const GREATEST: f64 = 1e12;

const ID: usize = 0;
const LENGTH: usize = 3;
const STATUS: usize = 10;
/// The statuses of a row that is one run of a preempted job: one that went on later, and its last.
const CONTINUED: i64 = 2;
const LAST_RUN: [i64; 2] = [3, 4];

type Row = [i64; FIELDS];

/// A preempted job has a row for each of its runs, and in most logs one for the whole job too.
#[derive(Default)]
pub(super) struct Reader {
    whole: HashSet<i64>,
    runs: BTreeMap<i64, Vec<Row>>,
}

impl Reader {
    pub(super) fn read(&mut self, line: &str, trace: &mut Trace) -> Result<(), String> {
        if let Some(comment) = line.strip_prefix(';') {
            return read_comment(comment, trace);
        }
        let row = parse_row(line)?;
        let record = record(&row)?;
        if row[STATUS] == CONTINUED || LAST_RUN.contains(&row[STATUS]) {
            self.runs.entry(row[ID]).or_default().push(row);
        } else {
            self.whole.insert(row[ID]);
            trace.add(record);
        }
        Ok(())
    }

    /// Adds the jobs that have only rows for their runs. One that lacks its first or last is skipped.
    pub(super) fn finish(self, trace: &mut Trace) {
        for (_, runs) in self.runs.into_iter().filter(|(id, _)| !self.whole.contains(id)) {
            let mut job = runs[0];
            job[LENGTH] =
                runs.iter().map(|run| run[LENGTH].max(0)).sum::<i64>().min(GREATEST as i64);
            let complete =
                job[STATUS] == CONTINUED && runs.iter().any(|it| it[STATUS] != CONTINUED);
            // The row was found sound when it was read.
            trace.add(record(&job).unwrap_or_default().filter(|_| complete));
        }
    }
}

fn read_comment(comment: &str, trace: &mut Trace) -> Result<(), String> {
    if let Some((key, value)) = comment.split_once(':')
        && key.trim().eq_ignore_ascii_case("MaxProcs")
    {
        let count = value.split_whitespace().next().and_then(|count| count.parse().ok());
        trace.processors = Some(count.filter(|&count| count > 0).ok_or("MaxProcs is not a count")?);
    }
    Ok(())
}

fn parse_row(line: &str) -> Result<Row, String> {
    let number = |(place, text): (usize, &str)| {
        let number = text.parse::<f64>().ok().filter(|number| number.abs() < GREATEST);
        number
            .map(|it| it as i64)
            .ok_or_else(|| format!("field {place} is not a number of up to 12 digits"))
    };
    let fields: Vec<_> = (1..).zip(line.split_whitespace()).collect();
    if fields.len() != FIELDS {
        return Err(format!(
            "it has {} fields; a Standard Workload Format row has {FIELDS}, and sacct output needs -P and its header",
            fields.len()
        ));
    }
    let mut row = [0; FIELDS];
    for (value, field) in row.iter_mut().zip(fields) {
        *value = number(field)?;
    }
    Ok(row)
}

fn record(row: &Row) -> Result<Option<Record>, String> {
    // The format numbers them from 1.
    let field = |place: usize| row[place - 1];
    let (arrives, length, kibibytes, limit) = (field(2), field(4), field(10), field(9));
    let cpus = if field(8) > 0 { field(8) } else { field(5) };
    if arrives < 0 || length <= 0 || cpus <= 0 || limit <= 0 {
        return Ok(None);
    }
    let cpus = u32::try_from(cpus).map_err(|_| format!("{cpus} processors are too many"))?;
    let each_cpu = Memory::PerCpu(Mebibytes(kibibytes.unsigned_abs().div_ceil(1024)));
    let request = JobRequest {
        shape: Shape { tasks: Some(cpus), ..Shape::default() },
        memory: (kibibytes > 0).then_some(each_cpu),
        time_limit: Some(TimeLimit::Limited(Seconds(limit))),
        ..JobRequest::default()
    };
    Ok(Some(Record {
        id: field(1).to_string(),
        user: field(12).to_string(),
        arrives: Timestamp(arrives),
        length: Seconds(length),
        cpus,
        request,
        ..Record::default()
    }))
}
