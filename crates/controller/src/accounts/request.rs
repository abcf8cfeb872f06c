//! A request of sacctmgr's: what it must pass, and what it does to usage and to waiting jobs.

use slotline_model::{
    Accounts, AccountsRefusal, AssocId, Job, LimitKey, Measure, Refusal, Spent, TresKind, Usage,
};
use slotline_protocol::{AccountingChange, AccountsEdited, Change, EditAccounts};

use super::edit::apply_edits;
use super::{audit, checks};
use crate::authority;
use crate::authority::Caller;
use crate::error::{Result, require};
use crate::jobs::admission;
use crate::transaction::Transaction;

pub(crate) fn edit_accounts(
    tx: &mut Transaction,
    caller: &Caller,
    request: &EditAccounts,
) -> Result<AccountsEdited> {
    let mut after = tx.cluster.accounts.clone();
    let edited = apply_edits(&mut after, &request.edits).map_err(Refusal::from)?;
    authority::authorise_accounts(tx, caller, &after, &edited)?;
    if !request.imported {
        check_resources(tx, request)?;
        checks::default_qoses(&tx.cluster.accounts, &after).map_err(Refusal::from)?;
    }
    check_unused(tx, &after)?;
    if !request.dry_run {
        let before = std::mem::replace(&mut tx.cluster.accounts, after);
        let (accounts, usage) = (&tx.cluster.accounts, &mut tx.cluster.usage);
        follow_moves(usage, &before, accounts);
        if request.changes().any(|change| *change == Change::ResetUsage) {
            forget(usage, accounts, &edited);
        }
        tx.store.put_document(accounts)?;
        tx.store.put_document(usage)?;
        for edit in request.edits.iter().filter(|_| edited != AccountsEdited::default()) {
            audit::note(tx, AccountingChange::Accounts(Box::new(edit.clone())))?;
        }
        if tx.cluster.config.enforce.limits && request.changes().any(bounds_time) {
            admission::readmit_waiting(tx, |job| job.request().time_limit.is_none())?;
        }
    }
    Ok(edited)
}

/// Whether it is to a limit that a job with no time limit takes its own from.
fn bounds_time(change: &Change) -> bool {
    use Measure::{TresMinutes, TresRunMinutes, Wall};
    matches!(change, Change::Limit(key, _)
        if matches!(key.kind.measure(), Wall | TresMinutes | TresRunMinutes))
}

/// A limit on a resource that the cluster lacks is most likely a misspelling.
fn check_resources(tx: &Transaction, request: &EditAccounts) -> Result<()> {
    let config = &tx.cluster.config;
    let exists = |kind: &TresKind| {
        config.tracks(kind)
            || config.licenses.keys().any(|name| TresKind::license(name) == *kind)
            || config.nodes.iter().any(|node| node.tres().get(kind) > 0)
    };
    request.changes().try_for_each(|change| match change {
        Change::Limit(LimitKey { tres: Some(kind), .. }, Some(_)) => {
            require(exists(kind), AccountsRefusal::UnknownTres(kind.clone()).into())
        }
        _ => Ok(()),
    })
}

fn check_unused(tx: &Transaction, after: &Accounts) -> Result<()> {
    let before = &tx.cluster.accounts;
    let qos_goes = |name: &str| before.qos(name).is_some() && after.qos(name).is_none();
    let loses_association = |job: &Job| {
        let id = job.run.as_ref().and_then(|run| run.association);
        id.is_some_and(|id| {
            before.associations.contains_key(&id) && !after.associations.contains_key(&id)
        })
    };
    let in_use = tx.store.allocations()?.iter().any(loses_association)
        || tx.store.tallies()?.iter().any(|(tally, jobs)| *jobs > 0 && qos_goes(&tally.qos));
    require(!in_use, AccountsRefusal::InUse.into())
}

/// Adds a multiple of what an association has used to all that are above it.
fn pass_up(usage: &mut Usage, accounts: &Accounts, id: AssocId, times: f64) {
    let Some(own) = usage.associations.get(&id).cloned() else { return };
    let add = |total: &mut f64, part: f64| *total = (*total + part * times).max(0.0);
    for ancestor in accounts.lineage(id).skip(1) {
        let Spent { raw, wall_seconds, tres_seconds } =
            usage.associations.entry(ancestor.id).or_default();
        add(raw, own.raw);
        add(wall_seconds, own.wall_seconds);
        for (kind, &seconds) in &own.tres_seconds {
            add(tres_seconds.entry(kind.clone()).or_default(), seconds);
        }
    }
}

/// An account that moves takes its usage along. What is removed leaves its own with those above.
fn follow_moves(usage: &mut Usage, before: &Accounts, after: &Accounts) {
    let moved = |id: &AssocId| {
        before.associations.get(id).is_some_and(|was| was.parent != after.associations[id].parent)
    };
    // Taken out from the bottom up and put back from the top down, so that none counts twice.
    let ids: Vec<_> = before.tree().iter().map(|(_, it)| it.id).collect();
    let ids: Vec<_> =
        ids.into_iter().filter(|id| after.associations.contains_key(id) && moved(id)).collect();
    ids.iter().rev().for_each(|&id| pass_up(usage, before, id, -1.0));
    let settled = after.tree().into_iter().map(|(_, it)| it.id).filter(|id| ids.contains(id));
    settled.for_each(|id| pass_up(usage, after, id, 1.0));
    usage.associations.retain(|id, _| after.associations.contains_key(id));
    usage.qoses.retain(|name, _| after.qos(name).is_some());
}

fn forget(usage: &mut Usage, accounts: &Accounts, edited: &AccountsEdited) {
    usage.qoses.retain(|name, _| !edited.qoses.contains(name));
    for (association, _) in &edited.associations {
        pass_up(usage, accounts, association.id, -1.0);
        usage.associations.retain(|&id, _| accounts.lineage(id).all(|it| it.id != association.id));
    }
}
