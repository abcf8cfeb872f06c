//! What each task runs: one command for all, or with `--multi-prog` a line of a file.

use std::ops::RangeInclusive;

use slotline_model::RawText;

use super::flags::Srun;
use crate::program::Stop;

pub type CommandLine = Vec<RawText>;

pub struct Programs {
    /// With a file, these are added to each of its lines.
    words: CommandLine,
    file: Option<(String, Vec<Line>)>,
}

struct Line {
    number: usize,
    /// None is every task that no earlier line has.
    ranks: Option<Vec<RangeInclusive<u32>>>,
    words: Vec<String>,
}

impl Programs {
    pub fn read(flags: &Srun) -> Result<Self, Stop> {
        let mut words: CommandLine = flags.command.iter().cloned().map(RawText::from).collect();
        if !flags.multi_prog || words.is_empty() {
            return Ok(Self { words, file: None });
        }
        let name = words.remove(0);
        let text = std::fs::read_to_string(name.as_path()).map_err(|_| {
            Stop::error(format_args!("Could not open multi_prog config file {name}"))
        })?;
        let name = name.to_string();
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let lines = lines
            .map(|(number, text)| Line::parse(number, text).ok_or_else(|| invalid(&name, number)));
        let lines = lines.collect::<Result<_, _>>()?;
        Ok(Self { words, file: Some((name, lines)) })
    }

    /// As many as the file numbers.
    pub fn implied_tasks(&self) -> Option<u32> {
        self.file.as_ref()?.1.iter().flat_map(Line::ends).max()?.checked_add(1)
    }

    pub fn for_tasks(&self, tasks: u32) -> Result<impl Iterator<Item = CommandLine>, Stop> {
        let command = move |task| match &self.file {
            None => Some(self.words.clone()),
            Some((_, lines)) => self.listed(lines, task),
        };
        if let Some((name, lines)) = &self.file {
            if let Some((line, rank)) =
                lines.iter().find_map(|it| Some((it, it.ends().find(|&it| it >= tasks)?)))
            {
                return Err(Stop::error(format_args!("Invalid task id, {rank} >= ntasks"))
                    .then(invalid(name, line.number)));
            }
            if let Some(task) = (0..tasks).find(|&task| !lines.iter().any(|line| line.has(task))) {
                return Err(Stop::error(format_args!(
                    "Configuration file {name} invalid, no record for task id {task}"
                )));
            }
        }
        Ok((0..tasks).filter_map(command))
    }

    fn listed(&self, lines: &[Line], task: u32) -> Option<CommandLine> {
        let owner = |task| lines.iter().find(|line| line.has(task));
        let line = owner(task)?;
        let offset =
            (0..task).filter(|&it| owner(it).is_some_and(|it| it.number == line.number)).count();
        let fill = |word: &String| {
            word.replace("%t", &task.to_string()).replace("%o", &offset.to_string())
        };
        Some(line.words.iter().map(|word| fill(word).into()).chain(self.words.clone()).collect())
    }
}

fn invalid(file: &str, line: usize) -> Stop {
    Stop::error(format_args!("Line {line} of configuration file {file} invalid"))
}

impl Line {
    fn parse(number: usize, text: &str) -> Option<Self> {
        let (ranks, command) = text.split_once(char::is_whitespace)?;
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        let ranks = if ranks == "*" {
            None
        } else {
            Some(ranks.split(',').map(range).collect::<Option<_>>()?)
        };
        Some(Self { number, ranks, words: shlex::split(command).filter(|it| !it.is_empty())? })
    }

    fn has(&self, task: u32) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.iter().any(|range| range.contains(&task)))
    }

    fn ends(&self) -> impl Iterator<Item = u32> {
        self.ranks.iter().flatten().map(|range| *range.end())
    }
}
