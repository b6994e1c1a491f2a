//! Trains until the pole stays up: `cartpole SETTINGS_AS_JSON SEED`.
//!
//! It then prints the steps of fresh episodes, so that Gymnasium can check them.

mod control;

use rand::RngExt;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{Actions, Ending, Environment, Spaces, Transition};

use crate::control::Task;

/// Gymnasium's CartPole-v1. The state is the cart's place and speed, and the pole's angle and spin.
#[derive(Default)]
struct CartPole {
    state: [f64; 4],
    steps: u32,
}

impl Task for CartPole {
    /// Gymnasium counts 475 as solved.
    const STOP_AT_RETURN: f64 = 499.0;

    fn state(&self) -> Vec<f64> {
        self.state.to_vec()
    }
}

impl Environment for CartPole {
    fn spaces(&self) -> Spaces {
        Spaces { features: 4, actions: Actions::Discrete(2) }
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        let mut stream = seed.stream();
        *self = Self { state: std::array::from_fn(|_| stream.random_range(-0.05..0.05)), steps: 0 };
        self.state.map(|x| x as f32)[..].clone_into(observation);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        const STEP_S: f64 = 0.02;
        const POLE_KG: f64 = 0.1;
        const TOTAL_KG: f64 = 1.1;
        const HALF_POLE_M: f64 = 0.5;
        let [_, speed, angle, spin] = self.state;
        let (force_n, (sin, cos)) = (20.0 * f64::from(actions[0]) - 10.0, angle.sin_cos());
        let push = (force_n + POLE_KG * HALF_POLE_M * spin * spin * sin) / TOTAL_KG;
        let arm_m = HALF_POLE_M * (4.0 / 3.0 - POLE_KG * cos * cos / TOTAL_KG);
        let spin_rate = (9.8 * sin - cos * push) / arm_m;
        let acceleration = push - POLE_KG * HALF_POLE_M * spin_rate * cos / TOTAL_KG;
        for (value, rate) in self.state.iter_mut().zip([speed, acceleration, spin, spin_rate]) {
            *value += STEP_S * rate;
        }
        self.steps += 1;
        self.state.map(|x| x as f32)[..].clone_into(&mut next.observation);
        [1.0][..].clone_into(&mut next.rewards);
        next.ending = if self.state[0].abs() > 2.4 || self.state[2].abs() > 12f64.to_radians() {
            Ending::Terminal
        } else if self.steps == 500 {
            Ending::Truncated
        } else {
            Ending::None
        };
        Ok(())
    }
}

fn main() -> Result<(), PluginError> {
    control::solve::<CartPole>()
}
