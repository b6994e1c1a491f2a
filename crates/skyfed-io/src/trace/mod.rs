//! Reads recorded vehicle paths.

mod degrees;
mod fcd;
mod header;
mod lines;
mod tracks;

use std::path::Path;

use skyfed_core::Trace;

use crate::{InputError, input};

/// Reads a SUMO FCD file (XML, gzipped if its name ends in `.gz`). Positions come out in metres,
/// and some vehicle exists for a time longer than zero.
pub fn read(path: &Path) -> Result<Trace, InputError> {
    fcd::read(input::open(path)?, path)
}

/// What is wrong with a trace, before its file and line are attached.
#[derive(Debug)]
struct Fault {
    cause: String,
    remedy: &'static str,
}

impl Fault {
    fn new(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self { cause: cause.into(), remedy }
    }

    fn in_file(self, path: &Path) -> InputError {
        InputError::new(path, self.cause, self.remedy)
    }
}

/// A file's own text for a message: in quotes, without control characters, and short.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
