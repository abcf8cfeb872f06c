//! One request, from a caller whom the system has vouched for, to its durable answer.

use std::path::Path;

use itertools::Itertools;
use slotline_model::{Cluster, Identity, JobId, Uid};
use slotline_protocol::{Action, Refusal, Request, Response};
use slotline_runtime::errors::OrLog;
use slotline_runtime::wake_pipe::WakePipe;
use slotline_runtime::{cpus, host, limits, users};
use slotline_scheduler::JobPolicy;
use slotline_store::Store;

use super::controller::Controller;
use super::gpu_probe::GpuProbe;
use super::job_submit::JobSubmit;
use super::lineage::{self, Role};
use super::location::Location;
use super::restore::{self, Restored};
use super::settings::{InForce, Settings};
use super::state_dir::StateDir;
use crate::gpus::{self, Probed, Uuids};
use crate::jobs::deferral;
use crate::{Caller, Error, Result, Transaction, config, cpu_ids, requests, scheduling};

/// The umask for all that is made in the state folder, whatever the user's own is.
const UMASK: u32 = 0o066;

/// A cluster whose store this process may open.
pub struct Service {
    controller: Controller,
    settings: Settings,
    /// Warnings about the configuration.
    pub(super) notices: Vec<String>,
    /// What job_submit.lua has said to the caller.
    pub(super) messages: Vec<String>,
    has_answered: bool,
}

pub(super) struct Answer {
    pub response: Response,
    /// Readable when a job that was submitted as awaited starts or ends.
    pub wake_pipe: Option<WakePipe>,
    hint: Option<&'static str>,
}

/// What a request can turn out to need first. Each may be slow, so none is done in a transaction.
enum Need {
    /// It is `required` where going on with what is in force would mislead the caller.
    Reload {
        in_force: InForce,
        required: bool,
    },
    Groups,
    JobSubmit(Box<JobSubmit>),
    CpuProbe,
    GpuProbe,
    /// A reader has found the state behind the times.
    Pass,
}

/// A request on its way, with what has been prepared for it.
struct PendingRequest {
    caller: Caller,
    request: Request,
    reloaded: bool,
    knows_groups: bool,
    /// job_submit.lua has seen it.
    vetted: bool,
    passed: bool,
    edited: bool,
    probed_cpus: bool,
    /// It has had its one probe of the GPUs, or can have none.
    probed: bool,
    /// What that found, if it is for the request's own transaction.
    gpus: Option<Probed>,
}

impl Service {
    pub(super) fn open(
        state_dir: StateDir,
        settings: Settings,
    ) -> std::result::Result<Self, Refusal> {
        state_dir.check_owner()?;
        let controller =
            limits::with_umask(UMASK, || Controller::open(state_dir.clone(), Role::Command));
        let controller =
            controller.map_err(|error| Controller::explain(&state_dir, error.into()))?;
        Ok(Self {
            controller,
            settings,
            notices: Vec::new(),
            messages: Vec::new(),
            has_answered: false,
        })
    }

    /// The personal cluster or, for root, the shared one.
    pub fn local() -> std::result::Result<Self, Refusal> {
        let (state_dir, settings) = match Location::find()? {
            Location::Personal(state_dir, settings) => (state_dir, settings),
            Location::Shared(socket) if users::current_uid() == Uid::ROOT => {
                Location::behind(&socket)?
            }
            Location::Shared(_) => {
                return Err(Refusal::Fault("only root may open a shared cluster's store".into()));
            }
        };
        Self::open(state_dir, settings)
    }

    pub fn state_dir(&self) -> &StateDir {
        &self.controller.state_dir
    }

    /// Writes a consistent copy of the store to a new file.
    pub fn back_up(&self, file: &Path) -> std::result::Result<(), Refusal> {
        self.with_store(|store| store.copy_to(file))
    }

    /// Puts a backup in place of the store. Ids go on from `next_id`, if that is given.
    pub fn restore(
        self,
        backup: &Path,
        next_id: Option<JobId>,
    ) -> std::result::Result<Restored, Refusal> {
        limits::with_umask(UMASK, || restore::restore(&self.controller, backup, next_id))
            .map_err(|error| Controller::explain(self.state_dir(), error))
    }

    /// What SQLite finds wrong with the store.
    pub fn store_problems(&self) -> std::result::Result<Vec<String>, Refusal> {
        self.with_store(Store::problems)
    }

    /// For this process's own user, who may read all of their cluster whatever their name is.
    pub(super) fn execute_as_owner(
        &mut self,
        request: Request,
    ) -> std::result::Result<Answer, Refusal> {
        let (uid, gid) = (users::current_uid(), users::current_gid());
        let identity = match users::identity(uid, gid) {
            Err(_) if matches!(request, Request::ListJobs(_) | Request::ListHistory(_)) => {
                Identity { uid, gid, name: uid.to_string() }
            }
            identity => identity?,
        };
        self.execute(identity, request)
    }

    pub(super) fn execute(
        &mut self,
        identity: Identity,
        request: Request,
    ) -> std::result::Result<Answer, Refusal> {
        let owns_cluster = [Uid::ROOT, users::current_uid()].contains(&identity.uid);
        let caller = Caller { identity, groups: Vec::new(), owns_cluster };
        let (reloaded, knows_groups, passed, edited, probed, gpus) = Default::default();
        let pending = PendingRequest {
            caller,
            request,
            reloaded,
            knows_groups,
            passed,
            edited,
            probed_cpus: false,
            vetted: false,
            probed,
            gpus,
        };
        let answer = limits::with_umask(UMASK, || self.run(pending));
        self.has_answered = true;
        answer.map_err(|error| Controller::explain(self.state_dir(), error))
    }

    fn run(&mut self, mut pending: PendingRequest) -> Result<Answer> {
        let mut set_up = false;
        loop {
            let outcome = match pending.request.writes() {
                true => self.controller.write(|tx| self.attempt(tx, &mut pending)),
                false => self.controller.read(|tx| self.attempt(tx, &mut pending)),
            };
            match outcome {
                Ok(Ok(answer)) => return self.conclude(&pending, answer),
                Err(Error::GpusUnprobed) => self.prepare(Need::GpuProbe, &mut pending)?,
                Ok(Err(need)) => self.prepare(need, &mut pending)?,
                Err(Error::Store(slotline_store::Error::NotSetUp)) if !set_up => {
                    self.set_up()?;
                    set_up = true;
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn attempt(
        &self,
        tx: &mut Transaction,
        pending: &mut PendingRequest,
    ) -> Result<std::result::Result<Answer, Need>> {
        let reads = !pending.request.writes();
        if let Some(need) = self.check_settings(tx, pending)? {
            return Ok(Err(need));
        }
        if !pending.knows_groups && names_groups(tx.cluster(), &pending.request) {
            return Ok(Err(Need::Groups));
        }
        if !pending.vetted
            && let Some(script) = JobSubmit::prepare(tx, &pending.caller, &pending.request)?
        {
            return Ok(Err(Need::JobSubmit(Box::new(script))));
        }
        tx.set_by_site = pending.vetted;
        // A boot may number the CPUs anew.
        if !pending.probed_cpus && tx.cluster().config.cpus.boot != host::boot_id() {
            return Ok(Err(Need::CpuProbe));
        }
        if !pending.probed && is_probe_due(tx, &pending.request) {
            return Ok(Err(Need::GpuProbe));
        }
        if reads && !pending.passed && self.controller.needs_pass(tx, None)? {
            return Ok(Err(Need::Pass));
        }
        tx.refuses_to_defer = asks_for_a_start(&pending.request);
        tx.runs_here = tx.refuses_to_defer && std::env::var_os(deferral::RUN_HERE).is_some();
        pending.gpus.iter().try_for_each(|probed| gpus::follow(tx, probed))?;
        // Its own command probes for a job, so that one which can start has started when it returns.
        tx.offers_probe = !pending.probed;
        let response = requests::answer(tx, &pending.caller, pending.request.clone())?;
        if reads && !pending.passed && tx.is_stale() {
            return Ok(Err(Need::Pass));
        }
        let wake_pipe = match &response {
            Response::Submit(it) if it.job.details.awaited => {
                Some(self.state_dir().listen_for(it.job.array_id())?)
            }
            _ => None,
        };
        let hint = no_gpu_hint(tx.cluster(), &response);
        Ok(Ok(Answer { response, wake_pipe, hint }))
    }

    /// Only its owner is stopped by a file that does not load, and only when no job is live.
    fn check_settings(
        &self,
        tx: &Transaction,
        pending: &mut PendingRequest,
    ) -> Result<Option<Need>> {
        let in_force = InForce::of(tx)?;
        self.settings.check_is_for(&in_force)?;
        pending.edited = !pending.reloaded && !self.settings.matches(&in_force);
        let idle = pending.edited && !tx.store.has_live_jobs()?;
        let due = idle || pending.edited && self.settings.follows_host(&in_force);
        let asked = matches!(pending.request, Request::Reconfigure(_));
        let required = pending.caller.owns_cluster && idle && !self.has_answered;
        Ok((due && !asked).then_some(Need::Reload { in_force, required }))
    }

    /// Only a new cluster needs a configuration, so a migration goes ahead without one.
    fn set_up(&mut self) -> Result<()> {
        if !self.controller.set_up()? {
            let config = self.load(&InForce::default())?;
            let probe = || Probed { report: GpuProbe::run(), held: Uuids::new() };
            let probed = config.follows_gpus().then(probe);
            let owner = users::current().map_err(Refusal::from)?;
            self.controller.create_cluster(config, probed.as_ref(), &owner)?;
        }
        Ok(())
    }

    fn prepare(&mut self, need: Need, pending: &mut PendingRequest) -> Result<()> {
        match need {
            Need::Reload { in_force, required } => {
                match self.reload(&in_force, false) {
                    Err(error) if !required => {
                        tracing::warn!("cannot reload the configuration: {error}")
                    }
                    reloaded => reloaded?,
                }
                pending.reloaded = true;
            }
            Need::Groups => {
                let groups = users::groups(&pending.caller.identity).map_err(Refusal::from)?;
                let names = groups.into_iter().map(users::look_up_group_name).try_collect();
                pending.caller.groups = names.map_err(Refusal::from)?;
                pending.knows_groups = true;
            }
            Need::JobSubmit(script) => {
                self.messages.extend(script.apply(&mut pending.request)?);
                pending.vetted = true;
            }
            Need::CpuProbe => {
                let found = cpus::probe();
                self.controller
                    .write(|tx| cpu_ids::follow_probe(tx, found))
                    .or_log("store the host's CPUs");
                pending.probed_cpus = true;
            }
            Need::GpuProbe => {
                pending.probed = true;
                match self.probe_gpus()? {
                    Some(probed) if !pending.request.writes() => {
                        let stored = self.controller.write(|tx| gpus::follow(tx, &probed));
                        stored.or_log("store what a probe of the GPUs found");
                    }
                    probed => pending.gpus = probed,
                }
            }
            Need::Pass => {
                // On a full disk the queue can still be read as it stands.
                self.controller.write(scheduling::touch).or_log("make an overdue pass");
                pending.passed = true;
            }
        }
        Ok(())
    }

    /// The transaction has only authorised a reload: files are not its to read.
    fn conclude(&mut self, pending: &PendingRequest, answer: Answer) -> Result<Answer> {
        self.notices.extend(answer.hint.map(String::from));
        match (&pending.request, self.settings.file()) {
            (Request::Reconfigure(_), _) => {
                self.reload(&self.controller.read(|tx| InForce::of(tx))?, true)?
            }
            (_, Some(file)) if pending.edited && pending.caller.owns_cluster => self.notices.push(
                format!("{} has changed: scontrol reconfigure puts it in force", file.display()),
            ),
            _ => {}
        }
        Ok(answer)
    }

    /// Only one that was `asked` for forgets a card that is on the bus and has no driver.
    fn reload(&mut self, in_force: &InForce, asked: bool) -> Result<()> {
        let config = self.load(in_force)?;
        let mut probed = if config.follows_gpus() { self.probe_gpus()? } else { None };
        probed.iter_mut().filter(|_| asked).for_each(|it| it.report.unlisted.clear());
        self.controller.write(|tx| config::reconfigure(tx, config, probed.as_ref()))
    }

    /// None from inside a job, whose cgroup may hide the cards that it was not given.
    fn probe_gpus(&self) -> Result<Option<Probed>> {
        let held = self
            .controller
            .read(|tx| lineage::enclosing_job(tx)?.is_none().then(|| gpus::held(tx)).transpose())?;
        Ok(held.map(|held| Probed { report: GpuProbe::run(), held }))
    }

    fn load(&mut self, in_force: &InForce) -> Result<slotline_model::Config> {
        let loaded = self.settings.load(in_force)?;
        self.notices.extend(loaded.warnings.iter().map(ToString::to_string));
        if loaded.config.enforce.associations && !in_force.admits_only_listed {
            self.notices.push(
                "under AccountingStorageEnforce only the users that sacctmgr lists can \
                submit. Add each with: sacctmgr add user NAME account=root"
                    .into(),
            );
        }
        Ok(slotline_model::Config { cpus: cpus::probe(), ..loaded.config })
    }

    fn with_store<T>(
        &self,
        act: impl FnOnce(&Store) -> slotline_store::Result<T>,
    ) -> std::result::Result<T, Refusal> {
        let result = self.controller.store().and_then(|store| Ok(act(&store)?));
        result.map_err(|error| Controller::explain(self.state_dir(), error))
    }
}

/// Only a request that a missing card would mislead waits for a probe that might bring it back.
fn is_probe_due(tx: &Transaction, request: &Request) -> bool {
    let config = &tx.cluster().config;
    let may_retry = || gpus::next_retry(tx).is_some_and(|time| time <= tx.now);
    gpus::are_unprobed(tx, host::monotonic_epoch())
        || match request {
            Request::DescribeCluster(_) => gpus::have_faults(config) && may_retry(),
            Request::Submit(it) => it.components().any(|it| it.shape.wants_gpus()) && may_retry(),
            Request::WillRun(it) => it.0.shape.wants_gpus() && may_retry(),
            _ => false,
        }
}

fn no_gpu_hint(cluster: &Cluster, response: &Response) -> Option<&'static str> {
    let Response::Submit(submitted) = response else { return None };
    let job = &submitted.job;
    let gets_all = || JobPolicy::each(cluster, job).any(|it| it.is_exclusive());
    (job.het.is_none()
        && !job.ask.shape.wants_gpus()
        && !cluster.config.gpu_vendors().is_empty()
        && !gets_all())
    .then_some("this job asks for no GPU, so it will see none; --gpus=1 gives it one")
}

fn asks_for_a_start(request: &Request) -> bool {
    let Request::ActOnJobs(request) = request else { return false };
    matches!(request.action, Action::Release | Action::Requeue { hold: None } | Action::Update(_))
}

/// Whether the caller's groups can matter. Looking them up may cross the network.
fn names_groups(cluster: &Cluster, request: &Request) -> bool {
    matches!(request, Request::EditReservation(_))
        || cluster.config.partitions.iter().any(|it| !it.allow_groups.is_empty())
        || cluster.reservations.iter().any(|it| !it.groups.is_empty())
}
