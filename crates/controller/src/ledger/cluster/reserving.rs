//! Which nodes a reservation gets, and whether they are free.

use slotline_model::{Job, Node, Reservation, ReservationFlag, ReservedNode};

use crate::ledger::{Ledger, Result, require};
use slotline_protocol::{EditReservation, Refusal};

impl Ledger<'_> {
    /// Returns whether the edit said anything about nodes.
    pub(super) fn choose_nodes(
        &self,
        reservation: &mut Reservation,
        edit: &EditReservation,
    ) -> Result<bool> {
        let config = &self.cluster.config;
        let (named, counted) = (
            edit.nodes.is_some() || edit.all_nodes,
            edit.node_count.or(edit.cores).or(edit.cpus).is_some(),
        );
        let default = config.default_partition().filter(|_| counted).map(|it| it.name.clone());
        reservation.partition = edit.partition.clone().or(reservation.partition.take()).or(default);
        reservation.features =
            edit.features.as_ref().map(|it| it.text.clone()).or(reservation.features.take());
        if !named && !counted {
            return Ok(false);
        }
        let mut candidates = self.candidates(reservation, edit)?;
        if let Some(constraint) = &edit.features {
            candidates.retain(|node| constraint.features.met_by(&node.features));
        }
        reservation.nodes = match counted {
            true => self.pick_nodes(reservation, candidates, edit)?,
            false => candidates
                .iter()
                .map(|node| ReservedNode { name: node.name.clone(), cpus: None })
                .collect(),
        };
        let whole_cluster = edit.all_nodes && edit.partition.is_none();
        for (flag, set) in
            [(ReservationFlag::SpecificNodes, named), (ReservationFlag::AllNodes, whole_cluster)]
        {
            if set {
                reservation.flags.insert(flag)
            } else {
                reservation.flags.remove(&flag)
            };
        }
        Ok(true)
    }

    pub(super) fn check_free(&self, reservation: &Reservation) -> Result<()> {
        let holders = self.tx.holders()?;
        for reserved in &reservation.nodes {
            let Some(node) = self.cluster.config.node(&reserved.name) else { continue };
            let wanted = reserved.cpus.unwrap_or(node.usable_cpus());
            require(wanted <= self.unreserved(reservation, node), Refusal::ReservationOverlaps)?;
            require(wanted <= self.free_cpus(reservation, node, &holders), Refusal::NodesBusy)?;
        }
        Ok(())
    }

    /// The nodes that were named, or else those of its partition.
    fn candidates(&self, reservation: &Reservation, edit: &EditReservation) -> Result<Vec<&Node>> {
        let config = &self.cluster.config;
        let names = match (&edit.nodes, &reservation.partition) {
            (Some(change), _) => {
                let mut names = reservation.nodes.iter().map(|it| it.name.clone()).collect();
                change.apply(&mut names);
                names
            }
            (None, Some(name)) => config
                .partition(name)
                .ok_or_else(|| Refusal::UnknownPartition(name.clone()))?
                .nodes
                .clone(),
            (None, None) => return Ok(config.nodes.iter().collect()),
        };
        require(names.iter().all(|name| config.node(name).is_some()), Refusal::UnknownNode)?;
        Ok(config.nodes.iter().filter(|node| names.contains(&node.name)).collect())
    }

    /// The first whole nodes that are free, or the first free CPUs.
    fn pick_nodes(
        &self,
        reservation: &Reservation,
        candidates: Vec<&Node>,
        edit: &EditReservation,
    ) -> Result<Vec<ReservedNode>> {
        let holders = self.tx.holders()?;
        let (mut nodes_left, mut units_left) = (edit.node_count, edit.cores.or(edit.cpus));
        let mut picked = Vec::new();
        for node in
            candidates.into_iter().filter(|node| !self.cluster.outages.contains_key(&node.name))
        {
            let free = self.free_cpus(reservation, node, &holders);
            let unit = if edit.cores.is_some() { node.cpus_per_core() } else { 1 };
            // Over a given number of nodes, CPUs are spread evenly.
            let share = units_left
                .map(|left| left.div_ceil(nodes_left.unwrap_or(1).max(1)).min(free / unit));
            let enough = share.map_or(free == node.usable_cpus(), |share| share > 0);
            if enough && nodes_left != Some(0) {
                let cpus =
                    share.map(|share| share * unit).filter(|&cpus| cpus < node.usable_cpus());
                picked.push(ReservedNode { name: node.name.clone(), cpus });
                nodes_left = nodes_left.map(|left| left - 1);
                units_left = units_left.zip(share).map(|(left, share)| left - share);
            }
        }
        require(nodes_left.unwrap_or(0) == 0 && units_left.unwrap_or(0) == 0, Refusal::NodesBusy)?;
        Ok(picked)
    }

    /// The CPUs of a node that neither other reservations nor running jobs will have.
    fn free_cpus(&self, reservation: &Reservation, node: &Node, holders: &[Job]) -> u32 {
        let in_the_way = holders.iter().filter(|job| {
            let outlasts = job.expected_end(self.now).is_some_and(|end| end > reservation.start);
            outlasts && !job.is_stopping() && job.reservation().is_none()
        });
        let grants = in_the_way.flat_map(Job::nodes).filter(|it| it.node == node.name);
        let busy = if reservation.has(ReservationFlag::IgnoreJobs) {
            0
        } else {
            grants.map(|it| it.cpus).sum()
        };
        self.unreserved(reservation, node).saturating_sub(busy)
    }

    fn unreserved(&self, reservation: &Reservation, node: &Node) -> u32 {
        let overlays = |it: &Reservation| {
            it.has(ReservationFlag::Overlap) || it.has(ReservationFlag::Maintenance)
        };
        let coincides = |other: &&Reservation| {
            let mut own = reservation.occurrences(self.now);
            own.any(|own| {
                other.occurrences(own.start).next().is_some_and(|theirs| theirs.start < own.end)
            })
        };
        let rivals =
            self.cluster.reservations.iter().filter(|it| !overlays(it) && !overlays(reservation));
        let taken =
            rivals.filter(coincides).flat_map(|it| &it.nodes).filter(|it| it.name == node.name);
        node.usable_cpus()
            .saturating_sub(taken.map(|it| it.cpus.unwrap_or(node.usable_cpus())).sum())
    }
}
