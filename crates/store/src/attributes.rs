//! The process attributes of submitters. All jobs from one shell share one record.

use slotline_model::{AttributesId, ProcessAttributes};

use crate::{Error, Result, Transaction, digest};

pub fn attributes_id(attributes: &ProcessAttributes) -> Result<AttributesId> {
    Ok(AttributesId(digest(&serde_json::to_vec(attributes)?)))
}

impl Transaction<'_> {
    pub fn put_attributes(&self, id: AttributesId, attributes: &ProcessAttributes) -> Result<()> {
        let row = (name(id), serde_json::to_string(attributes)?);
        self.run("INSERT OR IGNORE INTO documents VALUES (?, ?)", row).map(drop)
    }

    pub fn attributes(&self, id: AttributesId) -> Result<ProcessAttributes> {
        let found = self.records("SELECT body FROM documents WHERE name = ?", [name(id)])?.pop();
        found.ok_or_else(|| Error::Damaged("a job's process attributes are missing".into()))
    }
}

fn name(id: AttributesId) -> String {
    format!("attributes {:x}", id.0)
}
