//! What the controller's functions share: the store, the moment, the cluster as it is in this
//! transaction, and what is left to be done.

use std::collections::{BTreeSet, VecDeque};

use slotline_model::{
    AttributesId, Cluster, Config, Event, HetPart, Job, JobId, MailEvent, TaskSet, Timestamp, Uid,
};
use slotline_protocol::ReplyHeader;
use slotline_protocol::supervisor::Delivery;
use slotline_scheduler::State;

use crate::clock::Clock;
use crate::error::Result;
use crate::hooks::HookRun;

pub struct Transaction<'t> {
    pub(crate) store: &'t slotline_store::Transaction<'t>,
    pub(crate) now: Timestamp,
    pub(crate) cluster: Cluster,
    pub(crate) clock: Clock,
    /// Whose request is being carried out. What follows from it in the pass is nobody's.
    pub(crate) actor: Option<Uid>,
    pub(crate) effects: Effects,
    /// Starts and ends that other jobs may be waiting for. A list and not a recursion, since one
    /// cancellation may bring down a chain of any length.
    /// The heterogeneous jobs of which a component has been stopped or requeued.
    pub(crate) unaligned: Vec<HetPart>,
    pub(crate) changes: VecDeque<JobChange>,
    /// Something has changed since the last pass.
    pub(crate) unscheduled: bool,
    /// A reader has found that a pass would decide something.
    pub(crate) stale: bool,
    /// This process has been told to go, and is to start nothing.
    pub(crate) shutting_down: bool,
    /// None where no process is started, as in a reader.
    pub(crate) host: Option<&'t dyn Host>,
    /// The request is to start jobs, so it fails rather than leave them for another process.
    pub(crate) refuses_to_defer: bool,
    /// A job has been submitted with this process's own attributes.
    pub(crate) needs_launcher: bool,
    /// The jobs that this process releases are to run with its attributes.
    pub(crate) runs_here: bool,
    /// The request was authorised as it came, and job_submit.lua has changed it since.
    pub(crate) set_by_site: bool,
    /// The cards that a probe has just found no job to have.
    pub(crate) probed_gpus: BTreeSet<String>,
    /// It fails with `GpusUnprobed` rather than leave the job that it has `submitted` waiting for one.
    pub(crate) offers_probe: bool,
    pub(crate) submitted: Option<JobId>,
    pub(crate) awaits_probe: bool,
}

/// What a transaction must know of the process that makes it.
pub(crate) trait Host {
    /// What a job that it submits is due. They are in the store when this returns.
    fn attributes_to_submit(&self, tx: &mut Transaction) -> Result<Option<AttributesId>>;
    /// Why neither it nor any supervisor could start a job with these.
    fn obstacle(&self, tx: &Transaction, due: AttributesId) -> Result<Option<String>>;
}

/// What a transaction leaves to be done outside the store, once it is durable.
#[derive(Default)]
pub(crate) struct Effects {
    /// Claimed jobs whose supervisors must read their records again.
    pub changed: Vec<JobId>,
    pub signals: Vec<Delivery>,
    /// Jobs that a command waits for, and that have been claimed or ended. For a task of an array this
    /// is the array's id, once its last task has ended.
    pub awaited: Vec<JobId>,
    pub mail: Vec<(Job, MailEvent)>,
    pub notices: Vec<Notice>,
    pub hooks: Vec<HookRun>,
}

/// A batch job, or the last task of an array, has ended, and `Notify` is set.
pub(crate) struct Notice {
    /// Of an array, a task that did not complete if there is one.
    pub job: Job,
    pub completed: u64,
    pub tasks: u64,
}

/// A job has started or ended, and another has subscribed to it or to its array.
pub(crate) struct JobChange {
    pub target: JobId,
    /// The tasks that have ended, if that is what happened.
    pub ended_tasks: TaskSet,
}

impl<'t> Transaction<'t> {
    /// None if no cluster has been created in this store.
    pub fn open(
        store: &'t slotline_store::Transaction<'t>,
        now: Timestamp,
    ) -> Result<Option<Self>> {
        store.document()?.map(|config| Self::with(store, config, now)).transpose()
    }

    pub(crate) fn with(
        store: &'t slotline_store::Transaction<'t>,
        config: Config,
        now: Timestamp,
    ) -> Result<Self> {
        let has_gpus = config.gpu_devices().next().is_some();
        let mut cluster = Cluster {
            config,
            accounts: store.document()?.unwrap_or_default(),
            usage: store.document()?.unwrap_or_default(),
            outages: store.document()?.unwrap_or_default(),
            gpu_outages: if has_gpus { store.document()? } else { None }.unwrap_or_default(),
            reservations: store.document()?.unwrap_or_default(),
        };
        let clock: Clock = store.document()?.unwrap_or_default();
        clock.reset_usage_if_due(&mut cluster, now);
        let (actor, effects, changes, unscheduled, stale) = Default::default();
        Ok(Self {
            store,
            now,
            cluster,
            clock,
            actor,
            effects,
            changes,
            unscheduled,
            stale,
            shutting_down: false,
            host: None,
            refuses_to_defer: false,
            needs_launcher: false,
            runs_here: false,
            set_by_site: false,
            probed_gpus: BTreeSet::new(),
            offers_probe: false,
            submitted: None,
            unaligned: Vec::new(),
            awaits_probe: false,
        })
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        Ok(self.store.job(id)?)
    }

    /// The jobs that [need a supervisor](Job::needs_supervisor), in order.
    pub fn supervised_ids(&self) -> Result<Vec<JobId>> {
        Ok(self.store.supervised_ids()?)
    }

    /// When the clock alone next calls for a pass, as of the last one.
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.clock.wake_at
    }

    /// Whether a job waits that a probe of the GPUs may let start.
    pub fn awaits_probe(&self) -> bool {
        self.awaits_probe
    }

    /// From now on this transaction starts no job and no supervisor.
    pub fn start_nothing(&mut self) {
        self.shutting_down = true;
    }

    /// Whether a pass is overdue.
    pub(crate) fn is_stale(&self) -> bool {
        self.stale || self.is_due()
    }

    pub(crate) fn is_due(&self) -> bool {
        self.clock.wake_at.is_some_and(|time| time <= self.now)
    }

    pub(crate) fn set_clock(&mut self, clock: Clock) -> Result<()> {
        if clock != self.clock {
            self.store.put_document(&clock)?;
            self.clock = clock;
        }
        Ok(())
    }

    /// Something that is happening now.
    pub(crate) fn event<K>(&self, what: K) -> Event<K> {
        Event { at: self.now, by: self.actor, what }
    }

    pub(crate) fn state<'s>(&'s self, holders: &'s [Job]) -> State<'s> {
        State { cluster: &self.cluster, holders, now: self.now }
    }

    pub(crate) fn header(&self) -> ReplyHeader {
        ReplyHeader { now: self.now, config: self.cluster.config.clone() }
    }
}
