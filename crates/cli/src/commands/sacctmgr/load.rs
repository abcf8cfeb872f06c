//! `load`: a dump, ours or Slurm's, as edits.

use itertools::Itertools;
use slotline_controller::apply_edits;
use slotline_formats::exit::EarlyExit;
use slotline_formats::sacctmgr::echo;
use slotline_formats::stderr;
use slotline_model::{Accounts, ROOT_ACCOUNT};
use slotline_protocol::{AccountsEdit, Change, EditAccounts, Selection, Subject};
use slotline_syntax::dump::{self, Entry};

use super::Session;
use super::change::qoses_named;
use super::settings::{self, Mistake};
use crate::files;
use crate::keyword::{Setting, by_keyword, resolve};

/// A file, as far as it has been read.
#[derive(Default)]
struct Dump {
    parent: Option<String>,
    qoses: Vec<String>,
    edits: Vec<AccountsEdit>,
    /// These wait until all accounts exist.
    appointments: Vec<AccountsEdit>,
    notes: Vec<String>,
}

/// The accounts that a file describes, on a cluster that had only its root user.
pub(crate) fn accounts(file: &str) -> Result<Accounts, EarlyExit> {
    let mut accounts = Accounts::new("root");
    let (edits, _) = Dump::read(file)?.finish(&accounts);
    apply_edits(&mut accounts, &edits)
        .map_err(|why| EarlyExit::error(format_args!("{file}: {why}")))?;
    Ok(accounts)
}

impl Dump {
    fn read(file: &str) -> Result<Self, EarlyExit> {
        let text = files::text(file).map_err(|error| {
            EarlyExit::plain(format_args!(" Unable to read \"{file}\": {error}"))
        })?;
        let (mut dump, mut entries) = (Self::default(), dump::parse(&text).peekable());
        if entries.peek().is_none() {
            return Err(EarlyExit::error(format_args!("{file} has no cluster, account or user")));
        }
        for (line, entry) in entries {
            let added = entry.map_err(|cause| cause.to_string()).and_then(|entry| dump.add(&entry));
            added
                .map_err(|cause| EarlyExit::error(format_args!("{file}: line {line}: {cause}")))?;
        }
        Ok(dump)
    }

    fn add(&mut self, entry: &Entry) -> Result<(), String> {
        let (lowered, parent) = (entry.name.to_lowercase(), self.parent.clone());
        let parent = parent.unwrap_or_else(|| ROOT_ACCOUNT.into());
        let (mut picked, mut changes) = by_keyword! { &entry.kind;
            "Parent" => {
                self.parent = Some(lowered);
                return Ok(());
            },
            "Cluster" | "Machine" => {
                (Selection::of(Subject::Account, vec![ROOT_ACCOUNT.into()]), vec![])
            },
            "Account" | "Project" => {
                (Selection::of(Subject::Account, vec![lowered]), vec![Change::Parent(parent)])
            },
            "User" => {
                let user = Selection::of(Subject::User, vec![entry.name.clone()]);
                (Selection { accounts: vec![parent], ..user }, vec![])
            },
            "QOS" => {
                self.qoses.push(lowered.clone());
                (Selection::of(Subject::Qos, vec![lowered]), vec![])
            },
            _ => return Err(format!("{} is not Cluster, Parent, Account, User or QOS", entry.kind)),
        };
        for (key, value) in &entry.settings {
            let word = format!("{}={value}", key.replace(' ', ""));
            changes.extend(self.take(&mut picked, &Setting::read(&word))?);
        }
        self.edits.push(AccountsEdit::Ensure(picked, changes));
        Ok(())
    }

    fn take(&mut self, picked: &mut Selection, setting: &Setting) -> Result<Vec<Change>, String> {
        let mistake = match settings::read(picked.subject, setting) {
            // A dump has descriptions as they were stored, which is not always in lower case.
            Ok(changes)
                if matches!(changes[..], [Change::Description(_)])
                    && picked.subject == Subject::Qos =>
            {
                return Ok(vec![Change::Description(setting.value.into())]);
            }
            Ok(changes) => return Ok(changes),
            Err(mistake) => mistake,
        };
        let others =
            ["Partition", "Coordinators", "WCKeys", "DefaultWCKey", "Classification", "Flags"];
        match (mistake, resolve(setting.key, &others), picked.subject) {
            (Mistake::UnknownKey, Some("Partition"), Subject::User) => {
                picked.partitions = setting.names()
            }
            (Mistake::UnknownKey, Some("Coordinators"), Subject::User) => {
                let accounts = setting.lowered();
                self.appointments
                    .push(AccountsEdit::Appoint(Selection { accounts, ..picked.clone() }));
            }
            (Mistake::UnknownKey, Some(key), _) => self.notes.push(format!("{key} has no effect")),
            (Mistake::UnknownKey, None, _) => return Err(format!("unknown key {}", setting.key)),
            (Mistake::Other(cause), ..) => return Err(format!("{}: {cause}", setting.key)),
            _ => {
                return Err(format!(
                    "{}: \"{}\" is not a value that it takes",
                    setting.key, setting.value
                ));
            }
        }
        Ok(Vec::new())
    }

    /// The edits, and the notes. Dumps of older Slurms name QOSes and do not define them.
    fn finish(mut self, existing: &Accounts) -> (Vec<AccountsEdit>, Vec<String>) {
        let changes = self.edits.iter().flat_map(AccountsEdit::changes);
        let named = changes.flat_map(qoses_named).unique();
        let undefined = named.filter(|it| !self.qoses.contains(it) && existing.qos(it).is_none());
        let undefined = undefined.cloned().collect_vec();
        let note =
            |name| format!("QOS {name} is used and not defined, so it is added with no limits");
        self.notes.extend(undefined.iter().map(note));
        self.edits.push(AccountsEdit::Add(Selection::of(Subject::Qos, undefined), Vec::new()));
        ([self.edits, self.appointments].concat(), self.notes.into_iter().unique().collect())
    }
}

impl Session<'_> {
    pub(super) fn load(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let (mut file, mut clean) = (None, false);
        for setting in Setting::all(words) {
            match resolve(setting.key, &["File", "Cluster"]).filter(|_| !setting.is_bare()) {
                Some("File") => file = Some(setting.value),
                // Whichever cluster a file is of, it is loaded into this one.
                Some(_) => {}
                None if setting.word.eq_ignore_ascii_case("clean") => clean = true,
                None if setting.is_bare() && file.is_none() => file = Some(setting.word),
                None => return Err(EarlyExit::plain(format_args!(" Unknown option: {setting}"))),
            }
        }
        let file =
            file.ok_or_else(|| EarlyExit::plain(" No filename given, specify one with file=''"))?;
        let (mut edits, notes) = Dump::read(file)?.finish(&self.view.accounts);
        notes.iter().filter(|_| !self.flags.quiet).for_each(stderr::warning);
        if clean {
            edits.splice(..0, clearance());
        }
        self.commit(
            EditAccounts { edits, dry_run: false, imported: true },
            |session, edited, out| {
                let edited = edited.map_err(|why| echo::refusal(&why))?;
                out.line(format_args!("For cluster {}", session.cluster()));
                let old = &session.view.accounts;
                echo::section(out, " Adding QOS(s)", &edited.qoses);
                echo::section(
                    out,
                    " Adding Account(s)",
                    edited.accounts.iter().filter(|it| !old.accounts.contains_key(*it)),
                );
                echo::section(
                    out,
                    " Adding User(s)",
                    edited.users.iter().filter(|it| !old.users.contains_key(*it)),
                );
                if clean {
                    out.line(" Replacing all accounts and users, and forgetting their usage");
                }
                Ok(())
            },
        )
    }
}

/// Removes all but the root account and the QOSes.
fn clearance() -> Vec<AccountsEdit> {
    let under_root = Selection { parents: vec![ROOT_ACCOUNT.into()], ..Selection::default() };
    [Selection::of(Subject::User, Vec::new()), under_root].map(AccountsEdit::Remove).into()
}
