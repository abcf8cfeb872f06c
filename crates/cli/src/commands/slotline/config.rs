//! slotline config: the configuration in force, and where each value came from.

use std::path::Path;

use clap::Args;
use serde_json::json;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::{Output, print_line};
use slotline_formats::stderr;
use slotline_protocol::DescribeCluster;
use slotline_syntax::conf::{self, Explained, Provenance, Source};

use crate::connection::Connection;

/// Where the sources line up, unless a setting is longer.
const WIDTH: usize = 48;

/// Print the configuration in force, and where each value came from
#[derive(Args)]
#[command(after_help = "Example:\n  slotline config | grep -v '# default$'")]
pub(super) struct Config {
    /// Print the same as JSON
    #[arg(long)]
    json: bool,
}

impl Config {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let config = Connection::open(None)?.call(DescribeCluster)?.header.config;
        let file = config.origin.file.as_ref().map(|path| Source::read(Path::new(path)));
        let file = file.and_then(|read| read.inspect_err(|problem| stderr::warning(problem)).ok());
        let all = conf::explain(&config, file.as_ref());
        if self.json {
            let setting = |it: &Explained| json!({ "key": it.key, "value": it.value, "from": words(&it.from) });
            let settings = Vec::from_iter(all.iter().map(setting));
            return print_line(format_args!(
                "{:#}",
                json!({ "file": config.origin.file, "settings": settings })
            ));
        }
        let mut out = Output::new();
        for Explained { key, value, from } in &all {
            out.line(format_args!("{:WIDTH$} # {}", format!("{key}={value}"), words(from)));
        }
        out.print()
    }
}

fn words(from: &Provenance) -> String {
    match from {
        Provenance::Line(place) => place.clone(),
        Provenance::EditedFile(path) => format!("{path}, before it was edited"),
        Provenance::Detected => "detected".into(),
        Provenance::Default => "default".into(),
        Provenance::Scontrol => "changed with scontrol".into(),
    }
}
