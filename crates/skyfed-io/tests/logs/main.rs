//! The readers of traces, radio logs, buildings and devices.

mod buildings;
mod damage;
mod fcd;
mod limits;
mod ns2;
mod promises;
mod radio;
mod real;
mod tables;

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use skyfed_core::{Fix, Trace};
use skyfed_io::InputError;
use skyfed_io::trace::{self, Options, Reading};

fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name))
}

fn read_with(text: impl AsRef<[u8]>, options: &Options) -> Result<Reading, InputError> {
    with_file("log.txt", text, |path| trace::read(path, options))
}

fn read_path(path: &Path) -> Result<Trace, InputError> {
    trace::read(path, &Options::default()).map(|reading| reading.trace)
}

fn read_named(name: &str, bytes: impl AsRef<[u8]>) -> Result<Trace, InputError> {
    with_file(name, bytes, read_path)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Trace, InputError> {
    read_named("log.txt", bytes)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn spell_times(trace: &Trace, track: usize) -> Vec<Vec<f64>> {
    let times = |spell: &Vec<Fix>| spell.iter().map(|fix| fix.time_s).collect();
    trace.tracks[track].spells.iter().map(times).collect()
}

fn driven_m(trace: &Trace) -> f64 {
    let legs = trace.spells().flat_map(|spell| spell.windows(2));
    legs.map(|leg| leg[0].position.distance_m(leg[1].position)).sum()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(
    result: Result<T, InputError>,
    line: Option<u64>,
    words: &str,
) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words) && error.line == line, "{error}");
}

fn test_data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("SKYFED_TEST_DATA").unwrap()).join(name)
}
