//! The plug-ins that a scenario can name.

use std::sync::Arc;

use skyfed_control::scheduler::{Equalise, Full, Nominal, RandomShares, Robust};
use skyfed_control::selector::{All, ByReputation, Fair, RandomChoice};
use skyfed_control::selector::{BestChannel, FedCs, Oort, RoundRobin};
use skyfed_core::plugin::{Aggregator, Attack, PluginError, Scheduler, Selector};
use skyfed_core::{Dataset, SettingError, Shape};
use skyfed_fl::aggregation::{
    CentredClipping, FedAvg, FlTrust, GeometricMedian, Krum, Median, MultiKrum, TrimmedMean,
};
use skyfed_fl::attack::{LabelFlip, SignFlip};
use skyfed_fl::model::{Model, NativeModel};
use skyfed_nn::{Layer, models};

use crate::Error;
use crate::scenario::Scenario;
use crate::training::load_policy;

type Factory<Made> = dyn Fn(&Scenario, &Dataset) -> Result<Made, PluginError> + Send + Sync;

/// The plug-ins of one kind, each a name and a way to make one for a run.
pub struct Catalogue<Made> {
    key: &'static str,
    entries: Vec<(String, Arc<Factory<Made>>)>,
}

impl<Made> Clone for Catalogue<Made> {
    fn clone(&self) -> Self {
        Self { key: self.key, entries: self.entries.clone() }
    }
}

impl<Made> Catalogue<Made> {
    fn new(key: &'static str) -> Self {
        Self { key, entries: Vec::new() }
    }

    /// Adds a plug-in, in place of any of the same name.
    pub fn add(
        &mut self,
        name: &str,
        make: impl Fn(&Scenario, &Dataset) -> Result<Made, PluginError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.entries.retain(|(known, _)| known != name);
        self.entries.push((name.to_owned(), Arc::new(make)));
        self
    }

    fn choices(&self) -> (&'static str, Vec<&str>) {
        (self.key, self.entries.iter().map(|(name, _)| name.as_str()).collect())
    }

    pub(crate) fn make(
        &self,
        name: &str,
        scenario: &Scenario,
        data: &Dataset,
    ) -> Result<Made, Error> {
        let Some((_, make)) = self.entries.iter().find(|(known, _)| known == name) else {
            let remedy = format!("give one of {}", self.choices().1.join(", "));
            return Err(SettingError::new(self.key, format!("{name:?} is unknown"), remedy).into());
        };
        Ok(make(scenario, data)?)
    }
}

/// The default registry holds the built-in plug-ins.
#[derive(Clone)]
pub struct Registry {
    pub selectors: Catalogue<Box<dyn Selector>>,
    pub schedulers: Catalogue<Box<dyn Scheduler>>,
    pub attacks: Catalogue<Option<Box<dyn Attack>>>,
    pub aggregators: Catalogue<Box<dyn Aggregator>>,
    pub models: Catalogue<Box<dyn Model>>,
}

impl Registry {
    /// Each key that names a plug-in, with the names that it accepts.
    pub(crate) fn choices(&self) -> [(&'static str, Vec<&str>); 5] {
        [
            self.selectors.choices(),
            self.schedulers.choices(),
            self.attacks.choices(),
            self.aggregators.choices(),
            self.models.choices(),
        ]
    }
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self {
            selectors: Catalogue::new("selection.method"),
            schedulers: Catalogue::new("scheduler.method"),
            attacks: Catalogue::new("attack.kind"),
            aggregators: Catalogue::new("aggregation.method"),
            models: Catalogue::new("model.name"),
        };
        (registry.selectors)
            .add("reputation", |s, _| {
                Ok(Box::new(ByReputation::new(s.selection.count, s.root_seed())))
            })
            .add("random", |s, _| Ok(Box::new(RandomChoice::new(s.selection.count, s.root_seed()))))
            .add("epsilon-greedy", |s, _| {
                Ok(Box::new(Fair::epsilon_greedy(&s.selection, s.root_seed())))
            })
            .add("dqn", |s, _| Ok(Box::new(Fair::dqn(&s.selection, s.root_seed()))))
            .add("dueling", |s, _| Ok(Box::new(Fair::dueling(&s.selection, s.root_seed()))))
            .add("actor-critic", |s, _| {
                Ok(Box::new(Fair::actor_critic(&s.selection, s.root_seed())))
            })
            .add("round-robin", |s, _| Ok(Box::new(RoundRobin::new(s.selection.count))))
            .add("best-channel", |s, _| Ok(Box::new(BestChannel::new(s.selection.count))))
            .add("fedcs", |s, _| Ok(Box::new(FedCs::new(s.selection.count))))
            .add("oort", |s, _| Ok(Box::new(Oort::new(s.selection.count, s.root_seed()))))
            .add("all", |_, _| Ok(Box::new(All)));
        (registry.schedulers)
            .add("robust", |s, _| {
                Ok(Box::new(Robust::new(
                    &s.channel,
                    &s.mobility,
                    s.uav.tx_power_dbm.watts(),
                    s.scheduler.miss_probability,
                )))
            })
            .add("nominal", |_, _| Ok(Box::new(Nominal)))
            .add("equalise", |_, _| Ok(Box::new(Equalise)))
            .add("policy", |s, _| Ok(Box::new(load_policy(s)?)))
            .add("full", |_, _| Ok(Box::new(Full)))
            .add("random", |s, _| Ok(Box::new(RandomShares::new(s.root_seed()))));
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
        registry
    }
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
