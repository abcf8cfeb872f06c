//! Expanding and folding host lists, which needs no cluster.

use slotline_syntax::hostlist;

use crate::input;
use crate::page::Page;
use crate::program::{self, Stop};

fn names(list: &str) -> Result<Vec<String>, Stop> {
    hostlist::expand(list).map_err(|cause| {
        Stop::error(cause).then(Stop::plain(format_args!("Invalid hostlist: {list}")))
    })
}

pub fn expand(page: &mut Page, list: Option<&str>) -> Result<(), Stop> {
    let of_job =
        || ["SLURM_JOB_NODELIST", "SLURM_NODELIST"].into_iter().find_map(program::variable);
    // Slurm's status is 0 after this, and clients count on it.
    let empty = || Stop::error("host list is empty").with_status(0);
    let list = list.map(String::from).or_else(of_job).ok_or_else(empty)?;
    names(&list)?.iter().for_each(|name| page.line(name));
    Ok(())
}

/// A list that starts with a slash is the name of a file that holds one.
pub fn fold(
    page: &mut Page,
    list: Option<&str>,
    write: fn(Vec<String>) -> String,
) -> Result<(), Stop> {
    let list = match list.ok_or_else(|| Stop::plain("invalid encode argument"))? {
        file if file.starts_with('/') => input::text(file)
            .map_err(|error| Stop::plain(format_args!("Can not open {file}: {error}")))?,
        list => list.into(),
    };
    page.line(write(names(&list)?));
    Ok(())
}
