//! Going back to a backup, all of it under the writers' lock.
//!
//! The backup is copied, checked and changed in a folder of its own, and the present store is set
//! aside. Only the last step touches that store, so a restore that is killed can be run again.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chrono::Local;
use slotline_model::{JobId, Timestamp};
use slotline_protocol::Refusal;
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::wake_pipe::Waker;
use slotline_runtime::{host, process_search, signals};
use slotline_store::Error::{Damaged, NotSetUp, Sqlite};
use slotline_store::Store;

use super::controller::Controller;
use super::state_dir::StateDir;
use super::supervisor_args::SupervisorArgs;
use super::supervisor_locks::SupervisorLocks;
use crate::jobs::records;
use crate::jobs::restored::{self, RestoredJobs};
use crate::{Error, Result, Transaction};

/// In the state folder: where the backup is prepared.
const STAGING: &str = "restoring";
/// In the state folder: the id that the last restore went on from, in case it was interrupted.
const NEXT_ID: &str = "next-job-id";
/// How many more ids a lost store is taken to have given than there is a trace of.
const ID_MARGIN: u32 = 100_000;
const SUPERVISOR_EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Restored {
    pub jobs: RestoredJobs,
    /// The folder that the replaced store is kept in.
    pub replaced: PathBuf,
    /// The jobs that the replaced store had waiting, and that are newer than the backup.
    pub dropped: Vec<JobId>,
    /// The held jobs that the replaced store knew to have ended.
    pub ended_since: Vec<JobId>,
    pub next_id: JobId,
    /// The highest id that there is a trace of, if the replaced store could not say for sure.
    pub last_id_found: Option<JobId>,
}

/// What tells whether one store is a later state of another.
struct Progress {
    founded: Timestamp,
    next_id: JobId,
}

/// `next_id` is the administrator's word on where ids are to go on.
pub(super) fn restore(
    controller: &Controller,
    backup: &Path,
    next_id: Option<JobId>,
) -> Result<Restored> {
    let (_lock, state_dir) = (controller.lock()?, &controller.state_dir);
    state_dir.create()?;
    let present = examine(state_dir.path.as_path())?;
    let staging = state_dir.path.as_path().join(STAGING);
    errors::unless_missing(fs::remove_dir_all(&staging))?;
    DirBuilder::new().mode(0o700).create(&staging)?;
    let restored = stage(backup, &staging)
        .and_then(|(staged, progress)| replace(state_dir, present, &staged, &progress, next_id));
    fs::remove_dir_all(&staging).or_log("remove the working copy of a backup");
    restored
}

/// None if the store is damaged, or has no cluster.
fn examine(folder: &Path) -> Result<Option<Progress>> {
    if !folder.join(Store::FILE).exists() {
        return Ok(None);
    }
    let examined = open_checked(folder).and_then(|store| {
        let Some(progress) = progress(&store)? else { return Ok(None) };
        match store.read()?.allocated_ids()?.len() {
            0 => Ok(Some(progress)),
            count => Err(refusal(format_args!(
                "cannot restore while jobs run, and {count} do. Wait for them, or cancel them."
            ))),
        }
    });
    match examined {
        Err(Error::Store(Damaged(_) | Sqlite(_))) => Ok(None),
        examined => examined,
    }
}

/// Copies the backup, and brings the copy to today's format.
fn stage(backup: &Path, staging: &Path) -> Result<(Store, Progress)> {
    let unusable = |cause: &dyn Display| {
        refusal(format_args!("cannot restore {}: {cause}. Nothing was changed.", backup.display()))
    };
    if !fs::metadata(backup).map_err(|error| unusable(&error))?.is_file() {
        return Err(unusable(&"it is not a file"));
    }
    Store::copy_files(backup, staging).map_err(|error| unusable(&error))?;
    let staged = open_checked(staging).map_err(|error| unusable(&error))?;
    let progress = progress(&staged).map_err(|error| unusable(&error))?;
    Ok((staged, progress.ok_or_else(|| unusable(&"there is no cluster in it"))?))
}

fn open_checked(folder: &Path) -> Result<Store> {
    let store = Store::open(folder)?;
    store.set_up()?;
    store.check()?;
    Ok(store)
}

fn progress(store: &Store) -> Result<Option<Progress>> {
    let store_tx = store.read()?;
    let Some(tx) = Transaction::open(&store_tx, host::now())? else { return Ok(None) };
    Ok(Some(Progress { founded: tx.clock.founded, next_id: records::next_job_id(&tx)? }))
}

fn replace(
    state_dir: &StateDir,
    present: Option<Progress>,
    staged: &Store,
    backup: &Progress,
    stated_id: Option<JobId>,
) -> Result<Restored> {
    let folder = state_dir.path.as_path();
    // Any command creates a new cluster in place of a lost one, and that knows nothing of the old.
    let continues = present
        .as_ref()
        .is_some_and(|it| it.founded == backup.founded && it.next_id >= backup.next_id);
    if !continues {
        end_stranded_supervisors(state_dir)?;
    }
    let unused = backup.next_id.max(first_unused_id(folder, present.as_ref())?);
    let next_id = choose_next_id(unused, continues, stated_id)?;
    let jobs = prepare(staged, next_id)?;
    let (dropped, ended_since) = match continues {
        true => changes_since(folder, backup, &jobs)?,
        false => Default::default(),
    };
    let replaced = set_aside(folder, present.is_some())?;
    note_next_id(folder, next_id)?;
    staged.install_in(folder)?;
    let last_id_found = (!continues).then(|| JobId(unused.0 - 1));
    Ok(Restored { jobs, replaced, dropped, ended_since, next_id, last_id_found })
}

/// Supervisors of a lost store try for ever to record their results. They are ended, unless a job
/// still runs under one, or a command waits for one.
fn end_stranded_supervisors(state_dir: &StateDir) -> Result<()> {
    let words = [SupervisorArgs::NAME.as_ref(), state_dir.path.as_os_str()];
    let supervisors = process_search::with_command_line(&words)?;
    let busy = || {
        refusal(
            "cannot restore while jobs of the lost store run, or commands wait for them. Wait for those processes, or end them.",
        )
    };
    let mut waiters = fs::read_dir(state_dir.waiters())?.flatten();
    if supervisors.iter().any(|it| it.has_children)
        || waiters.any(|pipe| matches!(Waker::open(&pipe.path()), Ok(Some(_))))
    {
        return Err(busy());
    }
    supervisors.iter().for_each(|it| signals::send(it.pid, signals::KILL));
    let (locks, deadline) =
        (SupervisorLocks::new(state_dir)?, Instant::now() + SUPERVISOR_EXIT_TIMEOUT);
    while locks.is_any_locked()? {
        if deadline <= Instant::now() {
            return Err(busy());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// As far as the state folder shows.
fn first_unused_id(folder: &Path, present: Option<&Progress>) -> Result<JobId> {
    let stored = match present {
        Some(present) => Some(present.next_id),
        None => Store::salvage_last_job_id(folder)?.map(|last| JobId(last.0 + 1)),
    };
    let noted = match fs::read_to_string(folder.join(NEXT_ID)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        text => text?.trim().parse().or_log("read the id that a restore noted").map(JobId),
    };
    Ok(stored.max(noted).unwrap_or(JobId(1)))
}

fn note_next_id(folder: &Path, id: JobId) -> io::Result<()> {
    let draft = folder.join(STAGING).join(NEXT_ID);
    let mut file = File::create(&draft)?;
    writeln!(file, "{id}")?;
    file.sync_all()?;
    fs::rename(draft, folder.join(NEXT_ID))?;
    File::open(folder)?.sync_all()
}

fn choose_next_id(unused: JobId, certain: bool, stated: Option<JobId>) -> Result<JobId> {
    match stated {
        Some(stated) if stated < unused => Err(refusal(format_args!(
            "the next job id cannot be {stated}, since ids below {unused} have been given"
        ))),
        Some(stated) => Ok(stated),
        None if certain => Ok(unused),
        None => Ok(JobId(unused.0.saturating_add(ID_MARGIN))),
    }
}

fn prepare(staged: &Store, next_id: JobId) -> Result<RestoredJobs> {
    let store_tx = staged.write()?;
    let mut tx = Transaction::open(&store_tx, host::now())?.ok_or(NotSetUp)?;
    let jobs = restored::hold_unfinished(&mut tx, next_id)?;
    store_tx.commit()?;
    Ok(jobs)
}

/// See [`Restored::dropped`] and [`Restored::ended_since`].
fn changes_since(
    folder: &Path,
    backup: &Progress,
    jobs: &RestoredJobs,
) -> Result<(Vec<JobId>, Vec<JobId>)> {
    let store = Store::open(folder)?;
    let tx = store.read()?;
    let live = tx.live_jobs()?.iter().map(|job| job.array_id()).collect::<BTreeSet<_>>();
    let ended = jobs.held.iter().copied().filter(|id| !live.contains(id)).collect();
    Ok((live.range(backup.next_id..).copied().collect(), ended))
}

/// A sound store is kept as a backup would be, and a damaged one byte for byte.
fn set_aside(folder: &Path, sound: bool) -> Result<PathBuf> {
    let aside = folder.join(Local::now().format("replaced-%Y%m%d-%H%M%S%.3f").to_string());
    let draft = folder.join(STAGING).join("replaced");
    DirBuilder::new().mode(0o700).create(&draft)?;
    match sound {
        true => Store::open(folder)?.copy_to(&draft.join(Store::FILE))?,
        false => Store::copy_files(&folder.join(Store::FILE), &draft)?,
    }
    File::open(&draft)?.sync_all()?;
    fs::rename(draft, &aside)?;
    Ok(aside)
}

fn refusal(text: impl Display) -> Error {
    Refusal::Fault(text.to_string()).into()
}
