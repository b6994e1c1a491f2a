//! Training on a classic control task, and the record of it that Gymnasium checks.

use std::time::{Duration, Instant};

use serde::Serialize;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{Actor, AgentSettings, Ending, Environment, Trainer, Transition};

const EVALUATION_EPISODES: u32 = 200;
const EVALUATIONS: u64 = 50;

pub trait Task: Environment + Default + 'static {
    /// A little past the target, which keeps a lucky evaluation from ending the training.
    const STOP_AT_RETURN: f64;

    /// As Gymnasium holds it.
    fn state(&self) -> Vec<f64>;
}

#[derive(Serialize)]
struct Step {
    state: Vec<f64>,
    action: f32,
    reward: f32,
    next_observation: Vec<f32>,
    terminal: bool,
}

fn play<T: Task>(mut actor: Actor, seed: Seed) -> Result<Vec<Step>, PluginError> {
    let (mut task, mut steps, mut actions) = (T::default(), Vec::new(), Vec::new());
    for episode in 0..EVALUATION_EPISODES {
        let mut next = Transition::default();
        task.reset(seed.of(episode), &mut next.observation)?;
        while next.ending == Ending::None {
            let state = task.state();
            actor.act(&next.observation, &mut actions);
            task.step(&actions, &mut next)?;
            steps.push(Step {
                state,
                action: actions[0],
                reward: next.rewards[0],
                next_observation: next.observation.clone(),
                terminal: next.ending == Ending::Terminal,
            });
        }
    }
    Ok(steps)
}

fn mean_return(steps: &[Step]) -> f64 {
    steps.iter().map(|step| f64::from(step.reward)).sum::<f64>() / f64::from(EVALUATION_EPISODES)
}

pub fn solve<T: Task>() -> Result<(), PluginError> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, settings, seed] = &arguments[..] else {
        return Err("give the agent's settings as JSON, and a seed".into());
    };
    let settings: AgentSettings = serde_json::from_str(settings)?;
    let seed = Seed::new(seed.parse()?);

    let mut trainer = Trainer::new(&settings, seed, || Box::<T>::default())?;
    let mut training = Duration::ZERO;
    while trainer.steps() < settings.steps {
        let started = Instant::now();
        trainer.run(settings.steps.div_ceil(EVALUATIONS))?;
        training += started.elapsed();
        let validation = play::<T>(trainer.actor(), seed.purpose("validation"))?;
        if mean_return(&validation) >= T::STOP_AT_RETURN {
            break;
        }
    }
    let test = play::<T>(trainer.actor(), seed.purpose("test"))?;
    let result = serde_json::json!({
        "mean_return": mean_return(&test),
        "env_steps": trainer.steps(),
        "training_s": training.as_secs_f64(),
        "steps": test,
    });
    println!("{result}");
    Ok(())
}
