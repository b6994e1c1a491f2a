//! Results go to stdout; progress and logs go to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::Failure;

/// Off a terminal, progress is this many log lines.
const PROGRESS_LINES: u64 = 10;

/// A reader that has closed the pipe, such as `head`, has all that it wanted.
pub fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(serde_json::to_string_pretty(value).map_err(Failure::other)?)
}

/// A closed stderr is no reason to lose a run.
pub fn log(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn log_download(url: &str) {
    log(format_args!("downloading {url}"));
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| log(format_args!("warning: {warning}")));
}

pub struct Meter {
    bar: ProgressBar,
    unit: &'static str,
    total: u64,
}

impl Meter {
    pub fn new(unit: &'static str, total: u64) -> Self {
        let template = format!("{unit} {{pos}}/{{len}} {{wide_bar}} {{msg}}, {{eta}} left");
        let style = ProgressStyle::with_template(&template).expect("the template is valid");
        let bar = ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, unit, total }
    }

    pub fn resume_after(&self, done: u64) {
        self.bar.suspend(|| log(format_args!("resuming after {} {done}", self.unit)));
        self.bar.set_position(done);
        self.bar.reset_eta();
    }

    pub fn show(&self, done: u64, message: String) {
        let tenth = |done: u64| done * PROGRESS_LINES / self.total;
        if self.bar.is_hidden() && tenth(done) > tenth(self.bar.position()) {
            log(format_args!("{} {done}/{}: {message}", self.unit, self.total));
        }
        self.bar.set_message(message);
        self.bar.set_position(done);
    }
}
