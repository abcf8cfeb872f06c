//! How long a pass takes on 1,628 nodes: `cargo bench -p slotline-scheduler`.

#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/scheduler/lab/mod.rs"]
mod lab;

use std::hint::black_box;
use std::time::Instant;

use slotline_scheduler::{decide, plan};

/// The median of 21 runs, in milliseconds.
fn time<T>(work: impl Fn() -> T) -> f64 {
    let once = |_| {
        let began = Instant::now();
        black_box(work());
        began.elapsed()
    };
    let mut times: [_; 21] = std::array::from_fn(once);
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

fn main() {
    println!("Milliseconds, and their ratio to the first row's.");
    let titles = ["pass after an end", "pass to backfill", "the whole plan"];
    println!("pending{}", titles.map(|title| format!("{title:>20}")).concat());
    let mut first = None;
    for pending in [10, 1000, 100_000] {
        let mut lab = lab::full_size::crowded(pending);
        lab.virtual_cluster.advance(lab.virtual_cluster.next_event().unwrap()).unwrap();
        // A small job at the very end can start only once all the slots before it are known.
        let mut deep = lab.clone();
        deep.enqueue(lab::job("small").partition("debug").minutes(1));
        let times = [
            time(|| decide(lab.virtual_cluster.state(), lab.virtual_cluster.queue())),
            time(|| decide(deep.virtual_cluster.state(), deep.virtual_cluster.queue())),
            time(|| plan(lab.virtual_cluster.state(), lab.virtual_cluster.queue())),
        ];
        let cells = times.iter().zip(*first.get_or_insert(times));
        let cells = cells.map(|(time, first)| format!("{time:>12.2} {:>6.1}×", time / first));
        println!("{pending:>7}{}", cells.collect::<String>());
    }
}
