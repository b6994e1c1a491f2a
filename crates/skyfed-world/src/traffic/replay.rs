//! Replays a trace: straight lines between the fixes of a spell, and nothing between spells.

use std::ops::Range;
use std::sync::Arc;

use skyfed_core::{Fix, Trace, VehicleId, Velocity};

use super::Leg;

/// Every comparison is made on the simulated clock, never by converting back to the trace's, so
/// that the end of one leg is exactly the start of the next.
#[derive(Debug)]
pub(super) struct Replay {
    trace: Arc<Trace>,
    /// By vehicle, spell and fix.
    odometers_m: Vec<Vec<Vec<f64>>>,
    /// When any vehicle exists: apart, and in order.
    busy_s: Vec<Range<f64>>,
    /// For each stretch of `window_s`, the vehicles that exist in it, in order of id.
    windows: Vec<Vec<VehicleId>>,
    window_s: f64,
}

impl Replay {
    pub fn new(trace: Arc<Trace>) -> Self {
        let mut spans = Vec::new();
        for (vehicle, track) in (0..).map(VehicleId).zip(&trace.tracks) {
            for spell in &track.spells {
                let [start_s, end_s] =
                    [spell[0], spell[spell.len() - 1]].map(|fix| fix.time_s - trace.start_s);
                if start_s < end_s {
                    spans.push((vehicle, start_s..end_s));
                }
            }
        }
        // With windows as long as the mean spell, the index has about two entries for each spell.
        let total_s: f64 = spans.iter().map(|(_, span)| span.end - span.start).sum();
        let last_s = spans.iter().map(|(_, span)| span.end).fold(0.0, f64::max);
        let window_s = total_s.max(last_s) / spans.len() as f64;
        let mut windows = vec![Vec::new(); window_at(last_s, window_s) + 1];
        for (vehicle, span) in &spans {
            let touched = window_at(span.start, window_s)..=window_at(span.end, window_s);
            for window in windows[touched].iter_mut().filter(|it| it.last() != Some(vehicle)) {
                window.push(*vehicle);
            }
        }
        let busy_s = merged(spans.into_iter().map(|(_, span)| span).collect());
        let odometers_m = trace.tracks.iter().map(|track| odometers_m(&track.spells)).collect();
        Self { trace, odometers_m, busy_s, windows, window_s }
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub fn leg(&self, vehicle: VehicleId, time_s: f64) -> Option<Leg> {
        let clock_s = |fix: &Fix| fix.time_s - self.trace.start_s;
        let spells = &self.trace.tracks.get(vehicle.index())?.spells;
        let spell = spells.partition_point(|fixes| clock_s(&fixes[0]) <= time_s).checked_sub(1)?;
        let fixes = &spells[spell];
        let next = fixes.partition_point(|fix| clock_s(fix) <= time_s);
        let (from, to) = (&fixes[next - 1], fixes.get(next)?);
        let (start_s, end_s) = (clock_s(from), clock_s(to));
        Some(Leg {
            start_s,
            end_s,
            from: from.position,
            velocity: Velocity::between(from.position, to.position, end_s - start_s),
            odometer_m: self.odometers_m[vehicle.index()][spell][next - 1],
        })
    }

    pub fn present(&self, time_s: f64, mut visit: impl FnMut(VehicleId, Leg)) {
        for &vehicle in self.windows.get(window_at(time_s, self.window_s)).into_iter().flatten() {
            if let Some(leg) = self.leg(vehicle, time_s) {
                visit(vehicle, leg);
            }
        }
    }

    pub fn next_presence_s(&self, time_s: f64) -> Option<f64> {
        let next = self.busy_s.partition_point(|span| span.end <= time_s);
        self.busy_s.get(next).map(|span| span.start.max(time_s))
    }
}

fn window_at(time_s: f64, window_s: f64) -> usize {
    (time_s / window_s) as usize
}

fn merged(mut spans: Vec<Range<f64>>) -> Vec<Range<f64>> {
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));
    spans.dedup_by(|later, kept| {
        let joins = later.start <= kept.end;
        if joins {
            kept.end = kept.end.max(later.end);
        }
        joins
    });
    spans
}

/// The distance driven up to each fix. A gap between spells adds none.
fn odometers_m(spells: &[Vec<Fix>]) -> Vec<Vec<f64>> {
    let mut driven_m = 0.0;
    let along = |fixes: &Vec<Fix>| {
        let mut last = fixes[0].position;
        let reading = |fix: &Fix| {
            driven_m += std::mem::replace(&mut last, fix.position).distance_m(fix.position);
            driven_m
        };
        fixes.iter().map(reading).collect()
    };
    spells.iter().map(along).collect()
}
