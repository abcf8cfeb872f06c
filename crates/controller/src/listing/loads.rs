//! The accounts, with what counts against each just now.

use std::collections::{BTreeSet, HashMap};

use slotline_model::{Accounts, Holder, Job, Uid};
use slotline_protocol::{AccountsView, Load};
use slotline_scheduler::JobPolicy;
use slotline_scheduler::admission::counts;
use slotline_scheduler::priority::{fair_tree, usage};

use crate::authority;
use crate::authority::Caller;
use crate::error::Result;
use crate::transaction::Transaction;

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

pub(crate) fn describe_accounts(tx: &Transaction, caller: &Caller) -> Result<AccountsView> {
    let (accounts, holders) = (&tx.cluster.accounts, tx.store.allocations()?);
    let usage = usage::charged(&tx.cluster, &holders, tx.now);
    let mut view = AccountsView {
        header: tx.header(),
        accounts: visible_accounts(tx, caller),
        standings: fair_tree::standings(accounts, &usage),
        association_loads: accounts.associations.keys().map(|&id| (id, Load::default())).collect(),
        qos_loads: accounts
            .qoses
            .iter()
            .map(|qos| (qos.name.clone(), Default::default()))
            .collect(),
    };
    for ((holder, part), Sum { mut load, nodes }) in sums(tx, &holders)? {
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
    withhold_usage(tx, caller, &mut view);
    Ok(view)
}

fn sums<'j>(tx: &Transaction, holders: &'j [Job]) -> Result<HashMap<(Holder, Part), Sum<'j>>> {
    let mut sums = HashMap::<_, Sum>::new();
    for (tally, jobs) in tx.store.tallies()? {
        for key in parts(counts::holders(&tx.cluster, &tally), tally.uid, &tally.account) {
            let load = &mut sums.entry(key).or_default().load;
            load.submitted += jobs;
            load.accruing += if tally.accruing { jobs } else { 0 };
        }
    }
    for (job, run) in holders.iter().filter_map(|job| Some((job, job.run.as_ref()?))) {
        let minutes = job.expected_end(tx.now).map_or(0, |end| (end - tx.now).unsigned() / 60);
        for key in
            parts(JobPolicy::of_run(&tx.cluster, job).charged_to(), job.owner.uid, &job.ask.account)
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
fn visible_accounts(tx: &Transaction, caller: &Caller) -> Accounts {
    let (all, private, own) =
        (&tx.cluster.accounts, &tx.cluster.config.private, &caller.identity.name);
    let mut visible = all.clone();
    if authority::withholds(tx, caller, private.users) {
        visible.associations.retain(|_, it| {
            it.user.as_ref().is_none_or(|user| user == own) || all.coordinates(own, &it.account)
        });
        visible.users.retain(|name, _| {
            visible.associations.values().any(|it| it.user.as_ref() == Some(name))
        });
    }
    if authority::withholds(tx, caller, private.accounts) {
        let memberships = all.associations.values().filter(|it| it.user.as_ref() == Some(own));
        let known: BTreeSet<_> = memberships.flat_map(|it| all.ancestry(&it.account)).collect();
        visible
            .accounts
            .retain(|name, _| known.contains(name.as_str()) || all.coordinates(own, name));
        visible.associations.retain(|_, it| visible.accounts.contains_key(&it.account));
    }
    visible
}

fn withhold_usage(tx: &Transaction, caller: &Caller, view: &mut AccountsView) {
    let (own, accounts) = (&caller.identity.name, &view.accounts);
    let private = authority::withholds(tx, caller, tx.cluster.config.private.usage);
    let visible = |id: &_| {
        let association = accounts.associations.get(id);
        association.is_some_and(|it| {
            !private
                || it.user.as_ref().is_none_or(|user| user == own)
                || accounts.coordinates(own, &it.account)
        })
    };
    view.standings.retain(|id, _| visible(id));
    view.association_loads.retain(|id, _| visible(id));
    for load in view.qos_loads.values_mut().filter(|_| private) {
        load.users.retain(|&uid, _| uid == caller.identity.uid);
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
