//! `show event` and `show transaction`.

use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::Output;
use slotline_formats::sacctmgr::history::{self, TransactionRow};
use slotline_formats::table::{Column, Layout};
use slotline_model::{Seconds, Timestamp};
use slotline_protocol::{ListNodeEvents, ListTransactions, Refusal};
use slotline_runtime::users;
use slotline_syntax::date::{self, Toward};
use slotline_syntax::hostlist;

use super::Session;
use crate::keyword::{Setting, by_keyword};

/// What both take.
#[derive(Default)]
struct Query {
    from: Option<Timestamp>,
    until: Option<Timestamp>,
    format: Option<String>,
    elsewhere: bool,
}

fn unknown(setting: &Setting) -> EarlyExit {
    EarlyExit::plain(format_args!(" Unknown condition: {setting}"))
}

fn passes(wanted: &[String], own: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|it| it.eq_ignore_ascii_case(own))
}

impl Session<'_> {
    /// `own` takes each word that is not common to both.
    fn query(
        &self,
        words: &[String],
        mut own: impl FnMut(&Setting) -> Result<(), EarlyExit>,
    ) -> Result<Query, EarlyExit> {
        if self.flags.json.is_json() {
            return Err(EarlyExit::unsupported("--json", "This is listed as text"));
        }
        let mut query = Query::default();
        for setting in Setting::all(words) {
            let moment = || {
                date::parse(setting.value, self.view.header.now, Toward::Past)
                    .map_err(EarlyExit::plain)
            };
            by_keyword! { setting.key;
                "Start" | "StartTime" => query.from = Some(moment()?),
                "End" | "EndTime" => query.until = Some(moment()?),
                "Format" => query.format = setting.filled(),
                "Clusters" => query.elsewhere = !passes(&setting.names(), self.cluster()),
                "All_Time" => query.from = Some(Timestamp(0)),
                "where" | "All_Clusters" => {},
                _ => own(&setting)?,
            }
        }
        Ok(query)
    }

    fn table<R>(
        &self,
        query: &Query,
        usual: &str,
        columns: &[Column<R>],
        rows: &[R],
    ) -> Result<(), EarlyExit> {
        let (table, mut out) = (&self.flags.table, Output::new());
        let layout =
            Layout::ruled(query.format.as_deref().unwrap_or(usual), columns, table.style(None))
                .map_err(|name| EarlyExit::plain(format_args!("Unknown field '{name}'")))?;
        layout.table(&mut out, !table.noheader, rows.iter().filter(|_| !query.elsewhere));
        out.print()
    }

    pub(super) fn list_events(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let [mut nodes, mut states, mut reasons, mut actors, mut kinds] = [const { Vec::new() }; 5];
        let query = self.query(words, |setting| {
            by_keyword! { setting.key;
                "Nodes" | "NodeName" => nodes.extend(hostlist::expand(setting.value).map_err(EarlyExit::error)?),
                "States" => states.extend(setting.names()),
                "Reason" => reasons.extend(setting.filled()),
                "Users" => actors.extend(setting.names()),
                "Events" => kinds.extend(setting.names()),
                _ => return Err(unknown(setting)),
            }
            Ok(())
        })?;
        let (context, mut rows) = (ListingContext::new(self.view.header.clone()), Vec::new());
        for node in context
            .config
            .nodes
            .iter()
            .filter(|it| passes(&nodes, &it.name) && passes(&kinds, "node"))
        {
            match self.connection.call(ListNodeEvents(node.name.clone())) {
                // It is private.
                Err(Refusal::UnknownNode) => {}
                listed => rows.extend(history::outages(&context, node, listed?.events)),
            }
        }
        let yesterday = date::midnight(date::midnight(context.now) - Seconds(1));
        rows.retain(|row| {
            row.end.is_none_or(|end| end >= query.from.unwrap_or(yesterday))
                && query.until.is_none_or(|until| row.start <= until)
                && passes(&states, row.state)
                && passes(&reasons, &row.reason)
                && passes(&actors, &users::user_name(row.by))
        });
        self.table(&query, history::EVENT_FORMAT, &history::event_columns(), &rows)
    }

    pub(super) fn list_transactions(&mut self, words: &[String]) -> Result<(), EarlyExit> {
        let [mut actions, mut actors, mut accounts, mut members] = [const { Vec::new() }; 4];
        let query = self.query(words, |setting| {
            by_keyword! { setting.key;
                "Accounts" => accounts.extend(setting.names()),
                "Action" => actions.extend(setting.names()),
                "Actors" => actors.extend(setting.names()),
                "Users" => members.extend(setting.names()),
                _ => return Err(unknown(setting)),
            }
            Ok(())
        })?;
        let (from, until) =
            (query.from.unwrap_or(Timestamp(0)), query.until.unwrap_or(Timestamp::NEVER));
        let events = self.connection.call(ListTransactions { from, until })?;
        let context = ListingContext::new(self.view.header.clone());
        let mut rows =
            Vec::from_iter(events.into_iter().map(|it| TransactionRow::new(&context, it)));
        let names = |wanted: &[String], own: &[String]| {
            wanted.is_empty() || own.iter().any(|it| passes(wanted, it))
        };
        rows.retain(|row| {
            passes(&actions, &row.action)
                && passes(&actors, &row.actor)
                && names(&accounts, &row.named.accounts)
                && names(&members, &row.named.users)
        });
        self.table(&query, history::TRANSACTION_FORMAT, &history::transaction_columns(), &rows)
    }
}
