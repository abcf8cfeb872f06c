//! What becomes of each of Slurm's options and keys.

use std::collections::BTreeMap;

use clap::Command;
use itertools::Itertools;
use slotline::flags::Support;
use slotline_syntax::conf::{Effect, KEYS};

pub(crate) const MARK: &str =
    "<!-- The rest is generated: SLOTLINE_REGENERATE=1 cargo test --test generated -->\n";

fn code(names: impl IntoIterator<Item: std::fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).join(" ")
}

/// The keys that load and do nothing, by the reason.
pub(crate) fn idle_keys() -> BTreeMap<String, Vec<&'static str>> {
    let reason = |effect: &Effect| match effect {
        Effect::Works(_) => None,
        Effect::Needless => {
            Some("Needless: it concerns daemons, networks or plugins, or is obsolete".into())
        }
        Effect::Warned(reason) => Some(format!("Warned of: {reason}")),
    };
    KEYS.iter()
        .filter_map(|key| Some((reason(&key.effect)?, key.name)))
        .into_group_map()
        .into_iter()
        .collect()
}

pub(crate) fn all(commands: &[Command]) -> String {
    let slurms = || commands.iter().filter(|it| !["slotline", "seff"].contains(&it.get_name()));
    let flags = |command: &Command, support| {
        let own = command.get_arguments().filter(|arg| Support::of(arg) == support);
        let own = own.filter_map(|arg| {
            Some((format!("--{}", arg.get_long()?), arg.get_help()?.to_string()))
        });
        own.filter(|(flag, _)| !["--help", "--usage", "--version"].contains(&&**flag))
            .sorted()
            .collect_vec()
    };
    let mut lines = vec![
        "\n## Options\n\n### Options that work\n\n| Command | Options |\n| --- | --- |".to_owned(),
    ];
    lines.extend(slurms().map(|it| {
        format!(
            "| {} | {} |",
            it.get_name(),
            code(flags(it, Support::Works).iter().map(|it| &it.0))
        )
    }));
    for support in [Support::Needless, Support::Warned, Support::Refused] {
        lines.push(format!(
            "\n### {}\n\n| Option | Commands | Why |\n| --- | --- | --- |",
            support.heading()
        ));
        let uses = slurms()
            .flat_map(|it| flags(it, support).into_iter().map(|flag| (flag, it.get_name())));
        let rows = uses.into_group_map().into_iter().sorted();
        lines.extend(
            rows.map(|((flag, why), names)| format!("| `{flag}` | {} | {why} |", names.join(", "))),
        );
    }
    let working = KEYS.iter().filter(|key| matches!(key.effect, Effect::Works(_)));
    lines.push("\n## Keys of slurm.conf\n".into());
    lines.push(
        "`man slurm.conf` describes those that work, and those of nodes and partitions.".into(),
    );
    lines.push(format!(
        "\n| Effect | Keys |\n| --- | --- |\n| Works | {} |",
        code(working.map(|key| key.name))
    ));
    lines.extend(idle_keys().iter().map(|(reason, keys)| format!("| {reason} | {} |", code(keys))));
    lines.join("\n") + "\n"
}
