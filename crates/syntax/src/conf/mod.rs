//! slurm.conf and the files beside it, as sites really write them.
//!
//! Every command reads the files into a [`Source`], which is cheap, to find the state and to notice
//! an edit. Only then is the source interpreted as a [`Config`].

mod cgroup;
mod devices;
mod effective;
mod keys;
mod line;
mod lists;
mod nodes;
mod partitions;
mod source;
#[cfg(test)]
mod tests;
mod value;
mod written;

use itertools::Itertools;
use slotline_model::{Config, Origin, Timestamp};

pub use effective::effective;
pub use keys::{Effect, KEYS, Key};
pub use partitions::{PartitionError, apply_partition};
pub use source::Source;
pub use written::{write, write_gres};

use line::{Line, Setting};

/// Something wrong with a configuration, after the file and line where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Problem {
    pub place: String,
    pub cause: String,
}

#[derive(Debug)]
pub struct Loaded {
    pub config: Config,
    /// The settings that have no effect.
    pub warnings: Vec<Problem>,
}

/// A configuration that is being read.
#[derive(Default)]
pub struct Draft {
    config: Config,
    /// What the setting at hand has to warn of.
    remarks: Vec<String>,
    warnings: Vec<Problem>,
}

impl Draft {
    /// Runs a step that reads one line, and gives its error and remarks that line's place.
    fn reading<T>(
        &mut self,
        line: &Line,
        step: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, Problem> {
        let result = step(self).map_err(|cause| line.problem(cause));
        self.warnings.extend(self.remarks.drain(..).map(|remark| line.problem(remark)));
        result
    }

    fn ignore(&mut self, what: &str, reason: &str) {
        self.remarks.push(format!("{what} has no effect: {reason}"));
    }

    fn apply(&mut self, key: &Key, value: &str) -> Result<(), String> {
        if !matches!(key.listed, keys::Listed::Hidden) || matches!(key.effect, Effect::Works(_)) {
            self.config.origin.stated.push((key.name.into(), value.into()));
        }
        match key.effect {
            Effect::Works(set) => {
                set(self, value).map_err(|error| format!("{}: {error}", key.name))?
            }
            Effect::Warned(reason) if !value::is_off(value) => self.ignore(key.name, reason),
            Effect::Warned(_) | Effect::Needless => {}
        }
        Ok(())
    }
}

impl Source {
    /// `now` is since when the nodes that the file drains have been so.
    pub fn load(&self, now: Timestamp) -> Result<Loaded, Problem> {
        let mut draft = Draft::default();
        let (file, fingerprint) = (self.file.clone(), self.fingerprint.clone());
        draft.config.origin = Origin { file, fingerprint, stated: Vec::new() };
        for (key, line, setting) in self.general_settings()? {
            draft.reading(line, |draft| draft.apply(key, &setting.value))?;
        }
        nodes::define(&mut draft, self, now)?;
        partitions::define(&mut draft, self)?;
        self.cgroup_lines.iter().try_for_each(|lines| cgroup::define(&mut draft, lines))?;
        Ok(Loaded { config: draft.config, warnings: draft.warnings })
    }

    /// In the table's order. Of a key that is given twice, the last counts.
    fn general_settings(&self) -> Result<Vec<(&'static Key, &Line, &Setting)>, Problem> {
        let mut found = Vec::new();
        for line in self.lines.iter().filter(|line| line.is_general()) {
            for setting in &line.settings {
                let unknown = || line.problem(format!("unknown key {}", setting.key));
                let known = KEYS.iter().find_position(|key| setting.is(key.name));
                let (place, key) = known.ok_or_else(unknown)?;
                if !matches!(key.listed, keys::Listed::Each) {
                    found.retain(|&(earlier, _)| earlier != place);
                }
                found.push((place, (key, line, setting)));
            }
        }
        found.sort_by_key(|&(place, _)| place);
        Ok(found.into_iter().map(|(_, setting)| setting).collect())
    }
}
