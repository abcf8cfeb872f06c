//! Scripts and environments. A thousand jobs from one shell share one of each.

use slotline_model::BlobId;

use crate::{Error, Result, Transaction, digest};

impl Transaction<'_> {
    pub fn put_blob(&self, body: &[u8]) -> Result<BlobId> {
        let mut id = digest(body);
        loop {
            match self.value("SELECT body = ? FROM blobs WHERE id = ?", (body, id))? {
                Some(true) => return Ok(BlobId(id)),
                Some(false) => id = id.wrapping_add(1),
                None => break,
            }
        }
        self.run("INSERT INTO blobs VALUES (?, ?)", (id, body))?;
        Ok(BlobId(id))
    }

    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.value("SELECT body FROM blobs WHERE id = ?", [id.0])?
            .ok_or_else(|| Error::Damaged("a job's script or environment is missing".into()))
    }
}
