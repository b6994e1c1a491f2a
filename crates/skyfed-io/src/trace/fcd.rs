//! SUMO's floating car data as XML: `<fcd-export>` holds `<timestep>`s, which hold `<vehicle>`s.

use std::io::{self, BufRead};
use std::path::Path;

use quick_xml::errors::SyntaxError;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Error, Reader, XmlVersion};
use skyfed_core::{Point, Trace};

use super::header::Header;
use super::lines::LineCounter;
use super::tracks::Tracks;
use super::{Fault, quoted};
use crate::InputError;

const WRITE_FCD: &str = "give the XML file that SUMO writes with --fcd-output FILE.xml";
const CORRECT_IT: &str = "correct it, or export the trace again";
const EXPORT_WHOLE: &str = "copy or export it again, and let SUMO finish";

pub(super) fn read(source: impl BufRead, path: &Path) -> Result<Trace, InputError> {
    let mut xml = Reader::from_reader(LineCounter::buffered(source));
    let start = xml.get_mut().fill_buf().map_err(|error| InputError::unreadable(path, &error))?;
    if let Some(fault) = other_format(start) {
        return Err(fault.in_file(path));
    }
    let mut document = Document::default();
    document
        .read(&mut xml)
        .map_err(|fault| fault.in_file(path).at_line(LineCounter::line(xml.get_ref())))?;
    let Header { unit, skips_empty_steps } = document.header;
    document.tracks.finish(unit, skips_empty_steps).map_err(|fault| fault.in_file(path))
}

/// Names what a file that does not start as XML holds instead.
fn other_format(start: &[u8]) -> Option<Fault> {
    let text = String::from_utf8_lossy(start);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let first_line = text.lines().next().unwrap_or_default();
    Some(match start {
        [] => Fault::new("it is empty", WRITE_FCD),
        [0x1f, 0x8b, ..] => Fault::new("it is gzipped", "add .gz to its name"),
        _ if text.contains('\0') => Fault::new(
            "it is not UTF-8 text",
            "give SUMO's --fcd-output XML file, saved with the UTF-8 encoding",
        ),
        _ if text.is_empty() || text.starts_with('<') => return None,
        _ if text.contains("$node_(") => {
            Fault::new("it is an ns-2 movement file, not FCD XML", WRITE_FCD)
        }
        _ if first_line.contains([';', ',', '\t']) => {
            Fault::new("it is a table (CSV), not FCD XML", WRITE_FCD)
        }
        _ => Fault::new(format!("it is not XML: it starts {}", quoted(first_line)), WRITE_FCD),
    })
}

#[derive(Default)]
struct Document {
    header: Header,
    tracks: Tracks,
    /// How many elements are open.
    depth: usize,
    has_root: bool,
    /// Whether the root's open child is a time step.
    in_step: bool,
}

impl Document {
    fn read(&mut self, xml: &mut Reader<impl BufRead>) -> Result<(), Fault> {
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            match xml.read_event_into(&mut buffer).map_err(xml_fault)? {
                Event::Empty(element) => self.element(&element)?,
                Event::Start(element) => {
                    self.element(&element)?;
                    self.depth += 1;
                }
                Event::End(_) => self.depth -= 1,
                Event::Text(text) if self.in_step && !text.trim_ascii().is_empty() => {
                    let cause = format!("{} is outside any element", quoted(text.trim_ascii()));
                    return Err(Fault::new(cause, CORRECT_IT));
                }
                Event::Comment(comment) if !self.in_step => self.header.note_comment(&comment),
                Event::Eof if self.has_root && self.depth == 0 => return Ok(()),
                Event::Eof => return Err(cut_short()),
                _ => {}
            }
        }
    }

    fn element(&mut self, element: &BytesStart) -> Result<(), Fault> {
        match (self.depth, element.name().as_ref()) {
            (2, "vehicle") if self.in_step => return self.vehicle(element),
            (0, _) if self.has_root => {
                let cause = "a second document starts after </fcd-export>";
                return Err(Fault::new(cause, "keep one trace in each file"));
            }
            (0, "fcd-export") => self.has_root = true,
            (0, root) => return Err(wrong_root(root)),
            (1, "timestep") => {
                self.in_step = true;
                return self.tracks.step(step_time_s(element)?);
            }
            (_, "vehicle") => {
                return Err(Fault::new("a <vehicle> is not directly in a <timestep>", CORRECT_IT));
            }
            (_, "timestep") => {
                return Err(Fault::new("a <timestep> is not directly in <fcd-export>", CORRECT_IT));
            }
            (1, _) => self.in_step = false,
            // Persons and containers, on foot or riding.
            _ if self.in_step => {}
            _ => self.header.note_element(element),
        }
        Ok(())
    }

    fn vehicle(&mut self, element: &BytesStart) -> Result<(), Fault> {
        let (mut id, mut x, mut y) = (None, None, None);
        // SUMO writes these three first, so most of each line is never looked at.
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| xml_fault(error.into()))?;
            match attribute.key.as_ref() {
                "id" => id = Some(attribute),
                "x" => x = Some(coordinate(&attribute)?),
                "y" => y = Some(coordinate(&attribute)?),
                _ => {}
            }
            if let (Some(id), Some(x), Some(y)) = (&id, x, y) {
                let name = id.normalized_value(XmlVersion::Implicit1_0).map_err(xml_fault)?;
                return self.tracks.place(&name, Point::new(x, y));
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

fn step_time_s(step: &BytesStart) -> Result<f64, Fault> {
    let time = step.try_get_attribute("time").map_err(|error| xml_fault(error.into()))?;
    let time = time.ok_or_else(|| Fault::new("a <timestep> has no time", CORRECT_IT))?.value;
    seconds(time.trim_ascii()).ok_or_else(|| {
        let cause = format!("time={} is not a time", quoted(&time));
        Fault::new(cause, "write seconds, like 90.50, or [days:]hours:minutes:seconds")
    })
}

/// Plain seconds, or the `[days:]hours:minutes:seconds` of `sumo -H`.
fn seconds(time: &str) -> Option<f64> {
    const UNITS_S: [f64; 4] = [1.0, 60.0, 3600.0, 86_400.0];
    match time.split(':').count() {
        1 => time.parse().ok(),
        3 | 4 => {
            let part = |text: &str| text.parse().ok().filter(|it: &f64| it.is_sign_positive());
            time.rsplit(':').zip(UNITS_S).map(|(text, unit_s)| Some(part(text)? * unit_s)).sum()
        }
        _ => None,
    }
}

fn wrong_root(root: &str) -> Fault {
    let kind = match root {
        "net" => "a SUMO road network",
        "routes" => "a SUMO route file",
        "additional" => "a SUMO additional or polygon file",
        "configuration" | "sumoConfiguration" => "a SUMO configuration",
        _ => "another kind of XML",
    };
    let cause = format!("it is {kind}: its root element is {}, not \"fcd-export\"", quoted(root));
    Fault::new(cause, WRITE_FCD)
}

fn cut_short() -> Fault {
    Fault::new("it is cut short: it ends before </fcd-export>", EXPORT_WHOLE)
}

fn xml_fault(error: Error) -> Fault {
    match error {
        Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
        Error::Io(error) => Fault::new(format!("cannot read on: {error}"), EXPORT_WHOLE),
        Error::Encoding(_) => Fault::new("it is not UTF-8 text", "save it with the UTF-8 encoding"),
        // Every other syntax error is markup that the end of the file leaves open.
        Error::Syntax(error) if error != SyntaxError::InvalidBangMarkup => cut_short(),
        error => Fault::new(format!("the XML is malformed: {error}"), CORRECT_IT),
    }
}
