use slotline_model::Reason;
use slotline_scheduler::{Lengths, forecast};

use crate::lab::{Lab, job, minute};

#[test]
fn components_wait_for_each_other_and_keep_their_slots() {
    let mut lab = Lab::new("NodeName=n1");
    lab.submit(job("busy").cpus(2).minutes(60));
    lab.submit_together([job("one").minutes(10), job("two").cpus(3).minutes(10)]);
    lab.submit_each([job("long").minutes(61), job("short").minutes(60)]);
    assert_eq!(lab.running(), "busy short");
    assert_eq!(["one", "two", "long"].map(|it| lab.start(it)), [60, 60, 70].map(Some));
    assert_eq!(lab.reason("one"), Reason::Resources);
    assert_eq!(lab.diagnosis("one").outlook.slot.unwrap().start.at, minute(60));

    let cluster = &lab.virtual_cluster;
    let Ok(expected) = forecast(cluster.state(), cluster.queue(), &[], Lengths::Limits);
    let starts = Vec::from_iter(expected[2..].iter().map(|it| it.slot.start.at));
    assert_eq!(starts, [60, 60, 70].map(minute));
}

#[test]
fn the_component_with_least_choice_is_placed_first() {
    let mut lab = Lab::new("NodeName=n[1-2]");
    lab.submit_together([job("any"), job("picky").cpus(4).on("n1")]);
    assert_eq!((&*lab.nodes("any"), &*lab.nodes("picky")), ("n2", "n1"));
}

#[test]
fn components_that_never_fit_together_hold_nothing() {
    let mut lab = Lab::new("NodeName=n1");
    lab.submit_together([job("one").cpus(3), job("two").cpus(3)]);
    lab.submit(job("later").cpus(4));
    assert_eq!((&*lab.running(), &*lab.planned()), ("later", ""));
}
