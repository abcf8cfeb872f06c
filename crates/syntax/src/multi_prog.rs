//! The file of `srun --multi-prog`: lines such as `0,2-3 ./worker --rank %t`.

use std::ops::RangeInclusive;

use crate::typed;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub number: usize,
    /// None is every task that no earlier line has.
    ranks: Option<Vec<RangeInclusive<u32>>>,
    words: Vec<String>,
}

/// An error is the number of the line that cannot be read.
pub fn parse(text: &str) -> Result<Vec<Line>, usize> {
    typed::statements(text).map(|(number, text)| Line::parse(number, text).ok_or(number)).collect()
}

/// The command line of a task, with `%t` as its rank and `%o` as its place among those of its line.
pub fn command(lines: &[Line], task: u32) -> Option<Vec<String>> {
    let owner = |task| lines.iter().find(|line| line.has(task));
    let line = owner(task)?;
    let offset = (0..task).filter(|&it| owner(it).is_some_and(|it| it.number == line.number));
    let (rank, offset) = (task.to_string(), offset.count().to_string());
    Some(line.words.iter().map(|word| word.replace("%t", &rank).replace("%o", &offset)).collect())
}

impl Line {
    fn parse(number: usize, text: &str) -> Option<Self> {
        let (ranks, command) = text.split_once(char::is_whitespace)?;
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        let ranks = match ranks {
            "*" => None,
            list => Some(list.split(',').map(range).collect::<Option<_>>()?),
        };
        Some(Self { number, ranks, words: shlex::split(command).filter(|it| !it.is_empty())? })
    }

    pub fn has(&self, task: u32) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.iter().any(|range| range.contains(&task)))
    }

    /// The highest rank of each range that it names.
    pub fn ends(&self) -> impl Iterator<Item = u32> {
        self.ranks.iter().flatten().map(|range| *range.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_runs_the_first_line_that_has_it() {
        let lines = parse("# ranks\r1,3-4 work 'a b' %t %o\r* rest %o").unwrap();
        assert_eq!(command(&lines, 3).unwrap(), ["work", "a b", "3", "1"]);
        assert_eq!(command(&lines, 2).unwrap(), ["rest", "1"]);
        assert_eq!(parse("0 ok\n\n1-x bad"), Err(3));
    }
}
