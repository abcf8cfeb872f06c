//! The job reports.

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::Output;
use slotline_formats::sreport::sizes::{SizeOptions, Sizes, SizesBy};
use slotline_protocol::DescribeAccounts;

use super::{Sreport, conditions};
use crate::connection::Connection;
use crate::keyword::{Setting, by_keyword};

/// Takes a job report's own words, and leaves the rest.
fn options(words: &[String]) -> Result<(SizeOptions, Vec<String>), EarlyExit> {
    let grouping = Some(vec![50, 250, 500, 1000]);
    let mut it = SizeOptions {
        grouping,
        counts_jobs: false,
        flat: false,
        by_children: false,
        partitions: Vec::new(),
    };
    let mut rest = Vec::new();
    for setting in Setting::all(words) {
        let unknown = || EarlyExit::plain(format_args!(" Unknown condition: {setting}"));
        by_keyword! { setting.key;
            "Accounts" => rest.push(setting.word.into()),
            "AcctAsParent" => it.by_children = true,
            "FlatView" => it.flat = true,
            "Format" => return Err(EarlyExit::unsupported("Format", "Grouping gives a job report its columns")),
            "Grouping" => it.grouping = match setting.value.eq_ignore_ascii_case("individual") {
                true => None,
                false => Some(setting.names().iter().map(|it| it.parse()).try_collect().map_err(|_| unknown())?),
            },
            "Partitions" => it.partitions.extend(setting.names()),
            "PrintJobCount" => it.counts_jobs = true,
            _ => rest.push(setting.word.into()),
        }
    }
    Ok((it, rest))
}

impl Sreport {
    pub(super) fn report_sizes(&self, name: &str, words: &[String]) -> Result<(), EarlyExit> {
        let by = by_keyword! { name;
            "SizesByAccount" => SizesBy::Account,
            "SizesByWckey" => SizesBy::Key,
            "SizesByAccountAndWckey" => SizesBy::AccountAndKey,
            _ => return Err(EarlyExit::plain(format_args!(
                "Not valid report {name}\nValid job reports are, \
                 \"SizesByAccount, SizesByAccountAndWcKey, and SizesByWckey\""
            ))),
        };
        if self.tres.as_ref().is_some_and(|it| !it.eq_ignore_ascii_case("cpu")) {
            return Err(EarlyExit::unsupported("--tres", "A job report goes by CPUs"));
        }
        let (options, words) = options(words)?;
        let (conditions, mut connection) =
            (&conditions::read(&words)?, Connection::open(self.clusters.as_deref())?);
        let view = connection.call(DescribeAccounts)?;
        let (context, accounts) = (&ListingContext::new(view.header), &view.accounts);
        let mut sizes = Sizes {
            by,
            options: &options,
            conditions,
            context,
            accounts,
            used: Default::default(),
        };
        super::each_job(&mut connection, conditions, |job| sizes.add(job))?;
        let title = if by == SizesBy::Key { "Job Sizes by Wckey" } else { "Job Sizes" };
        let unit = match options.counts_jobs {
            true => "Units are in number of jobs ran".into(),
            false => format!("Time reported in {}", self.time.title("").trim_start()),
        };
        let mut out = Output::new();
        self.heading(&mut out, title, true, &unit, conditions, context);
        sizes.table(&mut out, self.table.style(None), !self.table.noheader, self.time);
        out.print()
    }
}
