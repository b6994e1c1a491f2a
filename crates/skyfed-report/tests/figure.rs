//! Figures, checked by reading positions back from the SVG.

use rand::RngExt;
use skyfed_core::Seed;
use skyfed_report::figure::{Axis, Datum, Figure, Style};

fn blank() -> Figure {
    Figure::new("Title", Axis::new("Time", "s"), Axis::new("Energy", "J"))
}

/// The absolute positions in every path of a class.
fn spots(svg: &str, class: &str) -> Vec<[f64; 2]> {
    let spot = |command: &str| {
        let (x, y) = command.split('m').next().unwrap().split_once(' ').unwrap();
        [x, y].map(|number| number.parse().unwrap())
    };
    svg.split(&format!("class=\"{class}\" d=\"M"))
        .skip(1)
        .flat_map(|rest| rest.split('"').next().unwrap().split(['M', 'L']))
        .map(spot)
        .collect()
}

/// Where a tick's label is anchored.
fn tick(svg: &str, label: &str) -> [f64; 2] {
    let (before, _) = svg.split_once(&format!(">{label}</text>")).unwrap();
    let quoted: Vec<_> = before.rsplit_once("<text").unwrap().1.split('"').collect();
    [quoted[1], quoted[3]].map(|number| number.parse().unwrap())
}

#[test]
fn lines_bands_and_error_bars_meet_the_ticks_of_their_values() {
    let data = [Datum::new(1.0, 20.0).within(10.0, 30.0), Datum::new(5.0, 50.0).within(40.0, 60.0)];
    let svg = blank().line("", data).points("", [data[0]]).to_svg();
    let at = |x, y| [tick(&svg, x)[0], tick(&svg, y)[1]];
    assert!(at("1", "20")[0] < at("5", "50")[0] && at("1", "20")[1] > at("5", "50")[1]);
    assert_eq!(spots(&svg, "line"), [at("1", "20"), at("5", "50")]);
    assert_eq!(spots(&svg, "band"), [at("1", "10"), at("5", "40"), at("5", "60"), at("1", "30")]);
    let marks = spots(&svg, "marks");
    assert_eq!(marks[..2], [at("1", "10"), at("1", "30")]);
    assert_eq!(marks.last(), Some(&at("1", "20")));
}

#[test]
fn equal_axes_keep_proportions() {
    let corners = [Datum::new(600_000.0, 5_600_000.0), Datum::new(603_000.0, 5_601_000.0)];
    let svg = Figure { equal_axes: true, ..blank() }.line("", corners).to_svg();
    let [from, to] = spots(&svg, "line")[..] else { panic!("{svg}") };
    assert!(((to[0] - from[0]) / (from[1] - to[1]) - 3.0).abs() < 0.01, "{from:?} {to:?}");
}

#[test]
fn a_value_that_is_not_finite_breaks_the_line_and_a_lone_one_is_marked() {
    let heights = [1.0, 2.0, f64::INFINITY, 3.0, f64::NAN];
    let svg = blank().line("", (0..).zip(heights).map(|(x, y)| Datum::new(x.into(), y))).to_svg();
    assert_eq!((spots(&svg, "line").len(), spots(&svg, "marks").len()), (2, 1));
}

#[test]
fn labels_stay_text() {
    let text = "<script>\u{1}&";
    let figure = Figure::new(text, Axis::new(text, text), Axis::count(text));
    let svg = figure.line(text, [Datum::new(0.0, 0.0)]).to_svg();
    assert_eq!(svg.matches("&#60;script&#62; &#38;").count(), 5);
}

#[test]
fn styles_differ_without_colour_and_do_not_repeat_soon() {
    for (a, b) in (0..49).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let (one, other) = (Style::nth(a), Style::nth(b));
        assert_ne!(one, other);
        assert!(a >= 7 || (one.dashes != other.dashes && one.marker != other.marker));
    }
}

#[test]
fn any_numbers_give_a_small_figure_with_everything_on_the_page() {
    let extremes = [0.0, -0.0, 1.0, 1.0 + 1e-15, 1.0 + 1e-8, -7.5, 5e-324, 1e-280, 9e299, -9e299];
    let values = [&extremes[..], &[1e17, f64::MAX, f64::NAN, f64::NEG_INFINITY]].concat();
    let mut stream = Seed::new(0).stream();
    for case in 0..3000 {
        let mut draw = || values[stream.random_range(0..values.len())];
        let data: Vec<_> =
            (0..case % 5).map(|_| Datum::new(draw(), draw()).within(draw(), draw())).collect();
        let x =
            if case % 3 == 0 { Axis::count("Round").including(0.0) } else { Axis::new("x", "") };
        let figure = Figure { equal_axes: case % 2 == 0, x, ..blank() };
        let svg = figure.line("a", data.clone()).points("b", data.clone()).to_svg();
        assert!(svg.len() < 8000 && !svg.contains("NaN") && !svg.contains("inf"), "{data:?}");
        let drawn = ["line", "band", "marks"].map(|class| spots(&svg, class)).concat();
        assert!(drawn.as_flattened().iter().all(|px| (0.0..400.0).contains(px)), "{data:?}");
    }
}

#[test]
fn a_row_has_its_value_and_interval_at_their_ticks() {
    let figure = Figure::rows("Title", Axis::new("Energy", "J"))
        .points("first", [Datum::new(0.0, 20.0).within(10.0, 30.0)])
        .points("without a value", [Datum::GAP])
        .points("last", [Datum::new(0.0, 60.0)]);
    let svg = figure.to_svg();
    let marks = spots(&svg, "marks");
    let [low, high, .., first, last] = marks[..] else { panic!("{svg}") };
    let across = [low, high, first, last].map(|spot| spot[0]);
    assert_eq!(across, ["10", "30", "20", "60"].map(|label| tick(&svg, label)[0]));
    let labels = ["first", "without a value", "last"].map(|label| tick(&svg, label)[1]);
    assert!([labels[0], first[1], labels[1], labels[2], last[1]].is_sorted(), "{svg}");
}
