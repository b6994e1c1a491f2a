//! The UAVs together: each has its own model and reputations, until they merge.

use std::borrow::Cow;

use skyfed_core::plugin::{Aggregator, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Samples, UavId, VehicleId, state};

use crate::aggregation::{AggregationSettings, Screen, ServerOptimiser, add_terms};
use crate::defence::Defence;
use crate::model::Model;
use crate::reputation::{Book, Bulletin, Ratings, ReputationSettings};
use crate::server::{Equipment, Review, Senders, Server};

pub struct Federation {
    equipment: Equipment,
    servers: Vec<Server>,
    bulletin: Bulletin,
    /// The last round in which anyone aggregated.
    round: u32,
}

impl Federation {
    /// One UAV for each aggregator, of which there is at least one.
    pub fn new(
        equipment: Equipment,
        parameters: &[f32],
        aggregators: Vec<Box<dyn Aggregator>>,
    ) -> Self {
        let server = |aggregator| Server {
            parameters: parameters.to_vec(),
            aggregator,
            optimiser: None,
            defence: None,
            samples_learnt: 0.0,
        };
        let servers = aggregators.into_iter().map(server).collect();
        Self { equipment, servers, bulletin: Bulletin::default(), round: 0 }
    }

    /// Gives each UAV the optimiser of the training's method, if that has one.
    #[must_use]
    pub fn with_optimisers(mut self, settings: &AggregationSettings) -> Self {
        for server in &mut self.servers {
            server.optimiser = ServerOptimiser::new(self.equipment.training.method, settings);
        }
        self
    }

    /// Has each UAV score updates and keep reputations, and perhaps screen by them.
    #[must_use]
    pub fn with_reputations(mut self, settings: ReputationSettings, screen: Screen) -> Self {
        for server in &mut self.servers {
            server.defence = Some(Defence::new(settings, screen == Screen::Reputation));
        }
        self
    }

    pub fn validation(&self) -> &Samples {
        &self.equipment.validation
    }

    pub fn parameters(&self, uav: UavId) -> &[f32] {
        &self.servers[uav.index()].parameters
    }

    pub fn aggregate(
        &mut self,
        model: &dyn Model,
        uav: UavId,
        round: u32,
        updates: Vec<Update>,
        senders: &dyn Senders,
    ) -> Result<Review, PluginError> {
        self.round = round;
        let settings = self.book(uav).map(|book| book.settings);
        let hearsay = |vehicle| self.bulletin.indirect(settings.as_ref()?, uav, vehicle);
        self.servers[uav.index()].aggregate(
            model,
            &self.equipment,
            &hearsay,
            senders,
            round,
            updates,
        )
    }

    fn book(&self, uav: UavId) -> Option<&Book> {
        self.servers[uav.index()].defence.as_ref().map(|defence| &defence.book)
    }

    /// What `uav` thinks of a vehicle, from its own record and from what it has been told.
    pub fn reputation(&self, uav: UavId, vehicle: VehicleId) -> Option<f64> {
        let book = self.book(uav)?;
        book.reputation(self.round, vehicle, self.bulletin.indirect(&book.settings, uav, vehicle))
    }

    /// The mean of the UAVs' models, weighted by the samples that each has learnt from since they
    /// last merged.
    pub fn merged(&self) -> Cow<'_, [f32]> {
        let learners: Vec<_> = self.servers.iter().filter(|s| s.samples_learnt > 0.0).collect();
        if let [] | [_] = learners[..] {
            return Cow::Borrowed(&learners.first().unwrap_or(&&self.servers[0]).parameters);
        }
        let total: f64 = learners.iter().map(|server| server.samples_learnt).sum();
        let mut mean = vec![0.0; learners[0].parameters.len()];
        add_terms(
            &mut mean,
            learners.iter().map(|s| (s.samples_learnt / total, &s.parameters[..])),
        );
        Cow::Owned(mean)
    }

    /// Gives every UAV the merged model and the others' ratings, which pass through `on_the_way`.
    pub fn merge(&mut self, round: u32, on_the_way: impl Fn(UavId, &mut Ratings)) {
        if self.servers.len() == 1 {
            return;
        }
        let merged = self.merged().into_owned();
        for server in &mut self.servers {
            server.parameters.copy_from_slice(&merged);
            server.samples_learnt = 0.0;
        }
        let uavs = (0..self.servers.len() as u32).map(UavId);
        let books: Vec<&Book> = uavs.clone().filter_map(|uav| self.book(uav)).collect();
        if let Some(settings) = books.first().map(|book| book.settings).filter(|s| s.indirect) {
            let known: Vec<Ratings> = books.iter().map(|book| book.ratings(round)).collect();
            let mut told = known.clone();
            uavs.zip(&mut told).for_each(|(uav, ratings)| on_the_way(uav, ratings));
            self.bulletin = Bulletin::new(settings.form, round, &known, &told);
        }
    }
}

impl Plugin for Federation {
    fn save(&self) -> Saved {
        let servers: Vec<_> = self.servers.iter().map(Plugin::save).collect();
        state::encode(&(servers, &self.bulletin, self.round))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let servers: Vec<Saved>;
        (servers, self.bulletin, self.round) = state::decode(saved)?;
        self.servers.iter_mut().zip(servers).try_for_each(|(server, saved)| server.restore(&saved))
    }
}
