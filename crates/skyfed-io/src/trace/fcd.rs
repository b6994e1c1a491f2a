//! SUMO's floating car data as XML: `<fcd-export>` holds `<timestep>`s, which hold `<vehicle>`s.

use std::path::Path;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use quick_xml::events::attributes::Attribute;
use skyfed_core::{Fix, Point};

use super::degrees::Claim;
use super::header::Header;
use super::spells::Gaps;
use super::tracks::{Manner, Tracks};
use super::{Options, Reading};
use crate::Account;
use crate::input::{Fault, InputError, quoted};
use crate::log::{LATEST_S, clock_s};
use crate::xml::{self, CORRECT_IT, Visitor};

/// Far below the millisecond that SUMO's clock counts in.
const SHORTEST_STEP_S: f64 = 1e-6;

pub(super) fn read(path: &Path, options: &Options) -> Result<Reading, InputError> {
    let tracks = Tracks::new(options).map_err(|fault| fault.in_file(path))?;
    let mut document =
        Document { header: Header::default(), tracks, time_s: None, in_step: false, others: 0 };
    xml::walk(path, &mut document)?;
    let Document { header, tracks, others, .. } = document;
    let mut account = Account::of("SUMO FCD (XML)");
    account.leave_out(others, "positions of persons and containers");
    let gaps = if header.skips_empty_steps { Gaps::SkippedSteps } else { Gaps::MissedSteps };
    let manner =
        Manner { claim: header.unit.map_or(Claim::Nothing, Claim::Likely), ..Manner::exact(gaps) };
    tracks.finish(manner, account).map_err(|fault| fault.in_file(path))
}

struct Document<'a> {
    header: Header,
    tracks: Tracks<'a>,
    /// Of the last step.
    time_s: Option<f64>,
    /// Whether the root's open child is a time step.
    in_step: bool,
    others: usize,
}

impl Visitor for Document<'_> {
    #[inline]
    fn element(&mut self, depth: usize, element: &BytesStart) -> Result<(), Fault> {
        match (depth, element.name().as_ref(), self.time_s) {
            (2, "vehicle", Some(time_s)) if self.in_step => return self.vehicle(element, time_s),
            (0, "fcd-export", _) => {}
            (0, root, _) => {
                let remedy = "give the file that SUMO writes with --fcd-output";
                return Err(xml::wrong_root(root, "fcd-export", remedy));
            }
            (1, "timestep", _) => return self.step(element),
            (_, "vehicle", _) => {
                return Err(Fault::new("a <vehicle> is not directly in a <timestep>", CORRECT_IT));
            }
            (_, "timestep", _) => {
                return Err(Fault::new("a <timestep> is not directly in <fcd-export>", CORRECT_IT));
            }
            (1, ..) => self.in_step = false,
            (_, name, _) if self.in_step => {
                self.others += usize::from(matches!(name, "person" | "container"))
            }
            _ => self.header.note_element(element),
        }
        Ok(())
    }

    fn comment(&mut self, text: &str) {
        if !self.in_step {
            self.header.note_comment(text);
        }
    }
}

impl Document<'_> {
    fn step(&mut self, step: &BytesStart) -> Result<(), Fault> {
        let time = xml::attribute(step, "time")?
            .ok_or_else(|| Fault::new("a <timestep> has no time", CORRECT_IT))?;
        let time_s =
            time.trim().parse().ok().or_else(|| clock_s(time.trim(), 3)).ok_or_else(|| {
                let cause = format!("time={} is not a time", quoted(&time));
                Fault::new(cause, "write seconds, like 90.50, or [days:]hours:minutes:seconds")
            })?;
        if !(-LATEST_S..=LATEST_S).contains(&time_s) {
            let cause =
                format!("the time {time_s:?} is not between -{LATEST_S:e} and {LATEST_S:e}");
            return Err(Fault::new(cause, "write times in seconds"));
        }
        self.in_step = true;
        match self.time_s.replace(time_s) {
            Some(last_s) if time_s < last_s => {
                let cause = format!("time goes backwards, from {last_s} to {time_s} s");
                Err(Fault::new(cause, "keep one run in each file, in order of time"))
            }
            Some(last_s) if time_s - last_s < SHORTEST_STEP_S => {
                let cause = format!("the time {last_s} s is listed twice");
                Err(Fault::new(cause, "list each time once, with enough decimals to differ"))
            }
            _ => self.tracks.step(time_s),
        }
    }

    fn vehicle(&mut self, element: &BytesStart, time_s: f64) -> Result<(), Fault> {
        let (mut id, mut x, mut y) = (None, None, None);
        // SUMO writes these three first, so most of each line is never looked at.
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| xml::fault(error.into()))?;
            match attribute.key.as_ref() {
                "id" => id = Some(attribute),
                "x" => x = Some(coordinate(&attribute)?),
                "y" => y = Some(coordinate(&attribute)?),
                _ => {}
            }
            if let (Some(id), Some(x), Some(y)) = (&id, x, y) {
                let name = id.normalized_value(XmlVersion::Implicit1_0).map_err(xml::fault)?;
                return match self.tracks.place(&name, Fix { time_s, position: Point::new(x, y) })? {
                    Some([.., before, _]) if before.time_s == time_s => {
                        let cause =
                            format!("vehicle {} is listed twice at {time_s} s", quoted(&name));
                        Err(Fault::new(cause, "give each vehicle its own id"))
                    }
                    _ => Ok(()),
                };
            }
        }
        let missing = match (id, x) {
            (None, _) => "id",
            (_, None) => "x",
            _ => "y",
        };
        Err(Fault::new(
            format!("a <vehicle> has no {missing}"),
            "every vehicle needs id, x and y, so include x and y in --fcd-output.attributes",
        ))
    }
}

fn coordinate(attribute: &Attribute) -> Result<f64, Fault> {
    attribute.value.trim_ascii().parse().map_err(|_| {
        let cause =
            format!("{}={} is not a number", attribute.key.as_ref(), quoted(&attribute.value));
        Fault::new(cause, "write it like 1234.56")
    })
}
