//! The settings that have no meaning with a user's own data, real clients or trimmed tasks.

use skyfed_core::SettingError;
use skyfed_fl::aggregation::Screen;
use skyfed_fl::model::Method;

use super::check_lone_uav;
use crate::scenario::{Kind, Scenario};

/// Each conflict is whether it holds, its key and its remedy.
pub(super) fn refuse_any(
    cause: &str,
    conflicts: &[(bool, &str, &str)],
) -> Result<(), SettingError> {
    let found = conflicts.iter().find(|(is_so, ..)| *is_so);
    found.map_or(Ok(()), |&(_, key, remedy)| Err(SettingError::new(key, cause, remedy)))
}

pub(crate) fn check_task_data(scenario: &Scenario) -> Result<(), SettingError> {
    let Scenario { aggregation, selection, attack, training, .. } = scenario;
    let federates = scenario.uses_uplink();
    let reads_labels = matches!(attack.kind.as_str(), "label-flip" | "backdoor" | "adaptive");
    refuse_any(
        "it needs labelled images, and under data.set=task only the model knows its samples",
        &[
            (
                federates && aggregation.screen == Screen::Reputation,
                "aggregation.screen",
                "start from the preset baseline, or give none",
            ),
            (scenario.keeps_reputations(), "selection.method", "choose another, such as random"),
            (selection.loss_reports, "selection.loss_reports", "remove it"),
            (selection.needs_training_reports(), "selection.method", "choose another"),
            (reads_labels, "attack.kind", "choose an attack on updates, such as sign-flip"),
            (training.flip, "training.flip", "remove it"),
            (training.crop_padding > 0, "training.crop_padding", "remove it"),
        ],
    )
}

pub(crate) fn check_testbed(scenario: &Scenario) -> Result<(), SettingError> {
    let Scenario { selection, attack, training, compression, .. } = scenario;
    let cause = "real clients are only sent a model, and send one back";
    let needs_more = matches!(
        training.method,
        Method::FedSgd | Method::Scaffold | Method::FedBuff | Method::Central
    );
    refuse_any(
        cause,
        &[
            (scenario.kind != Kind::Supervised, "kind", "give supervised"),
            (scenario.training_mode() != "real", "training.mode", "give real"),
            (needs_more, "training.method", "give fedavg, fedprox, fedavgm, fedadam or fedyogi"),
            (attack.kind != "none", "attack.kind", "have the clients themselves attack"),
            (compression.method != "none", "compression.method", "give none"),
            (selection.loss_reports, "selection.loss_reports", "remove it"),
            (selection.needs_training_reports(), "selection.method", "choose another"),
        ],
    )?;
    check_lone_uav(scenario, "a testbed has one server")
}

pub(crate) fn check_trims(scenario: &Scenario) -> Result<(), SettingError> {
    refuse_any(
        "the scheduler trims local steps or uploads, which only plain, real training can follow",
        &[
            (scenario.kind != Kind::Supervised, "kind", "give supervised"),
            (scenario.training_mode() != "real", "training.mode", "give real"),
            (scenario.trains_by(Method::Scaffold), "training.method", "choose another"),
            (scenario.compression.method != "none", "compression.method", "give none"),
        ],
    )
}
