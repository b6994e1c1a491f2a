//! Steps a second on the work of `benchmarks/peers/rl.py`: `speed SETTINGS_AS_JSON SECONDS`.

use std::time::Instant;

use rand::RngExt;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{
    Actions, AgentKind, AgentSettings, Ending, Environment, Spaces, Trainer, Transition,
};

const FEATURES: usize = 64;
const ACTIONS: usize = 16;
const EPISODE_STEPS: usize = 200;
const TABLE_ROWS: usize = 4096;
const UNTIMED_STEPS: u64 = 500;
const WINDOWS: usize = 5;

/// Replays a fixed table of random observations and rewards, whatever the action.
#[derive(Clone)]
struct Table {
    rows: Vec<([f32; FEATURES], f32)>,
    clock: usize,
    actions: Actions,
}

impl Environment for Table {
    fn spaces(&self) -> Spaces {
        Spaces { features: FEATURES, actions: self.actions }
    }

    fn reset(&mut self, _: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        self.rows[self.clock % TABLE_ROWS].0[..].clone_into(observation);
        Ok(())
    }

    fn step(&mut self, _: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        self.clock += 1;
        let (observation, reward) = &self.rows[self.clock % TABLE_ROWS];
        observation[..].clone_into(&mut next.observation);
        [*reward][..].clone_into(&mut next.rewards);
        let is_over = self.clock.is_multiple_of(EPISODE_STEPS);
        next.ending = if is_over { Ending::Terminal } else { Ending::None };
        Ok(())
    }
}

fn main() -> Result<(), PluginError> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, settings, seconds] = &arguments[..] else {
        return Err("give the agent's settings as JSON, and the seconds to time".into());
    };
    let settings: AgentSettings = serde_json::from_str(settings)?;
    let window_s = seconds.parse::<f64>()? / WINDOWS as f64;

    let mut stream = Seed::new(0).stream();
    let mut draw = || stream.random_range(-1.0..1.0);
    let rows = (0..TABLE_ROWS).map(|_| (std::array::from_fn(|_| draw()), draw())).collect();
    let actions = match settings.name {
        AgentKind::Dqn | AgentKind::Dueling => Actions::Discrete(ACTIONS),
        _ => Actions::Continuous(ACTIONS),
    };
    let table = Table { rows, clock: 0, actions };
    let mut trainer = Trainer::new(&settings, Seed::new(0), || Box::new(table.clone()))?;
    trainer.run(UNTIMED_STEPS)?;

    let mut rates = [0.0; WINDOWS];
    for rate in &mut rates {
        let (started, steps) = (Instant::now(), trainer.steps());
        while started.elapsed().as_secs_f64() < window_s {
            trainer.run(200)?;
        }
        *rate = (trainer.steps() - steps) as f64 / started.elapsed().as_secs_f64();
    }
    rates.sort_by(f64::total_cmp);
    let result = serde_json::json!({
        "env_steps_per_s": rates[WINDOWS / 2],
        "env_steps": trainer.steps(),
        "gradient_steps": trainer.updates(),
    });
    println!("{result}");
    Ok(())
}
