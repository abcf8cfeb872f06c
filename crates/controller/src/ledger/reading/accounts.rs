//! The accounts, with what counts against each just now.

use std::collections::{BTreeSet, HashMap};

use slotline_model::{Accounts, Holder, Job, Uid};
use slotline_scheduler::Seat;
use slotline_scheduler::priority::{fair_tree, usage};

use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{AccountsView, Load};

/// One sum: a holder's whole, or within a QOS one account's or one user's.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    Whole,
    Account(String),
    User(Uid),
}

#[derive(Default)]
struct Sum<'j> {
    load: Load,
    nodes: BTreeSet<&'j str>,
}

impl Ledger<'_> {
    pub(in crate::ledger) fn describe_accounts(&self, caller: &Caller) -> Result<AccountsView> {
        let (accounts, holders) = (&self.cluster.accounts, self.tx.holders()?);
        let usage = usage::charged(&self.cluster, &holders, self.now);
        let mut view = AccountsView {
            backdrop: self.backdrop(),
            accounts: self.visible_accounts(caller),
            standings: fair_tree::standings(accounts, &usage),
            association_loads: accounts
                .associations
                .keys()
                .map(|&id| (id, Load::default()))
                .collect(),
            qos_loads: accounts
                .qoses
                .iter()
                .map(|qos| (qos.name.clone(), Default::default()))
                .collect(),
        };
        for ((holder, part), Sum { mut load, nodes }) in self.sums(&holders)? {
            load.tres.nodes = nodes.len() as u64;
            match (holder, part) {
                (Holder::Association(id), _) => drop(view.association_loads.insert(id, load)),
                (Holder::Qos(name), part) => {
                    let qos = view.qos_loads.entry(name).or_default();
                    match part {
                        Part::Whole => qos.total = load,
                        Part::Account(account) => drop(qos.accounts.insert(account, load)),
                        Part::User(uid) => drop(qos.users.insert(uid, load)),
                    }
                }
            }
        }
        for (id, load) in &mut view.association_loads {
            load.spent = usage.associations.get(id).cloned().unwrap_or_default();
        }
        for (name, load) in &mut view.qos_loads {
            load.total.spent = usage.qoses.get(name).cloned().unwrap_or_default();
        }
        self.withhold_usage(caller, &mut view);
        Ok(view)
    }

    fn sums<'j>(&self, holders: &'j [Job]) -> Result<HashMap<(Holder, Part), Sum<'j>>> {
        let mut sums = HashMap::<_, Sum>::new();
        for (tally, jobs) in self.tx.tallies()? {
            for key in parts(self.holders_of(&tally), tally.uid, &tally.account) {
                let load = &mut sums.entry(key).or_default().load;
                load.submitted += jobs;
                load.accruing += if tally.accruing { jobs } else { 0 };
            }
        }
        for (job, run) in holders.iter().filter_map(|job| Some((job, job.run.as_ref()?))) {
            let minutes =
                job.expected_end(self.now).map_or(0, |end| (end - self.now).unsigned() / 60);
            for key in parts(Seat::of(&self.cluster, job).payers(), job.owner.uid, &job.ask.account)
            {
                let Sum { load, nodes } = sums.entry(key).or_default();
                load.running += 1;
                nodes.extend(run.nodes.iter().map(|it| it.node.as_str()));
                for (kind, amount) in run.tres.iter() {
                    load.tres.add(kind.clone(), amount);
                    load.run_minutes.add(kind.clone(), amount.saturating_mul(minutes));
                }
            }
        }
        Ok(sums)
    }

    /// Under `PrivateData`, a user sees their own associations and those that they coordinate.
    fn visible_accounts(&self, caller: &Caller) -> Accounts {
        let (all, private, own) =
            (&self.cluster.accounts, &self.cluster.config.private, &caller.identity.name);
        let mut visible = all.clone();
        if self.withholds(caller, private.users) {
            visible.associations.retain(|_, it| {
                it.user.as_ref().is_none_or(|user| user == own) || all.coordinates(own, &it.account)
            });
            visible.users.retain(|name, _| {
                visible.associations.values().any(|it| it.user.as_ref() == Some(name))
            });
        }
        if self.withholds(caller, private.accounts) {
            let memberships = all.associations.values().filter(|it| it.user.as_ref() == Some(own));
            let known: BTreeSet<_> = memberships.flat_map(|it| all.ancestry(&it.account)).collect();
            visible
                .accounts
                .retain(|name, _| known.contains(name.as_str()) || all.coordinates(own, name));
            visible.associations.retain(|_, it| visible.accounts.contains_key(&it.account));
        }
        visible
    }

    fn withhold_usage(&self, caller: &Caller, view: &mut AccountsView) {
        let (own, accounts) = (&caller.identity.name, &view.accounts);
        let private = self.withholds(caller, self.cluster.config.private.usage);
        let shown = |id: &_| {
            let association = accounts.associations.get(id);
            association.is_some_and(|it| {
                !private
                    || it.user.as_ref().is_none_or(|user| user == own)
                    || accounts.coordinates(own, &it.account)
            })
        };
        view.standings.retain(|id, _| shown(id));
        view.association_loads.retain(|id, _| shown(id));
        for load in view.qos_loads.values_mut().filter(|_| private) {
            load.users.retain(|&uid, _| uid == caller.identity.uid);
        }
    }
}

fn parts(
    holders: impl IntoIterator<Item = Holder>,
    uid: Uid,
    account: &Option<String>,
) -> impl Iterator<Item = (Holder, Part)> {
    holders.into_iter().flat_map(move |holder| {
        let members = [Some(Part::User(uid)), account.clone().map(Part::Account)];
        let members = members.into_iter().flatten().take(if matches!(holder, Holder::Qos(_)) {
            2
        } else {
            0
        });
        members.chain([Part::Whole]).map(move |part| (holder.clone(), part))
    })
}
