//! The output of `sacct -P` or `sacct -p`, Slotline's or Slurm's, with any columns in any order.

use std::borrow::Cow;

use slotline_model::{
    GresAsk, JobRequest, Mebibytes, Memory, NodeRange, Seconds, Shape, Timestamp, TresKind,
};
use slotline_syntax::date::{self, Toward};
use slotline_syntax::size::{self, Unit};
use slotline_syntax::{Invalid, gres, items, time, tres};

use super::{Record, Trace};

/// sacct's own, and those that `--delimiter` or a spreadsheet gives.
const DELIMITERS: [u8; 4] = *b"|\t;,";
const ID: &[&str] = &["JobID", "JobIDRaw"];
const ARRIVAL: &[&str] = &["Eligible", "Submit"];
const LENGTH: &[&str] = &["Elapsed", "ElapsedRaw", "End"];
const CPUS: &[&str] = &["AllocCPUS", "NCPUS", "ReqCPUS"];
const TRES: &[&str] = &["AllocTRES", "ReqTRES"];
/// What sacct prints where there is nothing to.
const ABSENT: [&str; 6] = ["", "Unknown", "None", "Partition_Limit", "INVALID", "0?"];

pub(super) struct Header {
    names: Vec<String>,
    delimiter: u8,
    /// sacct never quotes, but a spreadsheet does.
    quoted: bool,
}

struct Row<'r> {
    header: &'r Header,
    cells: Vec<Cow<'r, str>>,
}

impl Header {
    /// None if the line cannot be a header.
    pub(super) fn delimiter(line: &str) -> Option<u8> {
        let named = line.trim_start_matches('"').starts_with(char::is_alphabetic);
        DELIMITERS.into_iter().find(|it| named && line.as_bytes().contains(it))
    }

    pub(super) fn parse(line: &str) -> Result<Self, String> {
        let delimiter = Self::delimiter(line).unwrap_or(b'|');
        let quoted = delimiter != b'|' || line.starts_with('"');
        let mut header = Self { names: Vec::new(), delimiter, quoted };
        header.names = header.split(line)?.into_iter().map(Cow::into_owned).collect();
        let start: &[_] = if header.has(&LENGTH[..2]) { ID } else { &["Start"] };
        match [ID, ARRIVAL, LENGTH, start, &[CPUS, TRES].concat()]
            .into_iter()
            .find(|it| !header.has(it))
        {
            Some(names) => Err(format!(
                "the header has no {} column; try sacct -aXP -o JobID,User,Account,QOS,Partition,Eligible,Start,End,Timelimit,AllocTRES",
                names.join(" or ")
            )),
            None => Ok(header),
        }
    }

    pub(super) fn read(&self, line: &str, trace: &mut Trace) -> Result<(), String> {
        let mut cells = self.split(line)?;
        if cells.iter().all(|cell| cell.is_empty()) {
            return Ok(());
        }
        // sacct does not quote a delimiter in a job's name. A comma may be in other columns too.
        let name = self.place("JobName").filter(|_| self.delimiter != b',');
        if let Some((name, extra)) = name.zip(cells.len().checked_sub(self.names.len())) {
            cells.drain(name..name + extra);
        }
        if cells.len() != self.names.len() {
            return Err(format!(
                "it has {} fields, and the header {}",
                cells.len(),
                self.names.len()
            ));
        }
        let is_header = cells == self.names;
        let row = Row { header: self, cells };
        match row.text(ID).unwrap_or_default() {
            _ if is_header => {}
            id if !id.starts_with(|first: char| first.is_ascii_digit()) => {
                return Err(format!("{id:?} is not a job id"));
            }
            step if step.contains('.') => {}
            _ => trace.add(row.record()?),
        }
        Ok(())
    }

    fn split<'l>(&self, line: &'l str) -> Result<Vec<Cow<'l, str>>, String> {
        if !(self.quoted && line.contains('"')) {
            return Ok(line.split(char::from(self.delimiter)).map(|it| it.trim().into()).collect());
        }
        let (mut builder, mut cells) = (csv::ReaderBuilder::new(), csv::StringRecord::new());
        builder.delimiter(self.delimiter).has_headers(false);
        builder
            .from_reader(line.as_bytes())
            .read_record(&mut cells)
            .map_err(|it| it.to_string())?;
        Ok(cells.iter().map(|it| it.trim().to_owned().into()).collect())
    }

    fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.place(name).is_some())
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|column| column.eq_ignore_ascii_case(name))
    }
}

impl Row<'_> {
    fn record(&self) -> Result<Option<Record>, String> {
        let amounts = self.value(TRES, tres::parse_written)?.unwrap_or_default();
        let amount = |wanted| amounts.iter().find(|(kind, _)| *kind == wanted).map(|it| it.1);
        let count = |names, kind| -> Result<_, String> {
            let count = self
                .value(names, |text| size::parse_written(text, Unit::One))?
                .filter(|&count| count > 0);
            Ok(count
                .or(amount(kind))
                .and_then(|count| u32::try_from(count).ok())
                .filter(|&it| it > 0))
        };
        let (cpus, nodes) =
            (count(CPUS, TresKind::Cpu)?, count(&["NNodes", "AllocNodes"], TresKind::Node)?);
        let (Some(cpus), Some(arrives), Some(length)) =
            (cpus, self.moment(ARRIVAL)?, self.length()?)
        else {
            return Ok(None);
        };
        let each_node =
            |all: u64| Memory::PerNode(Mebibytes(all.div_ceil(nodes.unwrap_or(1).into())));
        let memory = match amount(TresKind::Memory) {
            Some(all) => Some(each_node(all)),
            None => self.value(&["ReqMem"], |text| requested_memory(text, each_node))?,
        };
        let time_limit = match self.value(&["Timelimit"], time::parse_job_limit)? {
            None => self.value(&["TimelimitRaw"], time::parse_job_limit)?,
            stated => stated,
        };
        let request = JobRequest {
            partitions: items(self.text(&["Partition"]).unwrap_or_default())
                .map(String::from)
                .collect(),
            account: self.text(&["Account"]).map(String::from),
            qos: self.text(&["QOS"]).map(String::from),
            shape: Shape {
                tasks: Some(cpus),
                nodes: nodes.map(NodeRange::exactly),
                gres_per_job: devices(&amounts),
                ..Shape::default()
            },
            memory,
            time_limit,
            ..JobRequest::default()
        };
        let (id, user) = (
            self.text(ID).unwrap_or_default().into(),
            self.text(&["User", "UID"]).unwrap_or("unknown").into(),
        );
        let name = self.text(&["JobName"]).unwrap_or_default().into();
        Ok(Some(Record { id, user, name, arrives, length, cpus, request, ..Record::default() }))
    }

    /// None if the job did not start, or has not ended.
    fn length(&self) -> Result<Option<Seconds>, String> {
        let (start, end) = (self.moment(&["Start"])?, self.moment(&["End"])?);
        let lacks = |name, moment: Option<_>| self.header.has(&[name]) && moment.is_none();
        let live = self
            .text(&["State"])
            .is_some_and(|state| ["PENDING", "RUNNING", "SUSPENDED"].contains(&state));
        if lacks("Start", start) || lacks("End", end) || live {
            return Ok(None);
        }
        let raw = self.value(&["ElapsedRaw"], |text| {
            text.parse::<u32>().map_err(|_| Invalid::new(text, "a number of seconds"))
        })?;
        let elapsed =
            self.value(&["Elapsed"], time::parse_length)?.or(raw.map(|it| Seconds(it.into())));
        Ok(elapsed.or(start.zip(end).map(|(start, end)| (end - start).max(Seconds::ZERO))))
    }

    /// In the standard format, or as `SLURM_TIME_FORMAT=%s` has it.
    fn moment(&self, names: &[&str]) -> Result<Option<Timestamp>, String> {
        self.value(names, |text| {
            let dated = || {
                date::parse(text, Timestamp::default(), Toward::Past)
                    .ok()
                    .filter(|_| text.contains('-'))
            };
            let moment = text.parse::<u32>().ok().map(|it| Timestamp(it.into())).or_else(dated);
            moment.ok_or_else(|| Invalid::new(text, "a time such as 2030-01-31T10:00:00"))
        })
    }

    fn value<T>(
        &self,
        names: &[&str],
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Option<T>, String> {
        let value = |(name, text)| parse(text).map_err(|cause| format!("{name}: {cause}"));
        self.cell(names).map(value).transpose()
    }

    fn text(&self, names: &[&str]) -> Option<&str> {
        self.cell(names).map(|(_, text)| text)
    }

    /// The first of these columns that has a value, with its name.
    fn cell<'n>(&self, names: &[&'n str]) -> Option<(&'n str, &str)> {
        let mut cells =
            names.iter().filter_map(|&name| Some((name, &*self.cells[self.header.place(name)?])));
        cells.find(|(_, text)| !ABSENT.contains(text))
    }
}

/// Before Slurm 21.08 it ended in `c` or `n`, for each CPU or node. Since, it is the job's whole.
fn requested_memory(text: &str, each_node: impl Fn(u64) -> Memory) -> Result<Memory, Invalid> {
    let amount = Mebibytes(size::parse_written(text.trim_end_matches(['c', 'n']), Unit::Mebi)?);
    Ok(match text.chars().last() {
        _ if amount == Mebibytes(0) => Memory::WholeNode,
        Some('c') => Memory::PerCpu(amount),
        Some('n') => Memory::PerNode(amount),
        _ => each_node(amount.0),
    })
}

/// A device is listed under its name and again under its type. Any type will do here.
fn devices(amounts: &[(TresKind, u64)]) -> Vec<GresAsk> {
    let device = |(kind, count): &(TresKind, u64)| {
        let name = kind
            .name()
            .strip_prefix("gres/")
            .filter(|name| !["gpumem", "gpuutil"].contains(name))?;
        let ask = GresAsk { count: Some(*count), ..gres::parse_one(name).ok()? };
        (ask.kind.is_none() && ask.amount() > 0).then_some(ask)
    };
    amounts.iter().filter_map(device).collect()
}
