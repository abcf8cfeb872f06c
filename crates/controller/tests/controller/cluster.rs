//! A cluster whose clock the test sets, and whose supervisors it plays.

use slotline_controller::{Caller, Error, Transaction, config, requests, scheduling};
use slotline_model::{Identity, JobRef, Seconds, Timestamp, Uid};
use slotline_protocol::{ActOnJobs, Action, Call, JobFilter, Refusal};
use slotline_store::Store;
use slotline_syntax::conf::Source;
use tempfile::TempDir;

pub(crate) const START: Timestamp = Timestamp(1_800_000_000);

pub(crate) struct Cluster {
    pub store: Store,
    pub now: Timestamp,
    _folder: TempDir,
}

pub(crate) fn caller(name: &str) -> Caller {
    let uid = if name == "root" { Uid::ROOT } else { Uid(1000) };
    let identity = Identity { uid, name: name.into(), ..Identity::default() };
    Caller { identity, groups: Vec::new(), owns_cluster: uid == Uid::ROOT }
}

impl Cluster {
    /// From the lines of a slurm.conf, which `;` may separate.
    pub(crate) fn new(conf: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.set_up().unwrap();
        let source = Source::from_text(&conf.replace(';', "\n"), String::new()).unwrap();
        let (store_tx, config) = (store.write().unwrap(), source.load(START).unwrap().config);
        config::create_cluster(&store_tx, config, None, &caller("root").identity, START).unwrap();
        store_tx.commit().unwrap();
        Self { store, now: START, _folder: folder }
    }

    /// Commits a change with its pass, unless it is refused.
    pub(crate) fn transact<T>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<T, Error>,
    ) -> Result<T, Refusal> {
        let store_tx = self.store.write().unwrap();
        let mut tx = Transaction::open(&store_tx, self.now).unwrap().unwrap();
        let result = match change(&mut tx) {
            Err(Error::Refused(refusal)) => return Err(refusal),
            other => other.unwrap(),
        };
        scheduling::schedule(&mut tx).unwrap();
        store_tx.commit().unwrap();
        Ok(result)
    }

    pub(crate) fn call<C: Call>(&self, user: &str, call: C) -> Result<C::Reply, Refusal> {
        let response = self.transact(|tx| requests::answer(tx, &caller(user), call.into()))?;
        Ok(C::reply(response).unwrap())
    }

    pub(crate) fn act(&self, user: &str, job: JobRef, action: Action) -> Option<Refusal> {
        let filter = JobFilter { ids: vec![job], ..JobFilter::default() };
        self.call(user, ActOnJobs { filter, action }).unwrap().remove(0).refusal
    }

    pub(crate) fn wait(&mut self, length: Seconds) {
        self.now = self.now + length;
        self.transact(scheduling::touch).unwrap();
    }
}
