//! Laying a figure out on the page.

use askama::Template;

use super::path::{PathData, Px, Spot};
use super::scale::{Range, Ticks};
use super::{Datum, Figure, Kind, Series, Style};

/// 3.5 inches, a journal's column, in which the 11 px text is about 8 pt.
const WIDTH_PX: f64 = 336.0;
const PLOT_HEIGHT_PX: f64 = 190.0;
const TOP_PX: f64 = 8.0;
const RIGHT_PX: f64 = 14.0;
/// Room for the y axis's caption and tick marks, beside the ticks' labels.
const Y_CAPTION_PX: f64 = 28.0;
const X_AXIS_PX: f64 = 38.0;
/// A generous mean, since the reader's font is not known.
const CHARACTER_PX: f64 = 6.2;
const LEGEND_ROW_PX: f64 = 16.0;
const LEGEND_SAMPLE_PX: f64 = 20.0;
const ROW_PX: f64 = 30.0;
const GAP_PX: f64 = 10.0;

#[derive(Template)]
#[template(path = "figure.svg")]
pub(super) struct Drawing {
    title: String,
    height: Px,
    frame: Frame,
    x_caption: String,
    y_caption: String,
    x_ticks: Vec<(Px, String)>,
    y_ticks: Vec<(Px, String)>,
    layers: Vec<Layer>,
    legend: Vec<(Px, Px, String)>,
    has_grid: bool,
    has_upright_grid: bool,
    is_empty: bool,
}

/// The plot's edges on the page, and the ranges that they stand for.
#[derive(Clone, Copy)]
struct Frame {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    x: Range,
    y: Range,
}

/// One series, its sample in the legend included.
struct Layer {
    style: Style,
    band: PathData,
    line: PathData,
    marks: PathData,
}

impl Drawing {
    pub(super) fn of(figure: &Figure) -> Self {
        let mut x = Range::around(figure.drawn().map(|datum| datum.x), &figure.x);
        let mut y = Range::around(figure.drawn().flat_map(Datum::heights), &figure.y);
        if figure.equal_axes {
            (x, y) = (x.as_long_as(y), y.as_long_as(x));
        }
        let (x_ticks, y_ticks) = (x.ticks(&figure.x), y.ticks(&figure.y));
        let (left, right) = (Y_CAPTION_PX + widest_px(&y_ticks), WIDTH_PX - RIGHT_PX);
        let bottom = TOP_PX + if figure.equal_axes { right - left } else { PLOT_HEIGHT_PX };
        let frame = Frame { left, right, top: TOP_PX, bottom, x, y };

        let y_mark = |(value, label)| (Px(frame.y_px(value)), label);
        let mut drawing = Self {
            y_caption: printable(&y_ticks.caption),
            y_ticks: y_ticks.marks.into_iter().map(y_mark).collect(),
            layers: figure.series.iter().map(|series| Layer::of(series, &frame)).collect(),
            has_grid: !figure.equal_axes,
            ..Self::blank(figure, frame, x_ticks)
        };
        drawing.add_legend(&figure.series);
        drawing
    }

    pub(super) fn in_rows(figure: &Figure) -> Self {
        let x = Range::around(figure.drawn().flat_map(Datum::heights), &figure.y);
        let bottom = TOP_PX + ROW_PX * figure.series.len() as f64;
        let frame =
            Frame { left: RIGHT_PX, right: WIDTH_PX - RIGHT_PX, top: TOP_PX, bottom, x, y: x };
        let mut drawing =
            Self { has_upright_grid: true, ..Self::blank(figure, frame, x.ticks(&figure.y)) };
        for (row, series) in figure.series.iter().enumerate() {
            let top = TOP_PX + ROW_PX * row as f64;
            let spot = |value| [frame.x_px(value), top + 0.7 * ROW_PX];
            let mut layer = Layer::blank(series.style);
            for datum in series.data.iter().filter(|datum| datum.is_drawn()) {
                if let Some(ends) = datum.drawn_interval() {
                    layer.marks.level_error_bar(ends.map(spot));
                }
                layer.marks.marker(series.style.marker, spot(datum.y));
            }
            drawing.layers.push(layer);
            let label = printable(&series.label);
            drawing.legend.push((Px(frame.left + GAP_PX / 2.0), Px(top + 0.25 * ROW_PX), label));
        }
        drawing
    }

    /// The frame and its x axis, with as many ticks as have room.
    fn blank(figure: &Figure, frame: Frame, x_ticks: Ticks) -> Self {
        let needed_px = (widest_px(&x_ticks) + GAP_PX) * x_ticks.marks.len() as f64;
        let x_stride = (needed_px / (frame.right - frame.left)).ceil().max(1.0) as usize;
        let x_marks = x_ticks.marks.into_iter().step_by(x_stride);
        Self {
            title: printable(&figure.title),
            height: Px(frame.bottom + X_AXIS_PX),
            x_caption: printable(&x_ticks.caption),
            y_caption: String::new(),
            x_ticks: x_marks.map(|(value, label)| (Px(frame.x_px(value)), label)).collect(),
            y_ticks: Vec::new(),
            layers: Vec::new(),
            legend: Vec::new(),
            has_grid: false,
            has_upright_grid: false,
            is_empty: figure.drawn().next().is_none(),
            frame,
        }
    }

    /// Below the plot, where it hides no data, in as many rows as it takes.
    fn add_legend(&mut self, series: &[Series]) {
        let widest = series.iter().map(|series| text_px(&series.label)).fold(0.0, f64::max);
        let column_px = LEGEND_SAMPLE_PX + widest + GAP_PX;
        let entries = || series.iter().enumerate().filter(|(_, series)| !series.label.is_empty());
        let columns = ((WIDTH_PX / column_px) as usize).min(entries().count()).max(1);
        let left = (WIDTH_PX - columns as f64 * column_px).clamp(0.0, self.frame.left);
        for (place, (index, series)) in entries().enumerate() {
            if place % columns == 0 {
                self.height.0 += LEGEND_ROW_PX;
            }
            let layer = &mut self.layers[index];
            let x = left + (place % columns) as f64 * column_px;
            let y = self.height.0 - LEGEND_ROW_PX / 2.0;
            let end = x + LEGEND_SAMPLE_PX;
            match series.kind {
                Kind::Line => layer.line.line(&[[x, y], [end, y]]),
                Kind::Points => layer.marks.marker(series.style.marker, [(x + end) / 2.0, y]),
            }
            self.legend.push((Px(end + GAP_PX / 2.0), Px(y), printable(&series.label)));
        }
    }
}

impl Frame {
    fn x_px(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    fn y_px(&self, y: f64) -> f64 {
        self.bottom - self.y.share(y) * (self.bottom - self.top)
    }

    fn spot(&self, datum: &Datum) -> Spot {
        [self.x_px(datum.x), self.y_px(datum.y)]
    }

    fn interval(&self, datum: &Datum) -> Option<[Spot; 2]> {
        Some(datum.drawn_interval()?.map(|y| [self.x_px(datum.x), self.y_px(y)]))
    }

    fn middle(&self) -> (Px, Px) {
        (Px((self.left + self.right) / 2.0), Px((self.top + self.bottom) / 2.0))
    }
}

impl Layer {
    fn blank(style: Style) -> Self {
        let [band, line, marks] = Default::default();
        Self { style, band, line, marks }
    }

    fn of(series: &Series, frame: &Frame) -> Self {
        let mut layer = Self::blank(series.style);
        for stretch in series.data.split(|datum| !datum.is_drawn()) {
            // A line through one datum would show nothing.
            if series.kind == Kind::Points || stretch.len() == 1 {
                stretch.iter().for_each(|datum| layer.add_point(datum, frame));
            } else {
                layer.add_line(stretch, frame);
            }
        }
        layer
    }

    fn add_point(&mut self, datum: &Datum, frame: &Frame) {
        if let Some(ends) = frame.interval(datum) {
            self.marks.error_bar(ends);
        }
        self.marks.marker(self.style.marker, frame.spot(datum));
    }

    fn add_line(&mut self, data: &[Datum], frame: &Frame) {
        self.line.line(&data.iter().map(|datum| frame.spot(datum)).collect::<Vec<_>>());
        for stretch in data.split(|datum| datum.drawn_interval().is_none()) {
            let intervals = stretch.iter().filter_map(|datum| frame.interval(datum));
            let back_along_the_top = intervals.clone().rev().map(|[_, high]| high);
            let outline: Vec<_> = intervals.map(|[low, _]| low).chain(back_along_the_top).collect();
            self.band.line(&outline);
        }
    }
}

fn text_px(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_PX
}

fn widest_px(ticks: &Ticks) -> f64 {
    ticks.marks.iter().map(|(_, label)| text_px(label)).fold(0.0, f64::max)
}

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
