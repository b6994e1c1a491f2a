//! A log's samples in the order in which they were met, with the distance travelled to each.

use skyfed_io::radio_log::{Drive, RadioLog, Sample};

/// A receiver that has moved less than this has measured the same place again.
const STILL_M: f64 = 0.05;
/// Different drives share no shadowing.
const BETWEEN_DRIVES_M: f64 = 1e6;

/// Without positions, all that is known of a move is how it changed the distance.
fn step_m(from: &Sample, to: &Sample) -> f64 {
    let change = |of: fn(&Sample) -> Option<f64>| {
        of(from).zip(of(to)).map_or(0.0, |(from, to)| (to - from).abs())
    };
    match from.position.zip(to.position) {
        Some((a, b)) => a.distance_m(b).hypot(change(|sample| sample.altitude_m)),
        None => change(|sample| sample.distance_m),
    }
}

/// By time, unless the file's own order is the shorter way: times of day may be of several days.
fn in_order(drive: &Drive) -> Vec<Sample> {
    let length_m =
        |samples: &[Sample]| samples.windows(2).map(|pair| step_m(&pair[0], &pair[1])).sum::<f64>();
    let mut by_time = drive.samples.clone();
    by_time.sort_by(|a, b| a.time_s.partial_cmp(&b.time_s).expect("times are finite"));
    let has_positions = by_time.iter().any(|sample| sample.position.is_some());
    let is_dated = by_time.iter().all(|sample| sample.time_s.is_some());
    let is_longer = has_positions && length_m(&by_time) > length_m(&drive.samples);
    if is_dated && !is_longer { by_time } else { drive.samples.clone() }
}

/// A stop counts once, however long it was.
pub(super) fn travel(log: &RadioLog) -> Vec<(f64, Sample)> {
    let mut route: Vec<(f64, Sample)> = Vec::new();
    for drive in &log.drives {
        for (index, sample) in in_order(drive).into_iter().enumerate() {
            let (last_m, last) = route.last().copied().unwrap_or_default();
            let step_m = if index == 0 { BETWEEN_DRIVES_M } else { step_m(&last, &sample) };
            if step_m >= STILL_M || sample.position.is_none() {
                route.push((last_m + step_m, sample));
            }
        }
    }
    route
}
