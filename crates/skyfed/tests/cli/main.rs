mod compare;
mod files;
mod fixtures;
mod resume;
mod run;
mod solve;
mod train;

use std::path::Path;
use std::process::{Command, Output};

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, 0, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn assert_refused(&self, cause: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        assert!(self.stderr.contains(cause), "{}", self.stderr);
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skyfed"));
    command.current_dir(folder).args(words.split_whitespace());
    command
}

fn skyfed(folder: &Path, words: &str) -> Ran {
    command(folder, words).output().unwrap().into()
}
