//! The sidelink as a game for agents outside Rust, who all act at once. See `docs/environments.md`.

use skyfed_core::{Seed, SettingError};
use skyfed_world::World;
use skyfed_world::sidelink::Sidelink;

use super::episode::{Conduct, Seat, WARM_UP_S, connect, play};
use super::radio::{ACTIONS, FEATURES, Radio};
use crate::scenario::{Kind, Scenario};
use crate::{Error, Inputs, setup};

pub struct SidelinkGame {
    scenario: Scenario,
    inputs: Inputs,
    sidelink: Sidelink,
    steps: u32,
    pub seats: Vec<Seat>,
}

impl SidelinkGame {
    pub const ACTIONS: usize = ACTIONS;
    pub const FEATURES: usize = FEATURES;

    pub fn new(scenario: Scenario, inputs: Inputs) -> Result<Self, Error> {
        if scenario.kind != Kind::Frl {
            let cause = "the game is the task of federated RL";
            return Err(SettingError::new("kind", cause, "start from the preset frl").into());
        }
        setup::check_stations(&scenario)?;
        let (world, sidelink) = start(&scenario, &inputs, scenario.root_seed())?;
        super::check(&scenario, &world)?;
        let seats = vec![Seat::default(); world.devices.len()];
        Ok(Self { scenario, inputs, sidelink, steps: 0, seats })
    }

    /// Leaves the sidelink in disorder, as the built-in agents are tested on it.
    pub fn reset(&mut self, seed: Seed) -> Result<(), Error> {
        (_, self.sidelink) = start(&self.scenario, &self.inputs, seed)?;
        let mut at_random = Conduct::Random(seed.purpose("warm-up").stream());
        play(&mut self.sidelink, WARM_UP_S, &mut at_random, Radio::of(&self.scenario));
        // Everyone keeps their place for one packet, and so has sensed something.
        self.steps = 0;
        self.seats.fill(Seat::default());
        self.step(&vec![0; self.seats.len()])
    }

    /// Plays for the time between two of a vehicle's packets.
    pub fn step(&mut self, actions: &[usize]) -> Result<(), Error> {
        if actions.len() != self.seats.len() || actions.iter().any(|&action| action >= ACTIONS) {
            let remedy =
                format!("give each of {} vehicles one from 0 to {}", self.seats.len(), ACTIONS - 1);
            return Err(
                SettingError::new("actions", "one is missing or out of range", remedy).into()
            );
        }
        for (seat, &action) in self.seats.iter_mut().zip(actions) {
            *seat = Seat { action, observation: seat.observation, ..Seat::default() };
        }
        self.steps += 1;
        let until_s = WARM_UP_S + f64::from(self.steps) / self.scenario.sidelink.rate_hz;
        play(
            &mut self.sidelink,
            until_s,
            &mut Conduct::Told(&mut self.seats),
            Radio::of(&self.scenario),
        );
        Ok(())
    }
}

fn start(
    scenario: &Scenario,
    inputs: &Inputs,
    seed: Seed,
) -> Result<(World, Sidelink), SettingError> {
    let world = setup::build_world(scenario, inputs, inputs.trace.as_ref(), seed)?;
    let frames_per_s = inputs.scenes.as_ref().map(|scenes| &scenes.frames_per_s[..]);
    let sidelink = connect(scenario, &world, frames_per_s, seed)?;
    Ok((world, sidelink))
}
