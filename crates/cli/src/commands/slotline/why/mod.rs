//! slotline why: the scheduler's account of one job, in sentences.

#[cfg(test)]
mod tests;

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_protocol::{Explain, ListNodeEvents, Refusal};
use slotline_syntax::{Invalid, job_ref};
use slotline_views::phrases::Calendar;
use slotline_views::why::{self, Story, WIDTH};

use crate::connection::Connection;

/// Say why a job waits and what would start it sooner, or what happened to a job or a node
#[derive(Args)]
pub(crate) struct Why {
    /// A job, an array, one of its tasks or a node: 7, 8_3, n1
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
        let job = match job_ref::parse(&self.job) {
            Ok(job) => job,
            Err(invalid) => return self.ask_of_node(connection, invalid),
        };
        let explanation = connection.call(Explain(job)).map_err(|refusal| match refusal {
            Refusal::UnknownJob => EarlyExit::error(format_args!("there is no job {}", self.job)),
            other => other.into(),
        })?;
        let story = Story::new(&explanation, Calendar::local(explanation.header.now));
        match self.json {
            true => print_line(format_args!("{:#}", story.json())),
            false => print_line(story.text(WIDTH)),
        }
    }

    fn ask_of_node(
        &self,
        connection: &mut Connection,
        not_a_job: Invalid,
    ) -> Result<(), EarlyExit> {
        let node = &self.job;
        let events =
            connection.call(ListNodeEvents(node.clone())).map_err(|refusal| match refusal {
                Refusal::UnknownNode => {
                    EarlyExit::error(format_args!("{not_a_job}, nor a node's name"))
                }
                other => other.into(),
            })?;
        let calendar = Calendar::local(events.now);
        match self.json {
            true => print_line(format_args!("{:#}", why::node_json(node, &events, calendar))),
            false => print_line(why::node_text(node, &events, calendar)),
        }
    }
}
