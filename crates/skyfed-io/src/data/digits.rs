//! The UCI handwritten digits (Alpaydin and Kaynak, CC BY 4.0), embedded.

use flate2::bufread::GzDecoder;
use skyfed_core::{Dataset, Samples, Shape};

const DIGITS_CSV_GZ: &[u8] = include_bytes!("../../data/digits.csv.gz");
const SHAPE: Shape = Shape { channels: 1, height: 8, width: 8 };
const CLASSES: usize = 10;
const TEST_EVERY: usize = 5;

/// 1,797 digits of 8 × 8 pixels. Every fifth sample of each class is test data, whatever the seed.
pub fn digits() -> Dataset {
    let empty = Samples { shape: SHAPE, pixels: Vec::new(), labels: Vec::new() };
    let (mut train, mut test) = (empty.clone(), empty);
    let mut seen = [0; CLASSES];
    let table =
        csv::ReaderBuilder::new().has_headers(false).from_reader(GzDecoder::new(DIGITS_CSV_GZ));
    for row in table.into_deserialize() {
        let row: Vec<u8> = row.expect("the embedded digits are rows of small numbers");
        let label = row[SHAPE.size()];
        let seen = &mut seen[usize::from(label)];
        *seen += 1;
        let split = if *seen % TEST_EVERY == 0 { &mut test } else { &mut train };
        split.pixels.extend_from_slice(&row[..SHAPE.size()]);
        split.labels.push(label.into());
    }
    Dataset { classes: CLASSES, white: 16, train, test }
}
