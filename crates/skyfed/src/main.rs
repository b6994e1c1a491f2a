//! The `skyfed` command.

use std::process::ExitCode;

use skyfed::cli::Host;

fn main() -> ExitCode {
    Host::default().command(std::env::args_os()).into()
}
