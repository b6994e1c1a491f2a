//! The final test of a federated RL run, and its target.

use std::sync::Arc;

use skyfed_core::SettingError;
use skyfed_io::run_folder::{FrlSummary, PdrRow, Summary};

use super::episode::{Conduct, TestTracks, WARM_UP_S, connect};
use super::logbook::{delivery_ratio, finite, mean, samples_per_s, summarise};
use super::radio::Radio;
use super::{FederatedRl, FrlMode, FrlSettings};
use crate::scenario::Scenario;
use crate::{Error, Inputs, Progress, Simulation, setup};

/// The learning curve is drawn on enough worlds to hold so many vehicles, and the final test on
/// enough for five times that.
const CURVE_VEHICLES: usize = 60;
const FINAL_VEHICLES: usize = 300;
/// A trace is tested in windows spread over it, each counted as so many vehicles.
const WINDOW_VEHICLES: usize = 20;
const MOST_TRACKS: usize = 15;
const FINAL_EPISODES: f64 = 4.0;
const TARGET_SHARE: f64 = 0.9;

/// Worlds that no agent learns in.
pub(super) fn test_tracks(
    scenario: &Scenario,
    inputs: &Inputs,
    fleet: usize,
    is_final: bool,
) -> Result<TestTracks, SettingError> {
    let (purpose, vehicles) =
        if is_final { ("final test", FINAL_VEHICLES) } else { ("learning curve", CURVE_VEHICLES) };
    let seed = scenario.root_seed().purpose(purpose);
    let held_out = inputs.scenes.as_ref().map(|scenes| &scenes.test);
    let trace = held_out.map(|(trace, _)| trace).or(inputs.trace.as_ref());
    let count =
        vehicles.div_ceil(if trace.is_some() { WINDOW_VEHICLES } else { fleet }).min(MOST_TRACKS);
    let length_s =
        WARM_UP_S + scenario.episode_s() * if is_final { 1.0 + FINAL_EPISODES } else { 1.0 };
    let mut tracks = Vec::new();
    for number in 0..count {
        let window = trace.map(|trace| {
            let room_s = (trace.end_s - trace.start_s - length_s).max(0.0);
            let start_s = trace.start_s + room_s * (number as f64 + 0.5) / count as f64;
            let (part, places) = trace.window(start_s, start_s + length_s);
            (
                Arc::new(part),
                held_out
                    .map(|(_, rates)| places.iter().map(|&place| rates[place]).collect::<Vec<_>>()),
            )
        });
        let (part, rates) = window.unzip();
        if part.as_ref().is_none_or(|part| !part.tracks.is_empty()) {
            let seed = seed.of(number as u64);
            let world = setup::build_world(scenario, inputs, part.as_ref(), seed)?;
            tracks.push(connect(scenario, &world, rates.flatten().as_deref(), seed)?);
        }
    }
    Ok(TestTracks::new(tracks, Radio::of(scenario), seed))
}

/// FedAvg with DQN and random selection, learning by the defaults, on the same task and budget.
fn reference(scenario: &Scenario) -> Scenario {
    let mut reference = scenario.clone();
    let FrlSettings { local_steps, batch, power_cost, load, scenes, data_share, .. } =
        reference.frl;
    reference.frl = FrlSettings {
        local_steps,
        batch,
        power_cost,
        load,
        scenes,
        data_share,
        ..FrlSettings::default()
    };
    reference.selection.method = "random".into();
    reference.stop.accuracy = None;
    reference
}

impl FederatedRl {
    fn target(&self, random_return: f64) -> Result<Option<f64>, Error> {
        let (scenario, reference) = (&self.scenario, reference(&self.scenario));
        if scenario.frl.target_return.is_some() || scenario.frl.mode == FrlMode::Standard {
            return Ok(scenario.frl.target_return);
        }
        let mut logbook = self.logbook.clone();
        if reference != *scenario {
            let mut simulation = Simulation::new(&reference, &self.inputs, &self.registry)?;
            while let Progress::Round(..) = simulation.next_round()? {}
            logbook.rows = simulation.episodes().to_vec();
        }
        // A reference that learnt nothing sets no target.
        let learnt = logbook.rows.iter().any(|row| row.loss.is_some());
        let gain = logbook.final_return().map(|reached| reached - random_return);
        Ok(gain
            .filter(|&gain| learnt && gain > 0.0)
            .map(|gain| random_return + TARGET_SHARE * gain))
    }

    pub(super) fn fill(&mut self, summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        let (steps, last) =
            (self.scenario.frl.fine_tuning_steps, self.schedule(self.scenario.rounds));
        if steps > 0 {
            if self.scenario.uses_uplink() {
                let global = self.hub.agent.weights();
                self.vehicles
                    .iter_mut()
                    .for_each(|agent| agent.weights_mut().copy_from_slice(global));
            }
            self.learn_alone(steps, last);
        }
        let episode_s = self.scenario.episode_s();
        let tracks = test_tracks(&self.scenario, &self.inputs, self.vehicles.len(), true)?;
        let conduct = match Self::greedy(&self.scenario, &mut self.hub, &mut []) {
            Conduct::Greedy(shared) if shared.is_empty() || steps > 0 => {
                Conduct::Greedy(&mut self.vehicles)
            }
            conduct => conduct,
        };
        let trial = |conduct| tracks.trial(episode_s, FINAL_EPISODES * episode_s, conduct);
        let (own, standard) = (trial(conduct), trial(Conduct::Standard));
        let at_random =
            Conduct::Random(self.scenario.root_seed().purpose("random policy").stream());
        let random_return = self.test_tracks.trial(0.0, episode_s, at_random).mean_return();
        let target_return = self.target(random_return)?;

        let logbook = &self.logbook;
        let arrival = target_return.and_then(|target| logbook.arrival(target));
        let (sidelink, rows) = summarise(&own.statistics, own.duration_s);
        (summary.accuracy, summary.sidelink) = (sidelink.delivery_ratio, Some(sidelink));
        summary.frl = Some(FrlSummary {
            uplink_bytes: logbook.rows.last().map_or(0.0, |row| row.uplink_bytes),
            final_return: logbook.final_return(),
            random_return: finite(random_return),
            target_return,
            rounds_to_target: arrival.map(|row| row.round),
            bytes_to_target: arrival.map(|row| row.uplink_bytes),
            time_to_target_s: arrival.map(|row| row.time_s),
            samples_per_s: finite(samples_per_s(
                self.scenario.frl.batch,
                logbook.updates,
                summary.time_s,
            )),
            uav_power_dbm: mean(logbook.rows.iter().filter_map(|row| row.uav_power_dbm)),
            longest_wait_rounds: logbook.longest_wait,
            standard_delivery_ratio: delivery_ratio(&standard.statistics),
            standard_busy_ratio: finite(standard.statistics.busy_ratio()),
        });
        Ok(rows)
    }
}
