//! How a series looks. Dashes and markers differ as well as colours, so greyscale loses nothing.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    /// Any CSS colour.
    pub colour: &'static str,
    /// An SVG `stroke-dasharray`.
    pub dashes: &'static str,
    pub marker: Marker,
    /// Of a line.
    pub width_px: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Dot,
    Cross,
    Triangle,
    Square,
    Diamond,
    Plus,
    Star,
}

/// Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
const PALETTE: [Style; 7] = [
    Style::new("#0072b2", "none", Marker::Dot),
    Style::new("#d55e00", "5 2.5", Marker::Cross),
    Style::new("#009e73", "1.5 2", Marker::Triangle),
    Style::new("#cc79a7", "7 2 1.5 2", Marker::Square),
    Style::new("#e69f00", "11 3", Marker::Diamond),
    Style::new("#56b4e9", "6 2 1.5 2 1.5 2", Marker::Plus),
    Style::new("#000000", "3 4", Marker::Star),
];

impl Style {
    /// For what only gives context, such as roads.
    pub const FAINT: Self = Self::new("#c8ccd0", "none", Marker::Dot);
    pub const BLACK: Self = PALETTE[6];
    pub const MAST: Self = Self { marker: Marker::Square, ..Self::BLACK };
    pub const PATH: Self = Self { dashes: "none", ..Self::BLACK };

    const fn new(colour: &'static str, dashes: &'static str, marker: Marker) -> Self {
        Self { colour, dashes, marker, width_px: 1.4 }
    }

    /// Seven styles, then the same colours with other dashes and markers.
    pub const fn nth(index: usize) -> Self {
        let count = PALETTE.len();
        Self { colour: PALETTE[index % count].colour, ..PALETTE[(index + index / count) % count] }
    }
}

impl Marker {
    /// SVG path data, relative to the marker's centre.
    pub(super) const fn outline(self) -> &'static str {
        match self {
            Self::Dot => "m-1.4 0a1.4 1.4 0 1 0 2.8 0a1.4 1.4 0 1 0-2.8 0",
            Self::Cross => "m-2.5-2.5l5 5m0-5l-5 5",
            Self::Triangle => "m0-3l2.6 4.5h-5.2z",
            Self::Square => "m-2-2h4v4h-4z",
            Self::Diamond => "m0-2.8l2.8 2.8-2.8 2.8-2.8-2.8z",
            Self::Plus => "m-3.5 0h7m-3.5-3.5v7",
            Self::Star => "m0-5l2.9 9-7.7-5.5h9.6l-7.7 5.5z",
        }
    }
}
