//! Every parser of ours, as a function that no input may make panic. What a language writes must
//! also read back.

use std::fmt::Debug;

use slotline_model::{Job, RawText, Timestamp};
use slotline_simulator::{Summary, Trace, pool, replay};
use slotline_syntax::date::{DateFormat, Toward};
use slotline_syntax::*;

const NOW: Timestamp = Timestamp(1_767_603_600);

type Exercise = fn(&[u8]);

macro_rules! parsers {
    (|$bytes:ident, $text:ident| $($name:literal => $exercise:expr;)*) => {
        pub(crate) const ALL: &[(&str, Exercise)] = &[$(($name, |$bytes| {
            let $text = &*String::from_utf8_lossy($bytes);
            let _ = ($text, $exercise);
        })),*];
    };
}

parsers! { |bytes, text|
    "array" => round_trip(text, |it| array::parse(it).map(|it| it.tasks), |it| array::write(it, None));
    "conf" => configuration(text);
    "date" => (
        [Toward::Past, Toward::Future].map(|it| date::parse(text, NOW, it).map(date::write)),
        DateFormat::new(Some(text), NOW).write(NOW),
    );
    "dependency" => round_trip(text, dependency::parse, |it| it.iter().map(dependency::write).collect());
    "directives" => (directives::parse(bytes), directives::strays(bytes).count(), slotline_syntax::pbs::parse(bytes));
    "cron" => slotline_syntax::cron::parse(text);
    "dump" => dump::parse(text).count();
    "features" => features::parse(text).map(|it| it.features.met_by(&[]));
    "hostlist" => (
        round_trip(text, hostlist::expand, |it| hostlist::fold(it)),
        hostlist::fold_sorted(items(text)),
    );
    "job-ref" => (round_trip(text, job_ref::parse, job_ref::write), job_ref::parse_list(text));
    "multi-prog" => multi_prog::parse(text).map(|lines| multi_prog::command(&lines, 3));
    "pattern" => pattern::Writer::batch(&Job::default()).expand(&RawText(bytes.into()));
    "quantities" => (
        round_trip(text, time::parse_limit, |it| time::write_limit(*it)),
        (size::parse(text).map(size::write), size::parse_count(text)),
        (signal::parse(text), signal::parse_warning(text), mail::parse(text)),
    );
    "resources" => (
        round_trip(text, gres::parse, |it| gres::write(it)),
        round_trip(text, license::parse, |it| license::write(it)),
        (gres::parse_gpus(text), gpu_bind::parse(text), tres::parse(text), tres::parse_weights(text)),
    );
    "trace" => Trace::read(bytes)
        .map(|trace| Summary::new(String::new(), &trace, &replay(&trace, pool(8), |_| {}).expect("every decision applies")));
}

fn round_trip<T: PartialEq + Debug, E: Debug>(
    text: &str,
    parse: fn(&str) -> Result<T, E>,
    write: fn(&T) -> String,
) {
    if let Ok(value) = parse(text) {
        let written = write(&value);
        assert_eq!(parse(&written).ok(), Some(value), "{text:?} is written as {written:?}");
    }
}

/// As far as printing it, and adding its nodes up.
fn configuration(text: &str) {
    // An `Include` would open this host's files, and a continuation or a comment may split the word.
    let letters: String = text.to_lowercase().matches(char::is_alphabetic).collect();
    if letters.contains("include") || text.contains('\\') && text.contains('#') {
        return;
    }
    if let Ok(loaded) = conf::Source::from_text(text, String::new()).and_then(|it| it.load(NOW)) {
        conf::effective(&loaded.config);
        let nodes = loaded.config.nodes.iter().take(8);
        nodes.for_each(|node| drop((node.tres(), node.cpus_per_core())));
    }
}
