//! sdiag: how many jobs have come and gone today, and how long scheduling takes.

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::{Output, print_line};
use slotline_formats::{json, sdiag};
use slotline_protocol::{ReadStatistics, ResetStatistics};

use crate::connection::Connection;
use crate::flags::output::JsonFlags;
use crate::flags::{self, Flags, Support};

/// Count the jobs since midnight UTC, and time a pass of the scheduler
#[derive(Parser)]
#[command(name = "sdiag", args = [
    arg!(-i --"sort-by-id" "There are no remote procedure calls to list"),
    arg!(-t --"sort-by-time" "There are no remote procedure calls to list"),
    arg!(-T --"sort-by-time2" "There are no remote procedure calls to list"),
    arg!(--"no-trunc" "There are no remote procedure calls to list"),
].map(|arg| Support::Needless.mark(arg)))]
struct Sdiag {
    #[command(flatten)]
    json: JsonFlags,
    /// Print the counts, which is the default
    #[arg(short, long, overrides_with = "reset")]
    all: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, alias = "cluster", value_name = "NAME")]
    clusters: Option<String>,
    /// Count from now; for operators
    #[arg(short, long)]
    reset: bool,
}

impl Flags for Sdiag {
    const VARIABLES: &[(&str, &str)] = &[("SLURM_CLUSTERS", "clusters")];
}

pub fn definition() -> Command {
    flags::definition::<Sdiag>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sdiag = flags::parse(words)?;
    let mut connection = Connection::open(flags.clusters.as_deref())?;
    if flags.reset {
        connection.call(ResetStatistics)?;
        return print_line("Reset scheduling statistics");
    }
    let statistics = connection.call(ReadStatistics)?;
    if flags.json.is_json() {
        let body = [("statistics", json::statistics::all(&statistics))];
        return json::print(flags.json.syntax(), &ListingContext::new(statistics.header), body);
    }
    let mut out = Output::new();
    sdiag::write(&mut out, &statistics);
    out.print()
}
