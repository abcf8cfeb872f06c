//! Fuzzes the parser that `PARSER` names.

#![no_main]

mod parsers;

use std::sync::LazyLock;

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("PARSER").unwrap_or_default();
    slotline_syntax::lookup(parsers::ALL, &name).expect("PARSER names a folder of inputs/")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));
