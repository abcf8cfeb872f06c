//! The names of a job's files: `%x-%j.out`.

use slotline_model::{Job, RawText, StepId};

/// What `%a` stands for in a job that is not a task of an array.
const NO_TASK: u32 = 0xffff_fffe;
const MAX_PADDING: usize = 10;

/// The process whose file is being named.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub job: &'a Job,
    pub step: StepId,
    pub task: u32,
    /// None before the job has nodes, which leaves `%N` as it is.
    pub node: Option<&'a str>,
    /// The node's place among the step's.
    pub node_index: u32,
}

impl<'a> Writer<'a> {
    /// A job's batch script.
    pub fn batch(job: &'a Job) -> Self {
        let node = job.nodes().first().map(|grant| grant.node.as_str());
        Self { job, step: StepId::Batch, task: 0, node, node_index: 0 }
    }

    fn value(&self, letter: u8, width: usize) -> Option<String> {
        let padded = |number: u32| format!("{number:0width$}");
        let task = self.job.task().unwrap_or(NO_TASK);
        Some(match (letter, self.step) {
            (b'%', _) => "%".into(),
            (b'A', _) => padded(self.job.array_id().0),
            (b'a', _) => padded(task),
            (b'b', _) => padded(task % 10),
            (b'J', StepId::Numbered(step)) => format!("{}.{step}", padded(self.job.id.0)),
            (b'J' | b'j', _) => padded(self.job.id.0),
            (b'N', _) => self.node?.into(),
            (b'n', _) => padded(self.node_index),
            (b'r', _) => padded(self.job.restarts),
            (b's', StepId::Numbered(step)) => padded(step),
            (b's', named) => named.to_string(),
            (b't', _) => padded(self.task),
            (b'u', _) => self.job.owner.name.clone(),
            (b'x', _) => self.job.name.clone(),
            _ => return None,
        })
    }

    /// Fills in a pattern. One with a backslash anywhere only loses its backslashes.
    pub fn expand(&self, pattern: &RawText) -> RawText {
        let mut rest = pattern.as_bytes();
        if rest.contains(&b'\\') {
            return RawText(rest.iter().copied().filter(|&byte| byte != b'\\').collect());
        }
        let mut name = Vec::new();
        while let Some((&byte, after)) = rest.split_first() {
            let of_sweep = || self.job.details.sweep.as_ref()?.value_at(rest);
            let field = (byte == b'%').then(|| self.field(after)).flatten();
            let (value, next) =
                match field.or_else(|| of_sweep().map(|(it, next)| (it.into(), next))) {
                    Some((value, next)) => (value.into_bytes(), next),
                    None => (vec![byte], after),
                };
            name.extend(value);
            rest = next;
        }
        RawText(name)
    }

    /// Reads what follows a `%`: its value, and the text after it.
    fn field<'p>(&self, text: &'p [u8]) -> Option<(String, &'p [u8])> {
        let (digits, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
        let width = String::from_utf8_lossy(digits).parse().unwrap_or(0);
        Some((self.value(rest[0], MAX_PADDING.min(width))?, &rest[1..]))
    }

    /// Fills in a pattern, and places it in the job's working folder.
    pub fn path(&self, pattern: &RawText) -> RawText {
        self.job.details.work_dir.as_path().join(self.expand(pattern).as_path()).into()
    }
}

/// The pattern for a batch job's standard output: the user's, or else the default.
pub fn output_of(job: &Job) -> RawText {
    job.details.stdout.clone().unwrap_or_else(|| default_output(job.array.is_some()))
}

pub fn default_output(of_array: bool) -> RawText {
    if of_array { "slurm-%A_%a.out" } else { "slurm-%j.out" }.into()
}

/// The pattern that stands for just this text.
pub fn literal(text: &RawText) -> RawText {
    RawText(text.0.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]))
}

#[cfg(test)]
mod tests {
    use slotline_model::JobId;

    use super::*;

    #[test]
    fn numbers_are_padded_and_unknown_letters_stay() {
        let job = Job { id: JobId(7), name: "fit".into(), ..Job::default() };
        let writer = Writer { step: StepId::Numbered(2), ..Writer::batch(&job) };
        for (pattern, expected) in [
            ("%4j-%3x-100%%", "0007-fit-100%"),
            ("%J-%a-%q-%N%", "7.2-4294967294-%q-%N%"),
            ("%99j", "0000000007"),
            ("a-\\%j-%x", "a-%j-%x"),
        ] {
            assert_eq!(writer.expand(&pattern.into()), expected.into());
        }
    }
}
