//! A script's directives, sacctmgr's dump and job logs. The first byte picks which.

#![no_main]

use slotline_simulator::{Report, Trace, pool, replay};
use slotline_syntax::{directives, dump};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, file)) = bytes.split_first() else { return };
    match kind % 3 {
        0 => drop((directives::parse(file), directives::strays(file).count())),
        1 => dump::parse(&String::from_utf8_lossy(file)).for_each(drop),
        _ => {
            if let Ok(trace) = Trace::read(file) {
                Report::new(String::new(), &trace, &replay(&trace, pool(8), |_| {}));
            }
        }
    }
});
