//! The GPUs as a table.

use slotline_model::Mebibytes;
use slotline_syntax::hostlist;

use super::{Gpus, Holder, Row};
use crate::phrases::{self, memory, printable};

const TITLES: [&str; 7] = ["GPU", "NODE", "TYPE", "STATE", "USE", "MEMORY", "WHO"];

impl Gpus {
    /// A line for each holder and each outsider, and then the host's faults.
    pub fn text(&self) -> String {
        let rows =
            [TITLES.map(String::from).to_vec()].into_iter().chain(self.rows.iter().flat_map(lines));
        let table = match self.rows.is_empty() {
            true => "The cluster has no GPUs.".into(),
            false => phrases::table(rows, TITLES.len()),
        };
        self.faults.iter().fold(table, |text, fault| format!("{text}\n{}", printable(fault)))
    }
}

fn lines(row: &Row) -> Vec<Vec<String>> {
    let size = |it: Option<Mebibytes>| it.map(|it| memory(it.0));
    let sizes = [row.load.memory, row.card.as_ref().and_then(|card| card.memory)].map(size);
    let first = vec![
        row.index.to_string(),
        hostlist::fold(&row.nodes),
        row.kind.clone().unwrap_or("-".into()),
        row.state().into(),
        row.load.percent.map_or("-".into(), |it| format!("{it}%")),
        match sizes {
            [Some(used), Some(all)] => format!("{used}/{all}"),
            [_, all] => all.unwrap_or("-".into()),
        },
    ];
    let outsiders =
        row.outsiders.iter().map(|it| format!("outside the queue: {}", phrases::gpu_process(it)));
    let causes = row.fault.iter().chain(&row.drain).cloned();
    let mut who = causes.chain(row.holders.iter().map(holder)).chain(outsiders);
    let mut lines = vec![[first, vec![who.next().unwrap_or_default()]].concat()];
    lines.extend(who.map(|it| [vec![String::new(); TITLES.len() - 1], vec![it]].concat()));
    lines
}

fn holder(it: &Holder) -> String {
    let shares = it.grant.shares.as_ref().map(|name| format!(", {name}:{}", it.grant.count));
    let idle = if it.idle { ", not using it" } else { "" };
    format!("{}{}{idle}", phrases::job(it.job.as_ref()), shares.unwrap_or_default())
}
