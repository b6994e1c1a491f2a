//! Saving a trainer, and going on in a new one.

use rand::RngExt;
use skyfed_core::plugin::PluginError;
use skyfed_core::state::{self, Saved};
use skyfed_core::{Seed, Stream};
use skyfed_rl::{
    Actions, AgentKind, AgentSettings, Ending, Environment, OptimiserKind, Spaces, Transition,
};

use crate::tasks::{AGENTS, Scripted, outcome, settings, start, weights};

/// A few rows that drift with their actions and with noise, until a random end.
#[derive(Clone)]
struct Drift {
    actions: Actions,
    episode: Option<(Stream, Vec<f32>)>,
}

impl Environment for Drift {
    fn spaces(&self) -> Spaces {
        Spaces { features: 1, actions: self.actions }
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        let mut stream = seed.stream();
        *observation = vec![0.0; stream.random_range(1..20)];
        self.episode = Some((stream, observation.clone()));
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        let (stream, places) = self.episode.as_mut().unwrap();
        for (place, action) in places.iter_mut().zip(actions) {
            *place += 0.1 * action + stream.random_range(-0.1..0.1);
        }
        let rewards: Vec<f32> = places.iter().map(|place| -place.abs()).collect();
        let ending = if stream.random_bool(0.1) { Ending::Terminal } else { Ending::None };
        *next = outcome(places, &rewards, ending);
        Ok(())
    }

    fn save(&self) -> Option<Saved> {
        Some(state::encode(&self.episode))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.episode = state::decode(saved)?;
        Ok(())
    }
}

fn drift(settings: &AgentSettings) -> Drift {
    let is_discrete = matches!(settings.name, AgentKind::Dqn | AgentKind::Dueling);
    let actions = if is_discrete { Actions::Discrete(2) } else { Actions::Continuous(1) };
    Drift { actions, episode: None }
}

fn base(name: AgentKind) -> AgentSettings {
    let (replay_rows, noisy_ascent) = (Some(300), true);
    AgentSettings { workers: 3, shards: 2, replay_rows, noisy_ascent, ..settings(name, 201) }
}

#[test]
fn a_new_trainer_after_every_stretch_changes_no_bit() {
    let apddpg = || base(AgentKind::Apddpg);
    let variants = [
        AgentSettings { asynchronous: false, ..apddpg() },
        AgentSettings { local_networks: false, optimiser: OptimiserKind::Sgd, ..apddpg() },
        AgentSettings { shared_replay: false, max_sample_age: 9, pull_every: 4, ..apddpg() },
    ];
    let agents = AGENTS.into_iter().chain([AgentKind::Dqn, AgentKind::Dueling]);
    for settings in agents.map(base).chain(variants) {
        let new = || start(&settings, drift(&settings));
        let (mut unbroken, mut broken) = (new(), new());
        let statistics = unbroken.run(u64::MAX).unwrap();
        while broken.steps() < settings.steps {
            broken.advance(7).unwrap();
            let saved = broken.save();
            broken = new();
            broken.restore(&saved).unwrap();
        }
        assert_eq!(broken.take_statistics(), statistics, "{settings:?}");
        assert_eq!((weights(&broken), broken.updates()), (weights(&unbroken), unbroken.updates()));
    }
}

#[test]
fn a_larger_budget_is_spent_to_the_end_after_a_cycle_that_was_cut_short() {
    let short = base(AgentKind::A3c);
    let mut first = start(&short, drift(&short));
    first.run(u64::MAX).unwrap();
    let mut second = start(&AgentSettings { steps: 250, ..short.clone() }, drift(&short));
    second.restore(&first.save()).unwrap();
    second.run(u64::MAX).unwrap();
    assert_eq!((second.steps(), second.updates()), (250, 63));
}

#[test]
fn an_environment_that_saves_nothing_is_reset() {
    let settings = settings(AgentKind::Ddpg, 30);
    let endless = || Scripted::new(&[0.0], |_, _| outcome(&[0.0; 2], &[1.0], Ending::None));
    let mut first = start(&settings, endless());
    first.run(1).unwrap();
    let mut second = start(&settings, endless());
    second.restore(&first.save()).unwrap();
    // The script's one reward fits only the single row of an episode's first observation.
    assert!(second.run(1).is_ok() && first.run(1).is_err());
}

#[test]
fn the_state_of_another_agent_is_refused() {
    let own = base(AgentKind::Apddpg);
    let saved = start(&own, drift(&own)).save();
    let others = [
        base(AgentKind::Ddpg),
        AgentSettings { workers: 2, ..own.clone() },
        AgentSettings { hidden: vec![8], ..own.clone() },
    ];
    for other in others {
        let mut trainer = start(&other, drift(&other));
        assert!(trainer.restore(&saved).unwrap_err().to_string().contains("does not fit"));
        assert!(trainer.run(1).is_err());
    }
}
