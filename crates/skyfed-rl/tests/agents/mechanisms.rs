//! Each mechanism does what it says.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use skyfed_core::Seed;
use skyfed_nn::vector;
use skyfed_rl::{AgentKind, AgentSettings, Ending, OptimiserKind, Trainer};

use crate::tasks::{AGENTS, Bandit, Scripted, outcome, settings, start, train, weights};

type Change = fn(&mut AgentSettings);

fn changed(settings: &AgentSettings, change: impl Fn(&mut AgentSettings)) -> AgentSettings {
    let mut settings = settings.clone();
    change(&mut settings);
    settings
}

/// Steps that equal the gradient, so that they can be compared.
fn plain() -> AgentSettings {
    AgentSettings {
        optimiser: OptimiserKind::Sgd,
        actor_lr: 1.0,
        critic_lr: 0.1,
        final_lr_share: 1.0,
        gradient_ema: 0.0,
        max_gradient_norm: 0.0,
        ..settings(AgentKind::Apddpg, 24)
    }
}

/// What each of the four updates after the warm-up does to the actor.
fn moves(settings: &AgentSettings) -> [Vec<f32>; 4] {
    let mut trainer = start(settings, Bandit::continuous());
    trainer.run(settings.warm_up_steps).unwrap();
    [(); 4].map(|()| {
        let before = weights(&trainer);
        trainer.run(1).unwrap();
        weights(&trainer).iter().zip(before).map(|(after, before)| after - before).collect()
    })
}

/// Whether `actual` is this combination of moves, but for rounding.
fn equals(actual: &[f32], terms: &[(f32, &[f32])]) -> bool {
    let mut rest = actual.to_vec();
    terms.iter().for_each(|&(factor, term)| vector::add_scaled(&mut rest, -factor, term));
    vector::norm(&rest) < 1e-4 * vector::norm(actual)
}

#[test]
fn every_switch_changes_the_result() {
    let apddpg: &[Change] = &[
        |s| s.workers = 1,
        |s| s.local_networks = false,
        |s| s.asynchronous = false,
        |s| s.shared_replay = false,
        |s| s.max_sample_age = 0,
        |s| s.max_gradient_norm = 0.0,
        |s| s.gradient_ema = 0.0,
        |s| s.worker_weights = vec![1.0, 2.0],
        |s| s.pull_every = 1,
        |s| s.polyak = 1.0,
        |s| s.update_every = 2,
    ];
    let td3: &[Change] = &[|s| s.target_noise = 0.0, |s| s.target_noise_clip = 0.1];
    let a3c: &[Change] = &[|s| s.entropy_bonus = 0.0, |s| s.rollout_steps = 3];
    let ddpg: &[Change] =
        &[|s| s.polyak = 1.0, |s| s.final_noise = s.noise, |s| s.noisy_ascent = true];
    for (name, switches) in AGENTS.into_iter().zip([apddpg, ddpg, td3, a3c]) {
        let all_on = AgentSettings {
            max_sample_age: 30,
            max_gradient_norm: 0.5,
            pull_every: 2,
            ..settings(name, 100)
        };
        let result = |settings: &AgentSettings| weights(&train(settings, Bandit::continuous()).0);
        let expected = result(&all_on);
        for (index, switch) in switches.iter().enumerate() {
            assert!(result(&changed(&all_on, switch)) != expected, "{name:?}, switch {index}");
        }
    }
}

#[test]
fn clipping_shortens_a_long_gradient_and_keeps_its_direction() {
    let [whole, ..] = moves(&plain());
    let clipped_to = |share: f64| {
        moves(&AgentSettings { max_gradient_norm: share * vector::norm(&whole), ..plain() })
    };
    assert!(equals(&clipped_to(0.25)[0], &[(0.25, &whole)]));
    assert_eq!(clipped_to(1.01)[0], whole);
}

#[test]
fn each_worker_steps_along_its_own_moving_average() {
    // With no pull, the gradients are the same in both runs.
    let stale = AgentSettings { pull_every: 100, ..plain() };
    let gradients = moves(&stale);
    let steps = moves(&AgentSettings { gradient_ema: 0.75, ..stale });
    for worker in 0..2 {
        assert!(equals(&steps[worker], &[(0.25, &gradients[worker])]));
        let average = [(0.75, &steps[worker][..]), (0.25, &gradients[worker + 2])];
        assert!(equals(&steps[worker + 2], &average));
    }
}

#[test]
fn a_push_is_scaled_by_the_workers_weight_and_the_falling_rate() {
    let equal = moves(&plain());
    let weighted = moves(&AgentSettings { worker_weights: vec![3.0, 1.0], ..plain() });
    assert!(equals(&weighted[0], &[(1.5, &equal[0])]) && equals(&weighted[1], &[(0.5, &equal[1])]));
    let falling = moves(&AgentSettings { final_lr_share: 0.4, ..plain() });
    assert!(equals(&falling[0], &[(1.0 - 0.6 * 20.0 / 24.0, &equal[0])]));
}

#[test]
fn a_worker_feels_a_push_only_once_it_has_pulled() {
    // With worker 0 silenced and then worker 1, whether each update of the other one changes.
    let felt = |change: Change| {
        let settings = changed(&plain(), change);
        let expected = moves(&settings);
        [vec![0.0, 1.0], vec![1.0, 0.0]].map(|worker_weights| {
            let actual = moves(&AgentSettings { worker_weights, ..settings.clone() });
            [0, 1, 2, 3].map(|update| {
                let moved = vector::norm(&actual[update]) > 0.0;
                moved && !equals(&actual[update], &[(2.0, &expected[update])])
            })
        })
    };
    assert_eq!(felt(|_| {})[0], [false, false, false, true]);
    assert_eq!(felt(|s| s.local_networks = false)[0], [false, true, false, true]);
    assert_eq!(felt(|s| s.pull_every = 2), [[false; 4]; 2]);
}

#[test]
fn only_synchronous_workers_wait_for_a_later_push() {
    // Worker 1 has no say in the first run; worker 0 has the same say in both.
    let next_move_differs = |asynchronous| {
        let [silent, heard] = [vec![1.0, 0.0, 2.0], vec![1.0, 2.0, 0.0]].map(|worker_weights| {
            let team = AgentSettings { workers: 3, steps: 25, warm_up_steps: 21, ..plain() };
            moves(&AgentSettings { asynchronous, worker_weights, ..team })
        });
        !equals(&silent[3], &[(1.0, &heard[3])])
    };
    assert!(next_move_differs(false) && !next_move_differs(true));
}

#[test]
fn the_critic_forgets_what_is_older_than_the_bound() {
    let value = |max_sample_age| {
        let mut steps = 0;
        let task = Scripted::new(&[1.0], move |_, _| {
            steps += 1;
            outcome(&[1.0], &[f32::from(steps > 375)], Ending::Terminal)
        });
        let frozen = AgentSettings { actor_lr: 0.0, ..settings(AgentKind::Apddpg, 1000) };
        train(&AgentSettings { max_sample_age, final_lr_share: 1.0, ..frozen }, task).1.value
    };
    assert_abs_diff_eq!(value(100), 1.0, epsilon = 0.02);
    // The mean of all rewards, halfway through the last stretch.
    assert_abs_diff_eq!(value(0), 225.0 / 975.0, epsilon = 0.03);
}

#[test]
fn a_worker_learns_from_another_only_through_a_shared_replay() {
    let value = |shared_replay| {
        let settings = AgentSettings {
            shared_replay,
            worker_weights: vec![1.0, 0.0],
            ..settings(AgentKind::Apddpg, 600)
        };
        let mut rewards = [1.0, 3.0].into_iter();
        let task = || {
            let reward = rewards.next().unwrap();
            Box::new(Scripted::new(&[1.0], move |_, _| {
                outcome(&[1.0], &[reward], Ending::Terminal)
            })) as _
        };
        let mut trainer = Trainer::new(&settings, Seed::new(0), task).unwrap();
        trainer.run(500).unwrap();
        trainer.run(100).unwrap().value
    };
    assert_abs_diff_eq!(value(true), 2.0, epsilon = 0.1);
    assert_abs_diff_eq!(value(false), 1.0, epsilon = 0.01);
}

#[test]
fn values_grow_at_the_pace_of_the_targets() {
    // With Q = 1 + 0.9 Q', and a linear Q' that moves a share τ towards Q, each update leaves
    // 1 - 0.1 τ of the way to 10.
    let task = Scripted::new(&[1.0], |_, _| outcome(&[1.0], &[1.0], Ending::None));
    for name in [AgentKind::Apddpg, AgentKind::Ddpg] {
        let linear = AgentSettings { hidden: vec![], name, steps: 2000, ..plain() };
        let mut trainer = start(&AgentSettings { polyak: 0.005, ..linear }, task.clone());
        let [early, late] = [(); 2].map(|()| {
            trainer.run(900).unwrap();
            10.0 - trainer.run(100).unwrap().value
        });
        assert_relative_eq!(late / early, (1.0 - 0.1 * 0.005f64).powi(1000), max_relative = 0.02);
    }
}

#[test]
fn updates_follow_the_warm_up_once_in_so_many_steps() {
    for (name, updates) in AGENTS.into_iter().zip([16, 16, 16, 25]) {
        let settings = AgentSettings { update_every: 5, ..settings(name, 100) };
        assert_eq!(train(&settings, Bandit::continuous()).0.updates(), updates);
    }
}

#[test]
fn td3_delays_its_actor() {
    let moves = moves(&AgentSettings { name: AgentKind::Td3, ..plain() });
    assert_eq!(moves.map(|step| vector::norm(&step) > 0.0), [false, true, false, true]);
}

#[test]
fn td3_believes_the_lower_of_two_critics() {
    // The critics never learn, so DDPG's one and TD3's first are the same. With a reward so large,
    // a lower goal is a smaller error.
    let losses = |seed| {
        [AgentKind::Ddpg, AgentKind::Td3].map(|name| {
            let frozen = AgentSettings { actor_lr: 0.0, critic_lr: 0.0, ..settings(name, 40) };
            let task = Scripted::new(&[1.0], |_, _| outcome(&[1.0], &[100.0], Ending::None));
            let frozen = AgentSettings { target_noise: 0.0, ..frozen };
            let mut trainer =
                Trainer::new(&frozen, Seed::new(seed), || Box::new(task.clone())).unwrap();
            let statistics = trainer.run(40).unwrap();
            statistics.critic_loss.sqrt() + statistics.value
        })
    };
    let gaps: Vec<f64> = (0..12).map(losses).map(|[one, two]| one - two).collect();
    assert!(gaps.iter().all(|&gap| gap > -1e-3), "{gaps:?}");
    assert!(gaps.iter().any(|&gap| gap > 0.05) && gaps.iter().any(|&gap| gap < 1e-3), "{gaps:?}");
}

#[test]
fn shards_add_up_to_the_whole_batch() {
    // A replay of one row makes every draw the same.
    let whole = AgentSettings { name: AgentKind::Ddpg, replay_rows: Some(1), ..plain() };
    let sharded = moves(&AgentSettings { shards: 5, ..whole.clone() });
    assert!(
        sharded.iter().zip(moves(&whole)).all(|(parts, whole)| equals(parts, &[(1.0, &whole)]))
    );
}
