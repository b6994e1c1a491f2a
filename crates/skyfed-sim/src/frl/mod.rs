//! Federated reinforcement learning over the sidelink (the FRL paper). See `docs/frl.md`.
//!
//! An episode is one round of the engine: the vehicles send their packets, the selected ones learn
//! and upload, and the UAV aggregates and broadcasts.

mod agent;
mod alone;
mod conclusion;
mod episode;
mod game;
mod hub;
mod logbook;
mod radio;
mod settings;

use rand::RngExt;
use rayon::prelude::*;
use skyfed_core::plugin::{Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Db, SettingError, Task, Tensor, VehicleId, state};
use skyfed_fl::Review;
use skyfed_fl::model::Evaluation;
use skyfed_io::run_folder::{EpisodeRow, PdrRow, Summary};
use skyfed_nn::vector;
use skyfed_world::World;
use skyfed_world::sidelink::Sidelink;

use self::agent::Agent;
pub(crate) use self::alone::SidelinkAlone;
pub use self::episode::Seat;
use self::episode::{Conduct, TestTracks, connect, play};
pub use self::game::SidelinkGame;
use self::hub::{Hub, Sent};
use self::logbook::{Logbook, delay_s, delivery_ratio, finite, mean};
use self::radio::{Radio, Transition};
use self::settings::Schedule;
pub use self::settings::{FrlMode, FrlSettings, Method, QAgent, Weights};
use crate::engine::Round;
use crate::learning::Learning;
use crate::scenario::Scenario;
use crate::{Error, Inputs, Registry};
use skyfed_fl::compression::BITS_PER_FLOAT;

/// An episode opens at random for this share of its length, or agents that had settled would never
/// again meet a collision to learn from.
const SHAKE_UP_SHARE: f64 = 0.03;
const MOST_REPLAY_GIB: f64 = 16.0;

pub(crate) struct FederatedRl {
    scenario: Scenario,
    inputs: Inputs,
    registry: Registry,
    sidelink: Sidelink,
    test_tracks: TestTracks,
    vehicles: Vec<Agent>,
    hub: Hub,
    logbook: Logbook,
    /// For each vehicle, the uplink bits that it has had for offloading and not yet filled.
    spare_bits: Vec<f64>,
}

impl FederatedRl {
    pub fn new(
        scenario: &Scenario,
        inputs: &Inputs,
        registry: &Registry,
        world: &World,
    ) -> Result<Self, Error> {
        let (settings, seed, fleet) =
            (&scenario.frl, scenario.root_seed().purpose("frl"), world.devices.len());
        check(scenario, world)?;
        let agent = |rows, key: u64| {
            Agent::new(settings, rows, seed.purpose("initial weights"), seed.of(key))
        };
        let central_rows =
            if settings.mode == FrlMode::Offload { settings.replay_rows * fleet } else { 1 };
        let rule = registry.aggregators.make(&scenario.aggregation.method, &scenario.briefing())?;
        let frames_per_s = inputs.scenes.as_ref().map(|scenes| &scenes.frames_per_s[..]);
        Ok(Self {
            sidelink: connect(scenario, world, frames_per_s, seed)?,
            test_tracks: conclusion::test_tracks(scenario, inputs, fleet, false)?,
            vehicles: (0..fleet as u64)
                .map(|vehicle| agent(settings.replay_rows, vehicle))
                .collect(),
            hub: Hub::new(agent(central_rows, u64::MAX), scenario.aggregation.with_mixing(rule)),
            logbook: Logbook::new(fleet),
            spare_bits: vec![0.0; fleet],
            scenario: scenario.clone(),
            inputs: inputs.clone(),
            registry: registry.clone(),
        })
    }

    /// A selected vehicle's work. Offloading gets the bits of an update, so that budgets are equal.
    pub fn task(&self) -> Task {
        let (learner, Scenario { frl, fleet, .. }) = (self.hub.agent.learner(), &self.scenario);
        let flops = if frl.mode == FrlMode::Offload {
            1.0
        } else {
            frl.local_steps as f64 * learner.flops_per_update()
        };
        Task {
            cycles: flops * fleet.cycles_per_flop,
            bits: BITS_PER_FLOAT * learner.parameter_count() as f64,
        }
    }

    fn schedule(&self, round: u32) -> Schedule {
        self.scenario.frl.schedule(round, self.scenario.rounds)
    }

    /// The updates of those whose uploads arrive and who have something to learn from.
    fn local_updates(&mut self, round: &Round) -> Vec<Sent> {
        let (settings, now) = (&self.scenario.frl, self.schedule(round.start.round));
        let (global, cohort) = (self.hub.agent.weights(), round.delivered().collect::<Vec<_>>());
        let update = |(index, agent): (usize, &mut Agent)| {
            let vehicle = VehicleId(index as u32);
            if cohort.binary_search(&vehicle).is_err() || !agent.has_experience() {
                return None;
            }
            agent.weights_mut().copy_from_slice(global);
            let (delta, loss) = match settings.method {
                Method::FedSgd => agent.gradient(settings.local_steps, now),
                Method::FedAvg => {
                    let loss = agent.descend(settings.local_steps, settings, now);
                    let mut delta = agent.weights().to_vec();
                    vector::subtract(&mut delta, global);
                    agent.weights_mut().copy_from_slice(global);
                    (delta, loss)
                }
            };
            Some(Sent { update: Update { vehicle, weight: 1.0, delta }, loss })
        };
        self.vehicles.par_iter_mut().enumerate().filter_map(update).collect()
    }

    /// As many of each sender's newest transitions as its bits pay for, frames included.
    fn offload(&mut self, round: &Round) -> Vec<(VehicleId, Vec<Transition>)> {
        let (bits, each) =
            (self.task().bits, Transition::BITS + 8.0 * self.scenario.frl.payload_bytes);
        let send = |vehicle: VehicleId| {
            let (spare, fresh) =
                (&mut self.spare_bits[vehicle.index()], &self.vehicles[vehicle.index()].fresh);
            let count = (((*spare + bits) / each) as usize).min(fresh.len());
            *spare = (*spare + bits) % each;
            (vehicle, fresh[fresh.len() - count..].to_vec())
        };
        round.delivered().map(send).collect()
    }

    /// Every vehicle takes steps for itself. Returns their mean loss.
    fn learn_alone(&mut self, steps: usize, now: Schedule) -> Option<f64> {
        let experienced = self.vehicles.par_iter_mut().filter(|agent| agent.has_experience());
        let losses: Vec<f64> =
            experienced.map(|agent| agent.descend(steps, &self.scenario.frl, now)).collect();
        mean(losses.into_iter())
    }

    /// Gives the global weights to the vehicles that can hear them, and returns the power that
    /// would reach all in range.
    fn broadcast(&mut self, round: &Round) -> Option<f64> {
        let needed_dbm = |gain| self.scenario.sidelink.uav_threshold_dbm.0 - Db::from_ratio(gain).0;
        let shares_a_model = self.scenario.uses_uplink();
        for &(vehicle, gain) in &round.in_range {
            if shares_a_model && needed_dbm(gain) <= self.scenario.uav.tx_power_dbm.0 {
                self.vehicles[vehicle.index()]
                    .weights_mut()
                    .copy_from_slice(self.hub.agent.weights());
            }
        }
        round.in_range.iter().map(|&(_, gain)| needed_dbm(gain)).reduce(f64::max)
    }

    /// The shared model if there is one, and otherwise each vehicle's own.
    fn greedy<'a>(scenario: &Scenario, hub: &'a mut Hub, vehicles: &'a mut [Agent]) -> Conduct<'a> {
        match scenario.frl.mode {
            FrlMode::Standard => Conduct::Standard,
            FrlMode::Local => Conduct::Greedy(vehicles),
            FrlMode::Federated | FrlMode::Offload => {
                Conduct::Greedy(std::slice::from_mut(&mut hub.agent))
            }
        }
    }
}

fn check(scenario: &Scenario, world: &World) -> Result<(), SettingError> {
    let Scenario { sidelink, frl, uav, attack, scheduler, .. } = scenario;
    let loss_db =
        -Db::from_ratio(world.channel.settings.station_gain(&world.uavs[0], uav.altitude_m, true))
            .0;
    let threshold_dbm = sidelink.uav_threshold_dbm.0;
    let replay_gib =
        (2 * world.devices.len() * frl.replay_rows) as f64 * Transition::BITS / 8.0 / 2f64.powi(30);
    for (key, power) in
        [("sidelink.tx_power_dbm", sidelink.tx_power_dbm), ("uav.tx_power_dbm", uav.tx_power_dbm)]
    {
        if power.0 - loss_db < threshold_dbm {
            let cause = format!(
                "no link can close: right below the UAV, {} dBm less {loss_db:.1} dB of loss leaves {:.1} dBm, \
                 under the threshold of {threshold_dbm} dBm",
                power.0,
                power.0 - loss_db
            );
            return Err(SettingError::new(
                key,
                cause,
                "raise it or channel.antenna_gain_db, or lower uav.altitude_m",
            ));
        }
    }
    if scenario.aggregation.method == "fltrust" {
        return Err(skyfed_fl::aggregation::FlTrust::refusal());
    }
    if attack.kind != "none" {
        return Err(SettingError::new(
            "attack.kind",
            "attacks need supervised learning",
            "remove it",
        ));
    }
    if scheduler.deadline_s > scenario.episode_s() {
        let cause =
            format!("updates must arrive within the {} s of an episode", scenario.episode_s());
        return Err(SettingError::new("scheduler.deadline_s", cause, "lower it"));
    }
    if replay_gib > MOST_REPLAY_GIB {
        let cause = format!(
            "the replays could take {replay_gib:.0} GiB, and the limit is {MOST_REPLAY_GIB}"
        );
        return Err(SettingError::new("frl.replay_rows", cause, "lower it, or fleet.vehicles"));
    }
    Ok(())
}

impl Learning for FederatedRl {
    /// Plays the episode that ends as this round starts.
    fn train(&mut self, round: &Round) -> Result<(), PluginError> {
        let (number, settings) = (round.start.round, &self.scenario.frl);
        let epsilon = self.schedule(number).epsilon;
        self.vehicles.iter_mut().for_each(|agent| agent.fresh.clear());
        if settings.mode != FrlMode::Standard {
            let until_s = self.sidelink.time_s() + SHAKE_UP_SHARE * self.scenario.episode_s();
            let stream = self.scenario.root_seed().purpose("shake-up").of(number).stream();
            play(
                &mut self.sidelink,
                until_s,
                &mut Conduct::Random(stream),
                Radio::of(&self.scenario),
            );
            self.vehicles.iter_mut().for_each(Agent::forget_open);
        }
        let mut conduct = match settings.mode {
            FrlMode::Standard => Conduct::Standard,
            _ => Conduct::Exploring(&mut self.vehicles, epsilon),
        };
        let outcome =
            play(&mut self.sidelink, round.start.time_s, &mut conduct, Radio::of(&self.scenario));
        self.sidelink.move_uav(round.observation.uav);

        let slices = self.scenario.root_seed().purpose("data slices").of(number);
        for (agent, vehicle) in self.vehicles.iter_mut().zip(0u32..) {
            let mut fresh = std::mem::take(&mut agent.fresh);
            if !slices.of(vehicle).stream().random_bool(settings.data_share) {
                fresh.clear();
            }
            agent.remember(&fresh);
            agent.fresh = fresh;
        }

        let sent_bits = round.outcomes().map(|(vehicle, _)| vehicle.task.bits).sum::<f64>();
        let (statistics, uav) = (&outcome.statistics, round.observation.uav.position);
        self.logbook.rows.push(EpisodeRow {
            round: number,
            time_s: round.end_s(),
            epsilon,
            training_return: finite(outcome.mean_return()),
            delivery_ratio: delivery_ratio(statistics),
            delay_s: delay_s(statistics),
            dropped_packets: statistics.dropped + statistics.uav_dropped,
            uplink_bytes: self.logbook.rows.last().map_or(0.0, |row| row.uplink_bytes)
                + sent_bits / 8.0,
            uav_x_m: uav.x_m,
            uav_y_m: uav.y_m,
            ..EpisodeRow::default()
        });
        Ok(())
    }

    fn aggregate(&mut self, round: &Round) -> Result<Review, PluginError> {
        let (now, steps) = (self.schedule(round.start.round), self.scenario.frl.local_steps);
        let (review, loss) = match self.scenario.frl.mode {
            FrlMode::Standard => (Review::default(), None),
            FrlMode::Local => (Review::default(), self.learn_alone(steps, now)),
            FrlMode::Offload => {
                let offloaded = self.offload(round);
                self.hub.learn_from(&offloaded, &self.scenario.frl, now)
            }
            FrlMode::Federated => {
                let sent = self.local_updates(round);
                let loss = mean(sent.iter().map(|sent| sent.loss));
                (self.hub.aggregate(sent, &self.scenario.frl, now)?, loss)
            }
        };
        let uav_power_dbm = self.broadcast(round);
        if self.scenario.uses_uplink() {
            let selected = &round.observation.vehicles;
            let passed_over = |id: &VehicleId| selected.binary_search_by_key(id, |v| v.id).is_err();
            self.logbook.note_waits(round.in_range.iter().map(|&(id, _)| id).filter(passed_over));
        }
        self.logbook.updates += if review.skipped { 0 } else { review.verdicts.len() as u64 };
        if let Some(row) = self.logbook.rows.last_mut() {
            (row.loss, row.uav_power_dbm) = (loss, uav_power_dbm);
        }
        Ok(review)
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        let rows = &self.logbook.rows;
        let loss = rows.last().and_then(|row| row.loss).unwrap_or(0.0);
        Ok(Evaluation {
            loss,
            accuracy: rows.last().and_then(|row| row.delivery_ratio).unwrap_or(f64::NAN),
        })
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        let conduct = Self::greedy(&self.scenario, &mut self.hub, &mut self.vehicles);
        let outcome = self.test_tracks.trial(0.0, self.scenario.episode_s(), conduct);
        if let Some(row) = self.logbook.rows.last_mut() {
            row.greedy_return = finite(outcome.mean_return());
        }
        let accuracy = delivery_ratio(&outcome.statistics).unwrap_or(f64::NAN);
        Ok(Evaluation { accuracy, ..self.validate()? })
    }

    fn weights(&self) -> Option<Vec<Tensor>> {
        let central = &self.hub.agent;
        self.scenario.uses_uplink().then(|| central.learner().export(central.weights()))
    }

    fn episodes(&self) -> &[EpisodeRow] {
        &self.logbook.rows
    }

    fn conclude(&mut self, summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        self.fill(summary)
    }
}

impl Plugin for FederatedRl {
    fn save(&self) -> Saved {
        let vehicles: Vec<Saved> = self.vehicles.iter().map(Plugin::save).collect();
        state::encode(&(
            self.sidelink.save(),
            vehicles,
            self.hub.save(),
            &self.logbook,
            &self.spare_bits,
        ))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (sidelink, vehicles, hub): (Saved, Vec<Saved>, Saved);
        (sidelink, vehicles, hub, self.logbook, self.spare_bits) = state::decode(saved)?;
        self.sidelink.restore(&sidelink)?;
        self.hub.restore(&hub)?;
        self.vehicles.iter_mut().zip(vehicles).try_for_each(|(agent, saved)| agent.restore(&saved))
    }
}
