//! One request, from a caller whom the system has vouched for, to its durable answer.

use std::path::Path;

use slotline_model::{Cluster, Identity, Origin, Uid};
use slotline_runtime::bell::Bell;
use slotline_runtime::users;
use slotline_store::Store;

use super::{Folder, Location, Role, Settings, Site};
use crate::ledger::{Caller, Error, Ledger, Result};
use slotline_protocol::{Refusal, Request, Response};

/// A cluster whose store this process may open.
pub struct Service {
    site: Site,
    settings: Settings,
    /// Warnings about the configuration.
    pub(super) notices: Vec<String>,
}

pub struct Answer {
    pub response: Response,
    /// Rings when a job that was submitted as awaited starts or ends.
    pub bell: Option<Bell>,
}

/// What a request can turn out to need first. Each may be slow, so none is done in a transaction.
enum Need {
    Reload(Origin),
    Groups,
    /// A reader has found the state behind the times.
    Care,
}

/// A request on its way, with what has been prepared for it.
struct Errand {
    caller: Caller,
    request: Request,
    reloaded: bool,
    knows_groups: bool,
    cared: bool,
    edited: bool,
}

impl Service {
    pub fn open(folder: Folder, settings: Settings) -> std::result::Result<Self, Refusal> {
        let site = Site::open(folder.clone(), Role::Command);
        let site = site.map_err(|error| Site::explain(&folder, error.into()))?;
        Ok(Self { site, settings, notices: Vec::new() })
    }

    /// The personal cluster or, for root, the shared one.
    pub fn local() -> std::result::Result<Self, Refusal> {
        let (folder, settings) = match Location::find()? {
            Location::Personal(folder, settings) => (folder, settings),
            Location::Shared(socket) if users::current_uid() == Uid::ROOT => {
                Location::behind(&socket)?
            }
            Location::Shared(_) => {
                return Err(Refusal::Fault("only root may open a shared cluster's store".into()));
            }
        };
        Self::open(folder, settings)
    }

    pub fn folder(&self) -> &Folder {
        &self.site.folder
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Writes a consistent copy of the store to a new file.
    pub fn back_up(&self, file: &Path) -> std::result::Result<(), Refusal> {
        self.with_store(|store| store.copy_to(file))
    }

    /// What SQLite finds wrong with the store.
    pub fn store_problems(&self) -> std::result::Result<Vec<String>, Refusal> {
        self.with_store(Store::problems)
    }

    pub(super) fn execute(
        &mut self,
        identity: Identity,
        request: Request,
    ) -> std::result::Result<Answer, Refusal> {
        let owns_cluster = [Uid::ROOT, users::current_uid()].contains(&identity.uid);
        let caller = Caller { identity, groups: Vec::new(), owns_cluster };
        let (reloaded, knows_groups, cared, edited) = Default::default();
        let errand = Errand { caller, request, reloaded, knows_groups, cared, edited };
        self.run(errand).map_err(|error| Site::explain(self.folder(), error))
    }

    fn run(&mut self, mut errand: Errand) -> Result<Answer> {
        let mut set_up = false;
        loop {
            let outcome = match errand.request.writes() {
                true => self.site.write(|ledger| self.attempt(ledger, &mut errand)),
                false => self.site.read(|ledger| self.attempt(ledger, &mut errand)),
            };
            match outcome {
                Ok(Ok(answer)) => return self.conclude(&errand, answer),
                Ok(Err(need)) => self.prepare(need, &mut errand)?,
                Err(Error::Store(slotline_store::Error::NotSetUp)) if !set_up => {
                    let config = self.load(&Origin::default())?;
                    self.site.set_up(config, &users::current())?;
                    set_up = true;
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn attempt(
        &self,
        ledger: &mut Ledger,
        errand: &mut Errand,
    ) -> Result<std::result::Result<Answer, Need>> {
        let (origin, reads) = (&ledger.cluster().config.origin, !errand.request.writes());
        errand.edited = !errand.reloaded && !self.settings.matches(origin);
        if errand.edited && !ledger.has_live_jobs()? {
            return Ok(Err(Need::Reload(origin.clone())));
        }
        if !errand.knows_groups && names_groups(ledger.cluster(), &errand.request) {
            return Ok(Err(Need::Groups));
        }
        if reads && !errand.cared && self.site.needs_care(ledger)? {
            return Ok(Err(Need::Care));
        }
        let response = ledger.answer(&errand.caller, errand.request.clone())?;
        if reads && !errand.cared && ledger.is_stale() {
            return Ok(Err(Need::Care));
        }
        let bell = match &response {
            Response::Submit(it) if it.job.details.awaited => {
                Some(Bell::listen(&self.folder().waiter(it.job.array_id()))?)
            }
            _ => None,
        };
        Ok(Ok(Answer { response, bell }))
    }

    fn prepare(&mut self, need: Need, errand: &mut Errand) -> Result<()> {
        match need {
            Need::Reload(origin) => {
                self.reload(&origin)?;
                errand.reloaded = true;
            }
            Need::Groups => {
                let groups = users::groups(&errand.caller.identity);
                errand.caller.groups = groups.into_iter().map(users::group_name).collect();
                errand.knows_groups = true;
            }
            Need::Care => {
                // On a full disk the queue can still be read as it stands.
                let _ = self.site.write(|ledger| ledger.touch());
                errand.cared = true;
            }
        }
        Ok(())
    }

    /// The ledger has only authorised a reload: files are not its to read.
    fn conclude(&mut self, errand: &Errand, answer: Answer) -> Result<Answer> {
        let origin = || self.site.read(|ledger| Ok(ledger.cluster().config.origin.clone()));
        match (&errand.request, self.settings.file()) {
            (Request::Reconfigure(_), _) if !errand.reloaded => self.reload(&origin()?)?,
            (_, Some(file)) if errand.edited && errand.caller.owns_cluster => self.notices.push(
                format!("{} has changed: scontrol reconfigure puts it in force", file.display()),
            ),
            _ => {}
        }
        Ok(answer)
    }

    fn reload(&mut self, in_force: &Origin) -> Result<()> {
        let config = self.load(in_force)?;
        self.site.write(|ledger| ledger.reconfigure(config))
    }

    fn load(&mut self, in_force: &Origin) -> Result<slotline_model::Config> {
        let loaded = self.settings.load(in_force)?;
        self.notices.extend(loaded.warnings.iter().map(ToString::to_string));
        Ok(loaded.config)
    }

    fn with_store<T>(
        &self,
        act: impl FnOnce(&Store) -> slotline_store::Result<T>,
    ) -> std::result::Result<T, Refusal> {
        let result = self.site.store().and_then(|store| Ok(act(store)?));
        result.map_err(|error| Site::explain(self.folder(), error))
    }
}

/// Whether the caller's groups can matter. Looking them up may cross the network.
fn names_groups(cluster: &Cluster, request: &Request) -> bool {
    matches!(request, Request::EditReservation(_))
        || cluster.config.partitions.iter().any(|it| !it.allow_groups.is_empty())
        || cluster.reservations.iter().any(|it| !it.groups.is_empty())
}
