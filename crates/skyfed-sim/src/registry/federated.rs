//! The built-in selectors, attacks, aggregators and models.

use skyfed_control::selector::{All, ByReputation, Fair, RandomChoice};
use skyfed_control::selector::{BestChannel, FedCs, Oort, RoundRobin};
use skyfed_core::plugin::PluginError;
use skyfed_core::{Dataset, SettingError, Shape};
use skyfed_fl::aggregation::{
    CentredClipping, FedAvg, FlTrust, GeometricMedian, Krum, Median, MultiKrum, TrimmedMean,
};
use skyfed_fl::attack::{LabelFlip, SignFlip};
use skyfed_fl::model::{Model, NativeModel};
use skyfed_nn::{Layer, models};

use super::Registry;
use crate::scenario::Scenario;

pub(super) fn register(registry: &mut Registry) {
    (registry.selectors)
        .add("reputation", |s, _| Ok(Box::new(ByReputation::new(s.selection.count, s.root_seed()))))
        .add("random", |s, _| Ok(Box::new(RandomChoice::new(s.selection.count, s.root_seed()))))
        .add("epsilon-greedy", |s, _| {
            Ok(Box::new(Fair::epsilon_greedy(&s.selection, s.root_seed())))
        })
        .add("dqn", |s, _| Ok(Box::new(Fair::dqn(&s.selection, s.root_seed()))))
        .add("dueling", |s, _| Ok(Box::new(Fair::dueling(&s.selection, s.root_seed()))))
        .add("actor-critic", |s, _| Ok(Box::new(Fair::actor_critic(&s.selection, s.root_seed()))))
        .add("round-robin", |s, _| Ok(Box::new(RoundRobin::new(s.selection.count))))
        .add("best-channel", |s, _| Ok(Box::new(BestChannel::new(s.selection.count))))
        .add("fedcs", |s, _| Ok(Box::new(FedCs::new(s.selection.count))))
        .add("oort", |s, _| Ok(Box::new(Oort::new(s.selection.count, s.root_seed()))))
        .add("all", |_, _| Ok(Box::new(All)));
    (registry.attacks)
        .add("none", |_, _| Ok(None))
        .add("label-flip", |_, _| Ok(Some(Box::new(LabelFlip))))
        .add("sign-flip", |_, _| Ok(Some(Box::new(SignFlip))));
    (registry.aggregators)
        .add("fedavg", |_, _| Ok(Box::new(FedAvg)))
        .add("krum", |s, _| Ok(Box::new(Krum::new(&s.aggregation))))
        .add("multi-krum", |s, _| Ok(Box::new(MultiKrum::new(&s.aggregation))))
        .add("median", |_, _| Ok(Box::new(Median)))
        .add("trimmed-mean", |s, _| Ok(Box::new(TrimmedMean::new(&s.aggregation))))
        .add("geometric-median", |s, _| Ok(Box::new(GeometricMedian::new(&s.aggregation))))
        .add("centred-clipping", |s, _| Ok(Box::new(CentredClipping::new(&s.aggregation))))
        .add("fltrust", |s, _| Ok(Box::new(FlTrust::new(&s.training, s.root_seed()))));
    (registry.models)
        .add("mlp", |s, data| native(models::mlp, s, data))
        .add("lenet", |s, data| native(models::lenet, s, data));
}

fn native(
    layers: fn(Shape, usize) -> Vec<Layer>,
    scenario: &Scenario,
    data: &Dataset,
) -> Result<Box<dyn Model>, PluginError> {
    let model = NativeModel::new(&layers(data.train.shape, data.classes), data, &scenario.training);
    let misfit =
        |error| SettingError::new("model.name", format!("{error}"), "choose another model");
    Ok(Box::new(model.map_err(misfit)?))
}
