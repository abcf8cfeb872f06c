//! slotline why: the scheduler's account of one job, in sentences.

mod advice;
mod causes;
mod json;
mod reasons;
mod started;
#[cfg(test)]
mod tests;

use clap::Args;
use slotline_model::JobState;
use slotline_protocol::{Explain, Explanation, Refusal};
use slotline_syntax::job_ref;

use super::phrases::{Calendar, printable};
use crate::link::Link;
use crate::page::print_line;
use crate::program::Stop;
use crate::wording;

const WIDTH: usize = 80;

/// Say why a job waits and what would start it sooner, or why it ended
#[derive(Args)]
pub struct Why {
    /// A job, an array or one of its tasks: 7, 8_3
    pub job: String,
    /// Print the same as JSON
    #[arg(long)]
    pub json: bool,
}

impl Why {
    pub fn run(self) -> Result<(), Stop> {
        self.ask(&mut Link::open(None)?)
    }

    pub fn ask(&self, link: &mut Link) -> Result<(), Stop> {
        let job = job_ref::parse(&self.job).map_err(Stop::error)?;
        let explanation = link.call(Explain(job)).map_err(|refusal| match refusal {
            Refusal::UnknownJob => Stop::error(format_args!("there is no job {}", self.job)),
            other => other.into(),
        })?;
        let story = Story::new(&explanation, Calendar::local(explanation.backdrop.now));
        match self.json {
            true => print_line(format_args!("{:#}", story.json())),
            false => print_line(story.text(WIDTH)),
        }
    }
}

pub struct Story<'e> {
    it: &'e Explanation,
    calendar: Calendar,
}

/// Sentences, and the list or the command that they lead to.
struct Paragraph {
    text: String,
    items: Vec<String>,
}

impl From<String> for Paragraph {
    fn from(text: String) -> Self {
        Self { text, items: Vec::new() }
    }
}

impl<'e> Story<'e> {
    pub fn new(it: &'e Explanation, calendar: Calendar) -> Self {
        Self { it, calendar }
    }

    pub fn text(&self, width: usize) -> String {
        let lay_out = |Paragraph { text, items }| {
            let options =
                textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
            let items = items.iter().map(|item: &String| format!("\n  {}", printable(item)));
            textwrap::fill(&printable(&text), options) + &items.collect::<String>()
        };
        self.paragraphs().into_iter().map(lay_out).collect::<Vec<_>>().join("\n\n")
    }

    fn paragraphs(&self) -> Vec<Paragraph> {
        let job = &self.it.job;
        let subject = format!("Job {} ({})", job_ref::of(job), job.name);
        if job.state != JobState::Pending {
            return vec![format!("{subject} {}", self.course()).into()];
        }
        let Some(reason) = &self.it.reason else {
            return vec![format!("{subject} has room, and is about to start.").into()];
        };
        let mut paragraphs = vec![
            format!("{subject} is waiting. squeue says: {}.", wording::reason(job, Some(reason)))
                .into(),
        ];
        paragraphs.extend(self.shortages());
        if self.it.shortages.is_empty() {
            paragraphs.push(self.reason(reason));
        }
        paragraphs.extend(self.rivals());
        paragraphs.extend(self.expected_start());
        paragraphs.extend(self.it.suggestions.iter().map(|suggestion| self.suggestion(suggestion)));
        paragraphs
    }
}
