//! Prometheus's text format, for gauges.

use itertools::Itertools;

pub(super) type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub(super) struct Exposition(pub String);

impl Exposition {
    /// One that has no samples is left out.
    pub(super) fn gauge(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        let sample = |(labels, value): (Labels, f64)| {
            let pairs = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value)));
            let braced = (!labels.is_empty()).then(|| format!("{{{}}}", pairs.format(",")));
            format!("{name}{} {value}\n", braced.unwrap_or_default())
        };
        let lines: String = samples.into_iter().map(sample).collect();
        if !lines.is_empty() {
            self.0 += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n{lines}");
        }
    }
}

/// The format has three escapes. Other control characters would reach a terminal, so they go.
fn escaped(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    text.replace(char::is_control, "\u{fffd}")
}
