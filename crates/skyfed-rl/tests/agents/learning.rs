//! Each agent finds known answers.

use approx::assert_abs_diff_eq;
use skyfed_rl::{AgentKind, AgentSettings, Ending};

use crate::tasks::{AGENTS, Bandit, Scripted, outcome, settings, train};

/// A3C updates less often and replays nothing, so it gets more steps.
fn budget(name: AgentKind, steps: u64) -> AgentSettings {
    settings(name, if name == AgentKind::A3c { 10 * steps } else { steps })
}

#[test]
fn a_time_limit_keeps_the_future_and_a_terminal_step_does_not() {
    for name in AGENTS {
        let value = |fifth: Ending| {
            let ending = move |clock| if clock == 4 { fifth } else { Ending::None };
            let task =
                Scripted::new(&[1.0], move |clock, _| outcome(&[1.0], &[1.0], ending(clock)));
            // Clipping would play down the rare large errors, and so move the mean.
            let one_step =
                AgentSettings { rollout_steps: 1, max_gradient_norm: 0.0, ..budget(name, 2000) };
            let (_, statistics) = train(&one_step, task);
            assert_eq!(statistics.reward, 1.0);
            statistics.value
        };
        assert_abs_diff_eq!(value(Ending::Truncated), 1.0 / (1.0 - 0.9), epsilon = 0.1);
        assert_abs_diff_eq!(value(Ending::Terminal), 1.0 / (1.0 - 0.9 * 0.8), epsilon = 0.15);
    }
}

#[test]
fn the_true_last_observation_is_the_one_that_is_valued() {
    // State 0 pays nothing and leads to state 1, which pays 1 for ever: values of 9 and 10. Had the
    // next episode's first observation been stored, they would be 4.7 and 5.3.
    let task = Scripted::new(&[0.0], |clock, _| match clock {
        0 => outcome(&[1.0], &[0.0], Ending::None),
        _ => outcome(&[1.0], &[1.0], Ending::Truncated),
    });
    for name in AGENTS {
        assert_abs_diff_eq!(train(&budget(name, 2500), task.clone()).1.value, 9.5, epsilon = 0.1);
    }
}

#[test]
fn a_row_is_followed_by_its_own_place_modulo_the_next_rows() {
    // Three rows lead to two, which pay 4 and 1: the five are worth 3.6, 0.9, 3.6, 4 and 1.
    let task = Scripted::new(&[-1.0, -0.5, 0.0], |clock, _| match clock {
        0 => outcome(&[0.5, 1.0], &[0.0; 3], Ending::None),
        _ => outcome(&[0.0], &[4.0, 1.0], Ending::Terminal),
    });
    for name in AGENTS {
        let (_, statistics) = train(&budget(name, 2000), task.clone());
        assert_abs_diff_eq!(statistics.value, 13.1 / 5.0, epsilon = 0.06);
    }
}

#[test]
fn a_late_reward_outweighs_an_early_one_only_if_it_is_not_discounted_away() {
    // The first action costs half of itself, and pays all of itself a step later.
    let mut first = 0.0;
    let task = Scripted::new(&[-2.0], move |clock, actions| {
        if clock > 0 {
            return outcome(&[-2.0], &[first], Ending::Terminal);
        }
        first = actions[0];
        outcome(&[first], &[-0.5 * first], Ending::None)
    });
    for name in AGENTS {
        for (discount, best) in [(0.9, 1.0), (0.1, -1.0), (0.0, -1.0)] {
            let settings = AgentSettings { discount, warm_up_steps: 200, ..budget(name, 1500) };
            let mut action = Vec::new();
            train(&settings, task.clone()).0.actor().act(&[-2.0], &mut action);
            assert!(action[0] * best > 0.9, "{name:?} at {discount}: {action:?}");
        }
    }
}

#[test]
fn each_row_of_a_bandit_gets_its_optimum_inside_the_bounds_or_on_them() {
    let (probes, mut actions) = (Bandit::probes(), Vec::new());
    let best = probes.iter().flat_map(|&context| Bandit::peak(context)).map(|peak| peak.min(1.0));
    let plain = AGENTS.map(|name| AgentSettings { discount: 0.0, ..budget(name, 5000) });
    let sharded = AgentSettings { shards: 3, ..plain[1].clone() };
    for settings in plain.into_iter().chain([sharded]) {
        train(&settings, Bandit::continuous()).0.actor().act(probes.as_flattened(), &mut actions);
        let errors = actions.iter().zip(best.clone()).map(|(action, best)| (action - best).abs());
        let mean_error = errors.sum::<f32>() / actions.len() as f32;
        assert!(mean_error < 0.05, "{:?}: {mean_error}", settings.name);
    }
}

#[test]
fn a3c_picks_the_best_discrete_action() {
    let (probes, mut actions) = (Bandit::probes(), Vec::new());
    let settings = AgentSettings { discount: 0.3, ..settings(AgentKind::A3c, 4000) };
    train(&settings, Bandit::discrete()).0.actor().act(probes.as_flattened(), &mut actions);
    assert_eq!(actions, probes.into_iter().map(Bandit::quadrant).collect::<Vec<_>>());
}

#[test]
fn the_penalty_lets_a_saturated_action_come_back() {
    let last_action = |saturation_penalty| {
        let mut steps = 0;
        let task = Scripted::new(&[1.0], move |_, actions| {
            steps += 1;
            let reward = if steps < 500 { actions[0] } else { -(actions[0] - 0.2).powi(2) };
            outcome(&[1.0], &[reward], Ending::Terminal)
        });
        let settings = AgentSettings {
            saturation_penalty,
            actor_lr: 0.01,
            replay_rows: Some(200),
            ..settings(AgentKind::Ddpg, 2000)
        };
        let mut action = Vec::new();
        train(&settings, task).0.actor().act(&[1.0], &mut action);
        action[0]
    };
    assert!(last_action(0.0) > 0.999);
    assert_abs_diff_eq!(last_action(1e-3), 0.2, epsilon = 0.1);
}
