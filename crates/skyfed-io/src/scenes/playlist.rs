//! Plays scenes one after another on one clock.

use std::collections::HashMap;

use skyfed_core::{Fix, Trace, Track};

use super::{Scene, V2X_SIM_FRAME_S};

/// Keeps a vehicle's spells apart, and starts V2X-Sim's scenes of 100 frames every 20 s.
const PAUSE_S: f64 = V2X_SIM_FRAME_S;

/// A track for each vehicle's name, with a spell for each scene that it is in, and each track's
/// sensor frames a second, averaged over the time that it exists. The clock starts at 0, nobody
/// exists for 0.2 s between scenes, and roadside units are left out.
pub fn to_trace(scenes: &[Scene]) -> (Trace, Vec<f64>) {
    let mut trace = Trace { start_s: 0.0, end_s: 0.0, tracks: Vec::new() };
    let mut by_name = HashMap::new();
    let mut frames = Vec::new();
    let mut start_s = 0.0;
    for scene in scenes {
        for agent in scene.agents.iter().filter(|agent| !agent.is_roadside) {
            let index = *by_name.entry(&agent.name).or_insert_with(|| {
                trace.tracks.push(Track { name: agent.name.clone(), spells: Vec::new() });
                frames.push(0.0);
                frames.len() - 1
            });
            let spell = agent.path.iter().map(|&fix| Fix { time_s: start_s + fix.time_s, ..fix });
            trace.tracks[index].spells.push(spell.collect());
            frames[index] += agent.frames_per_s() * span_s(&agent.path);
        }
        trace.end_s = start_s + scene.duration_s;
        start_s = trace.end_s + PAUSE_S;
    }
    let rates = trace.tracks.iter().zip(frames).map(|(track, frames)| {
        let present_s: f64 = track.spells.iter().map(|spell| span_s(spell)).sum();
        if present_s > 0.0 { frames / present_s } else { 0.0 }
    });
    let frames_per_s = rates.collect();
    (trace, frames_per_s)
}

fn span_s(path: &[Fix]) -> f64 {
    path.first().zip(path.last()).map_or(0.0, |(first, last)| last.time_s - first.time_s)
}
