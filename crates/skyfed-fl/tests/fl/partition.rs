use rand::RngExt;
use skyfed_core::{Point, Seed};
use skyfed_fl::partition::{Deal, Partition};

const KINDS: [Partition; 4] =
    [Partition::Iid, Partition::Dirichlet, Partition::Shards, Partition::Region];

fn labels(samples: usize) -> Vec<u16> {
    (0..samples).map(|row| (row % 10) as u16).collect()
}

/// Four vehicles to a region.
fn homes(vehicles: usize) -> Vec<Point> {
    (0..vehicles).map(|vehicle| Point::new(100.0 * vehicle as f64, -5.0)).collect()
}

fn deal(partition: Partition, alpha: f64, samples_per_vehicle: Option<usize>) -> Deal {
    Deal { partition, alpha, samples_per_vehicle, seed: Seed::new(0) }
}

fn class_shares(rows: &[u32]) -> [f64; 10] {
    let mut shares = [0.0; 10];
    rows.iter().for_each(|row| shares[*row as usize % 10] += 1.0 / rows.len() as f64);
    shares
}

#[test]
fn every_sample_is_dealt_once_and_no_vehicle_is_empty() {
    let stream = &mut Seed::new(5).stream();
    let mut cases = vec![(200, 100, 0.01), (7, 7, 1e-6), (1, 1, 1e6)];
    for _ in 0..100 {
        let samples = stream.random_range(1..400);
        cases.push((
            samples,
            stream.random_range(1..=samples),
            stream.random_range(-9.0..4.0_f64).exp(),
        ));
    }
    for (samples, vehicles, alpha) in cases {
        for kind in KINDS {
            let hands =
                deal(kind, alpha, None).deal(&labels(samples), &[], &homes(vehicles)).unwrap();
            assert_eq!(hands.len(), vehicles);
            assert!(hands.iter().all(|hand| !hand.is_empty()), "{kind:?} {samples} {vehicles}");
            let mut dealt = hands.concat();
            dealt.sort_unstable();
            assert_eq!(dealt, (0..samples as u32).collect::<Vec<_>>());
        }
    }
}

#[test]
fn too_few_samples_are_refused_with_both_counts_unless_shared() {
    for kind in KINDS {
        let error = deal(kind, 0.01, None).deal(&labels(50), &[], &homes(100)).unwrap_err();
        assert!(
            error.cause.contains("50 training samples") && error.cause.contains("100 vehicles")
        );
        let hands = deal(kind, 0.01, Some(7)).deal(&labels(50), &[], &homes(100)).unwrap();
        assert!(hands.iter().all(|hand| hand.len() == 7), "{kind:?}");
    }
}

/// Under a symmetric Dirichlet(α) over K classes, the mean of Σp² is (α + 1) / (Kα + 1).
#[test]
fn dirichlet_mixes_have_the_right_concentration() {
    for (alpha, each) in [(0.1, Some(200)), (0.5, Some(200)), (5.0, Some(200)), (0.5, None)] {
        let dealer = deal(Partition::Dirichlet, alpha, each);
        let hands = dealer.deal(&labels(400_000), &[], &homes(2000)).unwrap();
        let squares = hands.iter().flat_map(|hand| class_shares(hand)).map(|share| share * share);
        let (mean, expected) =
            (squares.sum::<f64>() / 2000.0, (alpha + 1.0) / (10.0 * alpha + 1.0));
        assert!((mean / expected - 1.0).abs() < 0.04, "α = {alpha}: {mean} for {expected}");
    }
}

#[test]
fn shards_hold_two_classes_and_neighbours_share_a_mix() {
    let classes = |hand: &Vec<u32>| class_shares(hand).iter().filter(|&&share| share > 0.0).count();
    let hands = deal(Partition::Shards, 1.0, None).deal(&labels(4000), &[], &homes(40)).unwrap();
    assert_eq!(hands.iter().map(classes).max(), Some(2));

    let hands = deal(Partition::Region, 0.5, None).deal(&labels(40_000), &[], &homes(40)).unwrap();
    let apart = |a: usize, b: usize| -> f64 {
        class_shares(&hands[a])
            .iter()
            .zip(class_shares(&hands[b]))
            .map(|(p, q)| (p - q).abs())
            .sum()
    };
    assert!(apart(0, 3) < 0.05 && apart(3, 4) > 0.3, "{} {}", apart(0, 3), apart(3, 4));
}

#[test]
fn owners_keep_their_own_rows_even_when_samples_are_repeated() {
    let hands = |each| {
        let hands = deal(Partition::Owner, 1.0, each).deal(&labels(5), &[1, 0, 1, 1, 2], &homes(3));
        let mut hands = hands.unwrap();
        hands.iter_mut().for_each(|hand| hand.sort_unstable());
        hands
    };
    assert_eq!(hands(None), [vec![1], vec![0, 2, 3], vec![4]]);
    assert_eq!(hands(Some(3)), [[1, 1, 1], [0, 2, 3], [4, 4, 4]]);
}
