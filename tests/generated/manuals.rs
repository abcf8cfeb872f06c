//! Manual pages: one for each command and subcommand, and one for slurm.conf.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use itertools::Itertools;
use slotline_syntax::conf::{Effect, KEYS};

use crate::{Files, sections, tables};

const DATE: &str = "2026-12-25";
const SOURCE: &str = concat!("Slotline ", env!("CARGO_PKG_VERSION"));
const INDEPENDENT: &str = "Slotline runs Slurm's commands on one host, with no daemon. \
    It is independent of SchedMD's Slurm.";

fn verbatim(roff: &mut Roff, text: &str) {
    roff.control("nf", []);
    text.lines().for_each(|line| _ = roff.text([roman(line)]));
    roff.control("fi", []);
}

fn item(roff: &mut Roff, term: &str, text: &str) {
    roff.control("TP", []).text([bold(term)]).text([roman(text)]);
}

fn closing(roff: &mut Roff, others: &[&str]) {
    roff.control("SH", ["SEE ALSO"]).text([roman(others.join(", "))]);
    roff.control("PP", []).text([roman(INDEPENDENT)]);
}

fn manual(command: &Command, name: &str) -> String {
    let man = Man::new(command.clone())
        .title(name.to_uppercase())
        .date(DATE)
        .source(SOURCE)
        .manual("Slotline");
    let mut text = Vec::new();
    let parts = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
    ];
    parts.iter().for_each(|part| part(&man, &mut text).unwrap());
    man.render_options_section(&mut text).unwrap();
    if command.has_subcommands() {
        man.render_subcommands_section(&mut text).unwrap();
    }
    let mut roff = Roff::new();
    let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    if let Some((notes, _about)) = notes.rsplit_once("\n\n") {
        verbatim(roff.control("SH", ["NOTES"]), notes);
    }
    let examples = sections(include_str!("examples.txt"));
    assert!(name.contains('-') || examples.contains_key(name), "{name} has no examples");
    if let Some(examples) = examples.get(name) {
        verbatim(roff.control("SH", ["EXAMPLES"]), examples);
    }
    closing(&mut roff, &["slotline(1)", "slurm.conf(5)"]);
    String::from_utf8(text).unwrap() + &roff.to_roff()
}

/// The lines of a section of keys.txt, as `KEY  What it does`.
fn described(section: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = sections(include_str!("keys.txt"))[section].lines();
    lines.filter_map(|line| line.split_once("  ")).map(|(key, text)| (key, text.trim()))
}

fn configuration() -> String {
    let (mut roff, prose) = (Roff::new(), sections(include_str!("keys.txt")));
    roff.control("TH", ["SLURM.CONF", "5", DATE, SOURCE, "Slotline"]);
    roff.control("SH", ["NAME"]).text([roman("slurm.conf - Slotline's configuration")]);
    roff.control("SH", ["DESCRIPTION"]).text([roman(prose["description"].replace('\n', " "))]);
    let working = KEYS.iter().filter(|key| matches!(key.effect, Effect::Works(_)));
    assert_eq!(
        described("keys").map(|it| it.0).collect_vec(),
        working.map(|it| it.name).collect_vec(),
        "keys.txt"
    );
    for (section, title) in
        [("keys", "KEYS"), ("nodes", "NODES"), ("partitions", "PARTITIONS"), ("gres", "GRES.CONF")]
    {
        roff.control("SH", [title]);
        described(section).for_each(|(key, text)| item(&mut roff, key, text));
    }
    roff.control("SH", ["KEYS THAT HAVE NO EFFECT"]);
    tables::idle_keys().iter().for_each(|(reason, keys)| item(&mut roff, reason, &keys.join(", ")));
    verbatim(roff.control("SH", ["EXAMPLE"]), prose["example"]);
    closing(&mut roff, &["slotline(1)", "scontrol(1)", "sacctmgr(1)"]);
    roff.render()
}

pub(crate) fn all(commands: &[Command]) -> Files {
    let mut files = Files::from([("man/slurm.conf.5".into(), configuration())]);
    for mut command in commands.iter().map(|it| it.clone().disable_help_subcommand(true)) {
        command.build();
        for command in
            [&command].into_iter().chain(command.get_subcommands()).filter(|it| !it.is_hide_set())
        {
            let name = command.get_display_name().unwrap_or(command.get_name());
            files.insert(format!("man/{name}.1"), manual(command, name));
        }
    }
    files
}
