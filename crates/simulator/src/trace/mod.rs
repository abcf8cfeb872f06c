//! Job logs: the Standard Workload Format, the output of `sacct -P`, and a cluster's own records.

mod sacct;
mod swf;

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use slotline_model::{Job, JobRequest, Seconds, TimeLimit, Timestamp};
use slotline_syntax::job_ref;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_LINE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In the order of their arrival.
    pub records: Vec<Record>,
    /// The size of the machine, if the log says.
    pub processors: Option<u32>,
    /// The jobs that never ran or have not ended, or whose size or length is not known.
    pub skipped: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Its id in the log.
    pub id: String,
    pub user: String,
    /// What tells like jobs, if the log has it.
    pub name: String,
    pub arrives: Timestamp,
    /// For how long it ran.
    pub length: Seconds,
    pub cpus: u32,
    pub request: JobRequest,
    /// Less its site factor.
    pub nice: i32,
    pub fixed_priority: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("line {0}: {1}")]
    Row(usize, String),
    #[error(transparent)]
    Read(#[from] io::Error),
}

impl Trace {
    /// Reads a log of either kind, gzipped or not.
    pub fn read(mut input: impl BufRead) -> Result<Self, TraceError> {
        match input.fill_buf()?.starts_with(&GZIP_MAGIC) {
            true => Self::read_text(BufReader::new(MultiGzDecoder::new(input))),
            false => Self::read_text(input),
        }
    }

    /// From a cluster's own records.
    pub fn of_jobs(jobs: impl IntoIterator<Item = Job>) -> Self {
        let mut trace = Self::default();
        for job in jobs {
            trace.add(job.run.as_ref().zip(job.ended).map(|(run, ended)| Record {
                id: job_ref::of(&job),
                user: job.owner.name.clone(),
                name: job.name.clone(),
                arrives: job.eligible.unwrap_or(job.submitted).min(run.started),
                length: job.elapsed(ended),
                cpus: run.tres.cpus.try_into().unwrap_or(u32::MAX),
                // The names that it was given tell more than a default of today's would.
                request: JobRequest {
                    partitions: job.ask.partitions.clone(),
                    account: job.ask.account.clone(),
                    qos: Some(job.ask.qos.clone()),
                    ..job.request().into_owned()
                },
                nice: job.ask.nice.saturating_sub(job.ask.site_factor),
                fixed_priority: job.ask.fixed_priority,
            }));
        }
        trace.sorted()
    }

    /// As if nobody had given a time limit. A job still runs for no longer than its limit let it.
    pub fn hide_limits(&mut self) {
        for Record { length, request, .. } in &mut self.records {
            let limit = request.time_limit.take().and_then(TimeLimit::length);
            (*length, request.time_min) = (limit.map_or(*length, |it| it.min(*length)), None);
        }
    }

    /// The places of the records, in the order of their ids.
    pub fn by_id(&self) -> Vec<usize> {
        let mut places: Vec<_> = (0..self.records.len()).collect();
        places.sort_by_cached_key(|&place| numbers(&self.records[place].id));
        places
    }

    fn read_text(mut input: impl BufRead) -> Result<Self, TraceError> {
        let (mut trace, mut format, mut bytes) = (Self::default(), None, Vec::new());
        for number in 1.. {
            bytes.clear();
            match input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
                0 => break,
                MAX_LINE_BYTES => {
                    return Err(TraceError::Row(number, "it is longer than 1 MiB".into()));
                }
                _ => {}
            }
            let text = String::from_utf8_lossy(&bytes);
            let line = text.trim_start_matches('\u{feff}').trim_matches([' ', '\r', '\n']);
            trace.read_line(line, &mut format).map_err(|cause| TraceError::Row(number, cause))?;
        }
        if let Some(Format::Swf(reader)) = format {
            reader.finish(&mut trace);
        }
        Ok(trace.sorted())
    }

    /// The first line that says something tells the formats apart.
    fn read_line(&mut self, line: &str, format: &mut Option<Format>) -> Result<(), String> {
        match format {
            _ if line.trim().is_empty() => {}
            None if line.contains('\r') => {
                return Err("its lines end in a bare carriage return".into());
            }
            None if sacct::Header::delimiter(line).is_some() => {
                *format = Some(Format::Sacct(sacct::Header::parse(line)?));
            }
            Some(Format::Sacct(header)) => header.read(line, self)?,
            Some(Format::Swf(reader)) => reader.read(line.trim(), self)?,
            None => {
                *format = Some(Format::Swf(swf::Reader::default()));
                self.read_line(line, format)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, record: Option<Record>) {
        self.skipped += usize::from(record.is_none());
        self.records.extend(record);
    }

    fn sorted(mut self) -> Self {
        self.records.sort_by_cached_key(|record| (record.arrives, numbers(&record.id)));
        self
    }
}

enum Format {
    Swf(swf::Reader),
    Sacct(sacct::Header),
}

/// The numbers in an id such as `7_3`.
fn numbers(id: &str) -> Vec<u64> {
    id.split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}
