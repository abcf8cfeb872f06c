//! What a job's owner asked for, before any default was filled in.

use crate::{Ask, Memory, Seconds, Shape, TimeLimit, Tres, sparse};

sparse! {
    /// As it was submitted, with the changes that `scontrol update` has made since. Admission
    /// starts from this every time, so a default is never mistaken for the user's choice.
    pub struct JobRequest {
        pub partitions: Vec<String>,
        pub account: Option<String>,
        pub qos: Option<String>,
        pub reservation: Option<String>,
        pub shape: Shape,
        pub memory: Option<Memory>,
        pub time_limit: Option<TimeLimit>,
        pub time_min: Option<Seconds>,
    }
}

/// The request that leaves nothing to a default.
impl From<Ask> for JobRequest {
    fn from(ask: Ask) -> Self {
        Self {
            qos: Some(ask.qos_list().into()),
            partitions: ask.partitions,
            account: ask.account,
            reservation: ask.reservation,
            shape: ask.shape,
            memory: Some(ask.memory),
            time_limit: Some(ask.time_limit),
            time_min: ask.time_min,
        }
    }
}

sparse! {
    /// What a request comes to under one partition's defaults and limits.
    #[derive(Eq, Hash)]
    pub struct PartitionAsk {
        pub partition: String,
        pub shape: Shape,
        pub memory: Memory,
        pub time_limit: TimeLimit,
        /// The least that the rest comes to there.
        pub requested: Tres,
    }
}
