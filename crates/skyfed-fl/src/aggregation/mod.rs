//! Rules that turn updates into the next model.

mod adaptive;
mod centred_clipping;
mod combination;
mod distances;
mod fedavg;
mod fltrust;
mod geometric_median;
mod krum;
mod median;
mod mixing;
mod multi_krum;
mod optimiser;
mod ranks;
mod trimmed_mean;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
use skyfed_core::plugin::Parameters;
use skyfed_core::plugin::{Aggregator, Update};

pub use self::adaptive::AdaptiveWeights;
pub use self::centred_clipping::CentredClipping;
pub(crate) use self::combination::add_terms;
pub use self::fedavg::FedAvg;
pub use self::fltrust::FlTrust;
pub use self::geometric_median::GeometricMedian;
pub use self::krum::Krum;
pub use self::median::Median;
use self::mixing::NearestNeighbours;
pub use self::multi_krum::MultiKrum;
pub(crate) use self::optimiser::ServerOptimiser;
pub use self::trimmed_mean::TrimmedMean;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Screen {
    Reputation,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mixing {
    None,
    NearestNeighbours,
}

/// How the UAV turns updates into the next model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AggregationSettings {
    /// The aggregator.
    pub method: String,
    /// The keyword arguments of an aggregator that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// Whether updates that look dishonest are first left out, and large ones clipped.
    pub screen: Screen,
    /// The clean training samples with which the UAV scores updates, and on which fltrust trains.
    #[schemars(range(min = 10, max = 10_000))]
    pub validation_samples: usize,
    /// With several UAVs: the rounds from one merge of their models and reputations to the next.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub merge_every: u32,
    /// Whether each update is averaged with its nearest neighbours before the aggregator sees it.
    pub mixing: Mixing,
    /// The share of arriving updates that krum, multi-krum, trimmed-mean and mixing take to be attacks.
    #[schemars(range(min = 0, max = 0.49))]
    pub assumed_attacker_share: f64,
    /// For geometric-median: the iterations in each round.
    #[schemars(range(min = 1, max = 1000))]
    pub weiszfeld_steps: usize,
    /// For centred-clipping: how far an update may lie from last round's result; if unset, the median distance.
    #[schemars(range(min = 1e-9, max = 1e9))]
    pub clipping_radius: Option<f64>,
    /// The length of the UAV's own step; if unset, 0.01 for fedadam and fedyogi, and otherwise 1.
    #[schemars(range(min = 0, max = 1000))]
    pub server_lr: Option<f64>,
    /// The momentum of fedavgm, and the β1 of fedadam and fedyogi.
    #[schemars(range(min = 0, max = 0.9999))]
    pub server_momentum: f64,
    /// The β2 of fedadam and fedyogi.
    #[schemars(range(min = 0, max = 0.999999))]
    pub server_beta2: f64,
    /// The τ of fedadam and fedyogi: the larger, the less each weight's step adapts.
    #[schemars(range(min = 1e-12, max = 1000))]
    pub server_tau: f64,
    /// For fedbuff: the updates that the UAV waits for; if unset, half of selection.count.
    #[schemars(range(min = 1, max = 100_000))]
    pub buffer: Option<usize>,
    /// For fedbuff: an update that is s rounds old is divided by 1 + s to this power.
    #[schemars(range(min = 0, max = 100))]
    pub staleness_exponent: f64,
}

impl Default for AggregationSettings {
    fn default() -> Self {
        Self {
            method: "fedavg".into(),
            parameters: None,
            screen: Screen::Reputation,
            validation_samples: 200,
            merge_every: 1,
            mixing: Mixing::None,
            assumed_attacker_share: 0.3,
            weiszfeld_steps: 3,
            clipping_radius: None,
            server_lr: None,
            server_momentum: 0.9,
            server_beta2: 0.99,
            server_tau: 1e-3,
            buffer: None,
            staleness_exponent: 0.5,
        }
    }
}

impl AggregationSettings {
    /// Puts the mixing, if any, in front of `rule`.
    pub fn with_mixing(&self, rule: Box<dyn Aggregator>) -> Box<dyn Aggregator> {
        match self.mixing {
            Mixing::None => rule,
            Mixing::NearestNeighbours => Box::new(NearestNeighbours::new(self.assumed(), rule)),
        }
    }

    fn assumed(&self) -> Assumed {
        Assumed(self.assumed_attacker_share)
    }
}

/// The share of attackers that a rule guards against. It is never told the true one.
#[derive(Clone, Copy)]
struct Assumed(f64);

impl Assumed {
    /// The f of the papers, rounded down as in Flower's trimmed mean.
    fn attackers_among(self, updates: &[Update]) -> usize {
        self.attackers_of(updates.len())
    }

    fn attackers_of(self, count: usize) -> usize {
        (self.0 * count as f64) as usize
    }
}

fn senders_except(updates: &[Update], is_used: impl Fn(usize) -> bool) -> Vec<VehicleId> {
    (0..updates.len())
        .filter(|&index| !is_used(index))
        .map(|index| updates[index].vehicle)
        .collect()
}

pub(crate) fn lower_median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values[values.len().checked_sub(1)? / 2])
}
