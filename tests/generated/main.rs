//! The manuals, the completions and the tables in docs/compatibility.md follow from the code.
//!
//! These tests fail if one is out of date. With `SLOTLINE_REGENERATE=1` they write it instead.

#![allow(clippy::unwrap_used)]

mod completions;
mod manuals;
mod tables;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Command;
use itertools::Itertools;
use slotline::commands::SLURM_COMMANDS;

/// Contents by path.
type Files = BTreeMap<String, String>;

fn commands() -> Vec<Command> {
    let slurm = SLURM_COMMANDS.iter().map(|it| (it.definition)());
    let all = slurm.chain([slotline::commands::slotline::definition()]);
    all.sorted_by_key(|it| it.get_name().to_owned()).collect()
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The text under each `[name]` of a file of ours.
fn sections(text: &str) -> BTreeMap<&str, &str> {
    let split = |section| str::split_once(section, "]\n");
    text.split("\n[").skip(1).filter_map(split).map(|(name, body)| (name, body.trim())).collect()
}

fn assert_current(files: &Files) {
    let differs = |(path, text): &(&String, &String)| {
        fs::read_to_string(root().join(path)).ok().as_ref() != Some(text)
    };
    let stale: Vec<_> = files.iter().filter(differs).collect();
    if std::env::var_os("SLOTLINE_REGENERATE").is_none() {
        let paths: Vec<_> = stale.iter().map(|(path, _)| path).collect();
        assert!(
            paths.is_empty(),
            "out of date: {paths:?}\nrun: SLOTLINE_REGENERATE=1 cargo test --test generated"
        );
    }
    for (path, text) in stale {
        fs::create_dir_all(root().join(path).with_file_name("")).unwrap();
        fs::write(root().join(path), text).unwrap();
    }
}

#[test]
fn every_binary_is_listed() {
    let sources = fs::read_dir(root().join("crates/cli/src/bin")).unwrap();
    let mut binaries: Vec<_> = sources.map(|it| it.unwrap().path().with_extension("")).collect();
    binaries.sort();
    let names: Vec<_> =
        binaries.iter().map(|it| it.file_name().unwrap().to_str().unwrap()).collect();
    assert_eq!(commands().iter().map(Command::get_name).collect::<Vec<_>>(), names);
}

#[test]
fn the_manuals_are_current() {
    assert_current(&manuals::all(&commands()));
}

#[test]
fn the_completions_are_current() {
    assert_current(&completions::all(&commands()));
}

#[test]
fn the_compatibility_tables_are_current() {
    let path = "docs/compatibility.md";
    let text = fs::read_to_string(root().join(path)).unwrap();
    let (prose, _) = text.split_once(tables::MARK).unwrap();
    assert_current(
        &[(path.into(), prose.to_owned() + tables::MARK + &tables::all(&commands()))].into(),
    );
}
