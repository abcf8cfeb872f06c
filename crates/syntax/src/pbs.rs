//! `#PBS` lines, as the options of sbatch that they stand for.

use crate::directives::{self, UnmatchedQuote};
use crate::items;

/// What a script's `#PBS` lines come to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Translation {
    /// Such as `--nodes=2`.
    pub options: Vec<String>,
    /// What has no option to stand for, as it was written.
    pub ignored: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPbs {
    #[error(transparent)]
    Quote(#[from] UnmatchedQuote),
    #[error("Invalid argument: {0}")]
    Operand(String),
    #[error("invalid #PBS option -- '{0}'")]
    Unknown(char),
    #[error("#PBS option requires an argument -- '{0}'")]
    MissingValue(char),
    #[error("invalid count in #PBS -l {0}")]
    Count(String),
}

const WITH_VALUE: &str = "aAcCeJjklmMNopqrStuvW";
const WITHOUT_VALUE: &str = "hIVz";

/// As in Slurm, they count after the script's first command too.
pub fn parse(script: &[u8]) -> Result<Translation, InvalidPbs> {
    let words = directives::marked(script, b"#PBS", true)?;
    let (mut words, mut it) = (words.iter().map(ToString::to_string), Translation::default());
    while let Some(word) = words.next() {
        let mut letters = word.chars();
        let (Some('-'), Some(letter)) = (letters.next(), letters.next()) else {
            return Err(InvalidPbs::Operand(word));
        };
        let value = match letters.as_str() {
            "" if WITHOUT_VALUE.contains(letter) => String::new(),
            _ if !WITH_VALUE.contains(letter) => return Err(InvalidPbs::Unknown(letter)),
            "" => words.next().ok_or(InvalidPbs::MissingValue(letter))?,
            attached => attached.into(),
        };
        it.flag(letter, &value)?;
    }
    Ok(it)
}

fn halves(setting: &str) -> (&str, &str) {
    setting.split_once('=').unwrap_or((setting, ""))
}

/// `2gb` is sbatch's `2g`.
fn size(text: &str) -> &str {
    let stem = text.strip_suffix(['b', 'B']);
    stem.filter(|it| it.ends_with(|letter: char| letter.is_ascii_alphabetic())).unwrap_or(text)
}

impl Translation {
    fn set(&mut self, option: &str, value: impl std::fmt::Display) {
        self.options.push(format!("--{option}={value}"));
    }

    fn flag(&mut self, letter: char, value: &str) -> Result<(), InvalidPbs> {
        match (letter, halves(value)) {
            ('a', _) => self.set("begin", value),
            ('A', _) => self.set("account", value),
            ('e', _) => self.set("error", value),
            ('J' | 't', _) => self.set("array", value),
            ('l', _) => items(value).try_for_each(|resource| self.resource(resource))?,
            ('m', _) => self.mail(value),
            ('M', _) => self.set("mail-user", value),
            ('N', _) => self.set("job-name", value),
            ('o', _) => self.set("output", value),
            ('p', _) => self.set("nice", value),
            ('q', _) => self.set("partition", value),
            ('v', _) => self.set("export", format_args!("ALL,{value}")),
            ('W', ("depend", list)) => self.set("dependency", list),
            // These are what sbatch does anyway.
            ('V', _) | ('j', ("oe", _)) => {}
            _ => self.ignored.push(format!("-{letter} {value}").trim_end().into()),
        }
        Ok(())
    }

    fn mail(&mut self, letters: &str) {
        let events = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL")];
        for (_, event) in events.into_iter().filter(|(letter, _)| letters.contains(*letter)) {
            self.set("mail-type", event);
        }
    }

    fn resource(&mut self, resource: &str) -> Result<(), InvalidPbs> {
        let invalid = || InvalidPbs::Count(resource.into());
        match halves(resource) {
            ("walltime" | "cput" | "pcput", length) => self.set("time", length),
            ("mem", amount) => self.set("mem", size(amount)),
            ("file", amount) => self.set("tmp", size(amount)),
            ("ncpus", count) => self.set("mincpus", count),
            ("mpiprocs", count) => self.set("ntasks-per-node", count),
            ("naccelerators" | "ngpus" | "gpus", count) => {
                self.set("gres", format_args!("gpu:{count}"))
            }
            ("nice", amount) => self.set("nice", amount),
            ("proc", features) => self.set("constraint", features),
            ("nodes", list) => self.nodes(list).ok_or_else(invalid)?,
            ("select", chunk) => self.select(chunk).ok_or_else(invalid)?,
            _ => self.ignored.push(format!("-l {resource}")),
        }
        Ok(())
    }

    /// `2:ppn=4+node7:gpus=1`.
    fn nodes(&mut self, list: &str) -> Option<()> {
        let (mut nodes, mut tasks, mut names) = (0_u32, 0_u32, Vec::new());
        for group in list.split('+') {
            let mut parts = group.split(':');
            let first = parts.next().filter(|it| !it.is_empty())?;
            let is_count = first.bytes().all(|byte| byte.is_ascii_digit());
            let (count, mut each) = (if is_count { first.parse().ok()? } else { 1_u32 }, 1);
            names.extend((!is_count).then_some(first));
            for part in parts {
                match halves(part) {
                    ("ppn", number) => each = number.parse().ok()?,
                    ("gpus", _) => self.resource(part).ok()?,
                    _ => self.ignored.push(format!("-l nodes=:{part}")),
                }
            }
            nodes = nodes.checked_add(count)?;
            tasks = tasks.checked_add(count.checked_mul(each)?)?;
        }
        self.set("nodes", nodes);
        if tasks > nodes {
            self.set("ntasks", tasks);
        }
        if !names.is_empty() {
            self.set("nodelist", names.join(","));
        }
        Some(())
    }

    /// `2:ncpus=4:mpiprocs=2:mem=1gb`.
    fn select(&mut self, chunk: &str) -> Option<()> {
        let (count, rest) = chunk.split_once(':').unwrap_or((chunk, ""));
        self.set("nodes", count.parse::<u32>().ok()?);
        let parts = || rest.split(':').filter(|part| !part.is_empty());
        parts().try_for_each(|part| self.resource(part)).ok()?;
        let number = |name| parts().map(halves).find(|it| it.0 == name)?.1.parse::<u32>().ok();
        if let Some((cpus, tasks)) = number("ncpus").zip(number("mpiprocs"))
            && cpus.checked_rem(tasks) == Some(0)
        {
            self.set("cpus-per-task", cpus / tasks);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_line_gives_only_long_options(line in "(-[a-zA-Z] ?((nodes|select|mem|ppn)=[0-9]{0,11}[a-z:+,=]{0,3}){0,3} ){0,3}") {
            if let Ok(it) = parse(format!("#PBS {line}").as_bytes()) {
                prop_assert!(it.options.iter().all(|word| word.starts_with("--") && word.contains('=')));
            }
        }

        #[test]
        fn groups_of_nodes_add_up(groups in prop::collection::vec((1..50u32, 2..64u32), 1..4)) {
            let list = Vec::from_iter(groups.iter().map(|(nodes, each)| format!("{nodes}:ppn={each}")));
            let nodes: u32 = groups.iter().map(|it| it.0).sum();
            let tasks: u32 = groups.iter().map(|it| it.0 * it.1).sum();
            let options = parse(format!("#PBS -l nodes={}", list.join("+")).as_bytes()).unwrap().options;
            prop_assert_eq!(options, [format!("--nodes={nodes}"), format!("--ntasks={tasks}")]);
        }
    }
}
