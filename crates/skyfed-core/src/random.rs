//! Random streams keyed by seed, purpose and entity.
//!
//! No draw depends on how many were made for another key. So two schedulers meet the same traffic
//! and fading, and the number of threads changes nothing.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

/// A generator with a fixed sequence, cheap enough to start afresh for a single draw.
pub type Stream = Xoshiro256PlusPlus;

/// The key of a stream, narrowed step by step: `seed.purpose("fading").of(vehicle).stream()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(u64);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(0).of(seed)
    }

    #[must_use]
    pub fn purpose(self, name: &str) -> Self {
        name.bytes().fold(self, Self::of)
    }

    /// The key for one entity: a vehicle, a round, a stretch of road.
    #[must_use]
    #[inline]
    pub fn of(self, entity: impl Into<u64>) -> Self {
        Self(SplitMix64::seed_from_u64(self.0 ^ entity.into()).next_u64())
    }

    #[inline]
    pub fn stream(self) -> Stream {
        Stream::seed_from_u64(self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_key_has_its_own_stream() {
        let mut first_draws = HashSet::new();
        for seed in 0..20 {
            for purpose in ["fading", "traffic"] {
                for (a, b) in (0..20u32).flat_map(|a| (0..20u32).map(move |b| (a, b))) {
                    let key = Seed::new(seed).purpose(purpose).of(a).of(b);
                    assert!(first_draws.insert(key.stream().next_u64()), "{seed} {a} {b}");
                }
            }
        }
    }
}
