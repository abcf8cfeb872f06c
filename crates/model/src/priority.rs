//! What a priority is made of.

use serde::{Deserialize, Serialize};

use crate::{PriorityConfig, TresWeights};

/// The parts of a priority, before the configuration's weights. One whose weight is zero is zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Factors {
    pub age: f64,
    pub association: f64,
    pub fair_share: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
    pub tres: TresWeights,
}

impl Factors {
    /// Each factor's name and its part of the priority.
    pub fn weighted(&self, config: &PriorityConfig) -> [(&'static str, f64); 7] {
        let weights = &config.weights;
        let tres = self.tres.iter().filter_map(|(kind, it)| Some(it * weights.tres.get(kind)?));
        [
            ("age", self.age * f64::from(weights.age)),
            ("association", self.association * f64::from(weights.association)),
            ("fair-share", self.fair_share * f64::from(weights.fair_share)),
            ("job size", self.job_size * f64::from(weights.job_size)),
            ("partition", self.partition * f64::from(weights.partition)),
            ("QOS", self.qos * f64::from(weights.qos)),
            ("TRES", tres.sum()),
        ]
    }
}

/// An association's place in the fair-share tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Its part of the shares of it and its siblings.
    pub shares: f64,
    /// Its part of the cluster's usage.
    pub normalised_usage: f64,
    /// Its part of the usage of it and its siblings.
    pub effective_usage: f64,
    /// `shares` over `effective_usage`. None is infinite.
    pub level: Option<f64>,
    /// A user's rank over the number of users.
    pub fair_share: Option<f64>,
}
