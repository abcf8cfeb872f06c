//! A command's link to its cluster.

use slotline_controller::host::Client;
use slotline_protocol::{Call, DescribeCluster, Refusal};
use slotline_syntax::items;

use crate::program::{self, Stop};
use crate::wording;

pub struct Link {
    pub client: Client,
}

impl Link {
    /// `clusters` is the value of `-M`, which must name this cluster or be `all`.
    pub fn open(clusters: Option<&str>) -> Result<Self, Stop> {
        let mut link = Self { client: Client::connect()? };
        let Some(list) = clusters.filter(|list| !["all", "-1"].contains(list)) else {
            return Ok(link);
        };
        let ours = link.call(DescribeCluster)?.backdrop.config.cluster_name;
        match items(list).find(|name| !name.eq_ignore_ascii_case(&ours)) {
            None => Ok(link),
            Some(name) => Err(Stop::error(format_args!(
                "No cluster '{name}' known by database.\n\
                 This one is '{ours}'. Another is named alone, and must be in clusters.conf."
            ))),
        }
    }

    pub fn call<C: Call>(&mut self, call: C) -> Result<C::Reply, Refusal> {
        let reply = self.client.call(call);
        self.client.notices().iter().for_each(program::hint);
        reply
    }
}

/// For a refusal that the command has no words of its own for.
impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::error(wording::refusal(&refusal))
    }
}
