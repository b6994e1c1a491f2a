//! Transitions, one row each, and the buffer that replays them.

use std::collections::TryReserveError;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::Stream;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_nn::{Buffer, vector};

use crate::saving::check_fit;
use crate::{Actions, Spaces};

/// A stored row is its observation, action and reward. If the agent looks ahead, there follow 1 (or
/// 0 at a terminal step) and the next observation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub features: usize,
    pub actions: usize,
    pub looks_ahead: bool,
}

impl Layout {
    pub fn new(spaces: Spaces, discount: f64) -> Self {
        let actions = match spaces.actions {
            Actions::Continuous(count) => count,
            Actions::Discrete(_) => 1,
        };
        Self { features: spaces.features, actions, looks_ahead: discount != 0.0 }
    }

    pub fn width(self) -> usize {
        self.features + self.actions + 1 + usize::from(self.looks_ahead) * (1 + self.features)
    }

    /// Turns stored rows on their side, in `buffer`.
    pub fn batch<'a>(self, rows: &[f32], buffer: &'a mut Buffer) -> Batch<'a> {
        if buffer.len() < rows.len() {
            *buffer = Buffer::zeros(rows.len().next_power_of_two());
        }
        vector::transpose(&mut buffer[..rows.len()], rows, self.width());
        let count = rows.len() / self.width();
        let (pairs, rest) = buffer[..rows.len()].split_at((self.features + self.actions) * count);
        let (observations, actions) = pairs.split_at(self.features * count);
        let (rewards, rest) = rest.split_at(count);
        let (goes_on, next) = rest.split_at(if self.looks_ahead { count } else { 0 });
        Batch { pairs, observations, actions, rewards, goes_on, next }
    }
}

/// Each part is `[value, row]`, as networks take it.
pub(crate) struct Batch<'a> {
    /// The observations and then the actions.
    pub pairs: &'a [f32],
    pub observations: &'a [f32],
    pub actions: &'a [f32],
    pub rewards: &'a [f32],
    pub goes_on: &'a [f32],
    pub next: &'a [f32],
}

/// A ring of the latest rows.
#[derive(Clone, Debug)]
pub(crate) struct Replay {
    width: usize,
    capacity: usize,
    values: Vec<f32>,
    /// The step at which each row was stored.
    stamps: Vec<u64>,
    oldest: usize,
    len: usize,
}

impl Replay {
    pub fn new(width: usize, capacity: usize) -> Result<Self, TryReserveError> {
        let (mut values, mut stamps) = (Vec::new(), Vec::new());
        values.try_reserve_exact(capacity.saturating_mul(width))?;
        stamps.try_reserve_exact(capacity)?;
        Ok(Self { width, capacity, values, stamps, oldest: 0, len: 0 })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// `step` must never fall from one call to the next.
    pub fn store(&mut self, rows: &[f32], step: u64) {
        for row in rows.chunks_exact(self.width) {
            if self.len == self.capacity {
                self.forget_oldest();
            }
            let slot = self.slot(self.len);
            if slot == self.stamps.len() {
                self.values.extend_from_slice(row);
                self.stamps.push(step);
            } else {
                self.values[slot * self.width..][..self.width].copy_from_slice(row);
                self.stamps[slot] = step;
            }
            self.len += 1;
        }
    }

    pub fn forget_before(&mut self, step: u64) {
        while self.len > 0 && self.stamps[self.oldest] < step {
            self.forget_oldest();
        }
    }

    /// Overwrites `rows` with uniform draws, with replacement; with none if the replay is empty.
    pub fn sample(&self, count: usize, stream: &mut Stream, rows: &mut Vec<f32>) {
        rows.clear();
        if self.len == 0 {
            return;
        }
        for _ in 0..count {
            let slot = self.slot(stream.random_range(0..self.len));
            rows.extend_from_slice(self.row(slot));
        }
    }

    fn row(&self, slot: usize) -> &[f32] {
        &self.values[slot * self.width..][..self.width]
    }

    fn slot(&self, place: usize) -> usize {
        (self.oldest + place) % self.capacity
    }

    fn forget_oldest(&mut self) {
        self.oldest = self.slot(1);
        self.len -= 1;
    }
}

/// Only the rows that can still be drawn, oldest first: APDDPG's ring holds a million, and most
/// are too old.
#[derive(Serialize, Deserialize)]
struct SavedReplay {
    capacity: usize,
    values: Vec<f32>,
    stamps: Vec<u64>,
}

impl Plugin for Replay {
    fn save(&self) -> Saved {
        let slots = (0..self.len).map(|place| self.slot(place));
        state::encode(&SavedReplay {
            capacity: self.capacity,
            values: slots.clone().flat_map(|slot| self.row(slot)).copied().collect(),
            stamps: slots.map(|slot| self.stamps[slot]).collect(),
        })
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let SavedReplay { capacity, values, stamps } = state::decode(saved)?;
        let is_whole = stamps.len() <= capacity && values.len() == stamps.len() * self.width;
        check_fit(is_whole && capacity == self.capacity)?;
        // Copying keeps the memory that was reserved.
        self.values.clone_from(&values);
        self.stamps.clone_from(&stamps);
        (self.oldest, self.len) = (0, stamps.len());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use skyfed_core::Seed;

    use super::*;

    #[test]
    fn draws_are_uniform_over_the_rows_that_fit_and_are_young_enough() {
        let mut stream = Seed::new(0).stream();
        for (capacity, max_age) in [(1, 9), (7, 100), (100, 3), (9, 4)] {
            let mut replay = Replay::new(2, capacity).unwrap();
            let (mut stamps, mut drawn) = (Vec::new(), Vec::new());
            for step in 0..30u64 {
                for _ in 0..stream.random_range(1..4) {
                    replay.store(&[stamps.len() as f32, step as f32], step);
                    stamps.push(step);
                }
                replay.forget_before(step.saturating_sub(max_age));
                let young = stamps.partition_point(|stamp| stamp + max_age < step);
                let first = young.max(stamps.len().saturating_sub(capacity));
                let mut counts = vec![0; stamps.len() - first];
                replay.sample(400 * counts.len(), &mut stream, &mut drawn);
                for &[index, stamp] in drawn.as_chunks().0 {
                    assert_eq!(stamp as u64, stamps[index as usize]);
                    counts[index as usize - first] += 1;
                }
                // Five standard deviations.
                assert!(counts.iter().all(|count| (300..500).contains(count)), "{counts:?}");
            }
            replay.forget_before(30);
            replay.sample(5, &mut stream, &mut drawn);
            assert!(drawn.is_empty());
        }
    }
}
