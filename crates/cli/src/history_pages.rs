//! A history of any length, read a page at a time. No transaction is open between two pages.

use slotline_formats::exit::EarlyExit;
use slotline_model::JobId;
use slotline_protocol::{History, JobRecord, ListHistory, Page, Unread};

use crate::connection::Connection;

pub(crate) struct HistoryPages {
    request: ListHistory,
    first: Option<Vec<JobRecord>>,
    ids: std::vec::IntoIter<JobId>,
    newest: JobId,
}

impl HistoryPages {
    /// With all of the answer but its records.
    pub(crate) fn open(
        connection: &mut Connection,
        request: ListHistory,
    ) -> Result<(History, Self), EarlyExit> {
        let mut history = connection.call(ListHistory { page: Page::First, ..request.clone() })?;
        let Unread { ids, newest } = std::mem::take(&mut history.unread);
        let first = Some(std::mem::take(&mut history.records));
        Ok((history, Self { request, first, ids: ids.into_iter(), newest }))
    }

    pub(crate) fn next(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Option<Vec<JobRecord>>, EarlyExit> {
        if self.first.is_some() || self.ids.len() == 0 {
            return Ok(self.first.take());
        }
        let ids = self.ids.by_ref().take(Page::RECORDS).collect();
        let page = Page::Next(Unread { ids, newest: self.newest });
        Ok(Some(connection.call(ListHistory { page, ..self.request.clone() })?.records))
    }
}
