//! The configuration in force, and where each part of it came from.

use slotline_model::{Config, Timestamp};

use super::effective;
use super::keys::{Effect, KEYS};
use super::line::Line;
use super::source::Source;
use super::written;
use crate::hostlist;

/// A cluster-wide key, or the line of some nodes or of a partition.
pub struct Explained {
    pub key: String,
    pub value: String,
    pub from: Provenance,
}

pub enum Provenance {
    /// `FILE:LINE`.
    Line(String),
    /// The file, which no longer says what it did.
    EditedFile(String),
    Detected,
    Default,
    Scontrol,
}

/// The keys that have an effect, then the nodes and the partitions. `file` is as it is now.
pub fn explain(config: &Config, file: Option<&Source>) -> Vec<Explained> {
    let file = file.filter(|it| it.fingerprint() == config.origin.fingerprint);
    let place = |is_it: &dyn Fn(&Line) -> bool| match (file, &config.origin.file) {
        (None, Some(path)) => Provenance::EditedFile(path.clone()),
        _ => (file.iter().flat_map(|it| &it.lines).rfind(|line| is_it(line)))
            .map_or(Provenance::Detected, |line| Provenance::Line(line.place())),
    };
    let mut all = Vec::new();
    for key in KEYS.iter().filter(|key| matches!(key.effect, Effect::Works(_))) {
        let (before, sets) = (all.len(), |it: &Line| it.is_general() && it.get(key.name).is_some());
        for (name, value) in config.origin.stated.iter().filter(|(name, _)| name == key.name) {
            all.push(Explained { key: name.clone(), value: value.clone(), from: place(&sets) });
        }
        let defaults =
            effective::lines(key, config).into_iter().filter(|(name, _)| name == key.name);
        let unstated = all.len() == before;
        all.extend(defaults.filter(|_| unstated).map(|(key, value)| Explained {
            key,
            value,
            from: Provenance::Default,
        }));
    }
    // A file that defines no node cannot be loaded alone, so nothing is known of scontrol's changes to it.
    let loaded =
        file.filter(|it| it.defines_nodes()).and_then(|it| it.load(Timestamp::default()).ok());
    let as_loaded = loaded.map(|it| written::definitions(&it.config).concat());
    for line in written::definitions(config).concat() {
        let Some((key, value)) = line.split_once('=') else { continue };
        let first = |list: &str| hostlist::expand(list).unwrap_or_default();
        let names = first(value.split(' ').next().unwrap_or_default());
        let defines = |it: &Line| {
            it.defines(key)
                .is_some_and(|(own, _)| names.first().is_some_and(|it| first(own).contains(it)))
        };
        let changed =
            key == "PartitionName" && as_loaded.as_ref().is_some_and(|it| !it.contains(&line));
        let from = if changed { Provenance::Scontrol } else { place(&defines) };
        all.push(Explained { key: key.into(), value: value.into(), from });
    }
    all
}
