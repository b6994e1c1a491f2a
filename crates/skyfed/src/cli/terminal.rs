//! Results go to stdout, and progress and logs to stderr, unless a guest takes them.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::{Failure, Host, Said};

/// Off a terminal, progress is this many log lines.
const PROGRESS_LINES: u64 = 10;

/// A closed stderr is no reason to lose a run.
pub(super) fn to_stderr(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

impl Host<'_> {
    fn tells_guest(&self, said: Said, text: &impl Display) -> bool {
        self.guest.map(|guest| guest.hear(said, &text.to_string())).is_some()
    }

    /// A reader that has closed the pipe, such as `head`, has all that it wanted.
    pub(super) fn print(&self, text: impl Display) -> Result<(), Failure> {
        if self.tells_guest(Said::Output, &text) {
            return Ok(());
        }
        match writeln!(io::stdout(), "{text}") {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::other(format!("cannot write to stdout: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn print_json(&self, value: &impl Serialize) -> Result<(), Failure> {
        self.print(serde_json::to_string_pretty(value).map_err(Failure::other)?)
    }

    pub(super) fn log(&self, text: impl Display) {
        if !self.tells_guest(Said::Log, &text) {
            to_stderr(text);
        }
    }

    pub(super) fn log_download(&self, url: &str) {
        self.log(format_args!("downloading {url}"));
    }

    pub(super) fn warn(&self, warnings: impl IntoIterator<Item = impl Display>) {
        for warning in warnings {
            if !self.tells_guest(Said::Warning, &warning) {
                to_stderr(format_args!("warning: {warning}"));
            }
        }
    }

    pub(super) fn meter(&self, unit: &'static str, total: u64) -> Meter<'_> {
        let template = format!("{unit} {{pos}}/{{len}} {{wide_bar}} {{msg}}, {{eta}} left");
        let style = ProgressStyle::with_template(&template).expect("the template is valid");
        let bar =
            if self.guest.is_some() { ProgressBar::hidden() } else { ProgressBar::new(total) };
        Meter {
            host: self,
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            unit,
            total,
        }
    }
}

pub(super) struct Meter<'a> {
    host: &'a Host<'a>,
    bar: ProgressBar,
    unit: &'static str,
    total: u64,
}

impl Meter<'_> {
    pub fn resume_after(&self, done: u64) {
        self.bar.suspend(|| self.host.log(format_args!("resuming after {} {done}", self.unit)));
        self.bar.set_position(done);
        self.bar.reset_eta();
    }

    pub fn show(&self, done: u64, message: String) {
        let tenth = |done: u64| done * PROGRESS_LINES / self.total;
        if self.bar.is_hidden() && tenth(done) > tenth(self.bar.position()) {
            self.host.log(format_args!("{} {done}/{}: {message}", self.unit, self.total));
        }
        self.bar.set_message(message);
        self.bar.set_position(done);
    }
}
