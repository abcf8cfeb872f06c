//! Adding, changing and removing, as a pure function of the accounts.

use std::collections::BTreeSet;

use itertools::Itertools;
use slotline_model::{
    Account, Accounts, AssocId, Association, DEFAULT_QOS, Qos, QosGrant, ROOT_ACCOUNT, User,
};

use super::changes;
use super::checks::{self, Checked};
use slotline_protocol::{
    AccountsEdit, AccountsEdited, AccountsRefusal, Change, Selection, Subject,
};

/// After an error the accounts may be half changed.
pub fn apply_edits(all: &mut Accounts, edits: &[AccountsEdit]) -> Checked<AccountsEdited> {
    let mut editor = Editor { all, edited: AccountsEdited::default() };
    for edit in edits {
        match edit {
            AccountsEdit::Add(picked, changes) => editor.add(picked, changes, false),
            AccountsEdit::Ensure(picked, changes) => editor.add(picked, changes, true),
            AccountsEdit::Modify(picked, changes) => editor.modify(picked, changes),
            AccountsEdit::Remove(picked) => editor.remove(picked),
            AccountsEdit::Appoint(picked) => editor.appoint(picked),
            AccountsEdit::Dismiss(picked) => editor.dismiss(picked),
        }?;
    }
    checks::whole(editor.all)?;
    Ok(editor.edited)
}

struct Editor<'a> {
    all: &'a mut Accounts,
    edited: AccountsEdited,
}

impl Editor<'_> {
    fn add(&mut self, picked: &Selection, changes: &[Change], revise: bool) -> Checked {
        match picked.subject {
            Subject::Account => {
                picked.accounts.iter().try_for_each(|it| self.add_account(it, changes, revise))
            }
            Subject::User => self.add_users(picked, changes, revise),
            Subject::Qos => {
                picked.qoses.iter().try_for_each(|it| self.add_qos(it, changes, revise))
            }
        }
    }

    fn add_account(&mut self, name: &str, changes: &[Change], revise: bool) -> Checked {
        let id = match self.all.of_account(name) {
            Some(_) if !revise => return Ok(()),
            Some(own) => own.id,
            None => {
                checks::name(name)?;
                let given = changes.iter().find_map(|it| {
                    if let Change::Parent(name) = it { Some(&**name) } else { None }
                });
                let organization = given.filter(|&it| it != ROOT_ACCOUNT).unwrap_or(name).into();
                let account =
                    Account { description: name.into(), organization, ..Account::default() };
                self.all.accounts.insert(name.into(), account);
                self.edited.accounts.push(name.into());
                let parent = self.all.of_account(ROOT_ACCOUNT).map(|root| root.id);
                self.all.insert(Association { parent, account: name.into(), ..Default::default() })
            }
        };
        self.all.accounts.get_mut(name).into_iter().for_each(|it| changes::account(it, changes));
        self.change_association(id, changes)
    }

    fn add_users(&mut self, picked: &Selection, changes: &[Change], revise: bool) -> Checked {
        let partitions = match picked.partitions.is_empty() {
            true => vec![None],
            false => picked.partitions.iter().cloned().map(Some).collect(),
        };
        let memberships =
            picked.accounts.iter().cartesian_product(&picked.users).cartesian_product(partitions);
        for ((account, user), partition) in memberships {
            let parent = self
                .all
                .of_account(account)
                .ok_or(AccountsRefusal::UnknownAccount(account.clone()))?
                .id;
            if !self.all.users.contains_key(user) {
                checks::name(user)?;
                self.all.users.insert(
                    user.clone(),
                    User { default_account: account.clone(), ..User::default() },
                );
                self.edited.users.push(user.clone());
            }
            self.all.users.get_mut(user).into_iter().for_each(|it| changes::user(it, changes));
            let new = Association {
                parent: Some(parent),
                account: account.clone(),
                user: Some(user.clone()),
                partition,
                ..Association::default()
            };
            let same = |it: &&Association| {
                (it.parent, &it.user, &it.partition) == (new.parent, &new.user, &new.partition)
            };
            let id = match self.all.associations.values().find(same) {
                Some(_) if !revise => continue,
                Some(own) => own.id,
                None => self.all.insert(new),
            };
            self.change_association(id, changes)?;
        }
        Ok(())
    }

    fn add_qos(&mut self, name: &str, changes: &[Change], revise: bool) -> Checked {
        let is_new = self.all.qos(name).is_none();
        if is_new {
            checks::name(name)?;
            self.all.last_qos += 1;
            let (id, description) = (self.all.last_qos, name.into());
            self.all.qoses.push(Qos { id, name: name.into(), description, ..Qos::default() });
            self.edited.qoses.push(name.into());
        }
        let own = self.all.qoses.iter_mut().filter(|qos| qos.name == name && (is_new || revise));
        own.for_each(|qos| changes::qos(qos, changes));
        Ok(())
    }

    fn modify(&mut self, picked: &Selection, changes: &[Change]) -> Checked {
        if picked.subject == Subject::Qos {
            for qos in self.all.qoses.iter_mut().filter(|qos| picked.picks_qos(qos)) {
                changes::qos(qos, changes);
                self.edited.qoses.push(qos.name.clone());
            }
            return Ok(());
        }
        let (ids, names) = self.pick(picked);
        if !changes.iter().all(Change::is_personal) {
            ids.into_iter().try_for_each(|id| self.change_association(id, changes))?;
        }
        for name in names.into_iter().filter(|_| changes.iter().any(Change::is_personal)) {
            if picked.subject == Subject::Account {
                self.all
                    .accounts
                    .get_mut(&name)
                    .into_iter()
                    .for_each(|it| changes::account(it, changes));
                self.edited.accounts.push(name);
            } else {
                self.change_user(name, changes)?;
            }
        }
        Ok(())
    }

    /// The subjects' associations, in the tree's order, and the subjects' names.
    fn pick(&self, picked: &Selection) -> (Vec<AssocId>, BTreeSet<String>) {
        let own = |it: &&Association| it.user.is_some() == (picked.subject == Subject::User);
        let all = self.all.tree().into_iter().map(|(_, it)| it).filter(own);
        let chosen = all.filter(|it| picked.picks_association(self.all, it));
        chosen.map(|it| (it.id, it.user.as_ref().unwrap_or(&it.account).clone())).unzip()
    }

    fn change_user(&mut self, name: String, changes: &[Change]) -> Checked {
        self.all.users.get_mut(&name).into_iter().for_each(|it| changes::user(it, changes));
        for change in changes {
            let Change::Rename(new) = change else { continue };
            checks::name(new)?;
            if self.all.users.contains_key(new) {
                return Err(AccountsRefusal::UserExists(new.clone()));
            }
            let user = self.all.users.remove(&name);
            self.all.users.extend(user.map(|user| (new.clone(), user)));
            let own = self.all.associations.values_mut().filter_map(|it| it.user.as_mut());
            own.filter(|user| **user == name).for_each(|user| user.clone_from(new));
            for account in self.all.accounts.values_mut() {
                let was = account.coordinators.take(&name);
                account.coordinators.extend(was.map(|_| new.clone()));
            }
        }
        self.edited.users.push(name);
        Ok(())
    }

    fn change_association(&mut self, id: AssocId, changes: &[Change]) -> Checked {
        self.note(id);
        let mut association = self.all.associations[&id].clone();
        changes::association(&mut association, changes, self.all)?;
        self.all.associations.insert(id, association);
        Ok(())
    }

    fn note(&mut self, id: AssocId) {
        let mut lineage = self.all.lineage(id);
        let own = lineage.next().cloned();
        let parent = lineage.next().map(|it| it.account.clone());
        self.edited.associations.extend(own.map(|own| (own, parent)));
    }

    fn remove(&mut self, picked: &Selection) -> Checked {
        if picked.subject == Subject::Qos {
            return self.remove_qoses(picked);
        }
        let (tops, _) = self.pick(picked);
        let below = |id: &AssocId| self.all.lineage(*id).any(|it| tops.contains(&it.id));
        let doomed = self.all.tree().into_iter().map(|(_, it)| it.id).filter(below).collect_vec();
        doomed.iter().for_each(|&id| self.note(id));
        for association in doomed.iter().filter_map(|id| self.all.associations.remove(id)) {
            if association.parent.is_none() {
                return Err(AccountsRefusal::Permanent("the root account".into()));
            } else if association.user.is_none() {
                self.all.accounts.remove(&association.account);
                self.edited.accounts.push(association.account);
            }
        }
        let members: BTreeSet<_> =
            self.all.associations.values().filter_map(|it| it.user.as_ref()).collect();
        let gone = self.all.users.extract_if(.., |name, _| !members.contains(name));
        self.edited.users.extend(gone.map(|(name, _)| name));
        for account in self.all.accounts.values_mut() {
            account.coordinators.retain(|name| members.contains(name));
        }
        Ok(())
    }

    fn remove_qoses(&mut self, picked: &Selection) -> Checked {
        let gone = self
            .all
            .qoses
            .extract_if(.., |qos| picked.picks_qos(qos))
            .map(|qos| qos.name)
            .collect_vec();
        if gone.iter().any(|name| name == DEFAULT_QOS) {
            return Err(AccountsRefusal::Permanent(format!("the QOS {DEFAULT_QOS}")));
        }
        let strike = |names: &mut BTreeSet<String>| names.retain(|name| !gone.contains(name));
        self.all.qoses.iter_mut().for_each(|qos| strike(&mut qos.preempts));
        for association in self.all.associations.values_mut() {
            match &mut association.qoses {
                QosGrant::Exactly(names) => strike(names),
                QosGrant::Inherited { added, removed } => {
                    [added, removed].into_iter().for_each(strike)
                }
            }
            if let Some(qos) = association.default_qos.clone().filter(|it| gone.contains(it)) {
                return Err(AccountsRefusal::NoDefaultQos {
                    holder: checks::label(association),
                    qos,
                });
            }
        }
        self.edited.qoses.extend(gone);
        Ok(())
    }

    fn appoint(&mut self, picked: &Selection) -> Checked {
        for (user, name) in picked.users.iter().cartesian_product(&picked.accounts) {
            let account = self
                .all
                .accounts
                .get_mut(name)
                .ok_or(AccountsRefusal::UnknownAccount(name.clone()))?;
            if !self.all.users.contains_key(user) {
                return Err(AccountsRefusal::UnknownUser(user.clone()));
            }
            account.coordinators.insert(user.clone());
            self.edited.coordinators.push((user.clone(), name.clone()));
        }
        Ok(())
    }

    fn dismiss(&mut self, picked: &Selection) -> Checked {
        let named = |user: &String| picked.users.is_empty() || picked.users.contains(user);
        for (name, account) in &mut self.all.accounts {
            if picked.picks_account(name, account) {
                let dismissed = account.coordinators.extract_if(.., named);
                self.edited.coordinators.extend(dismissed.map(|user| (user, name.clone())));
            }
        }
        Ok(())
    }
}
