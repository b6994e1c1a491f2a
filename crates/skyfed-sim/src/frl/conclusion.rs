//! The final test of a federated RL run, and its target.

use skyfed_core::SettingError;
use skyfed_io::run_folder::{FrlSummary, PdrRow, Summary};

use super::episode::{Conduct, TestTracks, connect};
use super::logbook::{Logbook, delivery_ratio, finite, mean, samples_per_s, summarise};
use super::radio::Radio;
use super::{FederatedRl, FrlMode, FrlSettings, Method, QAgent, Weights};
use crate::scenario::Scenario;
use crate::{Error, Inputs, Progress, Simulation, setup};

/// The learning curve is drawn on enough worlds to hold so many vehicles, and the final test on
/// enough for five times that.
const CURVE_VEHICLES: usize = 60;
const FINAL_VEHICLES: usize = 300;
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
    let track = |number: usize| {
        let seed = seed.of(number as u64);
        let world = setup::build_world(scenario, trace, seed)?;
        connect(scenario, &world, held_out.map(|(_, rates)| &rates[..]), seed)
    };
    let tracks =
        (0..vehicles.div_ceil(fleet).min(MOST_TRACKS)).map(track).collect::<Result<_, _>>()?;
    Ok(TestTracks::new(tracks, Radio::of(scenario), seed))
}

/// FedAvg with DQN and random selection, and none of the options.
fn reference(scenario: &Scenario) -> Scenario {
    let mut reference = scenario.clone();
    reference.frl = FrlSettings {
        mode: FrlMode::Federated,
        method: Method::FedAvg,
        agent: QAgent::Dqn,
        weights: Weights::Equal,
        server_momentum: 0.0,
        heads: 1,
        ..reference.frl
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
        let reached = if reference == *scenario {
            self.logbook.final_return()
        } else {
            let mut simulation = Simulation::new(&reference, &self.inputs, &self.registry)?;
            while let Progress::Round(..) = simulation.next_round()? {}
            Logbook { rows: simulation.episodes().to_vec(), ..Logbook::default() }.final_return()
        };
        Ok(reached
            .and_then(|reached| finite(random_return + TARGET_SHARE * (reached - random_return))))
    }

    pub(super) fn fill(&mut self, summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        let (steps, last) =
            (self.scenario.frl.fine_tuning_steps, self.schedule(self.scenario.rounds));
        if steps > 0 {
            self.learn_alone(steps, last);
        }
        let (mode, episode_s) = (self.scenario.frl.mode, self.scenario.episode_s());
        let tracks = test_tracks(&self.scenario, &self.inputs, self.vehicles.len(), true)?;
        let trial = |conduct| tracks.trial(episode_s, FINAL_EPISODES * episode_s, conduct);
        let (own, standard) =
            (trial(Self::greedy(mode, &mut self.vehicles)), trial(Conduct::Standard));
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
            uav_power_dbm: mean(logbook.rows.iter().map(|row| row.uav_power_dbm)),
            longest_wait_rounds: logbook.longest_wait,
            standard_delivery_ratio: delivery_ratio(&standard.statistics),
            standard_busy_ratio: finite(standard.statistics.busy_ratio()),
        });
        Ok(rows)
    }
}
