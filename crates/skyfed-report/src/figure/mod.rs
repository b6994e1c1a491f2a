//! A figure as data, drawn as SVG at the width of a journal's column.
//!
//! ```
//! use skyfed_report::figure::{Axis, Datum, Figure};
//!
//! let mean = [Datum::new(1.0, 62.0).within(58.0, 66.0), Datum::new(2.0, 81.0).within(79.0, 83.0)];
//! let svg = Figure::new("Accuracy", Axis::count("Round"), Axis::new("Test accuracy", "%"))
//!     .line("robust", mean)
//!     .to_svg();
//! assert!(svg.contains("Test accuracy (%)"));
//! ```

pub(crate) mod map;
mod path;
mod scale;
mod style;
mod svg;

pub use style::{Marker, Style};

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// For screen readers. It is not drawn, since a page or a paper has its own caption.
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// A unit is as long on one axis as on the other, as on a map, and there are no grid lines.
    pub equal_axes: bool,
    /// Each series has a row of its own under its label. Its `y` runs across the page, and its `x`
    /// is not used.
    pub in_rows: bool,
    /// Later ones are drawn on top.
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub label: String,
    /// Empty for a plain number.
    pub unit: String,
    /// A value that the axis reaches whatever the data, such as 0.
    pub includes: Option<f64>,
    pub whole_ticks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend; it has none if this is empty.
    pub label: String,
    pub kind: Kind,
    pub style: Style,
    pub data: Vec<Datum>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Joins the data in order, with intervals as a band. Points too close to tell apart are left
    /// out, but never a peak.
    Line,
    /// A marker for each datum, with intervals as error bars.
    Points,
}

/// One that is not finite is not drawn, and breaks a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    /// The low and high ends of an interval for `y`.
    pub interval: Option<[f64; 2]>,
}

impl Figure {
    pub fn new(title: &str, x: Axis, y: Axis) -> Self {
        Self {
            title: title.to_owned(),
            x,
            y,
            equal_axes: false,
            in_rows: false,
            series: Vec::new(),
        }
    }

    /// For one value of each of some things that have names, added with [`Figure::points`].
    pub fn rows(title: &str, values: Axis) -> Self {
        Self { in_rows: true, ..Self::new(title, Axis::new("", ""), values) }
    }

    /// Adds a line in the next style.
    #[must_use]
    pub fn line(self, label: &str, data: impl IntoIterator<Item = Datum>) -> Self {
        let style = Style::nth(self.series.len());
        self.with(label, Kind::Line, style, data)
    }

    /// Adds points in the next style.
    #[must_use]
    pub fn points(self, label: &str, data: impl IntoIterator<Item = Datum>) -> Self {
        let style = Style::nth(self.series.len());
        self.with(label, Kind::Points, style, data)
    }

    #[must_use]
    pub fn with(
        mut self,
        label: &str,
        kind: Kind,
        style: Style,
        data: impl IntoIterator<Item = Datum>,
    ) -> Self {
        let data = data.into_iter().collect();
        self.series.push(Series { label: label.to_owned(), kind, style, data });
        self
    }

    fn drawn(&self) -> impl Iterator<Item = &Datum> {
        self.series.iter().flat_map(|series| &series.data).filter(|datum| datum.is_drawn())
    }

    /// An `<svg>` element that is valid as a file and inside HTML.
    pub fn to_svg(&self) -> String {
        let lay_out = if self.in_rows { svg::Drawing::in_rows } else { svg::Drawing::of };
        lay_out(self).to_string()
    }
}

impl Axis {
    pub fn new(label: &str, unit: &str) -> Self {
        let (label, unit) = (label.to_owned(), unit.to_owned());
        Self { label, unit, includes: None, whole_ticks: false }
    }

    /// An axis of whole numbers, such as rounds or vehicles.
    pub fn count(label: &str) -> Self {
        Self { whole_ticks: true, ..Self::new(label, "") }
    }

    #[must_use]
    pub fn including(self, value: f64) -> Self {
        Self { includes: Some(value), ..self }
    }
}

impl Datum {
    /// Breaks a line.
    pub const GAP: Self = Self::new(f64::NAN, f64::NAN);

    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y, interval: None }
    }

    #[must_use]
    pub const fn within(self, low: f64, high: f64) -> Self {
        Self { interval: Some([low, high]), ..self }
    }

    fn is_drawn(&self) -> bool {
        is_drawable(self.x) && is_drawable(self.y)
    }

    /// All that the y axis must reach.
    fn heights(&self) -> impl Iterator<Item = f64> + use<> {
        self.drawn_interval().into_iter().flatten().chain([self.y])
    }

    fn drawn_interval(&self) -> Option<[f64; 2]> {
        self.interval.filter(|ends| self.is_drawn() && ends.iter().copied().all(is_drawable))
    }
}

/// Finite, with room left to work out an axis without overflow.
fn is_drawable(value: f64) -> bool {
    value.abs() < 1e300
}
