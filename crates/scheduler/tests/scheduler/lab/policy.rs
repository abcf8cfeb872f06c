//! What an administrator sets, in sacctmgr's words.

use slotline_model::{
    Association, LimitKey, LimitKind, Limits, Qos, Reservation, ReservationFlag, ReservedNode,
    Seconds,
};
use slotline_syntax::{hostlist, tres};

use super::{Lab, USERS, minute};

impl Lab {
    /// Adds an account that every user is in.
    pub(crate) fn account(&mut self, name: &str, parent: &str, limits: &str) {
        let accounts = &mut self.virtual_cluster.cluster.accounts;
        let blank = Association { account: name.into(), ..Association::default() };
        let parent = Some(accounts.of_account(parent).unwrap().id);
        let own = accounts.insert(Association { parent, limits: parse(limits), ..blank.clone() });
        for user in USERS {
            accounts.insert(Association {
                parent: Some(own),
                user: Some(user.into()),
                ..blank.clone()
            });
        }
    }

    /// Adds a QOS, or replaces its limits.
    pub(crate) fn qos(&mut self, name: &str, limits: &str) {
        self.edit_qos(name, |qos| qos.limits = parse(limits));
    }

    pub(crate) fn edit_qos(&mut self, name: &str, edit: impl FnOnce(&mut Qos)) {
        self.change(|cluster| {
            let qoses = &mut cluster.accounts.qoses;
            if qoses.iter().all(|qos| qos.name != name) {
                qoses.push(Qos { name: name.into(), ..Qos::default() });
            }
            edit(qoses.iter_mut().find(|qos| qos.name == name).unwrap());
        });
    }

    /// Reserves whole nodes, for anyone who names the reservation.
    pub(crate) fn reserve(
        &mut self,
        name: &str,
        nodes: &str,
        minutes: (i64, i64),
        flags: &[ReservationFlag],
    ) {
        let nodes = hostlist::expand(nodes).unwrap().into_iter();
        let reservation = Reservation {
            name: name.into(),
            start: minute(minutes.0),
            duration: Seconds::from_minutes(minutes.1 - minutes.0),
            nodes: nodes.map(|name| ReservedNode { name, cpus: None, gpus: Vec::new() }).collect(),
            flags: flags.iter().copied().collect(),
            ..Reservation::default()
        };
        self.change(|cluster| cluster.reservations.push(reservation));
    }
}

/// `GrpTRES=cpu=8 MaxJobs=2`.
fn parse(limits: &str) -> Limits {
    let limit = |setting: &str| {
        let (name, value) = setting.split_once('=').unwrap();
        let kind = *LimitKind::ALL.iter().find(|kind| kind.name() == name).unwrap();
        let (tres, value) = match value.split_once('=') {
            Some((tres, value)) => (Some(tres::parse_kind(tres).unwrap()), value),
            None => (None, value),
        };
        (LimitKey { kind, tres }, value.parse().unwrap())
    };
    Limits(limits.split_whitespace().map(limit).collect())
}
