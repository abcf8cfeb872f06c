//! `--time`.

use itertools::Itertools;
use slotline_model::Seconds;

/// How amounts are printed: as a time, as a percentage of what the cluster had, or as both.
#[derive(Clone, Copy)]
pub struct Unit {
    pub time: Option<(&'static str, Seconds)>,
    pub percent: bool,
}

impl Unit {
    pub fn title(self, resource: &str) -> String {
        let time = self.time.map(|(name, _)| format!("{resource} {name}"));
        time.into_iter().chain(self.percent.then(|| "Percentage of Total".into())).join("/")
    }

    pub(super) fn write(self, amount: f64, whole: f64) -> String {
        let percent = format!("{:.2}%", if whole > 0.0 { 100.0 * amount / whole } else { 0.0 });
        match self.time.map(|(_, length)| amount / length.0 as f64) {
            Some(time) if self.percent => format!("{time:.0}({percent})"),
            Some(time) => format!("{time:.0}"),
            None => percent,
        }
    }
}
