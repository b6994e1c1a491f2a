//! Where a vehicle's positions are joined by motion, and where it was absent between them.

use skyfed_core::{Fix, Track};

/// A move of more than this speed plus [`SIDESTEP_M`] was not driven: SUMO teleports stuck cars.
pub(super) const FASTEST_MPS: f64 = 150.0;
/// A lane change takes one step, however short that is.
const SIDESTEP_M: f64 = 20.0;
/// A log may miss one position in a row, but not two.
const GAP_STEPS: f64 = 2.5;
const SHORTEST_GAP_S: f64 = 2.0;
/// With fewer steps than this, a vehicle's usual step is that of the fleet.
const OWN_STEPS: usize = 8;

/// How a format shows that a vehicle was absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gaps {
    /// The reader has said where each spell starts.
    Marked,
    /// By a time step that does not list it.
    MissedSteps,
    /// By that, or by a step that was left out as empty.
    SkippedSteps,
    /// By a silence much longer than its usual step.
    Silences,
}

/// Every pair of successive fixes within a spell.
pub(super) fn legs(tracks: &[Track]) -> impl Iterator<Item = (&Fix, &Fix)> {
    tracks.iter().flat_map(|track| &track.spells).flat_map(|spell| spell.iter().zip(&spell[1..]))
}

pub(super) fn is_jump(from: &Fix, to: &Fix) -> bool {
    from.position.distance_m(to.position) > FASTEST_MPS * (to.time_s - from.time_s) + SIDESTEP_M
}

/// Returns the number of cuts. The spells keep none of the spare room that they grew with.
pub(super) fn cut(tracks: &mut [Track], mut is_break: impl FnMut(&Fix, &Fix) -> bool) -> usize {
    let mut cuts = 0;
    for track in tracks {
        for mut spell in std::mem::take(&mut track.spells) {
            let starts: Vec<usize> =
                (1..spell.len()).filter(|&at| is_break(&spell[at - 1], &spell[at])).collect();
            let later: Vec<Vec<Fix>> =
                starts.iter().rev().map(|&start| spell.split_off(start)).collect();
            spell.shrink_to_fit();
            cuts += later.len();
            track.spells.extend([spell].into_iter().chain(later.into_iter().rev()));
        }
    }
    cuts
}

/// `steps` holds every time that the file lists, in order.
pub(super) fn cut_at_missed_steps(tracks: &mut [Track], steps: &[f64]) -> usize {
    let mut next = 0;
    cut(tracks, |from, to| {
        if steps.get(next) != Some(&from.time_s) {
            next = steps.partition_point(|&step_s| step_s < from.time_s);
        }
        next += 1;
        steps.get(next) != Some(&to.time_s)
    })
}

/// The step that three in four do not exceed, and how many there are.
pub(super) fn usual_step_s(tracks: &[Track]) -> (f64, usize) {
    let mut steps_s: Vec<f32> =
        legs(tracks).map(|(from, to)| (to.time_s - from.time_s) as f32).collect();
    let Some(last) = steps_s.len().checked_sub(1) else { return (0.0, 0) };
    (f64::from(*steps_s.select_nth_unstable_by(last * 3 / 4, f32::total_cmp).1), last + 1)
}

pub(crate) fn longest_step_s(usual_step_s: f64) -> f64 {
    (GAP_STEPS * usual_step_s).max(SHORTEST_GAP_S)
}

pub(super) fn cut_at_silences(tracks: &mut [Track]) -> usize {
    let (fleet_s, _) = usual_step_s(tracks);
    let cut_one = |track: &mut [Track]| {
        let (own_s, steps) = usual_step_s(track);
        let longest_s = longest_step_s(if steps < OWN_STEPS { fleet_s } else { own_s });
        cut(track, |from, to| to.time_s - from.time_s > longest_s)
    };
    tracks.chunks_mut(1).map(cut_one).sum()
}
