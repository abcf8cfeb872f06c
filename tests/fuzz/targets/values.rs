//! The values of options. The first byte picks the language. What is written must read back.

#![no_main]

use std::fmt::Debug;

use slotline_model::{Job, Timestamp};
use slotline_syntax::date::{DateFormat, Toward};
use slotline_syntax::*;

const NOW: Timestamp = Timestamp(1_767_603_600);

fn round_trip<T: PartialEq + Debug, E: Debug>(
    text: &str,
    parse: fn(&str) -> Result<T, E>,
    write: fn(&T) -> String,
) {
    if let Ok(value) = parse(text) {
        assert_eq!(parse(&write(&value)).unwrap(), value);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((language, Ok(text))) =
        bytes.split_first().map(|(it, rest)| (it, str::from_utf8(rest)))
    else {
        return;
    };
    match language % 16 {
        0 => {
            round_trip(text, |it| array::parse(it).map(|it| it.tasks), |it| array::write(it, None))
        }
        1 => round_trip(text, dependency::parse, |it| {
            it.as_ref().map(dependency::write).unwrap_or_default()
        }),
        2 => round_trip(text, gres::parse, |it| gres::write(it)),
        3 => round_trip(text, hostlist::expand, |it| hostlist::fold(it)),
        4 => round_trip(text, job_ref::parse, job_ref::write),
        5 => round_trip(text, license::parse, |it| license::write(it)),
        6 => round_trip(text, time::parse_limit, |it| time::write_limit(*it)),
        7 => drop(
            [Toward::Past, Toward::Future].map(|it| date::parse(text, NOW, it).map(date::write)),
        ),
        8 => drop(DateFormat::new(Some(text), NOW).write(NOW)),
        9 => drop(features::parse(text).map(|it| it.features.met_by(&[]))),
        10 => drop((mail::parse(text), signal::parse_warning(text), signal::parse(text))),
        11 => drop(pattern::Writer::batch(&Job::default()).expand(&text.into())),
        12 => drop((size::parse(text).map(size::write), size::parse_count(text))),
        13 => drop((tres::parse(text), tres::parse_weights(text))),
        14 => drop((gres::parse_gpus(text), job_ref::parse_list(text))),
        _ => drop(hostlist::fold_sorted(items(text))),
    }
});
