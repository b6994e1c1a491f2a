//! Feeds one reader, named by `READER`, and checks its promises. See `fuzz/run`.

#![no_main]

#[path = "../crates/skyfed-io/tests/logs/promises.rs"]
mod promises;

use std::sync::LazyLock;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").expect("READER is set"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    for varied in [false, true] {
        promises::check(&READER, file.path(), varied);
    }
});
