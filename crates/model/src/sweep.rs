//! An array whose tasks differ in named values: `slotline run --each lr=0.1,0.01`.

use crate::{RawText, sparse};

sparse! {
    /// The store has each task's values. They are copied here when it gets a record to itself.
    pub struct Sweep {
        pub names: Vec<String>,
        /// One for each name, or none yet.
        pub values: Vec<String>,
        /// The array's name, if the user gave none and its tasks are named for their values.
        pub unnamed: Option<String>,
    }
}

/// A task's index, and its value for each name.
pub type SweepRow = (u32, Vec<String>);

impl Sweep {
    /// `lr=0.1 seed=3`.
    pub fn label(&self) -> String {
        let pairs = self.names.iter().zip(&self.values);
        Vec::from_iter(pairs.map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    /// The value of the `{name}` that a text begins with, and the rest of the text.
    pub fn value_at<'t>(&self, text: &'t [u8]) -> Option<(&str, &'t [u8])> {
        let inside = text.strip_prefix(b"{")?;
        self.names.iter().zip(&self.values).find_map(|(name, value)| {
            Some((value.as_str(), inside.strip_prefix(name.as_bytes())?.strip_prefix(b"}")?))
        })
    }

    /// Replaces each `{name}` in one reading, so that nothing in a value is taken for a name.
    pub fn fill(&self, word: &RawText) -> RawText {
        let (mut filled, mut rest) = (Vec::new(), word.as_bytes());
        while let Some((first, after)) = rest.split_first() {
            let value = self.value_at(rest).map(|(value, next)| (value.as_bytes(), next));
            let (bytes, next) = value.unwrap_or((std::slice::from_ref(first), after));
            filled.extend(bytes);
            rest = next;
        }
        RawText(filled)
    }
}
