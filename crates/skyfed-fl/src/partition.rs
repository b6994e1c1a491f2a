//! Dealing a training set out to vehicles.

use std::collections::BinaryHeap;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Gamma, Open01};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Point, Samples, Seed, SettingError};

/// About one city block.
const REGION_M: f64 = 400.0;
const MOST_DEALT: usize = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Partition {
    Iid,
    Dirichlet,
    Shards,
    Region,
    Owner,
}

#[derive(Clone, Copy, Debug)]
pub struct Deal {
    pub partition: Partition,
    pub alpha: f64,
    /// If unset, every sample goes to exactly one vehicle.
    pub samples_per_vehicle: Option<usize>,
    pub seed: Seed,
}

impl Deal {
    /// How many samples the fleet will hold, if they can be dealt.
    pub fn count(&self, samples: usize, vehicles: usize) -> Result<usize, SettingError> {
        let dealt = self.samples_per_vehicle.map_or(samples, |each| each.saturating_mul(vehicles));
        if dealt < vehicles {
            return Err(SettingError::new(
                "fleet.vehicles",
                format!("{samples} training samples cannot be dealt to {vehicles} vehicles"),
                "use fewer vehicles or a larger data.set, or set data.samples_per_vehicle to share",
            ));
        }
        if dealt > MOST_DEALT {
            let cause = format!("the fleet would hold {dealt} samples; the limit is {MOST_DEALT}");
            return Err(SettingError::new("data.samples_per_vehicle", cause, "lower it"));
        }
        Ok(dealt)
    }

    /// The rows of each vehicle, given where it starts. None is empty. Only [`Partition::Owner`]
    /// reads `owners`, the vehicle of each row, among which every vehicle must be.
    pub fn deal(
        &self,
        labels: &[u16],
        owners: &[u32],
        homes: &[Point],
    ) -> Result<Vec<Vec<u32>>, SettingError> {
        let (samples, vehicles) = (labels.len(), homes.len());
        let dealt = self.count(samples, vehicles)?;
        let seed = self.seed.purpose("partition");
        let mut rows: Vec<u32> = (0..samples as u32).collect();
        rows.shuffle(&mut seed.stream());
        let repeated = || rows.iter().copied().cycle().take(dealt).collect::<Vec<_>>();
        Ok(match self.partition {
            Partition::Iid => even_parts(&repeated(), vehicles).map(<[u32]>::to_vec).collect(),
            Partition::Shards => shards(repeated(), labels, vehicles, seed),
            Partition::Dirichlet => {
                self.by_taste(by_class(&rows, labels), (0..vehicles as u64).map(|id| seed.of(id)))
            }
            Partition::Region => {
                let cell = |along_m: f64| ((along_m / REGION_M).floor() as i64).cast_unsigned();
                let region = |home: &Point| seed.of(cell(home.x_m)).of(cell(home.y_m));
                self.by_taste(by_class(&rows, labels), homes.iter().map(region))
            }
            Partition::Owner => self.by_owner(&rows, owners, vehicles),
        })
    }

    fn by_owner(&self, rows: &[u32], owners: &[u32], vehicles: usize) -> Vec<Vec<u32>> {
        let mut hands = vec![Vec::new(); vehicles];
        rows.iter().for_each(|&row| hands[owners[row as usize] as usize].push(row));
        if let Some(each) = self.samples_per_vehicle {
            for hand in &mut hands {
                *hand = hand.iter().copied().cycle().take(each).collect();
            }
        }
        hands
    }

    /// Each vehicle draws a Gamma(α) taste for each class from its key. Normalised over vehicles,
    /// these split each class by Dirichlet(α) (Yurochkin et al., 2019); normalised over classes,
    /// they give each vehicle a Dirichlet(α) mix (Hsu, Qi and Brown, 2019).
    fn by_taste(&self, classes: Vec<Vec<u32>>, keys: impl Iterator<Item = Seed>) -> Vec<Vec<u32>> {
        // In logarithms, since a small α underflows: Gamma(α) is Gamma(α + 1) · U^(1/α).
        let gamma = Gamma::new(self.alpha + 1.0, 1.0).expect("alpha is positive");
        let log_tastes = |key: Seed| {
            let mut stream = key.stream();
            let mut draw =
                |_| stream.sample(gamma).ln() + stream.sample::<f64, _>(Open01).ln() / self.alpha;
            classes.iter().map(&mut draw).collect::<Vec<f64>>()
        };
        let log_tastes: Vec<Vec<f64>> = keys.map(log_tastes).collect();
        let mut hands = vec![Vec::new(); log_tastes.len()];
        if let Some(each) = self.samples_per_vehicle {
            let mut decks: Vec<_> = classes.iter().map(|rows| rows.iter().cycle()).collect();
            for (hand, tastes) in hands.iter_mut().zip(&log_tastes) {
                for (deck, count) in decks.iter_mut().zip(apportion(each, tastes)) {
                    hand.extend(deck.take(count));
                }
            }
        } else {
            for (class, rows) in classes.iter().enumerate() {
                let tastes: Vec<f64> = log_tastes.iter().map(|tastes| tastes[class]).collect();
                let mut deck = rows.iter();
                for (hand, count) in hands.iter_mut().zip(apportion(rows.len(), &tastes)) {
                    hand.extend(deck.by_ref().take(count));
                }
            }
            fill_empty_hands(&mut hands);
        }
        hands
    }
}

/// Copies up to `count` training samples for the UAV, evenly from all classes.
pub fn validation_samples(train: &Samples, count: usize, seed: Seed) -> Samples {
    let mut rows: Vec<u32> = (0..train.len() as u32).collect();
    rows.shuffle(&mut seed.purpose("validation").stream());
    let classes = by_class(&rows, &train.labels);
    let in_turn = (0..count).flat_map(|at| classes.iter().filter_map(move |rows| rows.get(at)));
    train.subset(in_turn.take(count).copied())
}

/// The rows of each class that has any, in their given order.
fn by_class(rows: &[u32], labels: &[u16]) -> Vec<Vec<u32>> {
    let mut sorted = rows.to_vec();
    sorted.sort_by_key(|&row| labels[row as usize]);
    sorted
        .chunk_by(|&a, &b| labels[a as usize] == labels[b as usize])
        .map(<[u32]>::to_vec)
        .collect()
}

fn even_parts(rows: &[u32], parts: usize) -> impl Iterator<Item = &[u32]> {
    (0..parts).map(move |part| &rows[part * rows.len() / parts..(part + 1) * rows.len() / parts])
}

/// McMahan et al. (2017): sort by label, cut into shards, and deal two to each vehicle.
fn shards(rows: Vec<u32>, labels: &[u16], vehicles: usize, seed: Seed) -> Vec<Vec<u32>> {
    let sorted = by_class(&rows, labels).concat();
    let halves = even_parts(&sorted, vehicles).map(|part| part.split_at(part.len() / 2));
    let (mut firsts, mut seconds): (Vec<_>, Vec<_>) = halves.unzip();
    let stream = &mut seed.purpose("shards").stream();
    firsts.shuffle(stream);
    seconds.shuffle(stream);
    firsts.into_iter().zip(seconds).map(|(first, second)| [first, second].concat()).collect()
}

/// Whole numbers that sum to `total`, each within one of its exact share.
fn apportion(total: usize, log_weights: &[f64]) -> Vec<usize> {
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights = log_weights.iter().map(|log_weight| (log_weight - top).exp());
    let sum: f64 = weights.clone().sum();
    let (mut so_far, mut given) = (0.0, 0);
    let count = |weight| {
        so_far += weight;
        let due = (so_far / sum * total as f64).round() as usize;
        due - std::mem::replace(&mut given, due)
    };
    weights.map(count).collect()
}

/// Moves one sample to each empty hand from the fullest, where redrawing might never end.
fn fill_empty_hands(hands: &mut [Vec<u32>]) {
    let mut fullest: BinaryHeap<(usize, usize)> = hands.iter().map(Vec::len).zip(0..).collect();
    for empty in 0..hands.len() {
        if let (true, Some(mut giver)) = (hands[empty].is_empty(), fullest.peek_mut()) {
            giver.0 -= 1;
            let row = hands[giver.1].pop();
            hands[empty].extend(row);
        }
    }
}
