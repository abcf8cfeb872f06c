//! From a configuration's lines to a [`Config`].

use itertools::Itertools;
use slotline_model::{Config, Origin, Timestamp};

use super::draft::Draft;
use super::keys::{Effect, KEYS, Key, Listed};
use super::line::{Line, Setting};
use super::problem::Problem;
use super::source::Source;
use super::{cgroup, nodes, oci, partitions, value};

#[derive(Debug)]
pub struct Loaded {
    pub config: Config,
    /// The settings that have no effect.
    pub warnings: Vec<Problem>,
}

impl Source {
    /// `now` is since when the nodes that the file drains have been so.
    pub fn load(&self, now: Timestamp) -> Result<Loaded, Problem> {
        let mut draft = Draft::default();
        let (file, fingerprint) = (self.file.clone(), self.fingerprint.clone());
        draft.config.origin = Origin { file, fingerprint, ..Origin::default() };
        for (key, line, setting) in self.general_settings()? {
            draft.reading(line, |draft| apply(draft, key, &setting.value))?;
        }
        nodes::define(&mut draft, self, now)?;
        self.share_memory(&mut draft.config);
        partitions::define(&mut draft, self)?;
        self.cgroup_lines.iter().try_for_each(|lines| cgroup::define(&mut draft, lines))?;
        oci::define(&mut draft, &self.oci_lines)?;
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
                if !matches!(key.listed, Listed::Each) {
                    found.retain(|&(earlier, _)| earlier != place);
                }
                found.push((place, (key, line, setting)));
            }
        }
        found.sort_by_key(|&(place, _)| place);
        Ok(found.into_iter().map(|(_, setting)| setting).collect())
    }
}

fn apply(draft: &mut Draft, key: &Key, value: &str) -> Result<(), String> {
    if !matches!(key.listed, Listed::Hidden) || matches!(key.effect, Effect::Works(_)) {
        draft.config.origin.stated.push((key.name.into(), value.into()));
    }
    match key.effect {
        Effect::Works(set) => {
            set(draft, value).map_err(|error| format!("{}: {error}", key.name))?
        }
        Effect::Warned(reason) if !value::is_off(value) => draft.ignore(key.name, reason),
        Effect::Warned(_) | Effect::Needless => {}
    }
    Ok(())
}
