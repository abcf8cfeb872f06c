//! What sprio can say of a job's priority.

use itertools::Itertools;
use slotline_model::Config;
use slotline_protocol::PriorityRow;

use crate::info::fraction;
use crate::table::{Cell, Column, columns};

pub struct Row<'a> {
    pub config: &'a Config,
    /// None on the row of weights.
    pub job: Option<&'a PriorityRow>,
}

#[derive(Clone, Copy)]
enum Factor {
    Age,
    Association,
    FairShare,
    JobSize,
    Partition,
    Qos,
}

impl Row<'_> {
    /// The factor, which is 1 on the row of weights, and its weight.
    fn factor(&self, factor: Factor) -> (f64, u32) {
        let (it, own) = (&self.config.priority.weights, self.job.map(|job| &job.factors));
        let (value, weight) = match factor {
            Factor::Age => (own.map(|own| own.age), it.age),
            Factor::Association => (own.map(|own| own.association), it.association),
            Factor::FairShare => (own.map(|own| own.fair_share), it.fair_share),
            Factor::JobSize => (own.map(|own| own.job_size), it.job_size),
            Factor::Partition => (own.map(|own| own.partition), it.partition),
            Factor::Qos => (own.map(|own| own.qos), it.qos),
        };
        (value.unwrap_or(1.0), weight)
    }

    fn weighted(&self, factor: Factor) -> u64 {
        let (value, weight) = self.factor(factor);
        (value * f64::from(weight)).round() as u64
    }

    fn plain(&self, factor: Factor) -> Cell<'static> {
        match (self.job, self.factor(factor)) {
            (Some(_), (value, _)) => Cell::ranked(format!("{value:.7}"), (value * 1e9) as i64),
            (None, (_, weight)) => weight.into(),
        }
    }

    fn tres(&self, weighted: bool) -> String {
        let Some(job) = self.job else {
            let stated = self.config.origin.stated.iter().find(|it| it.0 == "PriorityWeightTRES");
            return stated.map(|it| it.1.clone()).unwrap_or_default();
        };
        let weights = &self.config.priority.weights.tres;
        let parts = job
            .factors
            .tres
            .iter()
            .filter_map(|(kind, &value)| Some((kind, value, weights.get(kind)?)));
        let item = |(kind, value, weight): (_, f64, &f64)| match weighted {
            true => format!("{kind}={:.0}", value * weight),
            false => format!("{kind}={value:.2}"),
        };
        parts.filter(|(_, value, _)| *value > 0.0).map(item).join(",")
    }
}

pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    use Factor::*;
    columns! { r: Row<'a>;
        "JOBID" % 'i' => Cell::or(r.job.map(|it| it.job.id.0), "Weights");
        "PARTITION" % 'r' => r.job.map(|it| &it.partition);
        "USER" % 'u' => r.job.map(|it| &it.job.owner.name);
        "ACCOUNT" % 'o' => r.job.map(|it| &it.job.ask.account);
        "QOSNAME" % 'n' => r.job.map(|it| &it.job.ask.qos);
        "CLUSTER" % 'c' => &r.config.cluster_name;
        "PRIORITY" % 'Y' => r.job.map(|it| it.priority);
        "PRIORITY" % 'y'
            => r.job.map(|it| Cell::ranked(format!("{:.14}", fraction(it.priority)), it.priority));
        "SITE" % 'S' => r.job.map_or(1, |it| it.job.ask.site_factor);
        "NICE" % 'N' => r.job.map(|it| it.job.ask.nice);
        "AGE" % 'A' => r.weighted(Age);
        "AGE" % 'a' => r.plain(Age);
        "ASSOC" % 'B' => r.weighted(Association);
        "ASSOC" % 'b' => r.plain(Association);
        "FAIRSHARE" % 'F' => r.weighted(FairShare);
        "FAIRSHARE" % 'f' => r.plain(FairShare);
        "JOBSIZE" % 'J' => r.weighted(JobSize);
        "JOBSIZE" % 'j' => r.plain(JobSize);
        "PARTITION" % 'P' => r.weighted(Partition);
        "PARTITION" % 'p' => r.plain(Partition);
        "QOS" % 'Q' => r.weighted(Qos);
        "QOS" % 'q' => r.plain(Qos);
        "TRES" % 'T' => r.tres(true);
        "TRES" % 't' => r.tres(false);
    }
}
