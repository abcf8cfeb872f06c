//! Creating, changing and retiring reservations.

mod gpus;
mod rivals;
mod selection;

use slotline_model::{
    Access, Job, JobState, Refusal, Reservation, ReservationFlag, Seconds, Timestamp,
};
use slotline_protocol::{Edit, EditReservation, ListEdit, ReservationHistory, ReservationLength};
use slotline_store::Log;

use crate::authority::{self, Caller};
use crate::error::{Result, require};
use crate::jobs::records;
use crate::transaction::Transaction;

/// How long a reservation with `PURGE_COMP` is kept before it may go for want of jobs.
const PURGE_AFTER: Seconds = Seconds(300);

pub(crate) fn edit_reservation(tx: &mut Transaction, edit: &EditReservation) -> Result<String> {
    retire_reservations(tx)?;
    let reservations = &mut tx.cluster.reservations;
    let place = reservations.iter().position(|it| Some(&it.name) == edit.name.as_ref());
    let (place, mut reservation) = match (edit.edit, place) {
        (Edit::Create, Some(_)) => return Err(Refusal::ReservationExists.into()),
        (Edit::Create, None) => {
            (reservations.len(), Reservation { start: tx.now, ..Reservation::default() })
        }
        (_, None) => return Err(Refusal::UnknownReservation.into()),
        (_, Some(place)) => (place, reservations.remove(place)),
    };
    if edit.edit == Edit::Delete {
        let in_use =
            tx.store.allocations()?.iter().any(|job| uses(job, &reservation) && !job.is_stopping());
        require(!in_use, Refusal::ReservationInUse)?;
        tx.store.add_to_log(Log::Reservations, &tx.event(&reservation))?;
        free_its_jobs(tx, &reservation)?;
    } else {
        revise(tx, &mut reservation, edit)?;
        tx.cluster.reservations.insert(place, reservation.clone());
    }
    tx.store.put_document(&tx.cluster.reservations)?;
    Ok(reservation.name)
}

pub(crate) fn history(
    tx: &Transaction,
    caller: &Caller,
    since: Timestamp,
) -> Result<ReservationHistory> {
    let private = &tx.cluster.config.private;
    require(
        !authority::withholds(tx, caller, private.reservations || private.usage),
        Refusal::Denied,
    )?;
    let gone = tx.store.log(Log::Reservations, since, Timestamp::NEVER)?;
    Ok(ReservationHistory { gone, current: tx.cluster.reservations.clone() })
}

/// Drops the reservations that are over, once their last job is.
pub(crate) fn retire_reservations(tx: &mut Transaction) -> Result<()> {
    for reservation in tx.cluster.reservations.clone() {
        let over = reservation.occurrences(tx.now).next().is_none();
        let idle = reservation.has(ReservationFlag::PurgeWhenDone)
            && reservation.start + PURGE_AFTER <= tx.now;
        let users = match (over, idle) {
            (true, _) => tx.store.allocations()?,
            (false, true) => tx.store.live_jobs()?,
            (false, false) => continue,
        };
        if !users.iter().any(|job| uses(job, &reservation)) {
            tx.cluster.reservations.retain(|it| it.name != reservation.name);
            tx.store.put_document(&tx.cluster.reservations)?;
            tx.store.add_to_log(Log::Reservations, &tx.event(&reservation))?;
            free_its_jobs(tx, &reservation)?;
        }
    }
    Ok(())
}

/// Lets a departed reservation's pending jobs run as ordinary ones, if its flags say so.
fn free_its_jobs(tx: &mut Transaction, reservation: &Reservation) -> Result<()> {
    if reservation.has(ReservationFlag::NoHoldJobsAfter) || reservation.has(ReservationFlag::Flex) {
        for mut job in tx.store.live_jobs()? {
            if job.state == JobState::Pending && uses(&job, reservation) {
                job.request_mut().reservation = None;
                job.ask.reservation = None;
                records::save(tx, job)?;
            }
        }
    }
    Ok(())
}

fn revise(tx: &Transaction, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
    let window = (reservation.start, reservation.duration);
    retime(tx, reservation, edit)?;
    open_to(tx, reservation, edit)?;
    if let Some(change) = &edit.flags {
        // What describes how its nodes were chosen is not the user's to set.
        let mut flags = Vec::from_iter(reservation.flags.iter().copied());
        let chosen = flags
            .extract_if(.., |it| {
                matches!(it, ReservationFlag::SpecificNodes | ReservationFlag::AllNodes)
            })
            .collect::<Vec<_>>();
        change.apply(&mut flags);
        reservation.flags = flags.into_iter().chain(chosen).collect();
    }
    set_zone(reservation, edit);
    if let Some(licenses) = &edit.licenses {
        let exist = licenses
            .iter()
            .all(|(name, count)| tx.cluster.config.licenses.get(name) >= Some(count));
        require(exist, Refusal::InvalidLicense)?;
        reservation.licenses.clone_from(licenses);
    }
    reservation.comment = edit.comment.clone().or(reservation.comment.take());
    if selection::choose_nodes(tx, reservation, edit)?
        || window != (reservation.start, reservation.duration)
    {
        selection::check_free(tx, reservation)?;
    }
    require(
        !reservation.nodes.is_empty() || !reservation.licenses.is_empty(),
        Refusal::ReservationEmpty,
    )?;
    if edit.edit == Edit::Create {
        reservation.name = edit.name.clone().unwrap_or_else(|| name_for(tx, reservation));
    }
    Ok(())
}

fn retime(tx: &Transaction, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
    reservation.start = edit.start.unwrap_or(reservation.start);
    let current = reservation.occurrences(tx.now).next().filter(|_| edit.start.is_none());
    let current = current.map_or(reservation.start, |window| window.start);
    // A zone that it is about to be given does not reach far back.
    if reservation.zone.is_none() {
        reservation.start = current;
    }
    reservation.duration = match edit.length {
        Some(ReservationLength::Lasting(length)) => length,
        Some(ReservationLength::Until(end)) => end - current,
        Some(ReservationLength::ChangedBy(more)) => reservation.duration + more,
        None => reservation.duration,
    };
    let lasts =
        reservation.duration > Seconds::ZERO && reservation.occurrences(tx.now).next().is_some();
    require(lasts, Refusal::ReservationTime)
}

/// An administrator in another zone moves it only by giving it a new start.
fn set_zone(reservation: &mut Reservation, edit: &EditReservation) {
    let kept = reservation.zone.take().filter(|_| edit.start.is_none());
    reservation.zone = kept.or(edit.zone.clone()).filter(|_| reservation.follows_wall_clock());
}

fn open_to(tx: &Transaction, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
    let Reservation { users, accounts, qoses, partitions, groups, .. } = reservation;
    let lists = [
        (users, &edit.users),
        (accounts, &edit.accounts),
        (qoses, &edit.qoses),
        (partitions, &edit.partitions),
    ];
    let mut restricted = false;
    for (access, change) in lists {
        change.iter().for_each(|change| edit_access(access, change));
        restricted |= !access.is_open();
    }
    edit.groups.iter().for_each(|change| change.apply(groups));
    require(restricted || !groups.is_empty(), Refusal::ReservationEmpty)?;
    let known = |account: &String| tx.cluster.accounts.accounts.contains_key(account);
    require(
        !tx.cluster.config.enforce.associations || reservation.accounts.allow.iter().all(known),
        Refusal::InvalidAccount,
    )
}

/// After its first account or user, numbered on from those that exist.
fn name_for(tx: &Transaction, reservation: &Reservation) -> String {
    let mut names = reservation
        .accounts
        .allow
        .iter()
        .chain(&reservation.users.allow)
        .chain(&reservation.groups);
    let stem = names.next().map_or("resv", String::as_str);
    let mut numbered =
        (tx.cluster.reservations.len() + 1..).map(|number| format!("{stem}_{number}"));
    numbered.find(|name| tx.cluster.reservation(name).is_none()).unwrap_or_default()
}

fn uses(job: &Job, reservation: &Reservation) -> bool {
    job.reservation() == Some(&reservation.name)
}

/// A name after `-` is one that is denied.
fn edit_access(access: &mut Access, change: &ListEdit<String>) {
    let denied = access.deny.iter().map(|name| format!("-{name}"));
    let mut names: Vec<_> = access.allow.iter().cloned().chain(denied).collect();
    change.apply(&mut names);
    access.deny =
        names.iter().filter_map(|name| Some(name.strip_prefix('-')?.to_owned())).collect();
    access.allow = names.into_iter().filter(|name| !name.starts_with('-')).collect();
}
