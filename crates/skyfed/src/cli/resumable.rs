//! Work in a folder that a signal can stop and a later command can resume.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, io, thread};

use crate::results::{FolderKind, ResultsFolder};
use crate::{Checkpointing, Error, caught};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::arguments::OutputArguments;
use super::failure::Failure;
use super::terminal::to_stderr;
use super::{Host, Said};

const POLL: Duration = Duration::from_millis(50);
/// `timeout` and some launchers pass one signal on twice, so a second counts only after this.
const ECHO: Duration = Duration::from_millis(250);

/// Holds the folder while `work` runs. If that stops short, the failure says how to resume.
pub fn in_folder(
    host: &Host,
    kind: FolderKind,
    output: &OutputArguments,
    label: &str,
    work: impl FnOnce(&ResultsFolder, &Checkpointing) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let stop = host.guest.map_or_else(Arc::default, |guest| guest.stop());
    if host.guest.is_none() {
        stop_on_signals(&stop)
            .map_err(|error| Failure::other(format!("cannot listen for Ctrl-C: {error}")))?;
    }
    let checkpointing = Checkpointing { every: output.checkpoint_every, stop };
    let folder = match output.resumed() {
        Some(out) => ResultsFolder::resume(kind, out),
        None => ResultsFolder::create(kind, output.out.as_deref(), label),
    };
    let folder = folder.map_err(Error::from)?;
    let way_back = match host.guest {
        Some(guest) => {
            guest.hear(Said::Folder, &folder.path().to_string_lossy());
            format!("the same call with out={:?}, resume=True", folder.path())
        }
        None => resume_command(output, &folder),
    };
    (caught(|| work(&folder, &checkpointing)).map_err(Failure::from).flatten())
        .map_err(|failure| failure.resumed_by(&way_back))
}

/// SIGHUP is left alone, for `nohup`.
fn stop_on_signals(stop: &Arc<AtomicBool>) -> io::Result<()> {
    let ends_at_once = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, Arc::clone(&ends_at_once))?;
        flag::register(signal, Arc::clone(stop))?;
    }
    // Once this is handled, a write past `ulimit -f` fails as on a full disk, and does not kill.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    let stop = Arc::clone(stop);
    let watch = move || {
        while !stop.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        thread::sleep(ECHO);
        ends_at_once.store(true, Ordering::Relaxed);
        to_stderr("\nstopping once this round is saved; another Ctrl-C ends at once");
    };
    thread::Builder::new().spawn(watch).map(drop)
}

fn resume_command(output: &OutputArguments, folder: &ResultsFolder) -> String {
    let mut words: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into()).collect();
    let resume = (!output.resume).then(|| "--resume".into());
    let out = output.out.is_none().then(|| ["--out".into(), folder.path().display().to_string()]);
    let flags_end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(flags_end..flags_end, resume.into_iter().chain(out.into_iter().flatten()));
    shlex::try_join(words.iter().map(String::as_str)).expect("arguments hold no NUL")
}
