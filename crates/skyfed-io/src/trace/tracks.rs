//! Gathers positions, in any order, into each vehicle's track.

use std::collections::HashMap;

use skyfed_core::reading::{Entry, Unit};
use skyfed_core::{Bounds, Fix, Point, Trace, Track};

use super::degrees::{self, Claim};
use super::spells::{self, FASTEST_MPS, Gaps, is_jump, legs};
use super::{Options, Reading};
use crate::Account;
use crate::input::{FARTHEST_M, Fault, natural_key, quoted};
use crate::limits::Room;
use crate::log::{Times, time_in_words};

const MOST_VEHICLES: usize = 1_000_000;
const LONGEST_ID_BYTES: usize = 256;
/// Slower than this at its fastest, a vehicle's times may be in milliseconds.
const CRAWL_MPS: f64 = 0.06;

/// What a reader knows of its format and its file.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub gaps: Gaps,
    pub claim: Claim,
    /// Its positions were measured, so a few may be wild.
    pub is_measured: bool,
    pub assumes_seconds: bool,
}

impl Manner {
    /// Of a format that is always in metres and seconds.
    pub fn exact(gaps: Gaps) -> Self {
        Self {
            gaps,
            claim: Claim::Certain(Unit::Metres),
            is_measured: false,
            assumes_seconds: false,
        }
    }
}

pub(super) struct Tracks<'a> {
    options: &'a Options,
    window_s: [f64; 2],
    area: Option<Bounds>,
    tracks: Vec<Track>,
    by_name: HashMap<String, usize>,
    /// The track of the last position, after which the next is often found.
    last: usize,
    steps_s: Vec<f64>,
    room: Room,
    /// Of the whole file.
    span_s: [f64; 2],
    bounds: Bounds,
    outside_window: usize,
    outside_area: usize,
}

impl<'a> Tracks<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Fault> {
        let end_s = |end: &Entry| {
            Times::of_setting(options.time_format, "mobility", &end.to_string()).ok_or_else(|| {
                let cause = format!(
                    "{} in mobility.window is not a time, or not just one",
                    quoted(&end.to_string())
                );
                Fault::new(cause, "give seconds, or a date like \"2024-05-17 08:15\"")
            })
        };
        let window_s = match &options.window {
            Some([from, to]) => [end_s(from)?, end_s(to)?],
            None => [f64::NEG_INFINITY, f64::INFINITY],
        };
        if window_s[0] >= window_s[1] {
            return Err(Fault::new(
                "mobility.window does not end after it starts",
                "give [start, end]",
            ));
        }
        Ok(Self {
            options,
            window_s,
            area: options
                .area
                .map(|[a, b, c, d]| Bounds::around([Point::new(a, b), Point::new(c, d)])),
            tracks: Vec::new(),
            by_name: HashMap::new(),
            last: 0,
            steps_s: Vec::new(),
            room: Room::new("cut a part out with mobility.window or mobility.area"),
            span_s: [f64::INFINITY, f64::NEG_INFINITY],
            bounds: Bounds::around([]),
            outside_window: 0,
            outside_area: 0,
        })
    }

    #[inline]
    fn admits(&mut self, time_s: f64) -> bool {
        self.span_s = [self.span_s[0].min(time_s), self.span_s[1].max(time_s)];
        (self.window_s[0]..=self.window_s[1]).contains(&time_s)
    }

    /// Records a time step, with or without vehicles.
    pub fn step(&mut self, time_s: f64) -> Result<(), Fault> {
        if self.admits(time_s) && self.steps_s.last() != Some(&time_s) {
            self.room.take(size_of::<f64>())?;
            self.steps_s.push(time_s);
        }
        Ok(())
    }

    /// Returns the vehicle's positions so far, unless this one is cut out.
    #[inline]
    pub fn place(&mut self, name: &str, fix: Fix) -> Result<Option<&[Fix]>, Fault> {
        let Point { x_m: x, y_m: y } = fix.position;
        if !(x.abs() <= FARTHEST_M && y.abs() <= FARTHEST_M) {
            return Err(Fault::new(
                format!("vehicle {} is at x={x:?}, y={y:?}, which is on no map", quoted(name)),
                "give finite positions in metres or degrees, or remove the line",
            ));
        }
        if !self.admits(fix.time_s) {
            self.outside_window += 1;
            return Ok(None);
        }
        self.bounds = self.bounds.with(fix.position);
        if self.area.is_some_and(|area| !area.holds(fix.position)) {
            self.outside_area += 1;
            return Ok(None);
        }
        self.room.take(size_of::<Fix>())?;
        let near =
            (self.last..self.tracks.len()).take(2).find(|&near| self.tracks[near].name == name);
        self.last = match near.or_else(|| self.by_name.get(name).copied()) {
            Some(known) => known,
            None => self.add(name)?,
        };
        let spell = self.tracks[self.last].spells.last_mut().expect("a track starts with a spell");
        spell.push(fix);
        Ok(Some(spell))
    }

    /// Records unbroken presence that comes after all that the vehicle has. Its legs may be long,
    /// so they are cut at the very edges of the window and the area.
    pub fn place_spell(&mut self, name: &str, spell: &[Fix]) -> Result<(), Fault> {
        for (index, &to) in spell.iter().enumerate() {
            let edges = self.crossings(spell[index.saturating_sub(1)], to);
            for fix in edges.into_iter().chain([to]) {
                if self.place(name, fix)?.is_none() {
                    self.end_spell(name);
                }
            }
        }
        self.end_spell(name);
        Ok(())
    }

    /// Just inside where a leg enters what is kept, and where it leaves.
    fn crossings(&self, from: Fix, to: Fix) -> Vec<Fix> {
        const INSIDE: f64 = 1e-9;
        let values = |fix: Fix| [fix.time_s, fix.position.x_m, fix.position.y_m];
        let sides = self
            .area
            .into_iter()
            .flat_map(|Bounds { least, most }| [[least.x_m, most.x_m], [least.y_m, most.y_m]]);
        let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
        for (axis, limits) in [self.window_s].into_iter().chain(sides).enumerate() {
            let [a, b] = limits.map(|limit| {
                (limit - values(from)[axis]) / (values(to)[axis] - values(from)[axis])
            });
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
        let at = |share: f64| {
            let [time_s, x, y] = [0, 1, 2]
                .map(|axis| values(from)[axis] + share * (values(to)[axis] - values(from)[axis]));
            Fix { time_s, position: Point::new(x, y) }
        };
        let shares =
            [(enters > 0.0).then_some(enters + INSIDE), (leaves < 1.0).then_some(leaves - INSIDE)];
        shares.into_iter().flatten().filter(|_| enters + 2.0 * INSIDE < leaves).map(at).collect()
    }

    fn end_spell(&mut self, name: &str) {
        let spells = self.by_name.get(name).map(|&track| &mut self.tracks[track].spells);
        if let Some(spells) =
            spells.filter(|spells| spells.last().is_some_and(|last| !last.is_empty()))
        {
            spells.push(Vec::new());
        }
    }

    fn add(&mut self, name: &str) -> Result<usize, Fault> {
        if self.tracks.len() == MOST_VEHICLES || name.len() > LONGEST_ID_BYTES {
            let cause = format!(
                "it passes the limit of {MOST_VEHICLES} vehicles, or {LONGEST_ID_BYTES} bytes in an id"
            );
            return Err(Fault::new(cause, "check its ids, or cut a part out with mobility.window"));
        }
        self.room.take(2 * (size_of::<Track>() + name.len()))?;
        self.by_name.insert(name.to_owned(), self.tracks.len());
        self.tracks.push(Track { name: name.to_owned(), spells: vec![Vec::new()] });
        Ok(self.tracks.len() - 1)
    }

    fn why_empty(&self) -> Fault {
        const RUN_LONGER: &str =
            "if SUMO wrote it, check that the run has routes, and ends after they depart";
        let [from, to] = self.span_s.map(time_in_words);
        if self.outside_area > 0 {
            let cause = format!("no position is in mobility.area: they lie within {}", self.bounds);
            Fault::new(cause, "give [least x, least y, most x, most y], with longitude as x")
        } else if self.outside_window > 0 {
            let cause =
                format!("no position is in mobility.window: the trace runs from {from} to {to}");
            Fault::new(cause, "give times on that clock")
        } else if self.span_s[0] > self.span_s[1] {
            Fault::new("it has no time steps", RUN_LONGER)
        } else {
            Fault::new("it has no vehicles (persons and containers do not count)", RUN_LONGER)
        }
    }

    pub fn finish(self, manner: Manner, mut account: Account) -> Result<Reading, Fault> {
        if self.tracks.is_empty() && manner.is_measured && self.span_s[0] > self.span_s[1] {
            let cause = "no row has a vehicle's id, a time and a position";
            return Err(Fault::new(
                cause,
                "check mobility.columns, and that none of those columns is empty",
            ));
        }
        if self.tracks.is_empty() {
            return Err(self.why_empty());
        }
        let Self { options, mut tracks, mut steps_s, .. } = self;
        account.leave_out(self.outside_window, "positions outside mobility.window");
        account.leave_out(self.outside_area, "positions outside mobility.area");
        put_in_order(&mut tracks, &mut account)?;
        steps_s.sort_unstable_by(f64::total_cmp);
        steps_s.dedup();

        let gaps = cut_at_gaps(&mut tracks, manner.gaps, &steps_s, options.max_gap_s);
        if legs(&tracks).next().is_none() {
            return Err(Fault::new(
                "no vehicle is in two time steps in a row, so none stays for any time",
                "check mobility.columns.id, and any window, area or max_gap_s",
            ));
        }
        let claim = options.coordinates.map_or(manner.claim, Claim::Certain);
        let plane =
            degrees::convert_to_metres(&mut tracks, claim, manner.is_measured, &mut account)?;
        check_speeds(&tracks, manner)?;
        let jumps = spells::cut(&mut tracks, is_jump);
        for (count, what) in [(gaps, "gaps"), (jumps, "jumps too fast to have been driven")] {
            if count > 0 {
                account.note(format!("{what}, across which a vehicle is absent: {count}"));
            }
        }
        let mut trace = Trace { start_s: f64::INFINITY, end_s: f64::NEG_INFINITY, tracks };
        let ends_s =
            trace.spells().flat_map(|spell| [spell[0].time_s, spell[spell.len() - 1].time_s]);
        (trace.start_s, trace.end_s) = (ends_s.chain(steps_s))
            .fold((trace.start_s, trace.end_s), |(start_s, end_s), at_s| {
                (start_s.min(at_s), end_s.max(at_s))
            });
        let lone = trace.spells().filter(|spell| spell.len() == 1).count();
        if lone > 0 {
            account.note(format!("lone positions, which give no path: {lone}"));
        }
        Ok(Reading { trace, plane, account })
    }
}

/// So that the order of the rows changes nothing. A vehicle keeps one position for each time.
fn put_in_order(tracks: &mut [Track], account: &mut Account) -> Result<(), Fault> {
    const NEIGHBOURS_M: f64 = 30.0;
    const NEIGHBOURS_DEGREES: f64 = 3e-4;
    let (mut kept, mut repeats, mut clashes, mut example) = (0, 0, 0, None);
    for Track { name, spells } in &mut *tracks {
        spells.retain(|spell| !spell.is_empty());
        for spell in spells {
            let key = |fix: &Fix| [fix.time_s, fix.position.x_m, fix.position.y_m];
            spell.sort_unstable_by(|a, b| key(a).partial_cmp(&key(b)).expect("fixes are finite"));
            spell.dedup_by(|later, first| {
                let is_repeat = later.time_s == first.time_s;
                let near = if crate::earth::is_on_earth(first.position) {
                    NEIGHBOURS_DEGREES
                } else {
                    NEIGHBOURS_M
                };
                if is_repeat && later.position.distance_m(first.position) > near {
                    clashes += 1;
                    example.get_or_insert_with(|| (quoted(name), first.time_s));
                }
                repeats += usize::from(is_repeat);
                is_repeat
            });
            kept += spell.len();
        }
    }
    if let Some((name, time_s)) = example.filter(|_| clashes * 10 > kept) {
        return Err(Fault::new(
            format!(
                "vehicles are often in two places at once, such as {name} at {}",
                time_in_words(time_s)
            ),
            "set mobility.columns.id to the column of ids, or write the times with more digits",
        ));
    }
    account.leave_out(repeats, "positions at a time that their vehicle already had");
    let first_s = |track: &Track| track.spells[0][0].time_s;
    tracks.sort_by_cached_key(|track| (natural_key(&track.name), track.name.clone()));
    tracks.sort_by(|a, b| first_s(a).total_cmp(&first_s(b)));
    Ok(())
}

fn cut_at_gaps(tracks: &mut [Track], gaps: Gaps, steps_s: &[f64], max_gap_s: Option<f64>) -> usize {
    let longer_than = |tracks: &mut [Track], most_s: f64| {
        spells::cut(tracks, |from, to| to.time_s - from.time_s > most_s)
    };
    let shortest_s = steps_s.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
    let by_format = match gaps {
        Gaps::MissedSteps => spells::cut_at_missed_steps(tracks, steps_s),
        Gaps::SkippedSteps => longer_than(tracks, 1.5 * shortest_s),
        Gaps::Silences if max_gap_s.is_none() => spells::cut_at_silences(tracks),
        Gaps::Silences | Gaps::Marked => 0,
    };
    by_format + max_gap_s.map_or(0, |most_s| longer_than(tracks, most_s))
}

/// Speeds that no traffic has show that a unit or a column was mistaken.
fn check_speeds(tracks: &[Track], manner: Manner) -> Result<(), Fault> {
    let (mut moves, mut jumps, mut crawls) = (0, 0, 0);
    for (from, to) in legs(tracks).filter(|(from, to)| from.position != to.position) {
        moves += 1;
        jumps += usize::from(is_jump(from, to));
        crawls += usize::from(
            from.position.distance_m(to.position) < CRAWL_MPS * (to.time_s - from.time_s),
        );
    }
    if 2 * jumps > moves {
        return Err(Fault::new(
            format!("most of its moves are faster than {FASTEST_MPS} m/s"),
            "check the units (mobility.time_format, mobility.coordinates), and the ids (mobility.columns.id)",
        ));
    }
    if manner.assumes_seconds && moves > 0 && crawls == moves {
        return Err(Fault::new(
            format!("if its times are seconds, nothing moves faster than {CRAWL_MPS} m/s"),
            "set mobility.time_format to milliseconds, or to seconds if that is so",
        ));
    }
    Ok(())
}
