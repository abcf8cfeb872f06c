//! slurm.conf, as far as printing it and adding its nodes up.

#![no_main]

use slotline_model::Timestamp;
use slotline_syntax::conf::{Source, shown};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An `Include` would open this host's files, and a continuation or a comment may split the word.
    let letters: String = text.to_lowercase().matches(char::is_alphabetic).collect();
    if letters.contains("include") || text.contains('\\') && text.contains('#') {
        return;
    }
    if let Ok(loaded) = Source::from_text(text, String::new()).and_then(|it| it.load(Timestamp(0)))
    {
        shown(&loaded.config);
        loaded
            .config
            .nodes
            .iter()
            .take(8)
            .for_each(|node| drop((node.tres(), node.cpus_per_core())));
    }
});
