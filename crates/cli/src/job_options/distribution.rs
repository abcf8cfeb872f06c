//! `--distribution`, and the list of hosts that `arbitrary` follows.

use slotline_formats::exit::EarlyExit;
use slotline_formats::{invocation, stderr};
use slotline_model::NodeDistribution;
use slotline_syntax::{binding, hostlist};

use super::options::JobOptions;
use super::value::Given;

impl JobOptions {
    pub(super) fn distribute(&mut self, given: &Given) -> Result<(), EarlyExit> {
        let text = given.raw().to_string().to_lowercase();
        let size = invocation::variable("SLURM_DIST_PLANESIZE").and_then(|it| it.parse().ok());
        let read =
            binding::parse_distribution(&text, size).inspect_err(|cause| stderr::hint(cause));
        self.distribution = read.map_err(|_| given.invalid())?;
        self.request.shape.socket_distribution = self.distribution.sockets;
        let text = match self.distribution.nodes {
            NodeDistribution::Plane(size) => {
                self.echo("SLURM_DIST_PLANESIZE", size);
                "plane".into()
            }
            _ => text,
        };
        self.echoes.insert("SLURM_DISTRIBUTION", text.into());
        Ok(())
    }

    /// Once all options have been read. With no list, `arbitrary` is `block`.
    pub(super) fn list_hosts(&mut self) -> Result<(), EarlyExit> {
        if self.distribution.nodes != NodeDistribution::Arbitrary {
            return Ok(());
        }
        if let (None, Some(file)) =
            (&self.unparsed.required, invocation::variable("SLURM_HOSTFILE"))
        {
            let named = self
                .given("distribution")
                .map(|it| Given { value: Some(file.into()), ..it.clone() });
            self.unparsed.required = named.map(|it| it.file_text()).transpose()?;
        }
        let Some(list) = &self.unparsed.required else {
            self.distribution.nodes = NodeDistribution::Block;
            return Ok(());
        };
        let mut hosts = hostlist::expand(list).map_err(EarlyExit::error)?;
        // A job's count of tasks, which a step inherits, gives way to the list.
        let tasks = self.request.shape.tasks.filter(|_| !self.is_inherited("ntasks"));
        let tasks = tasks.map_or(hosts.len(), |tasks| tasks as usize);
        if tasks > hosts.len() || tasks == 0 {
            return Err(EarlyExit::error(format_args!(
                "--distribution=arbitrary needs a node for each task, and {} are listed for {tasks}",
                hosts.len()
            )));
        }
        hosts.truncate(tasks);
        (self.request.shape.tasks, self.unparsed.required) =
            (Some(tasks as u32), Some(hosts.join(",")));
        self.node_of_task = hosts;
        Ok(())
    }
}
