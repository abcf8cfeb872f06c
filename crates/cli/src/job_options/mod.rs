//! The options that describe a job, shared by sbatch, srun and salloc.
//!
//! They come from three places. A flag outranks a variable, which outranks a `#SBATCH` line.
//! Every use is read, so a bad directive is an error even where a flag replaces it.

mod components;
mod context;
mod distribution;
mod options;
mod request;
mod source;
mod table;
mod value;
mod variables;

use std::ffi::OsString;
use std::marker::PhantomData;

use clap::Command;
use slotline_formats::exit::EarlyExit;

use crate::flags::{self, Flags, Grammar, Occurrence, Scanned};

pub(crate) use self::components::Components;
pub(crate) use self::options::JobOptions;
pub(crate) use self::request::{submit_line, test_only};
pub(crate) use self::source::{Source, Submitter};
pub(crate) use self::value::{Given, MISUSE, parse_node_range};

/// The definition of a command whose own flags are `F`, with the job options added.
pub(crate) fn definition<F: Flags>(submitter: Submitter) -> Command {
    let options = table::options(submitter).map(table::JobOption::arg);
    flags::documented(flags::parser::<F>().args(options), variables::of::<F>(submitter))
}

fn grammar(own: &Command, submitter: Submitter) -> Grammar<'_> {
    let mut grammar = Grammar::of(own);
    grammar.flags.extend(table::options(submitter).map(|option| option.flag()));
    grammar
}

/// Reads a command line that has no directives and no components.
pub(crate) fn parse<F: Flags>(
    submitter: Submitter,
    words: Vec<OsString>,
) -> Result<(F, JobOptions), EarlyExit> {
    CommandLine::scan(submitter, words)?.finish(&Scanned::default())
}

/// A command line that has been split, so that sbatch can find the script that has the rest.
pub(crate) struct CommandLine<F> {
    pub(crate) scanned: Scanned,
    from_variables: Vec<Occurrence>,
    /// From the components before this one.
    inherited: Vec<Occurrence>,
    submitter: Submitter,
    /// Of its own flags.
    command: Command,
    own: PhantomData<F>,
}

// A derived one would ask the same of `F`.
impl<F> Clone for CommandLine<F> {
    fn clone(&self) -> Self {
        Self {
            scanned: self.scanned.clone(),
            from_variables: self.from_variables.clone(),
            inherited: self.inherited.clone(),
            command: self.command.clone(),
            ..*self
        }
    }
}

impl<F: Flags> CommandLine<F> {
    pub(crate) fn scan(submitter: Submitter, words: Vec<OsString>) -> Result<Self, EarlyExit> {
        let command = flags::parser::<F>();
        let grammar = grammar(&command, submitter);
        let scanned = flags::scan(&grammar, || definition::<F>(submitter), words, MISUSE)?;
        let from_variables = flags::from_variables(&grammar, variables::of::<F>(submitter));
        Ok(Self {
            scanned,
            from_variables,
            inherited: Vec::new(),
            submitter,
            command,
            own: PhantomData,
        })
    }

    pub(crate) fn without_variables(self) -> Self {
        Self { from_variables: Vec::new(), ..self }
    }

    /// The uses of options in each place, the lowest in rank first.
    pub(crate) fn layers(&self, directives: &Scanned) -> [(Source, Vec<Occurrence>); 4] {
        [
            (Source::Variable, self.inherited.clone()),
            (Source::Directive, directives.flags.clone()),
            (Source::Variable, self.from_variables.clone()),
            (Source::Flag, self.scanned.flags.clone()),
        ]
    }

    pub(crate) fn directives(&self, words: Vec<OsString>) -> Result<Scanned, EarlyExit> {
        let grammar = grammar(&self.command, self.submitter);
        flags::scan(&grammar, || definition::<F>(self.submitter), words, MISUSE)
    }

    /// The command's own flags and the job's options, with any directives beneath.
    pub(crate) fn finish(self, directives: &Scanned) -> Result<(F, JobOptions), EarlyExit> {
        let layers = self.layers(directives);
        let mut job = JobOptions { submitter: self.submitter, ..JobOptions::default() };
        let mut own = Scanned { flags: Vec::new(), operands: self.scanned.operands };
        let grammar = grammar(&self.command, self.submitter);
        for (source, occurrences) in layers {
            flags::check(&grammar, &occurrences)?;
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
        job.list_hosts()?;
        if job.verbose {
            job.describe();
        }
        Ok((flags::typed(self.command, own)?, job))
    }
}

fn stray_directive(word: &OsString) -> EarlyExit {
    let word = word.display();
    EarlyExit::error(format_args!("Invalid directive found in batch script: {word}"))
        .with_status(MISUSE)
}
