//! Damaged files are refused, or read into something that keeps the reader's promises.

use std::fs;
use std::path::Path;

use rand::RngExt;
use skyfed_core::Seed;

use crate::{promises, with_file};

#[test]
fn a_damaged_file_is_refused_or_still_sound() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs/samples");
    for reader in ["fcd", "ns2", "table", "buildings", "radio", "devices"] {
        for sample in fs::read_dir(samples.join(reader)).unwrap() {
            let (path, mut stream) = (sample.unwrap().path(), Seed::new(0).stream());
            assert!(promises::check(reader, &path, false), "{path:?}");
            let (clean, mut accepted) = (fs::read(&path).unwrap(), 0);
            for case in 0..300 {
                let mut bytes = clean.clone();
                for _ in 0..stream.random_range(1..4) {
                    let (at, byte) = (
                        stream.random_range(0..bytes.len()),
                        b"<>/\"&-:e.09 ,;\n\xff"[stream.random_range(0..16)],
                    );
                    bytes.splice(at..at + stream.random_range(0..2), [byte]);
                }
                accepted += u32::from(with_file("damaged", bytes, |path| {
                    promises::check(reader, path, case % 2 == 1)
                }));
            }
            assert!((1..300).contains(&accepted), "{path:?}: {accepted}");
        }
    }
}
