//! The Standard Workload Format of the Parallel Workloads Archive: comments after `;`, then 18
//! numbers a job, with -1 for what is not known.

use slotline_model::{JobRequest, Mebibytes, Memory, Seconds, Shape, TimeLimit, Timestamp};

use super::{Record, Trace};

const FIELDS: usize = 18;
/// No field of a real log comes near it, and no sum of such times can overflow.
const GREATEST: f64 = 1e12;

pub(super) fn read(line: &str, trace: &mut Trace) -> Result<(), String> {
    match line.strip_prefix(';').map(|comment| comment.split_once(':')) {
        Some(Some((key, value))) if key.trim().eq_ignore_ascii_case("MaxProcs") => {
            let count = value.split_whitespace().next().and_then(|count| count.parse().ok());
            trace.processors =
                Some(count.filter(|&count| count > 0).ok_or("MaxProcs is not a count")?);
        }
        Some(_) => {}
        None => trace.add(record(line)?),
    }
    Ok(())
}

fn record(line: &str) -> Result<Option<Record>, String> {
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
    let fields: Vec<_> = fields.into_iter().map(number).collect::<Result<_, _>>()?;
    let field = |place: usize| fields[place - 1];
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
