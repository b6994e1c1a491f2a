//! Trains until the pendulum's mean return reaches -200: `pendulum SETTINGS_AS_JSON SEED`.
//!
//! It then prints every step of fresh episodes, so that Gymnasium can check them.

use std::f64::consts::{PI, TAU};
use std::time::{Duration, Instant};

use rand::RngExt;
use serde::Serialize;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{Actions, Actor, AgentSettings, Ending, Environment, Spaces, Trainer, Transition};

const TARGET_RETURN: f64 = -200.0;
const EPISODE_STEPS: u32 = 200;
const EVALUATION_EPISODES: u32 = 200;
const EVALUATIONS: u64 = 50;

/// Stopping a little past the target keeps a lucky evaluation from ending the training.
const MARGIN: f64 = 25.0;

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

#[derive(Serialize)]
struct Step {
    state: [f64; 2],
    action: f32,
    reward: f32,
    next_observation: Vec<f32>,
}

fn play(mut actor: Actor, seed: Seed) -> Result<Vec<Step>, PluginError> {
    let (mut pendulum, mut next) = (Pendulum::default(), Transition::default());
    let (mut steps, mut actions) = (Vec::new(), Vec::new());
    for episode in 0..EVALUATION_EPISODES {
        pendulum.reset(seed.of(episode), &mut next.observation)?;
        for _ in 0..EPISODE_STEPS {
            let state = [pendulum.angle, pendulum.speed];
            actor.act(&next.observation, &mut actions);
            pendulum.step(&actions, &mut next)?;
            let next_observation = next.observation.clone();
            steps.push(Step {
                state,
                action: actions[0],
                reward: next.rewards[0],
                next_observation,
            });
        }
    }
    Ok(steps)
}

fn mean_return(steps: &[Step]) -> f64 {
    steps.iter().map(|step| f64::from(step.reward)).sum::<f64>() / f64::from(EVALUATION_EPISODES)
}

fn main() -> Result<(), PluginError> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, settings, seed] = &arguments[..] else {
        return Err("give the agent's settings as JSON, and a seed".into());
    };
    let settings: AgentSettings = serde_json::from_str(settings)?;
    let seed = Seed::new(seed.parse()?);

    let mut trainer = Trainer::new(&settings, seed, || Box::<Pendulum>::default())?;
    let mut training = Duration::ZERO;
    while trainer.steps() < settings.steps {
        let started = Instant::now();
        trainer.run(settings.steps.div_ceil(EVALUATIONS))?;
        training += started.elapsed();
        let validation = play(trainer.actor(), seed.purpose("validation"))?;
        if mean_return(&validation) >= TARGET_RETURN + MARGIN {
            break;
        }
    }
    let test = play(trainer.actor(), seed.purpose("test"))?;
    let result = serde_json::json!({
        "mean_return": mean_return(&test),
        "env_steps": trainer.steps(),
        "training_s": training.as_secs_f64(),
        "steps": test,
    });
    println!("{result}");
    Ok(())
}
