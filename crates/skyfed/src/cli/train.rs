//! `skyfed train`.

use crate::report::numbers::rounded;
use crate::report::{training_in_words, write_training_report};
use crate::results::FolderKind;
use crate::training::Session;
use crate::{Event, Inputs};

use super::Host;
use super::arguments::{OutputArguments, TrainArguments};
use super::failure::Failure;
use super::resumable::in_folder;

pub fn train(
    training: &TrainArguments,
    output: &OutputArguments,
    host: &Host,
) -> Result<(), Failure> {
    let registry = &host.registry;
    let loaded = training.load(output.resumed(), registry)?;
    let scenario = &loaded.scenario;
    let mut session = Inputs::read(scenario, &|url| host.log_download(url))
        .and_then(|inputs| Session::new(scenario, &inputs, registry))
        .map_err(|error| loaded.locate(error))?;
    let label = format!("{}-policy", loaded.label);
    in_folder(host, FolderKind::Training, output, &label, |folder, checkpointing| {
        host.warn(loaded.idle_settings(true));
        let meter = host.meter("step", scenario.agent.steps);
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
            host.log(format_args!("report: {}", report.display()));
            return host.print_json(&summary);
        }
        host.print(format_args!(
            "\n{}\nReport   {}\nUse it   --set scheduler.method=policy --set scheduler.policy={folder}",
            training_in_words(&summary),
            report.display()
        ))
    })
}
