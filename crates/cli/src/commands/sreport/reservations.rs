//! The reservation report.

use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::Output;
use slotline_formats::sreport::reservations;
use slotline_formats::table::Layout;
use slotline_protocol::{DescribeCluster, ListReservationHistory};

use super::{Sreport, conditions};
use crate::connection::Connection;
use crate::keyword::{self, Setting};

impl Sreport {
    pub(super) fn report_reservations(
        &self,
        name: &str,
        words: &[String],
    ) -> Result<(), EarlyExit> {
        keyword::resolve(name, &["Utilization"]).ok_or_else(|| {
            EarlyExit::plain(format_args!(
                "Not valid report {name}\nValid reservation reports are, \"Utilization\""
            ))
        })?;
        let is_name =
            |word: &String| keyword::resolve(Setting::read(word).key, &["Names"]).is_some();
        let (named, words): (Vec<_>, Vec<_>) = words.iter().cloned().partition(is_name);
        let names = Vec::from_iter(Setting::all(&named).iter().flat_map(Setting::names));
        let (conditions, mut connection) =
            (conditions::read(&words)?, Connection::open(self.clusters.as_deref())?);
        let context = ListingContext::new(connection.call(DescribeCluster)?.header);
        let (history, kinds) = (
            connection.call(ListReservationHistory(conditions.period.start))?,
            self.kinds(&context)?,
        );
        let mut rows = reservations::rows(&history, &kinds, &conditions, &context, self.time);
        rows.retain(|row| names.is_empty() || names.iter().any(|it| it == row.name()));
        super::each_job(&mut connection, &conditions, |job| {
            if job.reservation().is_some() {
                rows.iter_mut().for_each(|row| row.add(job));
            }
        })?;
        let format = conditions.format.as_deref().unwrap_or(reservations::FORMAT);
        let layout = Layout::ruled(format, &reservations::all(), self.table.style(None))
            .map_err(|name| EarlyExit::plain(format_args!(" Unknown field '{name}'")))?;
        let (mut out, unit) =
            (Output::new(), format!("Usage reported in {}", self.time.title("TRES")));
        self.heading(&mut out, "Reservation Utilization", false, &unit, &conditions, &context);
        layout.table(&mut out, !self.table.noheader, &rows);
        out.print()
    }
}
