//! Where the configuration comes from: a file, or this host itself.
//!
//! The configuration in force is in the store. An edit takes effect at `scontrol reconfigure`, or by
//! itself once no job is live. Until then a mistake in the file troubles nobody.

use std::path::{Path, PathBuf};

use slotline_model::Origin;
use slotline_protocol::Refusal;
use slotline_runtime::host;
use slotline_store::Store;
use slotline_syntax::conf::{Loaded, Problem, Source};

use super::detected::DetectedHost;
use crate::{Result, Transaction};

pub struct Settings {
    file: Option<(PathBuf, std::result::Result<Source, Problem>)>,
    names_file: bool,
    names_state: bool,
}

/// What loading a configuration needs to know of the one in force.
#[derive(Default)]
pub(super) struct InForce {
    origin: Origin,
    /// The detected node's, where it must outlast a renaming of the host.
    node_name: Option<String>,
}

impl InForce {
    pub(super) fn of(tx: &Transaction) -> Result<Self> {
        let cluster = tx.cluster();
        let origin = cluster.config.origin.clone();
        let detected = cluster.config.nodes.first().filter(|_| origin.file.is_none());
        let renamed = detected.filter(|node| node.name != host::short_hostname());
        // Jobs, drains and reservations all refer to it by name.
        let is_named = renamed.is_some()
            && (!cluster.outages.is_empty()
                || !cluster.reservations.is_empty()
                || tx.store.has_live_jobs()?);
        Ok(Self { origin, node_name: renamed.filter(|_| is_named).map(|node| node.name.clone()) })
    }
}

/// Made absolute, since jobs and supervisors work in other folders. An empty variable is unset.
pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

fn refusal(problem: &Problem) -> Refusal {
    Refusal::BadSetting(problem.to_string())
}

impl Settings {
    /// A file that was `named` must exist, and the `usual` one need not.
    pub(super) fn find(named: Option<PathBuf>, usual: Option<PathBuf>) -> Self {
        let (names_file, names_state) = (named.is_some(), path_in("SLOTLINE_STATE").is_some());
        let path = named.or(usual.filter(|path| path.exists()));
        let file = path.map(|path| (path.clone(), Source::read(&path)));
        Self { file, names_file, names_state }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// A relative one is taken from the file's folder.
    pub(super) fn state_location(&self) -> Option<PathBuf> {
        let (path, source) = self.file.as_ref()?;
        let location = match source {
            Ok(source) => source.state_location()?.to_owned(),
            Err(_) => Source::state_location_in(path)?,
        };
        Some(path.parent()?.join(location))
    }

    /// Refuses a file that cannot be read, unless a cluster exists that can do without it.
    pub(super) fn check_for_new_cluster(&self, state: &Path) -> std::result::Result<(), Refusal> {
        match &self.file {
            Some((_, Err(problem))) if Store::last_written(state).is_none() => {
                Err(refusal(problem))
            }
            _ => Ok(()),
        }
    }

    /// A file that was named and cannot be read may have meant another cluster than this.
    pub(super) fn check_is_for(&self, in_force: &InForce) -> std::result::Result<(), Refusal> {
        let is_in_force = in_force.origin.file.as_deref().map(Path::new) == self.file();
        match &self.file {
            Some((_, Err(problem))) if self.names_file && !self.names_state && !is_in_force => {
                Err(refusal(problem))
            }
            _ => Ok(()),
        }
    }

    /// Whether loading again would give what is in force.
    pub(super) fn matches(&self, in_force: &InForce) -> bool {
        let InForce { origin, node_name } = in_force;
        match &self.file {
            _ if self.remembered(origin).is_some() => true,
            Some((_, source)) => {
                source.as_ref().is_ok_and(|it| it.fingerprint() == origin.fingerprint)
            }
            None if origin.file.is_some() => false,
            // A container that a job has started sees only that job's part of the host.
            None if std::env::var_os("SLURM_JOB_ID").is_some() && self.names_state => true,
            None => DetectedHost::find(node_name.as_deref()).fingerprint() == origin.fingerprint,
        }
    }

    /// Whether both what is in force and what would be loaded come from the host itself. That is
    /// followed at once: nobody is half-way through editing it.
    pub(super) fn follows_host(&self, in_force: &InForce) -> bool {
        self.file.is_none() && in_force.origin.file.is_none()
    }

    pub(super) fn load(&self, in_force: &InForce) -> std::result::Result<Loaded, Refusal> {
        let now = host::now();
        let loaded = match (self.remembered(&in_force.origin), &self.file) {
            (Some(path), _) => Source::read(path).and_then(|it| it.load(now)),
            (None, Some((_, source))) => source.as_ref().map_err(refusal)?.load(now),
            (None, None) => DetectedHost::find(in_force.node_name.as_deref()).load(now),
        };
        loaded.map_err(|problem| refusal(&problem))
    }

    /// Where the state was named and the file was not, as inside a job, the store knows best.
    fn remembered<'o>(&self, origin: &'o Origin) -> Option<&'o Path> {
        let defers = self.names_state && !self.names_file;
        origin.file.as_deref().map(Path::new).filter(|path| defers && path.exists())
    }
}
