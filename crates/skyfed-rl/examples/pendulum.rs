//! Trains until the pendulum's mean return reaches -200: `pendulum SETTINGS_AS_JSON SEED`.
//!
//! It then prints every step of fresh episodes, so that Gymnasium can check them.

mod control;

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{Actions, Ending, Environment, Spaces, Transition};

use crate::control::Task;

const EPISODE_STEPS: u32 = 200;

/// Gymnasium's Pendulum-v1, whose greatest torque of 2 is an action of 1. The angle is from upright.
#[derive(Default)]
struct Pendulum {
    angle: f64,
    speed: f64,
    steps: u32,
}

impl Pendulum {
    fn observe(&self, observation: &mut Vec<f32>) {
        [self.angle.cos(), self.angle.sin(), self.speed].map(|x| x as f32)[..]
            .clone_into(observation);
    }
}

impl Task for Pendulum {
    const STOP_AT_RETURN: f64 = -175.0;

    fn state(&self) -> Vec<f64> {
        vec![self.angle, self.speed]
    }
}

impl Environment for Pendulum {
    fn spaces(&self) -> Spaces {
        Spaces { features: 3, actions: Actions::Continuous(1) }
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        let mut stream = seed.stream();
        let (angle, speed) = (stream.random_range(-PI..PI), stream.random_range(-1.0..1.0));
        *self = Self { angle, speed, steps: 0 };
        self.observe(observation);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        const STEP_S: f64 = 0.05;
        let torque = 2.0 * f64::from(actions[0]);
        let tilt = (self.angle + PI).rem_euclid(TAU) - PI;
        let cost = tilt.powi(2) + 0.1 * self.speed.powi(2) + 0.001 * torque.powi(2);
        // A rod of 1 kg and 1 m, under a gravity of 10 m/s².
        let acceleration = 15.0 * self.angle.sin() + 3.0 * torque;
        self.speed = (self.speed + acceleration * STEP_S).clamp(-8.0, 8.0);
        self.angle += self.speed * STEP_S;
        self.steps += 1;
        self.observe(&mut next.observation);
        [-cost as f32][..].clone_into(&mut next.rewards);
        next.ending = if self.steps == EPISODE_STEPS { Ending::Truncated } else { Ending::None };
        Ok(())
    }
}

fn main() -> Result<(), PluginError> {
    control::solve::<Pendulum>()
}
