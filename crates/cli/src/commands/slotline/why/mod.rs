//! slotline why: the scheduler's account of one job, in sentences.

#[cfg(test)]
mod tests;

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_protocol::{Explain, Refusal};
use slotline_syntax::job_ref;
use slotline_views::phrases::Calendar;
use slotline_views::why::{Story, WIDTH};

use crate::connection::Connection;

/// Say why a job waits and what would start it sooner, or why it ended
#[derive(Args)]
pub(crate) struct Why {
    /// A job, an array or one of its tasks: 7, 8_3
    pub(crate) job: String,
    /// Print the same as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Why {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        self.ask(&mut Connection::open(None)?)
    }

    pub(crate) fn ask(&self, connection: &mut Connection) -> Result<(), EarlyExit> {
        let job = job_ref::parse(&self.job).map_err(EarlyExit::error)?;
        let explanation = connection.call(Explain(job)).map_err(|refusal| match refusal {
            Refusal::UnknownJob => EarlyExit::error(format_args!("there is no job {}", self.job)),
            other => other.into(),
        })?;
        let story = Story::new(&explanation, Calendar::local(explanation.backdrop.now));
        match self.json {
            true => print_line(format_args!("{:#}", story.json())),
            false => print_line(story.text(WIDTH)),
        }
    }
}
