//! Replays the transcripts against the real commands. README.md has their format.

#![allow(clippy::unwrap_used)]

#[path = "../lab/mod.rs"]
mod lab;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};
use regex::Regex;
use similar::TextDiff;

use self::lab::Lab;

/// A case spends its time waiting, so there are more at once than there may be CPUs.
const AT_ONCE: usize = 8;

fn main() {
    if let Some(lab) = Lab::around() {
        let [_, mode, case] = std::env::args().collect_array().unwrap();
        return check(&lab, &fs::read_to_string(case).unwrap(), mode == "shared");
    }
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(AT_ONCE);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/transcripts");
    let groups = entries(&folder).filter(|path| path.is_dir());
    libtest_mimic::run(&arguments, groups.flat_map(|group| trials(&group)).collect()).exit();
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted()
}

fn trials(folder: &Path) -> Vec<Trial> {
    let group = folder.file_name().unwrap().to_str().unwrap();
    let modes: &[_] = match group {
        "users" | "slotline-users" => &["shared"],
        "core" | "jobs" | "policy" => &["personal", "shared"],
        _ => &["personal"],
    };
    let trial = |(case, &mode): (PathBuf, &&'static str)| {
        let name = format!("{group}/{} ({mode})", case.file_stem().unwrap().display());
        lab::trial(name, vec![mode.into(), case.into()])
    };
    entries(folder).cartesian_product(modes).map(trial).collect()
}

/// A transcript less its results.
#[derive(Default)]
struct Case<'t> {
    /// None stands for the results of the next command.
    lines: Vec<Option<&'t str>>,
    files: Vec<(&'t str, String)>,
    commands: Vec<String>,
}

impl<'t> Case<'t> {
    fn parse(text: &'t str) -> Self {
        let (mut case, mut in_file) = (Self::default(), false);
        for line in text.split_terminator('\n') {
            let mut place = case.lines.len();
            if in_file {
                in_file = line != "---";
                case.files
                    .last_mut()
                    .unwrap()
                    .1
                    .extend([line, "\n"].into_iter().filter(|_| in_file));
            } else if let Some(name) = line.strip_prefix("--- ") {
                case.files.push((name, String::new()));
                in_file = true;
            } else if let Some(command) = line.strip_prefix("$ ") {
                case.commands.push(command.into());
                case.lines.push(None);
            } else if let Some(more) = line.strip_prefix('>') {
                case.commands.last_mut().unwrap().extend(["\n", more.get(1..).unwrap_or_default()]);
                place -= 1;
            } else if line.starts_with(['|', '!']) || line.starts_with("? ") {
                continue;
            }
            case.lines.insert(place, Some(line));
        }
        case
    }

    fn execute(&self, lab: &Lab, shared: bool) {
        shared.then(|| lab.needs_users());
        if self.commands.iter().any(|command| command.contains("jq ")) {
            lab.needs("jq", "command -v jq");
        }
        lab.configure(lab::DEFAULT_CONF);
        for (name, text) in &self.files {
            let beside = ["gres.conf", "cgroup.conf"].contains(name);
            let path = if beside { lab.root.join("etc") } else { lab.work() }.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if *name == "slurm.conf" { lab.configure(text) } else { fs::write(path, text).unwrap() }
        }
        shared.then(|| lab.share());
        let mut script = lab::PRELUDE.to_owned();
        for (number, command) in self.commands.iter().enumerate() {
            let out = format!("{}/out/{number}", lab.root.display());
            writeln!(
                script,
                "{{ {command}\n}} >{out}.out 2>{out}.err </dev/null; echo $? >{out}.rc"
            )
            .unwrap();
        }
        fs::write(lab.root.join("script"), script).unwrap();
        lab.command("timeout")
            .args(["-k", "2", "240", "bash"])
            .arg(lab.root.join("script"))
            .status()
            .unwrap();
    }
}

fn results(lab: &Lab, number: usize, timestamp: &Regex) -> String {
    let marked = |suffix, mark| {
        let bytes = fs::read(lab.root.join(format!("out/{number}.{suffix}"))).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes).replace(lab.work().to_str().unwrap(), "$WORK");
        let text = timestamp.replace_all(&text, "YYYY-MM-DDThh:mm:ss");
        text.split_terminator('\n').map(|line| format!("{mark}{line}\n")).join("")
    };
    let status = match marked("rc", "? ") {
        line if line.is_empty() => "? never finished\n".into(),
        line => line.replace("? 0\n", ""),
    };
    marked("out", "|") + &marked("err", "!") + &status
}

fn transcribe(lab: &Lab, case: &Case) -> String {
    let (timestamp, mut numbers) =
        (Regex::new(r"(?-u)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d").unwrap(), 0..);
    let line = |line: &Option<&str>| match line {
        Some(line) => format!("{line}\n"),
        None => results(lab, numbers.next().unwrap(), &timestamp),
    };
    case.lines.iter().map(line).collect()
}

fn check(lab: &Lab, expected: &str, shared: bool) {
    let case = Case::parse(expected);
    case.execute(lab, shared);
    // A process substitution may still be writing when its shell has ended.
    let deadline = Instant::now() + Duration::from_secs(5);
    while transcribe(lab, &case) != expected && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
    let actual = transcribe(lab, &case);
    assert!(actual == expected, "\n{}", TextDiff::from_lines(expected, &actual).unified_diff());
}
