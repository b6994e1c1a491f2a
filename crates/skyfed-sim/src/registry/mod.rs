//! The plug-ins that a scenario can name.

mod briefing;
mod federated;
mod models;

use std::sync::Arc;

use skyfed_control::placement::{Follow, Hover, Patrol};
use skyfed_control::scheduler::{Equalise, Full, Nominal, RandomShares, Robust};
use skyfed_core::SettingError;
use skyfed_core::placement::Placement;
use skyfed_core::plugin::{
    Aggregator, Attack, Compressor, PluginError, Scheduler, Selector, is_class_name,
};
use skyfed_fl::model::Model;
use skyfed_nn::Layer;

pub use self::briefing::{Briefing, Workshop};
use crate::Error;
use crate::testbed::Testbed;
use crate::training::load_policy;

/// The remedy for whatever this crate cannot do by itself.
pub const NEEDS_PYTHON: &str = "use the skyfed command or functions of the Python package";

type Loader<Made, Given> = dyn Fn(&str, &Given) -> Result<Made, PluginError> + Send + Sync;
type Factory<Made, Given> = dyn Fn(&Given) -> Result<Made, PluginError> + Send + Sync;

/// The plug-ins of one kind, each a name and a way to make one for a run.
pub struct Catalogue<Made, Given = Briefing> {
    key: &'static str,
    entries: Vec<(String, Arc<Factory<Made, Given>>)>,
    loader: Option<Arc<Loader<Made, Given>>>,
}

impl<Made, Given> Clone for Catalogue<Made, Given> {
    fn clone(&self) -> Self {
        Self { key: self.key, entries: self.entries.clone(), loader: self.loader.clone() }
    }
}

impl<Made, Given> Catalogue<Made, Given> {
    fn new(key: &'static str) -> Self {
        Self { key, entries: Vec::new(), loader: None }
    }

    /// Adds a plug-in, in place of any of the same name.
    pub fn add(
        &mut self,
        name: &str,
        make: impl Fn(&Given) -> Result<Made, PluginError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.entries.retain(|(known, _)| known != name);
        self.entries.push((name.to_owned(), Arc::new(make)));
        self
    }

    fn choices(&self) -> (&'static str, Vec<&str>) {
        (self.key, self.entries.iter().map(|(name, _)| name.as_str()).collect())
    }

    /// Has names of the form `module:Class` made by `load`, which is given the name.
    pub fn load_with(
        &mut self,
        load: impl Fn(&str, &Given) -> Result<Made, PluginError> + Send + Sync + 'static,
    ) {
        self.loader = Some(Arc::new(load));
    }

    pub(crate) fn make(&self, name: &str, given: &Given) -> Result<Made, Error> {
        if let Some((_, make)) = self.entries.iter().find(|(known, _)| known == name) {
            return Ok(make(given)?);
        }
        let (cause, remedy) = match (&self.loader, is_class_name(name)) {
            (Some(load), true) => return Ok(load(name, given)?),
            (None, true) => ("is a Python class", NEEDS_PYTHON.into()),
            (_, false) => ("is unknown", format!("give one of {}", self.choices().1.join(", "))),
        };
        Err(SettingError::new(self.key, format!("{name:?} {cause}"), remedy).into())
    }
}

/// The default registry holds the built-in plug-ins.
#[derive(Clone)]
pub struct Registry {
    pub placements: Catalogue<Box<dyn Placement>>,
    pub selectors: Catalogue<Box<dyn Selector>>,
    pub schedulers: Catalogue<Box<dyn Scheduler>>,
    pub attacks: Catalogue<Option<Box<dyn Attack>>, Workshop>,
    pub compressors: Catalogue<Option<Box<dyn Compressor>>>,
    pub aggregators: Catalogue<Box<dyn Aggregator>>,
    pub models: Catalogue<Box<dyn Model>, Workshop>,
    /// Real clients, which then train in place of the simulated vehicles.
    pub testbed: Option<Arc<dyn Testbed>>,
}

impl Registry {
    /// Has `port` make each built-in model anew, from itself and its layers, where
    /// `training.device` asks for PyTorch.
    pub fn port_models_with(
        &mut self,
        port: impl Fn(Box<dyn Model>, &[Layer], &Workshop) -> Result<Box<dyn Model>, PluginError>
        + Send
        + Sync
        + 'static,
    ) {
        models::register(self, Arc::new(port));
    }

    /// Each key that names a plug-in, with the names that it accepts.
    pub(crate) fn choices(&self) -> [(&'static str, Vec<&str>); 7] {
        let (key, mut placements) = self.placements.choices();
        placements.insert(0, "auto");
        [
            (key, placements),
            self.selectors.choices(),
            self.schedulers.choices(),
            self.attacks.choices(),
            self.compressors.choices(),
            self.aggregators.choices(),
            self.models.choices(),
        ]
    }
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self {
            placements: Catalogue::new("uav.placement"),
            selectors: Catalogue::new("selection.method"),
            schedulers: Catalogue::new("scheduler.method"),
            attacks: Catalogue::new("attack.kind"),
            compressors: Catalogue::new("compression.method"),
            aggregators: Catalogue::new("aggregation.method"),
            models: Catalogue::new("model.name"),
            testbed: None,
        };
        (registry.placements)
            .add("hover", |_| Ok(Box::new(Hover)))
            .add("follow", |_| Ok(Box::new(Follow)))
            .add("path", |s| Ok(Box::new(Patrol::new(&s.uav)?)));
        (registry.schedulers)
            .add("robust", |s| {
                Ok(Box::new(Robust::new(
                    &s.channel,
                    &s.mobility,
                    s.uav.tx_power_dbm.watts(),
                    s.scheduler.miss_probability,
                )))
            })
            .add("nominal", |_| Ok(Box::new(Nominal)))
            .add("equalise", |_| Ok(Box::new(Equalise)))
            .add("policy", |s| Ok(Box::new(load_policy(s)?)))
            .add("full", |_| Ok(Box::new(Full)))
            .add("random", |s| Ok(Box::new(RandomShares::new(s.seed))));
        federated::register(&mut registry);
        registry.port_models_with(|_, _, _| {
            Err(SettingError::new("training.device", "it needs PyTorch", NEEDS_PYTHON).into())
        });
        registry
    }
}
