//! `skyfed compare`.

use crate::report::numbers::{counted, grouped};
use crate::report::{study_in_words, write_study_report};
use crate::results::{FolderKind, ResultsFolder};
use crate::study::{Cluster, Failures, Pending, Study};
use crate::study_folder::Comparison;
use crate::{Checkpointing, Error, NEEDS_PYTHON, SettingError};

use super::Host;
use super::arguments::{Engine, OutputArguments, StudyArguments};
use super::failure::Failure;
use super::resumable::in_folder;

const MOST_FAILURES_LOGGED: usize = 10;

pub fn compare(
    arguments: &StudyArguments,
    output: &OutputArguments,
    host: &Host,
) -> Result<(), Failure> {
    let registry = &host.registry;
    let cluster = match (arguments.engine, host.cluster) {
        (Engine::Local, _) => None,
        (Engine::Ray, None) => {
            return Err(
                Error::from(SettingError::new("--engine", "it needs Ray", NEEDS_PYTHON)).into()
            );
        }
        (Engine::Ray, cluster) => cluster,
    };
    let study = Study::new(&arguments.design(), registry, &|url| host.log_download(url))?;
    in_folder(host, FolderKind::Study, output, "compare", |folder, checkpointing| {
        host.warn(study.idle_settings());
        let failures = run_pending(&study, folder, host, cluster, checkpointing)?;
        let comparison = study.tabulate(folder, &failures)?;

        let report = write_study_report(folder.path())?;
        if output.json {
            host.log(format_args!("report: {}", report.display()));
            host.print_json(&comparison)?;
        } else {
            let words = study_in_words(&comparison);
            host.print(format_args!("\n{words}\nReport: {}", report.display()))?;
        }
        tell_of_failures(&comparison, host)
    })
}

fn run_pending(
    study: &Study,
    folder: &ResultsFolder,
    host: &Host,
    cluster: Option<&dyn Cluster>,
    checkpointing: &Checkpointing,
) -> Result<Failures, Error> {
    let registry = &host.registry;
    let Pending { cells: pending, other_versions } = study.pending(folder, registry)?;
    host.warn(other_versions.iter().map(|version| {
        format!("some cells were run by skyfed {version}, whose results may differ from this one's")
    }));
    let (arms, seeds) = (study.arms().len() as u64, study.seeds().count() as u64);
    host.log(format_args!(
        "{} by {} in {}: {} to run, {} kept",
        counted(arms, "arm"),
        counted(seeds, "seed"),
        folder.path().display(),
        counted(pending.len() as u64, "cell"),
        grouped(arms * seeds - pending.len() as u64),
    ));
    let meter = host.meter("cell", pending.len() as u64);
    let (mut done, mut failed) = (0, 0);
    if !pending.is_empty() {
        meter.show(done, "0 failed".into());
    }
    let on_cell = &mut |_, outcome: &Result<(), Error>| {
        (done, failed) = (done + 1, failed + u64::from(outcome.is_err()));
        meter.show(done, format!("{failed} failed"));
    };
    match cluster {
        Some(cluster) => study.run_on(cluster, &pending, folder, registry, checkpointing, on_cell),
        None => study.run(&pending, folder, registry, checkpointing, on_cell),
    }
}

fn tell_of_failures(comparison: &Comparison, host: &Host) -> Result<(), Failure> {
    let failures: Vec<String> = comparison.failures().collect();
    if failures.is_empty() {
        return Ok(());
    }
    failures
        .iter()
        .take(MOST_FAILURES_LOGGED)
        .for_each(|cell| host.log(format_args!("failed: {cell}")));
    let cells = counted(failures.len() as u64, "cell");
    Err(Failure::other(format!("{cells} failed; results.csv says why")))
}
