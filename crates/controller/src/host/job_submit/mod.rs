//! `JobSubmitPlugins=lua`: the site's job_submit.lua sees each new job and each update before the
//! gate does. A transaction gathers what it is told, and it runs when that has ended.

mod fields;
mod interpreter;
mod update;

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use slotline_model::{Identity, Job, Partition, Refusal, Timestamp};
use slotline_protocol::{Action, Request, Submit};

use self::interpreter::Call;
pub use self::interpreter::run_job_submit_if_asked;
use crate::authority::{self, Caller, Role};
use crate::jobs::selection;
use crate::{Result, Transaction};

pub(super) struct JobSubmit {
    script: PathBuf,
    now: Timestamp,
    caller: Identity,
    /// The fields of the caller's that every request has.
    constants: Map<String, Value>,
    partitions: Value,
    /// Those that an update is to.
    jobs: Vec<Job>,
}

impl JobSubmit {
    /// None if there is no script, or the request is none of its business.
    pub(super) fn prepare(
        tx: &Transaction,
        caller: &Caller,
        request: &Request,
    ) -> Result<Option<Self>> {
        let (config, accounts, identity) =
            (&tx.cluster.config, &tx.cluster.accounts, &caller.identity);
        let Some(script) = config.job_submit_script() else {
            return Ok(None);
        };
        let mut jobs = Vec::new();
        match request {
            Request::ActOnJobs(it) if matches!(it.action, Action::Update(_)) => {
                jobs = selection::gather(tx, &it.filter.ids, tx.now)?;
                jobs.retain(|job| {
                    job.ended.is_none()
                        && selection::wanted(&it.filter, job)
                        && authority::role(tx, caller, job) > Role::Stranger
                });
                // An array's tasks are alike, and may be many.
                jobs.dedup_by_key(|job| job.array_id());
            }
            // What the script sets is the site's doing, so only what the caller asked is checked.
            Request::Submit(_) | Request::WillRun(_) | Request::SetCrontab(_) => {
                authority::authorise(tx, caller, request)?
            }
            _ => return Ok(None),
        }
        let account = accounts.users.get(&identity.name).map(|user| &user.default_account);
        let association = account.and_then(|account| accounts.of_user(&identity.name, account, ""));
        let constants = [
            ("user_id", json!(identity.uid)),
            ("group_id", json!(identity.gid)),
            ("user_name", json!(identity.name)),
            ("default_account", json!(account)),
            ("default_qos", json!(association.and_then(|it| accounts.inherited(it).default_qos))),
        ];
        let is_open = |it: &&Partition| {
            caller.owns_cluster
                || !it.root_only
                    && (it.allow_groups.is_empty()
                        || it.allow_groups.iter().any(|it| caller.groups.contains(it)))
        };
        Ok(Some(Self {
            script,
            now: tx.now,
            caller: identity.clone(),
            constants: constants.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            partitions: config
                .partitions
                .iter()
                .filter(is_open)
                .map(|it| (&it.name, partition(it)))
                .collect(),
            jobs,
        }))
    }

    /// Has the script change the request. Gives what it says to the user.
    pub(super) fn apply(&self, request: &mut Request) -> Result<Vec<String>> {
        let (mut messages, tail) =
            (Vec::new(), vec![self.partitions.clone(), json!(self.caller.uid)]);
        let submissions = match request {
            Request::Submit(it) => vec![&mut **it],
            Request::WillRun(it) => vec![&mut it.0],
            Request::SetCrontab(it) => {
                it.entries.iter_mut().map(|entry| &mut entry.submit).collect()
            }
            _ => Vec::new(),
        };
        for submit in submissions {
            messages.extend(self.call("slurm_job_submit", submit, tail.clone())?);
            for follower in &mut submit.followers {
                messages.extend(self.call("slurm_job_submit", follower, tail.clone())?);
            }
        }
        let Request::ActOnJobs(request) = request else { return Ok(messages) };
        let Action::Update(change) = &mut request.action else { return Ok(messages) };
        for job in &self.jobs {
            let before = update::of_update(change, job, self.now);
            let (mut after, mut record) = (before.clone(), fields::describe(&update::of_job(job)));
            record.extend([
                ("job_id".into(), json!(job.id)),
                ("user_id".into(), json!(job.owner.uid)),
            ]);
            messages.extend(self.call(
                "slurm_job_modify",
                &mut after,
                [&[record.into()], &tail[..]].concat(),
            )?);
            update::revise(change, &before, &after);
        }
        Ok(messages)
    }

    /// A script that fails lets no job through.
    fn call(
        &self,
        function: &str,
        submit: &mut Submit,
        others: Vec<Value>,
    ) -> std::result::Result<Vec<String>, Refusal> {
        let (script, mut job) = (self.script.display(), fields::describe(submit));
        job.extend(self.constants.clone());
        let failed = |cause: String| {
            tracing::error!("{script}: {cause}");
            let cause = cause.lines().next().unwrap_or_default();
            Refusal::JobSubmit {
                code: "ERROR".into(),
                messages: vec![format!("job_submit.lua has failed: {cause}")],
            }
        };
        let call = Call { script: self.script.clone(), function: function.into(), job, others };
        let verdict = call.make().map_err(|error| failed(error.to_string()))?;
        verdict.for_log.iter().for_each(|line| tracing::error!("{script}: {line}"));
        if verdict.code != "SUCCESS" {
            return Err(Refusal::JobSubmit { code: verdict.code, messages: verdict.for_user });
        }
        for name in fields::apply(submit, &call.job, &verdict.job).map_err(failed)? {
            tracing::warn!("{script}: setting {name} has no effect");
        }
        Ok(verdict.for_user)
    }
}

fn partition(it: &Partition) -> Value {
    json!({
        "name": it.name,
        "flag_default": u8::from(it.default),
        "default_time": it.default_time.map_or(0xffff_fffe, fields::minutes),
        "max_time": fields::minutes(it.max_time),
        "min_nodes": it.min_nodes,
        "max_nodes": it.max_nodes.unwrap_or(u32::MAX),
        "max_cpus_per_node": it.max_cpus_per_node.unwrap_or(u32::MAX),
        "nodes": slotline_syntax::hostlist::fold(&it.nodes),
        "total_nodes": it.nodes.len(),
        "priority_job_factor": it.priority_job_factor,
        "priority_tier": it.priority_tier,
        "qos": it.qos,
    })
}
