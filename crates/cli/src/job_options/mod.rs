//! The options that describe a job, shared by sbatch, srun and salloc.
//!
//! They come from three places. A flag outranks a variable, which outranks a `#SBATCH` line.
//! Every use is read, so a bad directive is an error even where a flag replaces it.

mod context;
mod request;
mod table;
mod value;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::marker::PhantomData;

use clap::Command;
use itertools::Itertools;
use slotline_model::{MailEvent, Mebibytes, Memory, RawText};
use slotline_protocol::Submit;
use slotline_syntax::size;

use self::request::Unread;
pub use self::request::{rehearse, submit_line};
pub use self::value::{Given, MISUSE, parse_node_range};
use crate::flags::{self, Flags, Occurrence, Scanned};
use crate::program::{self, Stop};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Submitter {
    #[default]
    Sbatch,
    Srun,
    Salloc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Directive,
    Variable,
    Flag,
}

#[derive(Debug, Default)]
pub struct JobOptions {
    /// All that needs no more work. [`submit`](Self::submit) completes it.
    pub request: Submit,
    pub name: Option<String>,
    pub clusters: Option<String>,
    /// In lower case. It starts with `block`, `cyclic` or a word that leaves the choice open.
    pub distribution: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
    pub test_only: bool,
    pub ignore_foreign: bool,
    submitter: Submitter,
    unread: Unread,
    chdir: Option<RawText>,
    export: Option<RawText>,
    export_file: Option<RawText>,
    login_environment: bool,
    /// None is every limit.
    propagate: Option<Vec<String>>,
    use_min_nodes: bool,
    echoes: BTreeMap<&'static str, RawText>,
    uses: Vec<Given>,
}

impl JobOptions {
    /// The use of an option that is in force, by its long name.
    pub fn given(&self, option: &str) -> Option<&Given> {
        self.uses.iter().rfind(|given| given.option == option)
    }

    /// Whether the option was typed, as opposed to inherited from a job's environment.
    pub fn is_flag(&self, option: &str) -> bool {
        self.given(option).is_some_and(|given| given.source == Source::Flag)
    }

    fn echo(&mut self, variable: &'static str, value: u32) {
        self.echoes.insert(variable, value.to_string().into());
    }

    /// Uses add up, until one says `NONE`.
    fn add_mail_events(&mut self, events: Vec<MailEvent>) {
        let all = &mut self.request.details.mail_events;
        all.retain(|earlier| !events.is_empty() && !events.contains(earlier));
        all.extend(events);
        all.sort();
    }

    /// Two ways of asking conflict, unless one is only a variable, which gives way.
    fn set_memory(&mut self, given: &Given, kind: fn(Mebibytes) -> Memory) -> Result<(), Stop> {
        let amount = given.read(size::parse)?;
        let rival = |other: &Given| {
            ["mem", "mem-per-cpu", "mem-per-gpu"].contains(&other.option)
                && other.option != given.option
                && other.source != Source::Variable
        };
        match (self.uses.iter().any(rival), given.source) {
            (true, Source::Variable) => {}
            (true, _) => {
                return Err(Stop::fatal(
                    "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.",
                ));
            }
            _ if amount.0 == 0 => self.request.memory = Some(Memory::WholeNode),
            _ => self.request.memory = Some(kind(amount)),
        }
        Ok(())
    }

    fn set_tres_per_task(&mut self, given: &Given) -> Result<(), Stop> {
        let mut others = Vec::new();
        for item in given.list() {
            match item.split_once(['=', ':']) {
                Some(("cpu", count)) => {
                    let cpus = Given { value: Some(count.into()), ..given.clone() };
                    self.request.shape.cpus_per_task = Some(cpus.count()?);
                }
                _ if item.starts_with("gres") => others.push(item),
                _ => return Err(given.invalid()),
            }
        }
        self.unread.gres_per_task = Some(others.join(","));
        Ok(())
    }

    fn describe(&self) {
        program::info("defined options");
        for given in self.uses.iter().rev().unique_by(|it| it.option).sorted_by_key(|it| it.option)
        {
            let value = given.filled().unwrap_or_else(|| "set".into());
            program::info(format_args!("{:<20}: {value}", given.option));
        }
        program::info("end of defined options");
    }
}

/// The definition of a command whose own flags are `F`, with the job options added.
pub fn definition<F: Flags>(submitter: Submitter) -> Command {
    flags::documented(parser::<F>(submitter), variables::of::<F>(submitter))
}

fn parser<F: Flags>(submitter: Submitter) -> Command {
    flags::parser::<F>().args(table::options(submitter).map(table::JobOption::arg))
}

/// Reads the command line of srun or salloc.
pub fn parse<F: Flags>(
    submitter: Submitter,
    words: Vec<OsString>,
) -> Result<(F, JobOptions), Stop> {
    CommandLine::scan(submitter, words)?.finish(&Scanned::default())
}

/// A command line that has been split, so that sbatch can find the script that has the rest.
pub struct CommandLine<F> {
    pub scanned: Scanned,
    from_variables: Vec<Occurrence>,
    submitter: Submitter,
    command: Command,
    own: PhantomData<F>,
}

impl<F: Flags> CommandLine<F> {
    pub fn scan(submitter: Submitter, words: Vec<OsString>) -> Result<Self, Stop> {
        let command = parser::<F>(submitter);
        let scanned = flags::scan(&command, || definition::<F>(submitter), words, MISUSE)?;
        let from_variables = flags::from_variables(&command, variables::of::<F>(submitter));
        Ok(Self { scanned, from_variables, submitter, command, own: PhantomData })
    }

    /// The uses of options in each place, the lowest in rank first.
    pub fn layers(&self, directives: &Scanned) -> [(Source, Vec<Occurrence>); 3] {
        [
            (Source::Directive, directives.flags.clone()),
            (Source::Variable, self.from_variables.clone()),
            (Source::Flag, self.scanned.flags.clone()),
        ]
    }

    pub fn directives(&self, words: Vec<OsString>) -> Result<Scanned, Stop> {
        flags::scan(&self.command, || definition::<F>(self.submitter), words, MISUSE)
    }

    /// The command's own flags and the job's options, with any directives beneath.
    pub fn finish(self, directives: &Scanned) -> Result<(F, JobOptions), Stop> {
        let layers = self.layers(directives);
        let mut job = JobOptions { submitter: self.submitter, ..JobOptions::default() };
        let mut own = Scanned { flags: Vec::new(), operands: self.scanned.operands };
        for (source, occurrences) in layers {
            flags::check(&self.command, &occurrences)?;
            for occurrence in occurrences {
                match table::options(self.submitter).find(|it| it.long == occurrence.flag) {
                    Some(option) => {
                        let given = Given { option: option.long, value: occurrence.value, source };
                        (option.apply)(&mut job, &given)?;
                        job.uses.push(given);
                    }
                    None => own.flags.push(occurrence),
                }
            }
        }
        directives.operands.first().map_or(Ok(()), |word| Err(stray_directive(word)))?;
        if job.verbose {
            job.describe();
        }
        Ok((flags::typed(flags::parser::<F>(), own)?, job))
    }
}

fn stray_directive(word: &OsString) -> Stop {
    if word == "hetjob" || word == "packjob" {
        return Stop::error("Heterogeneous jobs (hetjob) are not supported");
    }
    let word = word.display();
    Stop::error(format_args!("Invalid directive found in batch script: {word}")).with_status(MISUSE)
}
