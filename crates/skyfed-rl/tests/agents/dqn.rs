//! DQN and dueling DQN under the trainer.

use approx::assert_abs_diff_eq;
use skyfed_core::Seed;
use skyfed_rl::{AgentKind, AgentSettings, Ending, Trainer};

use crate::tasks::{Bandit, Scripted, on_threads, outcome, settings, start, train, weights};

const DQNS: [AgentKind; 2] = [AgentKind::Dqn, AgentKind::Dueling];

/// The mean Q at the end, when every step pays 1 and the fifth ends the episode.
fn value(settings: &AgentSettings, fifth: Ending) -> f64 {
    let ending = move |clock| if clock == 4 { fifth } else { Ending::None };
    let task = Scripted::new(&[1.0], move |clock, _| outcome(&[1.0], &[1.0], ending(clock)));
    train(settings, task.discrete()).1.value
}

#[test]
fn only_a_terminal_step_loses_the_future() {
    for name in DQNS {
        let settings = settings(name, 2500);
        assert_abs_diff_eq!(value(&settings, Ending::Truncated), 10.0, epsilon = 0.1);
        assert_abs_diff_eq!(value(&settings, Ending::Terminal), 1.0 / 0.28, epsilon = 0.2);
    }
}

#[test]
fn the_target_changes_only_when_it_is_synchronised() {
    // Each copy adds a term to `1 + γ + γ² + ...`, whose last multiplies the first network's Q.
    for name in DQNS {
        let after = |copies: u64| {
            let sync_every = 2000 / (copies + 1) + 1;
            value(&AgentSettings { sync_every, ..settings(name, 2020) }, Ending::Truncated)
        };
        let never = after(0);
        assert_abs_diff_eq!(never, 1.0, epsilon = 0.5);
        assert_abs_diff_eq!(after(1), 1.0 + 0.9 * never, epsilon = 0.01);
        assert_abs_diff_eq!(after(2), 1.9 + 0.81 * never, epsilon = 0.01);
    }
}

#[test]
fn it_waits_for_a_late_reward_if_the_discount_lets_it() {
    // Action 0 takes 0.5 at once; action 1 takes 1 a step later.
    let task = Scripted::new(&[0.0], |clock, actions| match (clock, actions[0]) {
        (0, 0.0) => outcome(&[0.0], &[0.5], Ending::Terminal),
        (0, _) => outcome(&[1.0], &[0.0], Ending::None),
        _ => outcome(&[0.0], &[1.0], Ending::Terminal),
    });
    for name in DQNS {
        for (discount, best) in [(0.6, 1.0), (0.4, 0.0), (0.0, 0.0)] {
            let (settings, mut action) =
                (AgentSettings { discount, ..settings(name, 800) }, vec![]);
            train(&settings, task.clone().discrete()).0.actor().act(&[0.0], &mut action);
            assert_eq!(action, [best], "{name:?} at {discount}");
        }
    }
}

#[test]
fn every_row_gets_its_best_action_and_exploration_falls() {
    let (probes, mut actions) = (Bandit::probes(), Vec::new());
    let best: Vec<f32> = probes.iter().copied().map(Bandit::quadrant).collect();
    for (name, shards) in DQNS.into_iter().zip([3, 1]) {
        let settings = AgentSettings { shards, discount: 0.3, ..settings(name, 4000) };
        let (trainer, last) = train(&settings, Bandit::discrete());
        trainer.actor().act(probes.as_flattened(), &mut actions);
        assert_eq!(actions, best);
        // ε averages 0.1175 over the last twentieth, and a random action misses 3 times in 4.
        assert_abs_diff_eq!(last.reward, 1.0 - 0.75 * 0.1175, epsilon = 0.04);
    }
}

#[test]
fn shards_give_the_same_bits_on_any_threads() {
    let [one, many] = [1, 4].map(|threads| {
        let settings = AgentSettings { shards: 3, ..settings(AgentKind::Dueling, 200) };
        let mut trainer = start(&settings, Bandit::discrete());
        (on_threads(threads, || trainer.run(200)).unwrap(), weights(&trainer))
    });
    assert_eq!(one, many);
}

#[test]
fn continuous_actions_are_refused() {
    for name in DQNS {
        let made =
            Trainer::new(&settings(name, 99), Seed::new(0), || Box::new(Bandit::continuous()));
        assert_eq!(
            made.err().unwrap().to_string(),
            "agent.name: this agent needs discrete actions; use apddpg, ddpg, td3 or a3c"
        );
    }
}
