//! Sorts positions, which arrive one time step after another, into each vehicle's spells.

use std::collections::HashMap;

use skyfed_core::{Fix, Point, Trace, Track};

use super::degrees::{self, Unit};
use super::{Fault, quoted};
use crate::input::FARTHEST_M;

/// Beyond Unix time in seconds.
const LATEST_S: f64 = 1e10;
/// Far below the millisecond that SUMO's clock counts in.
const SHORTEST_STEP_S: f64 = 1e-6;
/// A move of more than this speed plus [`SIDESTEP_M`] was not driven: SUMO teleports stuck cars.
const FASTEST_MPS: f64 = 150.0;
/// A lane change takes one step, however short that is.
const SIDESTEP_M: f64 = 20.0;

#[derive(Debug, Default)]
pub(super) struct Tracks {
    tracks: Vec<Track>,
    by_name: HashMap<String, usize>,
    steps: Option<Steps>,
}

#[derive(Clone, Copy, Debug)]
struct Steps {
    first_s: f64,
    previous_s: f64,
    current_s: f64,
    shortest_s: f64,
}

impl Tracks {
    pub fn step(&mut self, time_s: f64) -> Result<(), Fault> {
        if !(-LATEST_S..=LATEST_S).contains(&time_s) {
            let cause =
                format!("the time {time_s:?} is not between -{LATEST_S:e} and {LATEST_S:e}");
            return Err(Fault::new(cause, "write times in seconds"));
        }
        let Some(steps) = &mut self.steps else {
            let shortest_s = f64::INFINITY;
            self.steps =
                Some(Steps { first_s: time_s, previous_s: time_s, current_s: time_s, shortest_s });
            return Ok(());
        };
        let step_s = time_s - steps.current_s;
        if step_s < 0.0 {
            let cause = format!("time goes backwards, from {} to {time_s} s", steps.current_s);
            return Err(Fault::new(cause, "keep one run in each file, in order of time"));
        }
        if step_s < SHORTEST_STEP_S {
            let cause = format!("the time {} s is listed twice", steps.current_s);
            return Err(Fault::new(cause, "list each time once, with enough decimals to differ"));
        }
        steps.shortest_s = steps.shortest_s.min(step_s);
        (steps.previous_s, steps.current_s) = (steps.current_s, time_s);
        Ok(())
    }

    /// Records a vehicle in the current step. If the step before lacked it, a new spell starts.
    pub fn place(&mut self, name: &str, position: Point) -> Result<(), Fault> {
        let steps = self.steps.expect("vehicles are placed only inside a step");
        let Point { x_m: x, y_m: y } = position;
        if !(x.abs() <= FARTHEST_M && y.abs() <= FARTHEST_M) {
            return Err(Fault::new(
                format!("vehicle {} is at x={x:?}, y={y:?}, which is on no map", quoted(name)),
                "give finite positions in metres or degrees, or remove the line",
            ));
        }
        let fix = Fix { time_s: steps.current_s, position };
        let Some(&index) = self.by_name.get(name) else {
            self.by_name.insert(name.to_owned(), self.tracks.len());
            self.tracks.push(Track { name: name.to_owned(), spells: vec![vec![fix]] });
            return Ok(());
        };
        let spells = &mut self.tracks[index].spells;
        let spell = spells.last_mut().expect("a track starts with a spell");
        let seen_s = spell[spell.len() - 1].time_s;
        if seen_s == fix.time_s {
            let cause = format!("vehicle {} is listed twice at {seen_s} s", quoted(name));
            return Err(Fault::new(cause, "give each vehicle its own id"));
        }
        if seen_s == steps.previous_s {
            spell.push(fix);
        } else {
            spells.push(vec![fix]);
        }
        Ok(())
    }

    /// `stated` is the unit that the file claims for its positions.
    pub fn finish(self, stated: Option<Unit>, skips_empty_steps: bool) -> Result<Trace, Fault> {
        const RUN_LONGER: &str = "check that the SUMO run has routes, and ends after they depart";
        let Self { mut tracks, steps, .. } = self;
        let steps = steps.ok_or_else(|| Fault::new("it has no time steps", RUN_LONGER))?;
        if tracks.is_empty() {
            let cause = "it has no vehicles (persons and containers do not count)";
            return Err(Fault::new(cause, RUN_LONGER));
        }
        if skips_empty_steps {
            cut_spells(&mut tracks, |from, to| to.time_s - from.time_s > 1.5 * steps.shortest_s);
        }
        if legs(&tracks).next().is_none() {
            return Err(Fault::new(
                "no vehicle is in two time steps in a row, so none stays for any time",
                "list each vehicle in every step for as long as it exists",
            ));
        }
        degrees::convert_to_metres(&mut tracks, stated)?;
        let jumps = legs(&tracks).filter(|(from, to)| is_jump(from, to)).count();
        if 2 * jumps > legs(&tracks).filter(|(from, to)| from.position != to.position).count() {
            return Err(Fault::new(
                format!("most of its moves are faster than {FASTEST_MPS} m/s"),
                "write times in seconds, and positions in metres or in degrees with six decimals",
            ));
        }
        cut_spells(&mut tracks, is_jump);
        Ok(Trace { start_s: steps.first_s, end_s: steps.current_s, tracks })
    }
}

/// Every pair of successive fixes within a spell.
pub(super) fn legs(tracks: &[Track]) -> impl Iterator<Item = (&Fix, &Fix)> {
    tracks.iter().flat_map(|track| &track.spells).flat_map(|spell| spell.iter().zip(&spell[1..]))
}

fn is_jump(from: &Fix, to: &Fix) -> bool {
    from.position.distance_m(to.position) > FASTEST_MPS * (to.time_s - from.time_s) + SIDESTEP_M
}

/// Copying the spells also frees the spare room that they grew with.
fn cut_spells(tracks: &mut [Track], is_break: impl Fn(&Fix, &Fix) -> bool) {
    for track in tracks {
        let pieces = track.spells.iter().flat_map(|spell| spell.chunk_by(|a, b| !is_break(a, b)));
        track.spells = pieces.map(<[Fix]>::to_vec).collect();
    }
}
