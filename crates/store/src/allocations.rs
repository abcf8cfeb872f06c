//! The jobs that have resources, as every pass needs them. Their records may be large, and differ
//! mostly in what no pass reads, so they are kept again here without it.

use std::collections::HashMap;

use rusqlite::params;
use slotline_model::{ArrayPart, BlobId, Job, JobId, NodeGrant, Run, Tasks, Timestamp, Work};

use crate::error::Result;
use crate::transaction::{Transaction, record, text};

impl Transaction<'_> {
    /// Of each job, its id, name, script, owner, `ask`, state and run, and its array's id and throttle.
    /// These are not for saving. Those that are alike but for what has a column are decoded once.
    pub fn allocations(&self) -> Result<Vec<Job>> {
        let mut decoded = HashMap::<String, Job>::new();
        self.rows(
            "SELECT terms, job, started, priority, name, script FROM allocations",
            [],
            |row| {
                let mut job = match decoded.get(text(row)?) {
                    Some(alike) => alike.clone(),
                    None => decoded.entry(text(row)?.into()).or_insert(record(row)?).clone(),
                };
                (job.id, job.name) = (JobId(row.get(1)?), row.get(4)?);
                if let Some(script) = row.get(5)? {
                    job.work = Work::Batch { script: BlobId(script), context: BlobId(0) };
                }
                if let Some(run) = &mut job.run {
                    (run.started, run.priority) = (Timestamp(row.get(2)?), row.get(3)?);
                }
                Ok(job)
            },
        )
    }

    /// The CPUs that jobs have and are not suspended from. Each grant has only its node and its ids.
    pub fn bound_cpus(&self) -> Result<Vec<NodeGrant>> {
        let jobs: Vec<Vec<_>> =
            self.records("SELECT cpus FROM allocations WHERE cpus NOT NULL", [])?;
        let grant = |(node, cpu_ids, host_cpus)| NodeGrant {
            node,
            cpu_ids,
            host_cpus,
            ..NodeGrant::default()
        };
        Ok(jobs.into_iter().flatten().map(grant).collect())
    }

    pub fn allocated_ids(&self) -> Result<Vec<JobId>> {
        self.holders(false)
    }

    /// Those of them that [need a supervisor](Job::needs_supervisor).
    pub fn supervised_ids(&self) -> Result<Vec<JobId>> {
        self.holders(true)
    }

    fn holders(&self, only_supervised: bool) -> Result<Vec<JobId>> {
        let sql = "SELECT job FROM allocations WHERE needs_supervisor >= ?";
        self.ids(sql, [only_supervised])
    }

    pub(crate) fn put_allocation(&self, job: &Job, run: &Run) -> Result<()> {
        let terms = serde_json::to_string(&terms(job, run))?;
        let (supervised, script) = (job.needs_supervisor(), job.script().map(|it| it.0));
        let ids = Vec::from_iter(run.nodes.iter().map(|it| (&it.node, &it.cpu_ids, &it.host_cpus)));
        let cpus = (!job.is_suspended()).then(|| serde_json::to_string(&ids)).transpose()?;
        let row = params![
            job.id.0,
            supervised,
            run.started.0,
            run.priority,
            job.name,
            script,
            cpus,
            terms
        ];
        self.run("INSERT OR REPLACE INTO allocations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            .map(drop)
    }

    pub(crate) fn remove_allocation(&self, job: JobId) -> Result<()> {
        self.run("DELETE FROM allocations WHERE job = ?", [job.0]).map(drop)
    }
}

fn terms(job: &Job, run: &Run) -> Job {
    let (started, priority, supervisor) = Default::default();
    let counted = |grant: &NodeGrant| {
        let (cpu_ids, host_cpus) = Default::default();
        NodeGrant { cpu_ids, host_cpus, ..grant.clone() }
    };
    let nodes = run.nodes.iter().map(counted).collect();
    Job {
        owner: job.owner.clone(),
        ask: job.ask.clone(),
        array: job.array.as_ref().map(|array| ArrayPart { tasks: Tasks::One(0), ..*array }),
        state: job.state,
        accruing: run.allowance.and(job.accruing),
        run: Some(Run { started, priority, supervisor, nodes, ..run.clone() }),
        ..Job::default()
    }
}
