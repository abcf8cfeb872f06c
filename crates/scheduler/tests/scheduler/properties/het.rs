//! Heterogeneous jobs among ordinary ones.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;

use super::seeded;
use crate::lab::{Lab, job};

proptest! {
    #![proptest_config(seeded())]

    /// Each component has tasks, a limit and a length. Any three fit the cluster together.
    #[test]
    fn all_run_and_components_start_at_one_time(
        jobs in vec(vec((1..4_u32, 1..20_i64, 1..20_i64), 1..4), 1..8),
    ) {
        let mut lab = Lab::new("NodeName=n[1-3]");
        for (components, number) in jobs.iter().zip(1..) {
            lab.submit_together(components.iter().map(|&(tasks, limit, length)| {
                job(&format!("job{number}")).tasks(tasks).minutes(limit).lasting(length)
            }));
            lab.run_until(number);
        }
        lab.run_until(1000);
        let ended = &lab.virtual_cluster.ended;
        assert_eq!(ended.len(), jobs.concat().len());
        assert_eq!(ended.iter().unique_by(|it| (&it.name, it.started())).count(), jobs.len());
    }
}
