//! Budgets, threads and seeds.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use rand::Rng;
use rayon::prelude::*;
use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{AgentKind, AgentSettings, Environment, Spaces, Trainer, Transition};

use crate::tasks::{AGENTS, Bandit, on_threads, settings, start, weights};

/// Uses the pool from within a step, as real training does, and notes the keys that it is given.
#[derive(Clone)]
struct Busy(Bandit, Arc<Mutex<Vec<u64>>>);

impl Environment for Busy {
    fn spaces(&self) -> Spaces {
        self.0.spaces()
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        self.1.lock().unwrap().push(seed.stream().next_u64());
        self.0.reset(seed, observation)
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        self.0.step(&actions.par_iter().copied().collect::<Vec<_>>(), next)
    }
}

#[test]
fn neither_threads_nor_stretches_change_a_bit() {
    let base =
        |name| AgentSettings { workers: 3, shards: 3, update_every: 2, ..settings(name, 301) };
    let in_rounds = AgentSettings { asynchronous: false, ..base(AgentKind::Apddpg) };
    let serial = AgentSettings { local_networks: false, ..base(AgentKind::Apddpg) };
    for settings in AGENTS.map(base).into_iter().chain([in_rounds, serial]) {
        let result = |threads, stretch| {
            let mut trainer = start(&settings, Busy(Bandit::continuous(), Arc::default()));
            let mut statistics = Vec::new();
            while trainer.steps() < settings.steps {
                statistics.push(on_threads(threads, || trainer.run(stretch).unwrap()));
            }
            assert_eq!(trainer.steps(), settings.steps);
            let bits: Vec<u32> = weights(&trainer).into_iter().map(f32::to_bits).collect();
            (bits, statistics)
        };
        let expected = result(1, 100);
        assert_eq!(result(2, 100), expected);
        assert_eq!(result(8, 100), expected);
        assert_eq!(result(2, 13).0, expected.0);
    }
}

#[test]
fn the_seed_matters_and_no_episode_repeats_a_key() {
    let keys = Arc::<Mutex<Vec<u64>>>::default();
    let results = [0, 1].map(|seed| {
        let task = || Box::new(Busy(Bandit::continuous(), keys.clone())) as _;
        let mut trainer =
            Trainer::new(&settings(AgentKind::Apddpg, 200), Seed::new(seed), task).unwrap();
        trainer.run(200).unwrap();
        weights(&trainer)
    });
    assert_ne!(results[0], results[1]);
    let keys = keys.lock().unwrap();
    assert!(keys.len() > 30 && keys.iter().collect::<HashSet<_>>().len() == keys.len());
}

#[test]
fn free_workers_spend_the_budget_exactly_and_learn() {
    for threads in [1, 2, 8] {
        let settings = AgentSettings {
            free_running: true,
            workers: 3,
            discount: 0.0,
            ..settings(AgentKind::Apddpg, 1501)
        };
        let mut trainer = start(&settings, Bandit::continuous());
        let mut run = |steps| on_threads(threads, || trainer.run(steps).unwrap().reward);
        let rewards = [run(20), run(1280), run(9999), run(1)];
        assert!(rewards[0] < -1.0 && rewards[2] > -0.25 && rewards[3] == 0.0, "{rewards:?}");
        assert_eq!((trainer.steps(), trainer.updates()), (1501, 1481));
    }
}
