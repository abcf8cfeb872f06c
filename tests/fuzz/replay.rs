//! Runs each parser on its folder of `inputs/`: the samples that fuzzing starts from, and all that
//! it has found.

mod parsers;

use std::path::Path;
use std::{fs, panic};

#[test]
fn no_kept_input_breaks_its_parser() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fuzz/inputs");
    for (name, exercise) in parsers::ALL {
        for file in fs::read_dir(inputs.join(name)).unwrap().map(|it| it.unwrap().path()) {
            let bytes = fs::read(&file).unwrap();
            assert!(panic::catch_unwind(|| exercise(&bytes)).is_ok(), "{}", file.display());
        }
    }
}
