//! Expanding and folding host lists, which needs no cluster.

use slotline_formats::exit::EarlyExit;
use slotline_formats::invocation;
use slotline_formats::output::Output;
use slotline_syntax::hostlist;

use crate::files;

fn names(list: &str) -> Result<Vec<String>, EarlyExit> {
    hostlist::expand(list).map_err(|cause| {
        EarlyExit::error(cause).then(EarlyExit::plain(format_args!("Invalid hostlist: {list}")))
    })
}

pub(super) fn expand(out: &mut Output, list: Option<&str>) -> Result<(), EarlyExit> {
    let of_job =
        || ["SLURM_JOB_NODELIST", "SLURM_NODELIST"].into_iter().find_map(invocation::variable);
    // Slurm's status is 0 after this, and clients count on it.
    let empty = || EarlyExit::error("host list is empty").with_status(0);
    let list = list.map(String::from).or_else(of_job).ok_or_else(empty)?;
    names(&list)?.iter().for_each(|name| out.line(name));
    Ok(())
}

/// A list that starts with a slash is the name of a file that holds one.
pub(super) fn fold(
    out: &mut Output,
    list: Option<&str>,
    write: fn(Vec<String>) -> String,
) -> Result<(), EarlyExit> {
    let list = match list.ok_or_else(|| EarlyExit::plain("invalid encode argument"))? {
        file if file.starts_with('/') => files::text(file)
            .map_err(|error| EarlyExit::plain(format_args!("Can not open {file}: {error}")))?,
        list => list.into(),
    };
    out.line(write(names(&list)?));
    Ok(())
}
