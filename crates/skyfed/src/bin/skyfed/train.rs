//! `skyfed train`.

use skyfed::report::numbers::rounded;
use skyfed::report::{training_in_words, write_training_report};
use skyfed::results::FolderKind;
use skyfed::training::Session;
use skyfed::{Event, Inputs, Registry};

use crate::arguments::{OutputArguments, TrainArguments};
use crate::failure::Failure;
use crate::resumable::in_folder;
use crate::terminal::{Meter, log, log_download, print, print_json, warn};

pub fn train(
    training: &TrainArguments,
    output: &OutputArguments,
    registry: &Registry,
) -> Result<(), Failure> {
    let loaded = training.load(output.resumed(), registry)?;
    let scenario = &loaded.scenario;
    let mut session = Inputs::read(scenario, &log_download)
        .and_then(|inputs| Session::new(scenario, &inputs, registry))
        .map_err(|error| loaded.locate(error))?;
    let label = format!("{}-policy", loaded.label);
    in_folder(FolderKind::Training, output, &label, |folder, checkpointing| {
        warn(loaded.idle_settings(true));
        let meter = Meter::new("step", scenario.agent.steps);
        let summary = session.record(folder, checkpointing, &mut |event| match event {
            Event::Resumed(steps) => meter.resume_after(steps),
            Event::Wrote(point) => {
                let [own, full] = [point.resource_cost, point.full_cost].map(rounded);
                meter.show(point.steps, format!("cost {own}, against {full} flat out"));
            }
        })?;
        drop(meter);

        let (report, folder) = (write_training_report(folder.path())?, folder.path().display());
        if output.json {
            log(format_args!("report: {}", report.display()));
            return print_json(&summary);
        }
        print(format_args!(
            "\n{}\nReport   {}\nUse it   --set scheduler.method=policy --set scheduler.policy={folder}",
            training_in_words(&summary),
            report.display()
        ))
    })
}
