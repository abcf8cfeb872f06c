//! Binding jobs to CPUs, in the transaction that starts or resumes them.

use slotline_model::{CpuInventory, Job};
use slotline_scheduler::CpuLoads;

use crate::error::Result;
use crate::transaction::Transaction;

/// Reads which CPUs are taken when it is first needed, and then keeps count itself.
#[derive(Default)]
pub(crate) struct CpuBinder(Option<CpuLoads>);

impl CpuBinder {
    pub(crate) fn bind(&mut self, tx: &Transaction, job: &mut Job) -> Result<()> {
        let config = &tx.cluster.config;
        let loads = match &mut self.0 {
            Some(loads) => loads,
            None => self.0.insert(CpuLoads::new(config, &tx.store.bound_cpus()?)),
        };
        loads.bind(config, job);
        Ok(())
    }
}

pub(crate) fn follow_probe(tx: &mut Transaction, found: CpuInventory) -> Result<()> {
    tx.cluster.config.cpus = found;
    Ok(tx.store.put_document(&tx.cluster.config)?)
}
