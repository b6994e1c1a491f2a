//! Test splits that no run's seed changes.

use rand::seq::SliceRandom;
use skyfed_core::Seed;

#[derive(Debug)]
pub(super) struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    /// Holds out `fraction` of each class: at least one row, but never the last of a class or of
    /// an owner.
    pub fn stratified(classes: &[u32], owners: Option<&[u32]>, fraction: f64) -> Self {
        let quota = |&count: &usize| {
            ((count as f64 * fraction).round() as usize).max(1).min(count.saturating_sub(1))
        };
        let mut due: Vec<usize> = counts(classes).iter().map(quota).collect();
        let owners = owners.unwrap_or(classes);
        let mut kept = counts(owners);
        let rows = shuffled((0..classes.len()).collect());
        let (test, mut train): (Vec<_>, Vec<_>) = rows.into_iter().partition(|&row| {
            let (due, kept) = (&mut due[classes[row] as usize], &mut kept[owners[row] as usize]);
            let is_held_out = *due > 0 && *kept > 1;
            if is_held_out {
                (*due, *kept) = (*due - 1, *kept - 1);
            }
            is_held_out
        });
        train.sort_unstable();
        Self { train, test }
    }

    /// An evaluation may take only the first test samples, so they must not come class by class.
    pub fn given(train: Vec<usize>, test: Vec<usize>) -> Self {
        Self { train, test: shuffled(test) }
    }
}

fn shuffled(mut rows: Vec<usize>) -> Vec<usize> {
    rows.shuffle(&mut Seed::new(0).purpose("test split").stream());
    rows
}

/// The size of each group, from 0.
pub(super) fn counts(groups: &[u32]) -> Vec<usize> {
    let mut counts = vec![0; groups.iter().max().map_or(0, |&last| last as usize + 1)];
    groups.iter().for_each(|&group| counts[group as usize] += 1);
    counts
}
