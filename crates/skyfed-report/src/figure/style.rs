//! How a series looks. Dashes and markers differ as well as colours, so greyscale loses nothing.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    /// Any CSS colour.
    pub colour: &'static str,
    /// An SVG `stroke-dasharray`.
    pub dashes: &'static str,
    pub marker: Marker,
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
    Style { colour: "#0072b2", dashes: "none", marker: Marker::Dot },
    Style { colour: "#d55e00", dashes: "5 2.5", marker: Marker::Cross },
    Style { colour: "#009e73", dashes: "1.5 2", marker: Marker::Triangle },
    Style { colour: "#cc79a7", dashes: "7 2 1.5 2", marker: Marker::Square },
    Style { colour: "#e69f00", dashes: "11 3", marker: Marker::Diamond },
    Style { colour: "#56b4e9", dashes: "6 2 1.5 2 1.5 2", marker: Marker::Plus },
    Style { colour: "#000000", dashes: "3 4", marker: Marker::Star },
];

impl Style {
    /// For what only gives context, such as roads.
    pub const FAINT: Self = Self { colour: "#c8ccd0", dashes: "none", marker: Marker::Dot };
    pub const BLACK: Self = PALETTE[6];
    pub const MAST: Self = Self { marker: Marker::Square, ..Self::BLACK };
    pub const PATH: Self = Self { dashes: "none", ..Self::BLACK };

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
