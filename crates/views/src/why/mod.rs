//! The scheduler's account of one job, in sentences.

mod advice;
mod causes;
mod events;
mod json;
mod reasons;
mod started;
mod times;

use slotline_formats::wording;
use slotline_model::{HetPart, JobEvent, JobState};
use slotline_protocol::Explanation;
use slotline_syntax::job_ref;

pub use self::events::{node_json, node_text};
use crate::phrases::{Calendar, printable};

pub const WIDTH: usize = 80;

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
        self.paragraphs()
            .into_iter()
            .chain(self.history())
            .map(lay_out)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// That of a live job only if it has had a setback, which its state would not show.
    fn history(&self) -> Option<Paragraph> {
        let (job, all) = (&self.it.job, &self.it.events);
        let inadmissible =
            all.last().is_some_and(|it| matches!(it.what, JobEvent::Inadmissible(_)));
        let telling = job.ended.is_some() || job.restarts > 0 || inadmissible;
        let items = events::lines(all, self.calendar);
        (telling && !items.is_empty()).then(|| Paragraph { text: "What happened:".into(), items })
    }

    fn paragraphs(&self) -> Vec<Paragraph> {
        let job = &self.it.job;
        let subject = format!("Job {} ({})", job_ref::of(job), job.title());
        if job.state != JobState::Pending {
            let course = format!("{subject} {}", self.course()).into();
            return [course].into_iter().chain(self.times()).collect();
        }
        let Some(reason) = &self.it.reason else {
            return vec![format!("{subject} has room, and is about to start.").into()];
        };
        let mut paragraphs = vec![
            format!("{subject} is waiting. squeue says: {}.", wording::reason(job, Some(reason)))
                .into(),
        ];
        paragraphs.extend(job.het.map(|HetPart { leader, size, .. }| {
            format!(
                "It is one of the {size} components of heterogeneous job {leader}. None starts \
                 until all can, so this one may be waiting for another: see squeue -j {leader}."
            )
            .into()
        }));
        paragraphs.extend(self.shortages());
        if self.it.shortages.is_empty() {
            paragraphs.push(self.reason(reason));
        }
        paragraphs.extend(self.rivals());
        paragraphs.extend(self.times());
        paragraphs.extend(self.it.suggestions.iter().map(|suggestion| self.suggestion(suggestion)));
        paragraphs
    }
}
