//! `skyfed train`.

use skyfed::report::numbers::rounded;
use skyfed::report::{training_in_words, write_training_report};
use skyfed::run_folder::claim_folder;
use skyfed::training::Session;
use skyfed::{Error, Inputs, Registry};

use crate::arguments::{OutputArguments, TrainArguments};
use crate::failure::Failure;
use crate::terminal::{Meter, log, log_download, print, print_json, warn};

pub fn train(
    training: &TrainArguments,
    output: &OutputArguments,
    registry: &Registry,
) -> Result<(), Failure> {
    let loaded = training.load(registry)?;
    let scenario = &loaded.scenario;
    let mut session = Inputs::read(scenario, &log_download)
        .and_then(|inputs| Session::new(scenario, &inputs, registry))
        .map_err(|error| loaded.locate(error))?;
    let label = format!("{}-policy", loaded.label);
    let folder = claim_folder(output.out.as_deref(), &label).map_err(Error::from)?;

    warn(loaded.idle_settings(true));
    let meter = Meter::new("step", scenario.agent.steps);
    let summary = session.record(&folder, &mut |point| {
        let [own, full] = [point.resource_cost, point.full_cost].map(rounded);
        meter.show(point.steps, format!("cost {own}, against {full} flat out"));
    })?;
    drop(meter);

    let (report, folder) = (write_training_report(&folder)?, folder.display());
    if output.json {
        log(format_args!("report: {}", report.display()));
        return print_json(&summary);
    }
    print(format_args!(
        "\n{}\nReport   {}\nUse it   --set scheduler.method=policy --set scheduler.policy={folder}",
        training_in_words(&summary),
        report.display()
    ))
}
