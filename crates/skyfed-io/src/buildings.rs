//! Buildings from a SUMO polygon file, brought into the frame of the traffic.

use std::path::Path;

use proj4rs::Proj;
use quick_xml::events::BytesStart;
use skyfed_core::{Building, Point};

use crate::input::{self, FARTHEST_M, Fault, InputError, quoted};
use crate::limits::Room;
use crate::xml::{self, CORRECT_IT, Visitor};
use crate::{Account, Plane};

const ROOTS: [&str; 2] = ["additional", "shapes"];
const LEVEL_M: f64 = 3.0;
const TALLEST_M: f64 = 1000.0;

/// The frame that the buildings are wanted in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frame {
    /// The metres of the SUMO network that they were made for.
    Network,
    /// That of a trace in degrees.
    Plane(Plane),
    /// The network's, or a plane amid them if they are in degrees.
    Any,
}

/// Whether a file starts as a polygon file does.
pub fn is_polygon_file(path: &Path) -> bool {
    let root = input::start_of_text(path).ok().filter(|start| start.trim_start().starts_with('<'));
    root.and_then(|start| xml::root_in(&start)).is_some_and(|root| ROOTS.contains(&root.as_str()))
}

/// A building that gives no height has `usual_height_m`.
pub fn read(
    path: &Path,
    frame: Frame,
    usual_height_m: f64,
) -> Result<(Vec<Building>, Account), InputError> {
    input::start_of_text(path)?;
    let mut file = PolygonFile {
        location: None,
        outlines: Vec::new(),
        in_building: false,
        account: Account::of("SUMO polygons"),
        room: Room::new("keep only the buildings near the traffic"),
    };
    xml::walk(path, &mut file)?;
    file.finish(frame, usual_height_m).map_err(|fault| fault.in_file(path))
}

struct Outline {
    corners: Vec<Point>,
    in_degrees: bool,
    height_m: Option<f64>,
    levels: Option<f64>,
}

/// The network's `netOffset` and `projParameter`.
struct Location(Point, String);

struct PolygonFile {
    location: Option<Location>,
    outlines: Vec<Outline>,
    in_building: bool,
    account: Account,
    room: Room,
}

impl Visitor for PolygonFile {
    fn element(&mut self, depth: usize, element: &BytesStart) -> Result<(), Fault> {
        let text = |name| xml::attribute(element, name).map(Option::unwrap_or_default);
        self.in_building &= depth > 1;
        match (depth, element.name().as_ref()) {
            (0, root) if !ROOTS.contains(&root) => {
                return Err(xml::wrong_root(
                    root,
                    ROOTS[0],
                    "give the file that SUMO's polyconvert writes",
                ));
            }
            (1, "location") => {
                self.location = Some(Location(corner(&text("netOffset")?)?, text("projParameter")?))
            }
            (1, "poi") => self.account.leave_out(1, "points of interest"),
            (1, "poly") if text("type")?.to_lowercase().starts_with("building") => {
                let mut corners: Vec<Point> =
                    text("shape")?.split_whitespace().map(corner).collect::<Result<_, _>>()?;
                corners.dedup();
                corners.truncate(
                    corners.len()
                        - usize::from(corners.len() > 1 && corners.first() == corners.last()),
                );
                self.in_building = corners.len() > 2;
                if !self.in_building {
                    self.account.leave_out(1, "buildings with fewer than three corners");
                    return Ok(());
                }
                self.room.take(2 * size_of::<Outline>() + size_of_val(&corners[..]))?;
                let (in_degrees, height_m) =
                    (xml::is_on(element, "geo"), self.amount(&text("height")?));
                self.outlines.push(Outline { corners, in_degrees, height_m, levels: None });
            }
            (1, "poly") => self.account.leave_out(1, "polygons whose type is not building"),
            (2, "param") if self.in_building => {
                let key = text("key")?;
                if let "height" | "building:levels" = key.as_str() {
                    let amount = self.amount(&text("value")?);
                    let outline = self.outlines.last_mut().expect("a building is open");
                    let slot =
                        if key == "height" { &mut outline.height_m } else { &mut outline.levels };
                    *slot = slot.or(amount);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl PolygonFile {
    /// OpenStreetMap's heights are free text, and metres unless they say otherwise.
    fn amount(&mut self, text: &str) -> Option<f64> {
        let amount = crate::table::parse_number(text.trim().trim_end_matches('m').trim_end());
        let is_bad =
            !text.is_empty() && !amount.is_some_and(|amount| (0.0..=TALLEST_M).contains(&amount));
        self.account
            .leave_out(is_bad.into(), "heights that are not a plain number of metres or levels");
        amount.filter(|&amount| !is_bad && amount > 0.0)
    }

    fn finish(
        mut self,
        frame: Frame,
        usual_height_m: f64,
    ) -> Result<(Vec<Building>, Account), Fault> {
        let Some(first) = self.outlines.first() else {
            let remedy = "give polygons the type building, as polyconvert does with SUMO's OpenStreetMap type map";
            return Err(Fault::new("it has no buildings", remedy));
        };
        let plane = match frame {
            Frame::Plane(plane) => Some(plane),
            Frame::Any if first.in_degrees => {
                Some(Plane::amid(self.outlines.iter().map(|it| it.corners[0])))
            }
            Frame::Any | Frame::Network => None,
        };
        let place = plane.map(Plane::projection);
        let differs = |outline: &Outline| outline.in_degrees != plane.is_some();
        let network = self
            .outlines
            .iter()
            .any(differs)
            .then(|| Network::of(self.location.as_ref()))
            .transpose()?;

        let (mut buildings, mut guessed, count) = (Vec::new(), 0, self.outlines.len());
        for outline in &self.outlines {
            let network = network.as_ref().filter(|_| differs(outline));
            let moved = |&corner: &Point| {
                let corner = network
                    .map_or(Some(corner), |network| network.convert(corner, outline.in_degrees))?;
                place.as_ref().map_or(Some(corner), |place| place(corner))
            };
            let Some(footprint) = outline.corners.iter().map(moved).collect() else { continue };
            let height_m = outline.height_m.or(outline.levels.map(|levels| levels * LEVEL_M));
            guessed += usize::from(height_m.is_none());
            buildings.push(Building { footprint, height_m: height_m.unwrap_or(usual_height_m) });
        }
        if buildings.is_empty() {
            let cause =
                format!("none of its buildings is within {} km of the traffic", Plane::REACH_KM);
            return Err(Fault::new(cause, "give the polygons of the same place"));
        }
        self.account.leave_out(count - buildings.len(), "buildings far from the traffic");
        if guessed > 0 {
            self.account.note(format!(
                "buildings without a height, which get mobility.building_height_m: {guessed}"
            ));
        }
        Ok((buildings, self.account))
    }
}

/// `x,y` or `x,y,z`.
fn corner(text: &str) -> Result<Point, Fault> {
    let mut parts =
        text.split(',').map(|part| part.parse().ok().filter(|it: &f64| it.abs() <= FARTHEST_M));
    match (parts.next(), parts.next(), parts.nth(1)) {
        (Some(Some(x)), Some(Some(y)), None) => Ok(Point::new(x, y)),
        _ => Err(Fault::new(format!("{} is not a point like 12.5,30", quoted(text)), CORRECT_IT)),
    }
}

/// A SUMO network's metres are its projection's, plus an offset.
struct Network {
    offset: Point,
    projected: Proj,
    degrees: Proj,
}

impl Network {
    fn of(location: Option<&Location>) -> Result<Self, Fault> {
        let network = |Location(offset, parameter): &Location| {
            let degrees = Proj::from_proj_string("+proj=longlat +ellps=WGS84 +datum=WGS84").ok()?;
            Some(Self {
                offset: *offset,
                projected: Proj::from_proj_string(parameter).ok()?,
                degrees,
            })
        };
        location.and_then(network).ok_or_else(|| {
            Fault::new(
                "only one of it and the traffic is in degrees, and it has no <location> with a known projection",
                "copy the <location> line of the SUMO network into it, or give both in the same unit",
            )
        })
    }

    fn convert(&self, Point { x_m: x, y_m: y }: Point, from_degrees: bool) -> Option<Point> {
        let Self { offset, projected, degrees } = self;
        let transform = |from, to, mut point: (f64, f64, f64)| {
            proj4rs::transform::transform(from, to, &mut point).ok()?;
            Some(point).filter(|(x, y, _)| x.abs() <= FARTHEST_M && y.abs() <= FARTHEST_M)
        };
        Some(if from_degrees {
            let (x, y, _) = transform(degrees, projected, (x.to_radians(), y.to_radians(), 0.0))?;
            Point::new(x + offset.x_m, y + offset.y_m)
        } else {
            let (x, y, _) = transform(projected, degrees, (x - offset.x_m, y - offset.y_m, 0.0))?;
            Point::new(x.to_degrees(), y.to_degrees())
        })
    }
}
