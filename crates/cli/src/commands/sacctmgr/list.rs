//! `show`, also spelled `list`.

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{ListingContext, association};
use slotline_formats::json;
use slotline_formats::output::{Output, print_line};
use slotline_formats::sacctmgr::columns::{self, Row};
use slotline_formats::stderr;
use slotline_formats::table::Layout;
use slotline_model::{Association, ROOT_ACCOUNT};
use slotline_protocol::{Selection, Subject};
use slotline_runtime::users;

use super::Session;
use super::conditions::Conditions;
use crate::keyword::{self, Setting, by_keyword};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entity {
    Account,
    User,
    Association,
    Qos,
    Cluster,
    Tres,
    Problem,
}

#[derive(Default)]
struct Options {
    formats: Vec<String>,
    associations: bool,
    coordinators: bool,
    tree: bool,
    own_limits: bool,
    own_qoses: bool,
    sub_accounts: bool,
    only_defaults: bool,
}

impl Options {
    /// False if the word is no option, and so a condition.
    fn take(&mut self, setting: &Setting) -> bool {
        if !setting.is_bare() {
            let is_format = keyword::resolve(setting.key, &["Format"]).is_some();
            self.formats.extend(is_format.then(|| setting.value.into()));
            return is_format;
        }
        // A short word is more likely a name than an option that was cut short.
        let word = if setting.key.len() > 4 || setting.key.eq_ignore_ascii_case("tree") {
            setting.key
        } else {
            ""
        };
        by_keyword! { word;
            "WithAssociations" => self.associations = true,
            "WithCoordinators" => self.coordinators = true,
            "Tree" => self.tree = true,
            "WOPLimits" => (self.own_limits, self.own_qoses) = (true, true),
            "WithRawQOSLevel" => self.own_qoses = true,
            "WithSubAccounts" => self.sub_accounts = true,
            "OnlyDefaults" => self.only_defaults = true,
            // Nothing that is deleted is kept, and a parent's name costs nothing to give.
            "WithDeleted" | "WOPInfo" => {},
            _ => return false,
        }
        true
    }

    fn format(&self, entity: Entity) -> String {
        if !self.formats.is_empty() {
            return self.formats.join(",");
        }
        let (own, of_associations) = match entity {
            Entity::Account => {
                ("Account,Description,Organization", columns::ACCOUNT_ASSOCIATIONS_FORMAT)
            }
            Entity::User => ("User,DefaultAccount,AdminLevel", columns::USER_ASSOCIATIONS_FORMAT),
            Entity::Association => (columns::ASSOCIATION_FORMAT, ""),
            Entity::Qos => (columns::QOS_FORMAT, ""),
            Entity::Cluster => (columns::CLUSTER_FORMAT, ""),
            Entity::Tres => ("Type,Name%15,ID", ""),
            Entity::Problem => ("Cluster,Account,User,Problem", ""),
        };
        let more = [(self.associations, of_associations), (self.coordinators, "Coordinators")];
        [own].into_iter().chain(more.iter().filter(|it| it.0).map(|it| it.1)).join(",")
    }
}

impl Session<'_> {
    pub(super) fn list(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let (first, words) = words.split_first().ok_or_else(|| keyword::too_few("list"))?;
        let (entity, subject) = by_keyword! { first;
            "accounts" | "acct" => (Entity::Account, Subject::Account),
            "associations" => (Entity::Association, Subject::Account),
            "users" => (Entity::User, Subject::User),
            "qos" => (Entity::Qos, Subject::Qos),
            "clusters" => (Entity::Cluster, Subject::Account),
            "tres" => (Entity::Tres, Subject::Account),
            "problems" => (Entity::Problem, Subject::Account),
            // The queue and the accounting records are one, so they cannot disagree.
            "runawayjobs" => return print_line(format_args!(
                "Runaway Jobs: No runaway jobs found on cluster {}", self.cluster()
            )),
            "configuration" | "reservations" => {
                return Err(EarlyExit::unsupported(first, "Use scontrol show"));
            },
            "events" => return self.list_events(words),
            "transactions" | "txn" => return self.list_transactions(words),
            "federation" | "instances" | "resources" | "stats" | "wckeys" => {
                return Err(EarlyExit::unsupported(first, "Slotline keeps no record of it"));
            },
            _ => return Err(EarlyExit::plain(
                "No valid entity in list command\nInput line must include \"Account\", \
                 \"Association\", \"Cluster\", \"Problem\", \"QOS\", \"TRES\", or \"User\"",
            )),
        };
        let mut options = Options { associations: self.flags.associations, ..Options::default() };
        let mut settings = Setting::all(words);
        settings.retain(|setting| !options.take(setting));
        let mut conditions = Conditions::read(subject, &settings)?;
        if entity == Entity::Cluster {
            conditions.clusters.append(&mut conditions.selection.accounts);
        }
        let rows = match conditions.is_of(self.cluster()) {
            true => self.rows(entity, conditions.selection, &options),
            false => Vec::new(),
        };
        match self.flags.json.is_json() {
            true => self.print_json(entity, &rows),
            false => self.print(entity, &rows, &options),
        }
    }

    fn print(&self, entity: Entity, rows: &[Row], options: &Options) -> Result<(), EarlyExit> {
        let mut columns = columns::all();
        let indented = columns.iter_mut().filter(|it| options.tree && it.name() == "Account");
        indented.for_each(|column| column.width = -20);
        let (format, table) = (options.format(entity), &self.flags.table);
        let layout = Layout::ruled(&format, &columns, table.style(None))
            .map_err(|name| EarlyExit::plain(format_args!("Unknown field '{name}'")))?;
        let mut out = Output::new();
        layout.table(&mut out, !table.noheader, rows);
        out.print()
    }

    fn rows(&self, entity: Entity, mut picked: Selection, options: &Options) -> Vec<Row<'_>> {
        let all = &self.view.accounts;
        let blank = || Row::blank(all, self.cluster());
        if options.sub_accounts && !picked.accounts.is_empty() {
            let below = |name: &&String| {
                all.ancestry(name).any(|it| picked.accounts.iter().any(|top| top == it))
            };
            picked.accounts =
                all.accounts.keys().filter(below).chain(&picked.accounts).cloned().collect();
        }
        let mut associations = self.association_rows(&picked, options);
        match entity {
            Entity::Association => associations,
            Entity::Account | Entity::User => {
                let by_user = entity == Entity::User;
                associations.sort_by_key(|row| if by_user { row.user } else { row.account });
                if options.associations {
                    return associations;
                }
                let names = associations
                    .iter()
                    .map(|row| (row.account.filter(|_| !by_user), row.user.filter(|_| by_user)));
                names.dedup().map(|(account, user)| Row { account, user, ..blank() }).collect()
            }
            Entity::Qos => {
                let qoses = all.qoses.iter().filter(|qos| picked.picks_qos(qos));
                qoses.map(|qos| Row { qos: Some(qos), ..blank() }).collect()
            }
            Entity::Cluster => {
                vec![Row { association: all.of_account(ROOT_ACCOUNT).cloned(), ..blank() }]
            }
            Entity::Tres => {
                let context = ListingContext::new(self.view.header.clone());
                context
                    .tres_kinds()
                    .map(|kind| Row { tres: Some((context.tres_id(&kind), kind)), ..blank() })
                    .collect()
            }
            Entity::Problem => {
                // A lookup that fails is no sign that there is no such user.
                let is_unknown = |name: &&String| {
                    let uid = users::uid_of(name).inspect_err(|error| stderr::error(error));
                    matches!(uid, Ok(None))
                };
                all.users
                    .keys()
                    .filter(is_unknown)
                    .map(|name| Row {
                        user: Some(name),
                        problem: "User does not have a uid",
                        ..blank()
                    })
                    .collect()
            }
        }
    }

    fn association_rows(&self, picked: &Selection, options: &Options) -> Vec<Row<'_>> {
        let all = &self.view.accounts;
        let wanted = |it: &Association| {
            picked.picks_association(all, it)
                && (!options.only_defaults || association::is_default(all, it))
        };
        let rows = association::indented(all, wanted).into_iter().map(|(indent, own)| {
            let mut listed = if options.own_limits { own.clone() } else { all.inherited(own) };
            if options.own_qoses {
                listed.qoses = own.qoses.clone();
            }
            Row {
                account: Some(&own.account),
                user: own.user.as_deref(),
                association: Some(listed),
                indent: if options.tree { indent } else { 0 },
                ..Row::blank(all, self.cluster())
            }
        });
        rows.collect()
    }

    fn print_json(&self, entity: Entity, rows: &[Row]) -> Result<(), EarlyExit> {
        let (context, all) = (ListingContext::new(self.view.header.clone()), &self.view.accounts);
        let own = rows.iter().filter_map(|row| row.association.as_ref());
        let of = |belongs: &dyn Fn(&Association) -> bool| {
            own.clone().filter(|it| belongs(it)).collect_vec()
        };
        let account =
            |name| json::accounts::account(name, &of(&|it| it.account == name), all, &context);
        let user = |name| {
            json::accounts::user(name, &of(&|it| it.user.as_deref() == Some(name)), all, &context)
        };
        let (key, items): (_, Vec<_>) = match entity {
            Entity::Account => (
                "accounts",
                rows.iter().filter_map(|row| row.account).dedup().map(account).collect(),
            ),
            Entity::User => {
                ("users", rows.iter().filter_map(|row| row.user).dedup().map(user).collect())
            }
            Entity::Association => (
                "associations",
                own.map(|it| json::accounts::association(it, all, &context)).collect(),
            ),
            Entity::Qos => (
                "qos",
                rows.iter()
                    .filter_map(|row| Some(json::accounts::qos(row.qos?, &context)))
                    .collect(),
            ),
            Entity::Cluster => {
                ("clusters", own.map(|root| json::accounts::cluster(root, &context)).collect())
            }
            Entity::Tres => {
                ("TRES", context.tres_kinds().map(|kind| json::tres(&kind, 0, &context)).collect())
            }
            Entity::Problem => {
                return Err(EarlyExit::unsupported("--json", "Problems are listed as text"));
            }
        };
        json::print(self.flags.json.syntax(), &context, [(key, items.into())])
    }
}
