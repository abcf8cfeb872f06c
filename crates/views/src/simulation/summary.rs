//! The reports side by side, as rows of text for the terminal and the page alike.

use itertools::Itertools;
use slotline_model::Seconds;
use slotline_simulator::{Figures, Summary};

use crate::phrases::{self, count};

/// How many users the terminal lists.
const USERS: usize = 15;

type Measure<T> = (&'static str, fn(&T) -> String);

const OVERALL: [Measure<Summary>; 16] = [
    ("CPUs", |it| it.cpus.to_string()),
    ("Utilisation", |it| format!("{:.1}%", it.utilisation * 100.0)),
    ("First arrival to last end", |it| length(it.makespan as f64)),
    ("Mean wait", |it| length(it.overall.mean_wait)),
    ("Median wait", |it| length(it.overall.median_wait as f64)),
    ("95th percentile wait", |it| length(it.overall.p95_wait as f64)),
    ("99th percentile wait", |it| length(it.overall.p99_wait as f64)),
    ("Longest wait", |it| length(it.overall.max_wait as f64)),
    ("Mean bounded slowdown", |it| format!("{:.1}", it.overall.mean_bounded_slowdown)),
    ("95th percentile slowdown", |it| format!("{:.1}", it.overall.p95_bounded_slowdown)),
    ("Predicted start: median error", |it| length(it.predicted_starts.median_error as f64)),
    ("  95th percentile error", |it| length(it.predicted_starts.p95_error as f64)),
    ("  Started later than that", |it| share(it.predicted_starts.late, it.predicted_starts.jobs)),
    ("  None could be given", |it| share(it.predicted_starts.unknown, it.predicted_starts.jobs)),
    ("Preemptions", |it| it.preemptions.to_string()),
    ("Never started", |it| it.never_started.to_string()),
];

const BY_USER: [Measure<Figures>; 5] = [
    ("Jobs", |it| it.jobs.to_string()),
    ("CPU hours", |it| format!("{:.0}", it.cpu_hours)),
    ("Mean wait", |it| length(it.mean_wait)),
    ("95th percentile", |it| length(it.p95_wait as f64)),
    ("Slowdown", |it| format!("{:.1}", it.mean_bounded_slowdown)),
];

pub fn text(reports: &[Summary]) -> String {
    let (all, rows) = (users(reports).len(), by_user(reports, USERS));
    let rest = (all > USERS).then(|| {
        format!("\nAnd {} who used less, which --json and --html list.", count(all - USERS, "user"))
    });
    let names = rows[0].len() - BY_USER.len();
    format!(
        "{}\n\n{}{}",
        phrases::table(overall(reports), 1),
        phrases::table(rows, names),
        rest.unwrap_or_default()
    )
}

/// A header, then a row for each measure.
pub(super) fn overall(reports: &[Summary]) -> Vec<Vec<String>> {
    let measures =
        [("", (|it| it.name.clone()) as fn(&Summary) -> String)].into_iter().chain(OVERALL);
    measures
        .map(|(name, value)| [name.into()].into_iter().chain(reports.iter().map(value)).collect())
        .collect()
}

/// A header, then a row for each of the heaviest users under each policy.
pub(super) fn by_user(reports: &[Summary], most: usize) -> Vec<Vec<String>> {
    let row = |user: &str, policy: &str, figures: Vec<String>| {
        [user.into()]
            .into_iter()
            .chain((reports.len() > 1).then(|| policy.into()))
            .chain(figures)
            .collect()
    };
    let mut rows = vec![row("User", "Policy", BY_USER.iter().map(|it| it.0.into()).collect())];
    for user in users(reports).into_iter().take(most) {
        for (index, report) in reports.iter().enumerate() {
            let figures =
                BY_USER.iter().map(|(_, value)| report.users.get(user).map_or("-".into(), value));
            rows.push(row(if index == 0 { user } else { "" }, &report.name, figures.collect()));
        }
    }
    rows
}

/// The heaviest first.
fn users(reports: &[Summary]) -> Vec<&String> {
    let all = reports.iter().flat_map(|report| &report.users);
    all.sorted_by(|a, b| b.1.cpu_hours.total_cmp(&a.1.cpu_hours))
        .map(|(user, _)| user)
        .unique()
        .collect()
}

pub(super) fn length(seconds: f64) -> String {
    phrases::length(Seconds(seconds.round() as i64))
}

fn share(some: usize, all: usize) -> String {
    format!("{:.0}%", 100.0 * some as f64 / all.max(1) as f64)
}
