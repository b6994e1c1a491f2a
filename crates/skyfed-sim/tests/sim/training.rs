use approx::assert_abs_diff_eq;
use skyfed_core::Seed;
use skyfed_io::results::{FolderKind, ResultsFolder};
use skyfed_rl::{Ending, Environment, Transition};
use skyfed_sim::training::{AllocationEnvironment, Session};
use skyfed_sim::{Checkpointing, Inputs, Registry};

use crate::{loaded, run};

fn session(words: &str) -> Session {
    let scenario = loaded(words).unwrap().scenario;
    let inputs = Inputs::read(&scenario, &|_| ()).unwrap();
    Session::new(&scenario, &inputs, &Registry::default()).unwrap()
}

fn first_step(environment: &mut AllocationEnvironment, actions: &[f32]) -> Transition {
    let mut next = Transition::default();
    environment.reset(Seed::new(1), &mut next.observation).unwrap();
    environment.step(actions, &mut next).unwrap();
    next
}

#[test]
fn a_vehicles_difference_reward_is_what_it_changed_in_the_rounds() {
    for reward in ["objective", "robust"] {
        let words = format!("vecn selection.count=3 policy.reward={reward}");
        let mut by_difference = session(&words).environment();
        let mut shared = session(&format!("{words} policy.credit=shared")).environment();
        // The last vehicle is too slow to deliver, which also holds the model back.
        let actions = [0.5, 0.2, 0.8, 1.0, -0.9, 0.0];
        let differences = first_step(&mut by_difference, &actions).rewards;
        let whole = first_step(&mut shared, &actions).rewards[0];
        for (vehicle, difference) in differences.into_iter().enumerate() {
            let mut without = actions;
            without[2 * vehicle..][..2].fill(1.0);
            let expected = whole - first_step(&mut shared, &without).rewards[0];
            assert_abs_diff_eq!(difference, expected, epsilon = 1e-4);
            assert_eq!(difference < 0.0, vehicle == 2);
        }
    }
}

#[test]
fn absent_vehicles_are_masked_and_their_actions_ignored() {
    let mut flat = session("vecn policy.network=flat policy.selected=[2,24]").environment();
    let mut actions = [0.3; 48];
    let next = first_step(&mut flat, &actions);
    let slots: Vec<&[f32]> = next.observation.chunks(18).collect();
    let present = slots.iter().take_while(|slot| slot[17] == 1.0).count();
    assert!(slots.len() == 24 && (2..24).contains(&present));
    assert!(slots[present..].concat().iter().all(|&value| value == 0.0));
    actions[46] = -1.0;
    assert_eq!(first_step(&mut flat, &actions), next);
    actions[0] = -1.0;
    assert_ne!(first_step(&mut flat, &actions), next);
}

#[test]
fn an_episode_is_truncated_with_a_true_next_observation() {
    let mut short = session("vecn rounds=1").environment();
    let cut = first_step(&mut short, &[1.0; 12]);
    assert_eq!((cut.ending, cut.observation.len()), (Ending::Truncated, 6 * 25));
    let mut after = Transition::default();
    short.step(&[1.0; 12], &mut after).unwrap();
    assert_ne!(cut.observation, after.observation);
}

#[test]
fn a_short_training_beats_running_flat_out() {
    let out = tempfile::tempdir().unwrap();
    let folder = ResultsFolder::resume(FolderKind::Training, out.path()).unwrap();
    let mut session = session("vecn agent.steps=40000 policy.evaluation_rounds=100 seed=7");
    let summary = session.record(&folder, &Checkpointing::default(), &mut |_| ()).unwrap();
    assert!(summary.gap_closed.unwrap() > 0.5, "{summary:?}");
    assert!(summary.scores.iter().all(|score| score.above_hindsight > 0.0));
}

#[test]
fn the_curve_follows_real_runs_that_it_was_not_fitted_to() {
    for seed in [21, 22] {
        let [real, curve] = ["real", "curve"]
            .map(|mode| run(&format!("baseline seed={seed} training.mode={mode}")));
        assert_eq!(real.mean(|round| round.resource_cost), curve.mean(|round| round.resource_cost));
        let errors = real
            .rounds
            .iter()
            .zip(&curve.rounds)
            .map(|(a, b)| (a.accuracy.unwrap() - b.accuracy.unwrap()).abs());
        let mean_error = errors.sum::<f64>() / 100.0;
        assert!(0.0 < mean_error && mean_error < 0.04, "{mean_error}");
    }
}
