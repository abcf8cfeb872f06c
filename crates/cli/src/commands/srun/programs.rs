//! What each task runs: one command for all, or with `--multi-prog` a line of a file.

use slotline_formats::exit::EarlyExit;
use slotline_model::RawText;
use slotline_syntax::multi_prog::{self, Line};

use super::flags::Srun;
use crate::files;

pub(super) type CommandLine = Vec<RawText>;

pub(super) struct Programs {
    /// With a file, these are added to each of its lines.
    words: CommandLine,
    file: Option<(String, Vec<Line>)>,
}

impl Programs {
    pub(super) fn read(flags: &Srun) -> Result<Self, EarlyExit> {
        let mut words: CommandLine = flags.command.iter().cloned().map(RawText::from).collect();
        if !flags.multi_prog || words.is_empty() {
            return Ok(Self { words, file: None });
        }
        let name = words.remove(0);
        let text = files::text(name.as_path()).map_err(|cause| match cause.raw_os_error() {
            Some(_) => {
                EarlyExit::error(format_args!("Could not open multi_prog config file {name}"))
            }
            None => EarlyExit::error(format_args!("cannot read {name}: {cause}")),
        })?;
        let name = name.to_string();
        let lines = multi_prog::parse(&text).map_err(|number| invalid(&name, number))?;
        Ok(Self { words, file: Some((name, lines)) })
    }

    /// As many as the file numbers.
    pub(super) fn implied_tasks(&self) -> Option<u32> {
        self.file.as_ref()?.1.iter().flat_map(Line::ends).max()?.checked_add(1)
    }

    pub(super) fn for_tasks(
        &self,
        tasks: u32,
    ) -> Result<impl Iterator<Item = CommandLine>, EarlyExit> {
        let command = move |task| match &self.file {
            None => Some(self.words.clone()),
            Some((_, lines)) => self.listed(lines, task),
        };
        if let Some((name, lines)) = &self.file {
            if let Some((line, rank)) =
                lines.iter().find_map(|it| Some((it, it.ends().find(|&it| it >= tasks)?)))
            {
                return Err(EarlyExit::error(format_args!("Invalid task id, {rank} >= ntasks"))
                    .then(invalid(name, line.number)));
            }
            if let Some(task) = (0..tasks).find(|&task| !lines.iter().any(|line| line.has(task))) {
                return Err(EarlyExit::error(format_args!(
                    "Configuration file {name} invalid, no record for task id {task}"
                )));
            }
        }
        Ok((0..tasks).filter_map(command))
    }

    fn listed(&self, lines: &[Line], task: u32) -> Option<CommandLine> {
        let words = multi_prog::command(lines, task)?;
        Some(words.into_iter().map(RawText::from).chain(self.words.clone()).collect())
    }
}

fn invalid(file: &str, line: usize) -> EarlyExit {
    EarlyExit::error(format_args!("Line {line} of configuration file {file} invalid"))
}
