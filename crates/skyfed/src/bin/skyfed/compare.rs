//! `skyfed compare`.

use skyfed::report::numbers::{counted, grouped};
use skyfed::report::{study_in_words, write_study_report};
use skyfed::results::{FolderKind, ResultsFolder};
use skyfed::study::{Failures, Pending, Study};
use skyfed::study_folder::Comparison;
use skyfed::{Checkpointing, Error, Registry};

use crate::arguments::{OutputArguments, StudyArguments};
use crate::failure::Failure;
use crate::resumable::in_folder;
use crate::terminal::{Meter, log, log_download, print, print_json, warn};

const MOST_FAILURES_LOGGED: usize = 10;

pub fn compare(
    arguments: &StudyArguments,
    output: &OutputArguments,
    registry: &Registry,
) -> Result<(), Failure> {
    let study = Study::new(&arguments.design(), registry, &log_download)?;
    in_folder(FolderKind::Study, output, "compare", |folder, checkpointing| {
        warn(study.idle_settings());
        let failures = run_pending(&study, folder, registry, checkpointing)?;
        let comparison = study.tabulate(folder, &failures)?;

        let report = write_study_report(folder.path())?;
        if output.json {
            log(format_args!("report: {}", report.display()));
            print_json(&comparison)?;
        } else {
            let words = study_in_words(&comparison);
            print(format_args!("\n{words}\nReport: {}", report.display()))?;
        }
        tell_of_failures(&comparison)
    })
}

fn run_pending(
    study: &Study,
    folder: &ResultsFolder,
    registry: &Registry,
    checkpointing: &Checkpointing,
) -> Result<Failures, Error> {
    let Pending { cells: pending, other_versions } = study.pending(folder, registry)?;
    warn(other_versions.iter().map(|version| {
        format!("some cells were run by skyfed {version}, whose results may differ from this one's")
    }));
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
    study.run(&pending, folder, registry, checkpointing, &mut |_, outcome| {
        (done, failed) = (done + 1, failed + u64::from(outcome.is_err()));
        meter.show(done, format!("{failed} failed"));
    })
}

fn tell_of_failures(comparison: &Comparison) -> Result<(), Failure> {
    let failures: Vec<String> = comparison.failures().collect();
    if failures.is_empty() {
        return Ok(());
    }
    failures.iter().take(MOST_FAILURES_LOGGED).for_each(|cell| log(format_args!("failed: {cell}")));
    let cells = counted(failures.len() as u64, "cell");
    Err(Failure::other(format!("{cells} failed; results.csv says why")))
}
