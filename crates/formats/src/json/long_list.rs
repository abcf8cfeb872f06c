//! A document whose one list is printed an item at a time.

use serde_json::{Map, Value};

use super::{Syntax, common_keys, yaml};
use crate::info::ListingContext;
use crate::output::Output;

pub struct LongList {
    syntax: Syntax,
    /// Until it has been printed, with the first item.
    key: Option<&'static str>,
}

impl LongList {
    pub fn new(syntax: Syntax, key: &'static str) -> Self {
        Self { syntax, key: Some(key) }
    }

    pub fn add(&mut self, out: &mut Output, item: Value) {
        let is_first = self.begin(out);
        match self.syntax {
            Syntax::Json => {
                let item = format!("\n{item:#}").replace('\n', "\n    ");
                out.text(format_args!("{}{item}", if is_first { "[" } else { "," }));
            }
            Syntax::Yaml => out.text(yaml::part(&Value::Array(vec![item]), 1)),
        }
    }

    pub fn end(mut self, out: &mut Output, context: &ListingContext) {
        let is_empty = self.begin(out);
        let keys = common_keys(context).map(|(key, value)| (key.to_owned(), value));
        let rest = Value::Object(Map::from_iter(keys));
        match self.syntax {
            Syntax::Json => {
                let end = if is_empty { "[]" } else { "\n  ]" };
                out.line(format_args!("{end},{}", &format!("{rest:#}")[1..]));
            }
            Syntax::Yaml => {
                let end = if is_empty { " []" } else { "" };
                out.line(format_args!("{end}{}{}", yaml::part(&rest, 0), yaml::END));
            }
        }
    }

    /// False if it has begun already.
    fn begin(&mut self, out: &mut Output) -> bool {
        let Some(key) = self.key.take() else { return false };
        match self.syntax {
            Syntax::Json => out.text(format_args!("{{\n  \"{key}\": ")),
            Syntax::Yaml => out.text(format_args!("{}\n{key}:", yaml::START)),
        }
        true
    }
}
