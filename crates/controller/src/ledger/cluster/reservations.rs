//! Creating, changing and retiring reservations.

use slotline_model::{Access, Job, JobState, Reservation, ReservationFlag, Seconds};

use crate::ledger::{Ledger, Result, require};
use slotline_protocol::{Edit, EditReservation, ListEdit, Refusal, ReservationLength};

/// How long a reservation with `PURGE_COMP` is kept before it may go for want of jobs.
const PURGE_AFTER: Seconds = Seconds(300);

impl Ledger<'_> {
    pub(in crate::ledger) fn edit_reservation(&mut self, edit: &EditReservation) -> Result<String> {
        self.retire_reservations()?;
        let reservations = &mut self.cluster.reservations;
        let place = reservations.iter().position(|it| Some(&it.name) == edit.name.as_ref());
        let (place, mut reservation) = match (edit.edit, place) {
            (Edit::Create, Some(_)) => return Err(Refusal::ReservationExists.into()),
            (Edit::Create, None) => {
                (reservations.len(), Reservation { start: self.now, ..Reservation::default() })
            }
            (_, None) => return Err(Refusal::UnknownReservation.into()),
            (_, Some(place)) => (place, reservations.remove(place)),
        };
        if edit.edit == Edit::Delete {
            let in_use =
                self.tx.holders()?.iter().any(|job| uses(job, &reservation) && !job.is_stopping());
            require(!in_use, Refusal::ReservationInUse)?;
            self.free_its_jobs(&reservation)?;
        } else {
            self.revise(&mut reservation, edit)?;
            self.cluster.reservations.insert(place, reservation.clone());
        }
        self.tx.put_document(&self.cluster.reservations)?;
        Ok(reservation.name)
    }

    /// Drops the reservations that are over, once their last job is.
    pub(in crate::ledger) fn retire_reservations(&mut self) -> Result<()> {
        for reservation in self.cluster.reservations.clone() {
            let over = reservation.occurrences(self.now).next().is_none();
            let idle = reservation.has(ReservationFlag::PurgeWhenDone)
                && reservation.start + PURGE_AFTER <= self.now;
            let users = match (over, idle) {
                (true, _) => self.tx.holders()?,
                (false, true) => self.tx.live_jobs()?,
                (false, false) => continue,
            };
            if !users.iter().any(|job| uses(job, &reservation)) {
                self.cluster.reservations.retain(|it| it.name != reservation.name);
                self.tx.put_document(&self.cluster.reservations)?;
                self.free_its_jobs(&reservation)?;
            }
        }
        Ok(())
    }

    /// Lets a departed reservation's pending jobs run as ordinary ones, if its flags say so.
    fn free_its_jobs(&mut self, reservation: &Reservation) -> Result<()> {
        if reservation.has(ReservationFlag::NoHoldJobsAfter)
            || reservation.has(ReservationFlag::Flex)
        {
            for mut job in self.tx.live_jobs()? {
                if job.state == JobState::Pending && uses(&job, reservation) {
                    job.ask.reservation = None;
                    self.save(job)?;
                }
            }
        }
        Ok(())
    }

    fn revise(&self, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
        let window = (reservation.start, reservation.duration);
        self.retime(reservation, edit)?;
        self.open_to(reservation, edit)?;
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
        if let Some(licenses) = &edit.licenses {
            let exist = licenses
                .iter()
                .all(|(name, count)| self.cluster.config.licenses.get(name) >= Some(count));
            require(exist, Refusal::InvalidLicense)?;
            reservation.licenses.clone_from(licenses);
        }
        reservation.comment = edit.comment.clone().or(reservation.comment.take());
        if self.choose_nodes(reservation, edit)?
            || window != (reservation.start, reservation.duration)
        {
            self.check_free(reservation)?;
        }
        require(
            !reservation.nodes.is_empty() || !reservation.licenses.is_empty(),
            Refusal::ReservationEmpty,
        )?;
        if edit.edit == Edit::Create {
            reservation.name = edit.name.clone().unwrap_or_else(|| self.name_for(reservation));
        }
        Ok(())
    }

    fn retime(&self, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
        reservation.start = edit.start.unwrap_or(reservation.start);
        reservation.duration = match edit.length {
            Some(ReservationLength::Lasting(length)) => length,
            Some(ReservationLength::Until(end)) => end - reservation.start,
            Some(ReservationLength::ChangedBy(more)) => reservation.duration + more,
            None => reservation.duration,
        };
        let lasts = reservation.duration > Seconds::ZERO
            && reservation.occurrences(self.now).next().is_some();
        require(lasts, Refusal::ReservationTime)
    }

    fn open_to(&self, reservation: &mut Reservation, edit: &EditReservation) -> Result<()> {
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
        let known = |account: &String| self.cluster.accounts.accounts.contains_key(account);
        require(
            !self.cluster.config.enforce.associations
                || reservation.accounts.allow.iter().all(known),
            Refusal::InvalidAccount,
        )
    }

    /// After its first account or user, numbered on from those that exist.
    fn name_for(&self, reservation: &Reservation) -> String {
        let mut names = reservation
            .accounts
            .allow
            .iter()
            .chain(&reservation.users.allow)
            .chain(&reservation.groups);
        let stem = names.next().map_or("resv", String::as_str);
        let mut numbered =
            (self.cluster.reservations.len() + 1..).map(|number| format!("{stem}_{number}"));
        numbered.find(|name| self.cluster.reservation(name).is_none()).unwrap_or_default()
    }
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
