//! Taking a job in: filling in its defaults, and refusing it if it could never run.

mod headcount;
mod names;
mod size;

use slotline_model::{
    AdminLevel, ArrayExtent, ArrayPart, ArraySpec, Ask, Hold, Job, Memory, Reason, Tasks, Work,
};

use super::{Caller, Ledger, Result, require};
use slotline_protocol::{
    Forecast, MAX_ENVIRONMENT_BYTES, MAX_SCRIPT_BYTES, Payload, PlannedStart, Refusal, Submit,
    Submitted,
};

/// The most that a job's own record may take. Every listing of the queue reads it.
const MAX_RECORD_BYTES: usize = 1 << 20;

/// What the user has set, and what is left to the cluster's defaults.
pub(super) struct Given {
    pub qos: bool,
    pub memory: bool,
    pub time_limit: bool,
    /// What it asked for before, if it is in the queue already.
    pub already_counted: Option<Ask>,
}

impl Ledger<'_> {
    pub(super) fn submit(&mut self, caller: &Caller, mut submit: Submit) -> Result<Submitted> {
        self.enrol(caller)?;
        let (payload, immediate) = (std::mem::take(&mut submit.payload), submit.immediate);
        let job = self.draft(caller, submit, self.store_payload(payload)?)?;
        require(job.array.is_none() || job.is_batch(), Refusal::InvalidArray)?;
        let id = job.id;
        self.reconsider(job, None)?;
        self.schedule()?;
        let job = self.tx.job(id)?.ok_or(Refusal::UnknownJob)?;
        require(!immediate || job.run.is_some(), Refusal::NodesBusy)?;
        Ok(Submitted { job, cluster_name: self.cluster.config.cluster_name.clone() })
    }

    pub(super) fn rehearse(&self, caller: &Caller, submit: Submit) -> Result<Forecast> {
        let mut job = self.draft(caller, submit, Work::Leased)?;
        job.accruing = Some(self.now);
        let holders = self.tx.holders()?;
        let outlook = slotline_scheduler::diagnose(self.state(&holders), self.tx, &job)?.outlook;
        let mut slot = PlannedStart::from(outlook.slot.ok_or_else(|| refusal_for(outlook.reason))?);
        slot.start = slot.start.max(job.begin.unwrap_or(slot.start));
        Ok(Forecast { id: job.id, slot })
    }

    /// Completes and checks what a job asks for.
    pub(super) fn admit(&self, caller: &Caller, job: &mut Job, given: &Given) -> Result<()> {
        self.admit_names(caller, job, given)?;
        self.admit_size(job, given)?;
        self.admit_count(job, given)
    }

    fn draft(&self, caller: &Caller, submit: Submit, work: Work) -> Result<Job> {
        let (config, id) = (&self.cluster.config, self.next_job_id()?);
        let given = Given {
            qos: submit.qos.is_some(),
            memory: submit.memory.is_some(),
            time_limit: submit.time_limit.is_some(),
            already_counted: None,
        };
        let ask = Ask {
            partitions: submit.partitions,
            account: submit.account,
            qos: submit.qos.unwrap_or_default(),
            reservation: submit.reservation,
            shape: submit.shape,
            memory: submit.memory.unwrap_or_default(),
            time_limit: submit.time_limit.unwrap_or_default(),
            time_min: submit.time_min,
            nice: submit.nice,
            site_factor: 0,
            fixed_priority: submit.priority.filter(|&priority| priority > 0),
        };
        let mut job = Job {
            id,
            name: submit.name,
            owner: caller.identity.clone(),
            ask,
            work,
            details: submit.details,
            array: submit.array.map(|spec| self.new_array(id, spec)).transpose()?,
            dependency: submit.dependency.map(|it| self.resolve_dependency(it)).transpose()?,
            kill_on_invalid_dependency: submit
                .kill_on_invalid_dependency
                .unwrap_or(config.kill_invalid_dependency),
            requeueable: submit.requeue.unwrap_or(config.job_requeue)
                && matches!(work, Work::Batch { .. }),
            hold: (submit.hold || submit.priority == Some(0)).then_some(Hold::User),
            submitted: self.now,
            begin: submit.begin.filter(|&begin| begin > self.now),
            deadline: submit.deadline,
            ..Job::default()
        };
        // What `--wrap` was given is in the script, so the copy of it here need not be whole.
        job.details.submit_line.0.truncate(MAX_RECORD_BYTES / 16);
        within(
            "job's name, options and arguments",
            serde_json::to_vec(&job)?.len(),
            MAX_RECORD_BYTES,
        )?;
        let per_gpu =
            job.ask.shape.cpus_per_gpu.is_some() || matches!(job.ask.memory, Memory::PerGpu(_));
        require(!per_gpu || job.ask.shape.gres().next().is_some(), Refusal::InvalidGres)?;
        self.admit(caller, &mut job, &given)?;
        Ok(job)
    }

    fn new_array(
        &self,
        id: slotline_model::JobId,
        ArraySpec { tasks, step, throttle }: ArraySpec,
    ) -> Result<ArrayPart> {
        let (min, max) = tasks.first().zip(tasks.last()).ok_or(Refusal::InvalidArray)?;
        require(max < self.cluster.config.max_array_size, Refusal::InvalidArray)?;
        let extent = ArrayExtent { count: tasks.len(), min, max, step };
        Ok(ArrayPart {
            id,
            tasks: Tasks::Many(tasks),
            throttle: throttle.filter(|&it| it > 0),
            extent,
        })
    }

    fn store_payload(&self, payload: Payload) -> Result<Work> {
        Ok(match payload {
            Payload::Leased => Work::Leased,
            Payload::Detached => Work::Detached,
            Payload::Batch { script, context } => {
                let variables = context
                    .environment
                    .iter()
                    .map(|(name, value)| name.0.len() + value.0.len() + 2);
                within("script", script.0.len(), MAX_SCRIPT_BYTES)?;
                within("environment", variables.sum(), MAX_ENVIRONMENT_BYTES)?;
                let context = self.tx.put_blob(&serde_json::to_vec(&context)?)?;
                Work::Batch { script: self.tx.put_blob(&script.0)?, context }
            }
        })
    }

    /// Fair-share needs each user in the tree. Unless the cluster admits only those who were
    /// added, a new user joins the root account with their first job.
    fn enrol(&mut self, caller: &Caller) -> Result<()> {
        let (config, accounts) = (&self.cluster.config, &mut self.cluster.accounts);
        let wanted = config.priority.weights.fair_share > 0 && !config.enforce.associations;
        if wanted && !accounts.users.contains_key(&caller.identity.name) {
            accounts.enrol(&caller.identity.name, AdminLevel::None);
            self.tx.put_document(accounts)?;
        }
        Ok(())
    }
}

fn within(what: &str, size: usize, limit: usize) -> Result<()> {
    require(size <= limit, Refusal::TooLarge { what: what.into(), limit })
}

/// What it comes to, for a job that is being refused, that it would wait for this reason for ever.
fn refusal_for(reason: Option<Reason>) -> Refusal {
    match reason {
        Some(Reason::Limit(limit)) => Refusal::OverLimit(limit),
        Some(Reason::PartitionTimeLimit) => Refusal::TimeLimit,
        Some(Reason::PartitionNodeLimit) => Refusal::NodeCount,
        Some(Reason::PartitionConfig) => Refusal::TooManyCpus,
        Some(Reason::MemoryLimit) => Refusal::MemoryLimit,
        Some(Reason::PartitionDown | Reason::PartitionInactive) => Refusal::PartitionClosed,
        Some(Reason::InvalidAccount | Reason::AccountNotAllowed) => Refusal::InvalidAccount,
        Some(Reason::InvalidQos | Reason::QosNotAllowed) => Refusal::InvalidQos,
        _ => Refusal::Unsatisfiable,
    }
}
