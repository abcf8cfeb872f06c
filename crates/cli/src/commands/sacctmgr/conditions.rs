//! The words that pick accounts, users, associations and QOSes.

use slotline_formats::exit::EarlyExit;
use slotline_model::AdminLevel;
use slotline_protocol::{Selection, Subject};

use crate::keyword::{Setting, by_keyword};

pub(super) struct Conditions {
    pub(super) selection: Selection,
    pub(super) clusters: Vec<String>,
}

pub(super) fn admin_level(word: &str) -> Option<AdminLevel> {
    Some(by_keyword! { word;
        "None" => AdminLevel::None,
        "Operator" => AdminLevel::Operator,
        "Administrator" | "SuperUser" => AdminLevel::Administrator,
        _ => return None,
    })
}

impl Conditions {
    pub(super) fn new(subject: Subject) -> Self {
        Self { selection: Selection::of(subject, Vec::new()), clusters: Vec::new() }
    }

    pub(super) fn read(subject: Subject, settings: &[Setting]) -> Result<Self, EarlyExit> {
        let mut conditions = Self::new(subject);
        settings.iter().try_for_each(|setting| conditions.add(setting))?;
        Ok(conditions)
    }

    pub(super) fn is_of(&self, cluster: &str) -> bool {
        self.clusters.is_empty() || self.clusters.iter().any(|it| it.eq_ignore_ascii_case(cluster))
    }

    /// Takes a word that names something, as `add` allows. False if it is another kind of word.
    pub(super) fn add_name(&mut self, setting: &Setting) -> bool {
        let it = &mut self.selection;
        // A user's name keeps its case, since it must match a login. Given with no value, a list
        // matches only the empty name, so that it never comes to pick everything.
        let filled =
            |names: Vec<String>| if names.is_empty() { vec![String::new()] } else { names };
        let (names, lowered) = (filled(setting.names()), filled(setting.lowered()));
        let own = if it.subject == Subject::User { names.clone() } else { lowered.clone() };
        by_keyword! { if setting.is_bare() { "Names" } else { setting.key };
            "Names" => it.names_mut().extend(own),
            "Accounts" | "Acct" => it.accounts.extend(lowered),
            "Users" => it.users.extend(names),
            "Clusters" => self.clusters.extend(lowered),
            "Partitions" => match setting.key.len() > "par".len() || it.subject == Subject::User {
                true => it.partitions.extend(names),
                false => return false,
            },
            _ => return false,
        }
        true
    }

    fn add(&mut self, setting: &Setting) -> Result<(), EarlyExit> {
        if setting.word.eq_ignore_ascii_case("where") || self.add_name(setting) {
            return Ok(());
        }
        let unknown = || EarlyExit::plain(format_args!(" Unknown condition: {setting}"));
        let it = &mut self.selection;
        let lowered =
            Some(setting.lowered()).filter(|names| !names.is_empty()).ok_or_else(unknown)?;
        by_keyword! { setting.key;
            "QOSLevel" => it.qoses.extend(lowered),
            "Parents" => it.parents.extend(lowered),
            "Descriptions" => it.descriptions.extend(lowered),
            "Organizations" => it.organizations.extend(lowered),
            "DefaultAccounts" => it.default_accounts.extend(lowered),
            "DefaultQOS" => it.default_qoses.extend(lowered),
            "AdminLevel" => it.admin_levels.push(admin_level(setting.value).ok_or_else(unknown)?),
            "Ids" | "Associations" => for id in lowered {
                it.ids.push(id.parse().map_err(|_| unknown())?);
            },
            _ => return Err(unknown()),
        }
        Ok(())
    }
}
