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
    pub(super) admits_only_listed: bool,
}

impl InForce {
    pub(super) fn of(tx: &Transaction) -> Result<Self> {
        let cluster = tx.cluster();
        let origin = cluster.config.origin.clone();
        let detected = cluster.config.nodes.first().filter(|_| host_of(&origin).is_some());
        let renamed = detected.filter(|node| node.name != host::short_hostname());
        // Jobs, drains and reservations all refer to it by name.
        let is_named = renamed.is_some()
            && (!cluster.outages.is_empty()
                || !cluster.reservations.is_empty()
                || tx.store.has_live_jobs()?);
        let node_name = renamed.filter(|_| is_named).map(|node| node.name.clone());
        Ok(Self { origin, node_name, admits_only_listed: cluster.config.enforce.associations })
    }

    fn host(&self) -> DetectedHost {
        DetectedHost::find(self.node_name.as_deref())
    }
}

/// The fingerprint of the host, if the node was detected.
fn host_of(origin: &Origin) -> Option<&String> {
    origin.host.as_ref().or(origin.file.is_none().then_some(&origin.fingerprint))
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
        // A container that a job has started sees only that job's part of the host.
        let in_job = || std::env::var_os("SLURM_JOB_ID").is_some() && self.names_state;
        let same_host = |known: &String| in_job() || in_force.host().fingerprint() == *known;
        self.remembered(&in_force.origin).is_some()
            || (self.follows_host(in_force) && host_of(&in_force.origin).is_none_or(same_host))
    }

    /// Whether the file is as it was, so that only the host can have changed. That is followed at
    /// once: nobody is half-way through editing it.
    pub(super) fn follows_host(&self, InForce { origin, .. }: &InForce) -> bool {
        match &self.file {
            Some((_, Ok(source))) => {
                source.fingerprint() == origin.fingerprint
                    && source.defines_nodes() == origin.host.is_none()
            }
            Some((_, Err(_))) => false,
            None => origin.file.is_none(),
        }
    }

    pub(super) fn load(&self, in_force: &InForce) -> std::result::Result<Loaded, Refusal> {
        let remembered = self.remembered(&in_force.origin).map(Source::read);
        let file = remembered.as_ref().or(self.file.as_ref().map(|(_, source)| source));
        let loaded = match file.map(|read| read.as_ref()).transpose().map_err(refusal)? {
            Some(source) if source.defines_nodes() => source.load(host::now()),
            addition => in_force.host().load(addition, host::now()),
        };
        loaded.map_err(|problem| refusal(&problem))
    }

    /// Where the state was named and the file was not, as inside a job, the store knows best.
    fn remembered<'o>(&self, origin: &'o Origin) -> Option<&'o Path> {
        let defers = self.names_state && !self.names_file;
        origin.file.as_deref().map(Path::new).filter(|path| defers && path.exists())
    }
}
