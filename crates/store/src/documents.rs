//! The state that is not a job: a few documents, each read and written whole.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use slotline_model::{Accounts, Config, GpuOutages, Outage, Reservation, Usage};

use crate::{Error, Result, Transaction};

pub trait Document: Serialize + DeserializeOwned {
    const NAME: &str;
}

macro_rules! documents {
    ($($name:literal: $document:ty,)*) => {
        $(impl Document for $document { const NAME: &str = $name; })*
    };
}

documents! {
    "config": Config,
    "accounts": Accounts,
    "usage": Usage,
    "outages": BTreeMap<String, Outage>,
    "gpu_outages": GpuOutages,
    "reservations": Vec<Reservation>,
}

impl Transaction<'_> {
    pub fn document<D: Document>(&self) -> Result<Option<D>> {
        Ok(self.records("SELECT body FROM documents WHERE name = ?", [D::NAME])?.pop())
    }

    /// Every command reads the documents, so one that could not be read back is not written. JSON
    /// has no infinite number, for one.
    pub fn put_document<D: Document>(&self, document: &D) -> Result<()> {
        let sql = "INSERT INTO documents VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
        let body = serde_json::to_string(document)?;
        serde_json::from_str::<D>(&body).map_err(|cause| Error::Unstorable(D::NAME, cause))?;
        self.run(sql, (D::NAME, body)).map(drop)
    }
}
