use slotline_model::ReservationFlag::{Daily, Flex, Magnetic, Maintenance};
use slotline_model::{Outcome, Reason};

use crate::lab::{Lab, job, minute};

#[test]
fn only_jobs_that_end_before_maintenance_start() {
    let mut lab = Lab::new("NodeName=n1");
    lab.reserve("repairs", "n1", (60, 120), &[Maintenance]);
    lab.submit_each([job("long").minutes(61), job("short").minutes(60)]);
    assert_eq!((&*lab.running(), lab.reason("long")), ("short", Reason::Maintenance));
    lab.run_until(200);
    assert_eq!(lab.start("long"), Some(120));
}

#[test]
fn a_job_waits_for_its_reservation_and_ends_with_it() {
    let mut lab = Lab::new("NodeName=n[1-2]");
    lab.reserve("course", "n2", (30, 90), &[]);
    lab.submit(job("student").reservation("course").minutes(600));
    assert_eq!((lab.reason("student"), &*lab.nodes("student")), (Reason::Reservation, "n2"));
    lab.run_until(200);
    let student = lab.find("student");
    assert_eq!((lab.start("student"), student.ended), (Some(30), Some(minute(90))));
    assert_eq!(student.state.outcome(), Some(Outcome::Timeout));
}

#[test]
fn a_daily_reservation_leaves_gaps_that_a_long_job_never_fits() {
    let mut lab = Lab::new("NodeName=n1");
    lab.reserve("nightly", "n1", (600, 720), &[Daily]);
    lab.submit_each([job("fits").minutes(1320), job("too long").minutes(1321)]);
    assert_eq!((lab.start("fits"), lab.reason("too long")), (Some(720), Reason::NodesReserved));
    assert_eq!(lab.start("too long"), None);
}

#[test]
fn a_flexible_reservations_jobs_spill_out_of_it() {
    let mut lab = Lab::new("NodeName=n[1-2]");
    lab.reserve("soft", "n2", (0, 60), &[Flex]);
    lab.submit_each(["a", "b"].map(|name| job(name).reservation("soft").cpus(4).minutes(100)));
    assert_eq!([lab.nodes("a"), lab.nodes("b")], ["n2", "n1"]);
}

#[test]
fn a_magnetic_reservation_draws_in_the_jobs_that_end_within_it() {
    let mut lab = Lab::new("NodeName=n[1-2]");
    lab.reserve("magnet", "n2", (0, 60), &[Magnetic]);
    lab.submit_each([job("long").minutes(61), job("short").minutes(60)]);
    assert_eq!([lab.nodes("long"), lab.nodes("short")], ["n1", "n2"]);
    assert_eq!(lab.find("short").reservation(), Some("magnet"));
}
