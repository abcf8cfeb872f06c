//! The words that why, plan, top and simulate share. They are for people, not for scripts.

use chrono::{DateTime, Datelike, Local, NaiveDateTime};
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use slotline_model::{
    GpuProcess, Limit, Measure, Mebibytes, Seconds, Timestamp, Tres, TresKind, Withheld,
};
use slotline_protocol::{JobTag, Setter};
use slotline_runtime::users;
use slotline_syntax::size::Scale;
use slotline_syntax::{time, tres};
use textwrap::core::display_width;

/// Colours for pictures, which stay apart for the colour-blind and carry white text.
pub(crate) const PALETTE: [&str; 6] =
    ["#0072b2", "#d55e00", "#00875f", "#a8508a", "#8f6b00", "#5b5bb5"];

/// Tells the time as seen from one moment.
#[derive(Clone, Copy)]
pub struct Calendar {
    pub now: Timestamp,
    pub zone: fn(Timestamp) -> NaiveDateTime,
}

impl Calendar {
    pub fn local(now: Timestamp) -> Self {
        let zone = |at: Timestamp| {
            DateTime::from_timestamp(at.0, 0)
                .unwrap_or_default()
                .with_timezone(&Local)
                .naive_local()
        };
        Self { now, zone }
    }

    /// With as much of the date as tells it from today.
    pub(crate) fn clock(self, at: Timestamp) -> String {
        let (then, today) = ((self.zone)(at), (self.zone)(self.now));
        let pattern = match (then.date() - today.date()).num_days() {
            0 => "%H:%M",
            1..=6 => "%a %H:%M",
            _ if then.year() == today.year() => "%-d %b %H:%M",
            _ => "%-d %b %Y",
        };
        then.format(pattern).to_string()
    }

    /// `15:20 (in 50 min)`.
    pub(crate) fn moment(self, at: Timestamp) -> String {
        match at - self.now {
            Seconds::ZERO => format!("{} (just now)", self.clock(at)),
            ahead if ahead > Seconds::ZERO => format!("{} (in {})", self.clock(at), length(ahead)),
            _ => format!("{} ({} ago)", self.clock(at), length(self.now - at)),
        }
    }
}

/// In its two greatest units, rounded: `1 h 40 min`.
pub(crate) fn length(length: Seconds) -> String {
    let seconds = length.unsigned();
    let (minutes, hours) = (seconds.saturating_add(30) / 60, seconds.saturating_add(1800) / 3600);
    let parts = match minutes {
        _ if seconds < 60 => return format!("{seconds} s"),
        0..1440 => [(minutes / 60, "h"), (minutes % 60, "min")],
        _ => [(hours / 24, "d"), (hours % 24, "h")],
    };
    parts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, unit)| format!("{count} {unit}"))
        .join(" ")
}

/// `1 job`, `2 jobs`.
pub fn count(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn memory(mebibytes: u64) -> String {
    let (size, unit) = match mebibytes {
        ..1024 => (mebibytes as f64, 'M'),
        1024..0x10_0000 => (mebibytes as f64 / 1024.0, 'G'),
        _ => (mebibytes as f64 / 1024.0 / 1024.0, 'T'),
    };
    format!("{}{unit}", (size * 10.0).round() / 10.0)
}

/// With no fraction, which `--mem` does not take.
pub(crate) fn whole_memory(Mebibytes(size): Mebibytes) -> String {
    if size.is_multiple_of(1024) { format!("{}G", size / 1024) } else { format!("{size}M") }
}

pub(crate) fn amount(kind: &TresKind, amount: u64) -> String {
    match (kind, kind.name().split_once('/')) {
        (TresKind::Cpu, _) => count(amount, "CPU"),
        (TresKind::Node, _) => count(amount, "node"),
        (TresKind::Memory, _) => format!("{} of memory", memory(amount)),
        (TresKind::Billing, _) => count(amount, "billing unit"),
        (_, Some(("gres", "gpu"))) => count(amount, "GPU"),
        (_, Some(("license", name))) => count(amount, &format!("{name} license")),
        (_, other) => format!("{amount} of {}", other.map_or(kind.name(), |(_, name)| name)),
    }
}

/// `4 CPUs, 8G of memory, 1 node`.
pub(crate) fn size(tres: &Tres) -> String {
    tres.iter()
        .filter(|(kind, _)| **kind != TresKind::Billing)
        .map(|(kind, all)| amount(kind, all))
        .join(", ")
}

/// As sacctmgr sets it: `GrpTRES=cpu=8`.
pub(crate) fn limit(limit: &Limit) -> String {
    let value = match (&limit.key.tres, limit.key.kind.measure()) {
        (Some(kind), _) => tres::write([(kind, limit.value)], Scale::Exact),
        (None, Measure::Wall) => {
            time::write(Seconds::from_minutes(limit.value.try_into().unwrap_or(i64::MAX)))
        }
        (None, _) => limit.value.to_string(),
    };
    format!("{}={value}", limit.key.kind.name())
}

/// What follows "GPU 0 is".
pub fn withheld(cause: &Withheld) -> String {
    printable(&match cause {
        Withheld::Drained(outage) => format!("out of service: {}", outage.reason),
        Withheld::Fault(fault) => format!("not working: {fault}"),
        Withheld::Outsiders(all) => {
            format!("in use outside the queue, by {}", all.iter().map(gpu_process).join(", "))
        }
    })
}

/// `pid 4242 (python, ada, 2G)`.
pub(crate) fn gpu_process(it: &GpuProcess) -> String {
    let known = [it.name.clone(), it.uid.map(users::user_name), it.memory.map(|it| memory(it.0))];
    match known.into_iter().flatten().join(", ") {
        known if known.is_empty() => format!("pid {}", it.pid),
        known => format!("pid {} ({known})", it.pid),
    }
}

pub(crate) fn setter(setter: &Setter) -> String {
    match setter {
        Setter::Account(name) => format!("account {name}"),
        Setter::User { user, account } => format!("user {user} in account {account}"),
        Setter::Qos { name, of_partition: None } => format!("QOS {name}"),
        Setter::Qos { name, of_partition: Some(it) } => format!("partition {it}'s QOS {name}"),
    }
}

/// `job 7 (train, ada)`.
pub(crate) fn job(tag: Option<&JobTag>) -> String {
    tag.map_or("another user's job".into(), |it| {
        format!("job {} ({}, {})", it.id, it.name, it.user)
    })
}

/// Anyone's text, with all that could steer a terminal spelled out.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || reorders {
            safe.extend(letter.escape_default())
        } else {
            safe.push(letter)
        }
    }
    safe
}

/// [`printable`], and cut to so many columns.
pub(crate) fn clip(text: &str, width: usize) -> String {
    let mut text: String = printable(text).chars().take(2 * width + 1).collect();
    if display_width(&text) > width {
        while display_width(&text) >= width && text.pop().is_some() {}
        text.extend((width > 0).then_some('…'));
    }
    text
}

/// Anyone's text, for HTML or SVG.
pub(crate) fn markup(text: &str) -> String {
    html_escape::encode_quoted_attribute(
        &printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
    )
    .into_owned()
}

/// The first row is the header. Columns from `figures` on are aligned to the right.
pub(crate) fn table(rows: impl IntoIterator<Item = Vec<String>>, figures: usize) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    for (place, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if place < figures {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_rounded_to_two_units() {
        let lengths =
            [0, 59, 60, 5999, 3590, 86_390, 90_000, 604_800].map(|it| length(Seconds(it)));
        assert_eq!(lengths, ["0 s", "59 s", "1 min", "1 h 40 min", "1 h", "1 d", "1 d 1 h", "7 d"]);
    }

    #[test]
    fn a_name_stays_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(markup("<script>\"&\x07"), "&lt;script&gt;&quot;&amp;\\u{7}");
    }
}
