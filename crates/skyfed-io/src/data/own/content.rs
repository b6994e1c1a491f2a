//! What the samples hold, and how it becomes bytes.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use skyfed_core::Shape;

use crate::InputError;
use crate::data::split::Split;
use crate::data::{Legend, Scale, images};

/// Each takes 8 bytes until it is scaled.
pub(super) const MAX_REALS: usize = 1 << 28;
/// About so many pixels are enough to place 256 ranks.
const RANKED_PIXELS: usize = 1 << 22;

/// One sample after another.
pub(super) enum Content {
    ImageFiles(Vec<PathBuf>),
    Bytes(Shape, Vec<u8>),
    Reals(Shape, Vec<f64>),
}

pub(super) struct Bytes {
    pub shape: Shape,
    pub white: u8,
    pub train: Vec<u8>,
    pub test: Vec<u8>,
}

impl Content {
    /// Whatever is measured on the way, is measured on the training rows alone.
    pub fn into_bytes(
        self,
        path: &Path,
        split: &Split,
        side: Option<usize>,
        legend: &mut Legend,
    ) -> Result<Bytes, InputError> {
        if side.is_some() && !matches!(self, Self::ImageFiles(_)) {
            legend.notes.push("data.image_size has no effect: it resizes only image files".into());
        }
        let parts = [&split.train, &split.test];
        let (shape, [train, test]) = match self {
            Self::ImageFiles(files) => {
                let [train, test] =
                    parts.map(|rows| rows.iter().map(|&row| &files[row]).collect::<Vec<_>>());
                let shape = images::common_shape(&[&train[..], &test[..]].concat(), side)?;
                images::check_room(path, train.len() + test.len(), shape)?;
                let (train, test) =
                    (images::read_all(&train, shape)?, images::read_all(&test, shape)?);
                return Ok(Bytes { shape, white: u8::MAX, train, test });
            }
            Self::Bytes(shape, bytes) => {
                (shape, parts.map(|rows| samples(&bytes, shape, rows).collect::<Vec<_>>().concat()))
            }
            Self::Reals(shape, values) => {
                legend.scales = scales(&values, shape, &split.train);
                let scaled = |sample: &[f64]| -> Vec<u8> {
                    let scales = legend.scales.iter().cycle();
                    sample.iter().zip(scales).map(|(&value, scale)| scale.byte(value)).collect()
                };
                (shape, parts.map(|rows| samples(&values, shape, rows).flat_map(scaled).collect()))
            }
        };
        legend.notes.extend(unlike_scales(&train, &test));
        let white = train.iter().copied().max().unwrap_or_default().max(1);
        Ok(Bytes { shape, white, train, test })
    }
}

/// It is easy to divide only one of the two by 255.
fn unlike_scales(train: &[u8], test: &[u8]) -> Option<String> {
    const FEWEST_VALUES: usize = 1000;
    const WIDEST_RATIO: f64 = 1.5;
    let [usual, tested] = [train, test]
        .map(|bytes| bytes.iter().copied().map(u64::from).sum::<u64>() as f64 / bytes.len() as f64);
    (test.len() >= FEWEST_VALUES && usual.max(tested) > WIDEST_RATIO * usual.min(tested)).then(|| {
        format!("the mean byte is {usual:.0} in training and {tested:.0} in testing: check that both have one scale")
    })
}

fn samples<'a, T>(values: &'a [T], shape: Shape, rows: &[usize]) -> impl Iterator<Item = &'a [T]> {
    rows.iter().map(move |&row| &values[row * shape.size()..][..shape.size()])
}

/// Each feature has its own scale. Pixels share one, so that an image keeps its look.
fn scales(values: &[f64], shape: Shape, train: &[usize]) -> Vec<Scale> {
    let train_samples = || samples(values, shape, train);
    if shape == Shape::flat(shape.size()) {
        let scale =
            |feature: usize| Scale::by_rank(train_samples().map(|it| it[feature]).collect());
        return (0..shape.size()).into_par_iter().map(scale).collect();
    }
    let all = |holds: fn(&f64) -> bool| train_samples().flatten().all(holds);
    vec![if all(|pixel| (0.0..=255.0).contains(pixel) && pixel.fract() == 0.0) {
        Scale(vec![0.0, 255.0])
    } else if all(|pixel| (0.0..=1.0).contains(pixel)) {
        Scale(vec![0.0, 1.0])
    } else {
        let stride = (train.len() * shape.size()).div_ceil(RANKED_PIXELS);
        Scale::by_rank(train_samples().step_by(stride).flatten().copied().collect())
    }]
}
