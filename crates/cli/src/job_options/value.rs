//! Reads the value of a job option. Slurm has several ways to complain, and two exit statuses.

use std::ffi::OsString;

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{BindAsk, MemoryBind, NodeRange, OpenMode, RawText, Sharing, Timestamp};
use slotline_runtime::{host, limits};
use slotline_syntax::date::{self, Toward};
use slotline_syntax::{Invalid, abbreviates, binding, items, lookup, size};

use super::source::{Source, Submitter};
use crate::files;

/// The exit status for a command line that makes no sense.
pub(crate) const MISUSE: u8 = 255;
/// The highest priority, and the widest that `--nice` may reach.
const TOP_PRIORITY: u32 = 0xffff_fffd;
const MAX_NICE: u32 = 0x7fff_fffd;

/// One use of an option.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    pub(super) option: &'static str,
    pub(super) value: Option<OsString>,
    pub(super) source: Source,
}

impl Given {
    /// None if it is empty.
    pub(super) fn absolute_path(&self) -> Result<Option<RawText>, EarlyExit> {
        let path = self.filled().map(|_| std::path::absolute(self.raw().as_path())).transpose();
        Ok(path
            .map_err(|error| EarlyExit::error(format_args!("--{}: {error}", self.option)))?
            .map(RawText::from))
    }

    pub(super) fn raw(&self) -> RawText {
        self.value.clone().unwrap_or_default().into()
    }

    fn text(&self) -> String {
        self.raw().to_string()
    }

    /// None if it is empty, which undoes an earlier use.
    pub(super) fn filled(&self) -> Option<String> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    pub(super) fn list(&self) -> Vec<String> {
        items(&self.text()).map(String::from).collect()
    }

    pub(super) fn gres_flags(&self) {
        if self.list().iter().any(|flag| flag.eq_ignore_ascii_case("enforce-binding")) {
            stderr::warning(
                "--gres-flags=enforce-binding is only a preference: no job waits for nearer CPUs",
            );
        }
    }

    pub(super) fn invalid(&self) -> EarlyExit {
        EarlyExit::error(format_args!("Invalid --{} specification", self.option))
            .with_status(MISUSE)
    }

    pub(super) fn read<T>(&self, parse: fn(&str) -> Result<T, Invalid>) -> Result<T, EarlyExit> {
        parse(&self.text()).map_err(|cause| {
            stderr::hint(cause);
            self.invalid()
        })
    }

    fn one_of<T: Clone>(&self, words: &[(&str, T)]) -> Result<T, EarlyExit> {
        lookup(words, &self.text()).ok_or_else(|| self.invalid())
    }

    pub(super) fn count(&self) -> Result<u32, EarlyExit> {
        let (text, option) = (self.text(), self.option);
        let count = text.trim_start().parse::<i32>().ok().filter(|&count| count > 0);
        let complaint =
            || EarlyExit::error(format_args!("Invalid numeric value \"{text}\" for --{option}."));
        count.map(i32::unsigned_abs).ok_or_else(complaint)
    }

    pub(super) fn nodes(&self) -> Result<NodeRange, EarlyExit> {
        parse_node_range(&self.text()).map_err(|why| EarlyExit::error(why).with_status(MISUSE))
    }

    pub(super) fn moment(&self) -> Result<Timestamp, EarlyExit> {
        let moment = date::parse(&self.text(), host::now(), Toward::Future);
        moment.map_err(|cause| EarlyExit::plain(cause).then(self.invalid()))
    }

    pub(super) fn yes_or_no(&self) -> Result<bool, EarlyExit> {
        self.one_of(&[("yes", true), ("no", false)])
    }

    pub(super) fn open_mode(&self) -> Result<OpenMode, EarlyExit> {
        let modes = [("append", OpenMode::Append), ("truncate", OpenMode::Truncate)];
        let mode = modes.into_iter().find(|(name, _)| abbreviates(&self.text(), name, 1));
        mode.map(|(_, mode)| mode).ok_or_else(|| self.invalid())
    }

    /// Keeping other users or categories off a node is done by keeping every job off it.
    pub(super) fn exclusive(&self) -> Result<Sharing, EarlyExit> {
        let whole = ["", "exclusive", "mcs", "topo"].map(|word| (word, Sharing::Exclusive));
        self.one_of(
            &[&whole[..], &[("user", Sharing::User), ("oversubscribe", Sharing::Oversubscribe)]]
                .concat(),
        )
    }

    /// The most threads of a core that the hint allows.
    pub(super) fn hint(&self) -> Result<Option<u32>, EarlyExit> {
        let one = ["nomultithread", "compute_bound", "memory_bound"].map(|word| (word, Some(1)));
        self.one_of(&[&one[..], &[("multithread", None)]].concat())
    }

    pub(super) fn memory_bind(&self) -> Result<BindAsk<MemoryBind>, EarlyExit> {
        let unknown = |it: Invalid| format!("unrecognized --mem-bind argument \"{}\"", it.text);
        binding::parse_memory(&self.text())
            .map_err(|it| EarlyExit::error(unknown(it)).with_status(MISUSE))
    }

    pub(super) fn nice(&self) -> Result<i32, EarlyExit> {
        let nice = self.filled().map_or(Some(100), |text| text.parse::<i32>().ok());
        let complaint = || EarlyExit::error("Invalid --nice value").with_status(MISUSE);
        nice.filter(|nice| nice.unsigned_abs() <= MAX_NICE).ok_or_else(complaint)
    }

    pub(super) fn priority(&self) -> Result<u32, EarlyExit> {
        let number = self.text().parse().ok().filter(|&priority| priority <= TOP_PRIORITY);
        number.map_or_else(|| self.one_of(&[("top", TOP_PRIORITY)]), Ok)
    }

    /// None is all of them.
    pub(super) fn limit_names(&self) -> Result<Option<Vec<String>>, EarlyExit> {
        let names: Vec<_> = self.list().iter().map(|name| name.to_uppercase()).collect();
        let known = limits::soft_limits();
        let is_known = |name: &String| name == "NONE" || known.iter().any(|it| it.name == *name);
        match &names[..] {
            [] => Ok(None),
            [all] if all == "ALL" => Ok(None),
            _ if names.iter().all(is_known) => Ok(Some(names)),
            _ => Err(self.invalid()),
        }
    }

    /// The name of a standard stream's file. srun gives `none` a meaning of its own.
    pub(super) fn file(&self, submitter: Submitter) -> RawText {
        let none = submitter == Submitter::Sbatch && self.text().eq_ignore_ascii_case("none");
        if none { "/dev/null".into() } else { self.raw() }
    }

    pub(super) fn file_text(&self) -> Result<String, EarlyExit> {
        files::text(self.raw().as_path()).map_err(|error| {
            EarlyExit::error(format_args!("cannot read {}: {error}", self.text()))
                .then(self.invalid())
        })
    }

    /// A host list, or with a slash in it the name of a file that holds one.
    pub(super) fn hosts(&self) -> Result<String, EarlyExit> {
        if self.text().contains('/') { self.file_text() } else { Ok(self.text()) }
    }
}

/// `2` or `2-4`. An error is Slurm's complaint.
pub(crate) fn parse_node_range(text: &str) -> Result<NodeRange, String> {
    let count = |word: &str| {
        let count = size::parse_count(word).ok().and_then(|count| u32::try_from(count).ok());
        count.filter(|&count| count > 0).ok_or(format!("\"{word}\" is not a valid node count"))
    };
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    match (count(min)?, count(max)?) {
        (min, max) if min <= max => Ok(NodeRange { min, max }),
        (min, max) => {
            Err(format!("Maximum node count {max} is less than minimum node count {min}"))
        }
    }
}
