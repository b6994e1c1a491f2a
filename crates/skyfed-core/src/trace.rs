//! Recorded vehicle paths, whatever format they were read from.

use crate::Point;

/// Where a vehicle was at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    pub time_s: f64,
    pub position: Point,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The vehicle's id in the file.
    pub name: String,
    /// Stretches of unbroken presence, in order of time; none is empty, and times rise strictly.
    /// The vehicle moves in straight lines within a spell and does not exist between spells.
    pub spells: Vec<Vec<Fix>>,
}

/// Times are on the file's own clock, and positions are in metres.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The first time that the file lists, with or without vehicles.
    pub start_s: f64,
    /// The last such time.
    pub end_s: f64,
    /// In order of first appearance.
    pub tracks: Vec<Track>,
}

impl Trace {
    pub fn spells(&self) -> impl Iterator<Item = &Vec<Fix>> {
        self.tracks.iter().flat_map(|track| &track.spells)
    }

    /// The part between two times, and each of its tracks' place in the whole.
    pub fn window(&self, start_s: f64, end_s: f64) -> (Self, Vec<usize>) {
        let cut = |spell: &Vec<Fix>| {
            let first = spell.partition_point(|fix| fix.time_s <= start_s).saturating_sub(1);
            let last = spell.partition_point(|fix| fix.time_s < end_s).min(spell.len() - 1);
            (first < last).then(|| spell[first..=last].to_vec())
        };
        let track = |(track, place): (&Track, usize)| {
            let spells: Vec<_> = track.spells.iter().filter_map(cut).collect();
            (!spells.is_empty()).then(|| (Track { name: track.name.clone(), spells }, place))
        };
        let (tracks, places) = self.tracks.iter().zip(0..).filter_map(track).unzip();
        (Self { start_s, end_s, tracks }, places)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_keeps_the_fixes_that_its_motion_needs() {
        let spell = |times: &[f64]| {
            times.iter().map(|&time_s| Fix { time_s, position: Point::default() }).collect()
        };
        let track = |spells| Track { name: String::new(), spells };
        let tracks = vec![
            track(vec![spell(&[0.0, 1.0, 2.0])]),
            track(vec![spell(&[0.0, 1.0, 3.0, 6.0, 7.0]), spell(&[8.0, 9.0])]),
        ];
        let (part, places) = Trace { start_s: 0.0, end_s: 9.0, tracks }.window(2.0, 5.0);
        assert_eq!(places, [1]);
        assert_eq!(part.tracks, [track(vec![spell(&[1.0, 3.0, 6.0])])]);
    }
}
