use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_core::plugin::{Attack, Insight, Update};
use skyfed_core::{Samples, Seed, Shape, VehicleId};
use skyfed_fl::attack::{
    Alie, AttackSettings, Backdoor, Disguised, FreeRider, Gaussian, Ipm, MinMax, SignFlip, Trigger,
};
use skyfed_nn::vector::{cosine, norm, subtract};

use crate::learning::{clients, linear, updates};

fn scaled(scale: f64) -> AttackSettings {
    AttackSettings { scale: Some(scale), ..Default::default() }
}

/// What attackers with these updates of their own send, at the model [1, 0].
fn sent(mut attack: impl Attack, own: &[&[f32]], honest: &[&[f32]]) -> Vec<Vec<f32>> {
    let [mut own, honest] =
        [own, honest].map(|deltas| updates(&deltas.iter().map(|&d| (1.0, d)).collect::<Vec<_>>()));
    let known = Insight {
        trained: 0..0,
        lr: 0.1,
        round: 1,
        model: &[1.0, 0.0],
        honest: &honest,
        outputs: &|_, _| Err("no model".into()),
        train: &|_, _, _| Err("no model".into()),
    };
    attack.corrupt(&mut own, &known).unwrap();
    own.into_iter().map(|update| update.delta).collect()
}

/// Their mean is [2, 4], and their sample deviation is [1, 2].
const HONEST: [&[f32]; 3] = [&[1.0, 2.0], &[2.0, 4.0], &[3.0, 6.0]];
const OWN: [&[f32]; 2] = [&[5.0, 7.0], &[9.0, 7.0]];

#[test]
fn each_attack_matches_a_case_worked_by_hand() {
    assert_eq!(sent(SignFlip::new(&scaled(2.0)), &OWN, &HONEST), [[-10.0, -14.0], [-18.0, -14.0]]);
    assert_eq!(sent(Disguised::new(&scaled(1.0)), &OWN, &HONEST), [[5.0, -7.0], [9.0, -7.0]]);
    assert_eq!(sent(Alie::new(&scaled(1.5)), &OWN, &HONEST), [[0.5, 1.0]; 2]);
    assert_eq!(sent(Ipm::new(&scaled(10.0)), &OWN, &HONEST), [[-20.0, -40.0]; 2]);
    // One deviation down is as far from the third honest update as the first is.
    assert_eq!(sent(MinMax, &OWN, &HONEST), [[1.0, 2.0]; 2]);
    // Two of five equal weights must carry the whole mean.
    let backdoor = Backdoor::new(&AttackSettings::default(), 2, 1).unwrap();
    assert_eq!(sent(backdoor, &OWN, &HONEST)[0], [12.5, 17.5]);
}

#[test]
fn colluders_alone_in_a_round_go_by_their_own_training() {
    assert_eq!(sent(Ipm::new(&scaled(1.0)), &OWN, &[]), [[-7.0, -7.0]; 2]);
    assert_eq!(sent(MinMax, &OWN[..1], &[]), [[5.0, 7.0]]);
    assert_eq!(sent(Alie::new(&scaled(1.0)), &OWN[..1], &[]), [[5.0, 7.0]]);
}

#[test]
fn min_max_goes_exactly_as_far_as_the_widest_honest_pair() {
    let distance = |a: &[f32], b: &[f32]| {
        let mut gap = a.to_vec();
        subtract(&mut gap, b);
        norm(&gap)
    };
    for seed in 0..20 {
        let mut stream = Seed::new(seed).stream();
        let drawn: Vec<[f32; 30]> = (0..2 + seed % 6).map(|_| stream.random()).collect();
        let honest: Vec<&[f32]> = drawn.iter().map(|delta| &delta[..]).collect();
        let farthest =
            |from: &[f32]| honest.iter().map(|to| distance(from, to)).fold(0.0, f64::max);
        let widest = honest.iter().map(|from| farthest(from)).fold(0.0, f64::max);
        assert_abs_diff_eq!(
            farthest(&sent(MinMax, &[&[0.0; 30]], &honest)[0]),
            widest,
            epsilon = 1e-5
        );
    }
}

#[test]
fn gaussian_noise_has_its_deviation_and_differs_between_attackers() {
    let noise = sent(Gaussian::new(&scaled(3.0), Seed::new(0)), &[&[9.0; 10_000][..]; 2], &[]);
    assert_abs_diff_eq!(norm(&noise[0]) / 100.0, 3.0, epsilon = 0.1);
    assert!(cosine(&noise[0], &noise[1]).abs() < 0.04);
}

#[test]
fn a_free_rider_sends_back_the_last_change() {
    let mut rider = FreeRider::default();
    [[0.0, 1.0], [1.0, 1.0], [3.0, 0.5]].iter().for_each(|model| rider.watch(model));
    assert_eq!(sent(rider, &OWN, &HONEST), [[2.0, -0.5]; 2]);
}

#[test]
fn a_backdoor_stamps_a_third_of_the_samples_and_is_scored_on_other_classes() {
    let shape = Shape { channels: 1, height: 8, width: 8 };
    let clean = Samples { shape, pixels: vec![5; 4 * 64], labels: vec![0, 1, 2, 0] };
    let settings = AttackSettings { target_class: 2, ..Default::default() };
    let changed = |samples: &Samples, row| -> Vec<(usize, u8)> {
        samples.image(row).iter().copied().enumerate().filter(|&(_, pixel)| pixel != 5).collect()
    };
    let (attack, mut own) = (Backdoor::new(&settings, 3, 9).unwrap(), clean.clone());
    attack.poison(&mut own);
    assert_eq!(own.labels, [2, 1, 2, 2]);
    assert_eq!(changed(&own, 3), [(54, 9), (55, 9), (62, 9), (63, 9)]);
    assert_eq!(changed(&own, 1), []);

    let board =
        AttackSettings { trigger: Trigger::Checkerboard, trigger_at: [0.5, 0.0], ..settings };
    let scored = Backdoor::new(&board, 3, 9).unwrap().triggered(&clean).unwrap();
    assert_eq!(scored.labels, [2; 3]);
    assert_eq!(changed(&scored, 1), [(3, 0), (4, 9), (11, 9), (12, 0)]);
    assert_eq!(Backdoor::new(&board, 2, 9).err().unwrap().key, "attack.target_class");
}

#[test]
fn attackers_keep_to_their_timetable() {
    let active = |plan: AttackSettings| (1..=22).filter(|&r| plan.is_active(r)).collect::<Vec<_>>();
    let late = AttackSettings { start_round: 20, ..Default::default() };
    assert_eq!(active(late), [20, 21, 22]);
    let on_off = AttackSettings { kind: "on-off".into(), ..Default::default() };
    assert_eq!(active(on_off.clone()), Vec::from_iter(11..=20));
    let spells = AttackSettings { start_round: 10, spell_rounds: Some([4, 1]), ..on_off };
    assert_eq!(active(spells), [14, 19]);
}

#[test]
fn noise_sets_colluders_apart_only_once_they_attack() {
    let plan = AttackSettings { fraction: 1.0, noise: 1.0, start_round: 2, ..Default::default() };
    let mut clients = clients(1);
    clients.recruit(Box::new(Ipm::new(&plan)), &plan);
    let fleet: Vec<VehicleId> = (0..40).map(VehicleId).collect();
    let mut train = |round| clients.train(&linear(1), &[0.0; 4], round, &fleet).unwrap();
    assert!(train(1).iter().all(|update| update.delta == [-0.25, 0.25, 0.0, 0.0]));
    let squared_noise = |Update { mut delta, .. }: Update| {
        subtract(&mut delta, &[0.025, -0.025, 0.0, 0.0]);
        norm(&delta).powi(2)
    };
    let mean: f64 = train(2).into_iter().map(squared_noise).sum::<f64>() / 40.0;
    approx::assert_relative_eq!(mean, 2.0 * 0.025 * 0.025, max_relative = 0.3);
}
