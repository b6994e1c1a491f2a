//! `skyfed compare`.

use skyfed::report::numbers::{counted, grouped};
use skyfed::report::{study_in_words, write_study_report};
use skyfed::study::{Failures, Study};
use skyfed::study_folder::{Comparison, StudyFolder};
use skyfed::{Error, Registry};

use crate::arguments::{OutputArguments, StudyArguments};
use crate::failure::Failure;
use crate::terminal::{Meter, log, log_download, print, print_json, warn};

const MOST_FAILURES_LOGGED: usize = 10;

pub fn compare(
    arguments: &StudyArguments,
    output: &OutputArguments,
    registry: &Registry,
) -> Result<(), Failure> {
    let study = Study::new(&arguments.design(), registry, &log_download)?;
    let folder = match output.out.as_deref() {
        Some(out) if arguments.resume => StudyFolder::resume(out),
        out => StudyFolder::create(out, "compare"),
    };
    let folder = folder.map_err(Error::from)?;
    warn(study.idle_settings());
    let failures = run_pending(&study, &folder, registry)?;
    let comparison = study.tabulate(&folder, &failures)?;

    let report = write_study_report(folder.path())?;
    if output.json {
        log(format_args!("report: {}", report.display()));
        print_json(&comparison)?;
    } else {
        print(format_args!("\n{}\nReport: {}", study_in_words(&comparison), report.display()))?;
    }
    tell_of_failures(&comparison, &folder)
}

fn run_pending(
    study: &Study,
    folder: &StudyFolder,
    registry: &Registry,
) -> Result<Failures, Error> {
    let pending = study.pending(folder, registry)?;
    let (arms, seeds) = (study.arms().len() as u64, study.seeds().count() as u64);
    log(format_args!(
        "{} by {} in {}: {} to run, {} kept",
        counted(arms, "arm"),
        counted(seeds, "seed"),
        folder.path().display(),
        counted(pending.len() as u64, "cell"),
        grouped(arms * seeds - pending.len() as u64),
    ));
    let meter = Meter::new("cell", pending.len() as u64);
    let (mut done, mut failed) = (0, 0);
    if !pending.is_empty() {
        meter.show(done, "0 failed".into());
    }
    Ok(study.run(&pending, folder, registry, &mut |_, outcome| {
        (done, failed) = (done + 1, failed + u64::from(outcome.is_err()));
        meter.show(done, format!("{failed} failed"));
    }))
}

fn tell_of_failures(comparison: &Comparison, folder: &StudyFolder) -> Result<(), Failure> {
    let failures: Vec<String> = comparison.failures().collect();
    if failures.is_empty() {
        return Ok(());
    }
    failures.iter().take(MOST_FAILURES_LOGGED).for_each(|cell| log(format_args!("failed: {cell}")));
    Err(Failure::other(format!(
        "{} failed; results.csv says why, and adding --resume --out {} tries again",
        counted(failures.len() as u64, "cell"),
        folder.path().display()
    )))
}
