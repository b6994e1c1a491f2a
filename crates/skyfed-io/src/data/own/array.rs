//! One NumPy array, as samples or as names.

use std::io::{self, Read};

use half::f16;
use npyz::{DType, Deserialize, NpyFile, TypeChar};
use skyfed_core::Shape;

use super::content::{Content, MAX_REALS};
use super::names;

enum Values {
    Bytes(Vec<u8>),
    Reals(Vec<f64>),
    /// As floats, two long ids could be one.
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Texts(Vec<String>),
}

/// Each error here is a cause that follows the array's name.
pub(super) struct Array {
    sizes: Vec<usize>,
    strides: Vec<usize>,
    values: Values,
}

impl Array {
    /// `stored_bytes` is the length of `file`.
    pub fn read(file: impl Read, stored_bytes: u64) -> Result<Self, String> {
        let mut file = file.take(stored_bytes);
        let npy = NpyFile::new(&mut file).map_err(damaged)?;
        let DType::Plain(kind) = npy.dtype() else { return Err("has fields of its own".into()) };
        if npy.uses_pickled_array() {
            return Err("holds Python objects; convert it with astype(float) or astype(str)".into());
        }
        let count = npy.shape().iter().fold(1, |count: u64, &size| count.saturating_mul(size));
        let each = kind.num_bytes().unwrap_or(usize::MAX) as u64;
        if count == 0 || each == 0 {
            return Err("is empty".into());
        }
        if count.saturating_mul(each) > stored_bytes {
            return Err(format!("is cut short of its shape {:?}", npy.shape()));
        }
        let is_bytes = (kind.type_char(), each) == (TypeChar::Uint, 1);
        if !is_bytes && count > MAX_REALS as u64 {
            return Err(format!("passes the limit of {MAX_REALS} values; save it as uint8"));
        }
        let counts = |counts: &[u64]| counts.iter().map(|&count| count as usize).collect();
        let (sizes, strides): (Vec<_>, _) = (counts(npy.shape()), counts(npy.strides()));
        let values = match (kind.type_char(), each) {
            _ if is_bytes => npy.into_vec().map(Values::Bytes),
            (TypeChar::Bool, _) => reals(npy, |value: bool| value.into()),
            (TypeChar::Uint, 2) => reals(npy, |value: u16| value.into()),
            (TypeChar::Uint, 4) => reals(npy, |value: u32| value.into()),
            (TypeChar::Uint, 8) => npy.into_vec().map(Values::Unsigned),
            (TypeChar::Int, 1) => reals(npy, |value: i8| value.into()),
            (TypeChar::Int, 2) => reals(npy, |value: i16| value.into()),
            (TypeChar::Int, 4) => reals(npy, |value: i32| value.into()),
            (TypeChar::Int, 8) => npy.into_vec().map(Values::Signed),
            (TypeChar::Float, 2) => reals(npy, f16::to_f64),
            (TypeChar::Float, 4) => reals(npy, |value: f32| value.into()),
            (TypeChar::Float, 8) => npy.into_vec().map(Values::Reals),
            (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => npy.into_vec().map(Values::Texts),
            _ => return Err(format!("has the type {kind}, which is not read")),
        };
        // Reading to the very end makes the archive check its checksum.
        let values = values.map_err(damaged)?;
        io::copy(file.get_mut(), &mut io::sink()).map_err(damaged)?;
        Ok(Self { sizes, strides, values })
    }

    pub fn len(&self) -> usize {
        self.sizes.first().copied().unwrap_or(1)
    }

    pub fn into_content(self) -> Result<Content, String> {
        let (sizes, strides) = (&self.sizes, &self.strides);
        let axes = match sizes[..] {
            [_] => [None; 3],
            [_, _] => [Some(1), None, None],
            [_, _, _] => [None, Some(1), Some(2)],
            [_, first, _, last] => match channels_come_first(first, last) {
                Some(true) => [1, 2, 3].map(Some),
                Some(false) => [3, 1, 2].map(Some),
                None => {
                    return Err(format!("has the shape {sizes:?}: either end could be channels"));
                }
            },
            _ => return Err(format!("has the shape {sizes:?}, but 1 to 4 axes are read")),
        };
        let axes = [Some(0), axes[0], axes[1], axes[2]];
        let axes = axes.map(|axis| axis.map_or((1, 0), |axis| (sizes[axis], strides[axis])));
        let shape = Shape { channels: axes[1].0, height: axes[2].0, width: axes[3].0 };
        let reals = match self.values {
            Values::Bytes(bytes) => return Ok(Content::Bytes(shape, gather(&bytes, axes))),
            Values::Reals(reals) => reals,
            Values::Signed(wholes) => wholes.into_iter().map(|whole| whole as f64).collect(),
            Values::Unsigned(wholes) => wholes.into_iter().map(|whole| whole as f64).collect(),
            Values::Texts(_) => return Err("holds text, not numbers".into()),
        };
        let reals = gather(&reals, axes);
        match reals.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(format!("holds {} at index {}", reals[at], at / shape.size())),
            None => Ok(Content::Reals(shape, reals)),
        }
    }

    /// A name for each row: its only value, or the place of the 1 in a one-hot row.
    pub fn into_names(self) -> Result<Vec<String>, String> {
        let text = |at: usize| match &self.values {
            Values::Bytes(bytes) => bytes[at].to_string(),
            Values::Reals(reals) => reals[at].to_string(),
            Values::Signed(wholes) => wholes[at].to_string(),
            Values::Unsigned(wholes) => wholes[at].to_string(),
            Values::Texts(texts) => texts[at].trim().to_owned(),
        };
        let name = |row: usize| match self.sizes[..] {
            [_] | [_, 1] => match names::fault(&text(row)) {
                Some(fault) => Err(format!("has a value at index {row} that {fault}")),
                None => Ok(text(row)),
            },
            [_, width] => {
                let cells =
                    (0..width).map(|at| (at, text(row * self.strides[0] + at * self.strides[1])));
                match &cells.filter(|(_, cell)| cell != "0").collect::<Vec<_>>()[..] {
                    [(at, cell)] if cell == "1" => Ok(at.to_string()),
                    _ => Err(format!("has a row at index {row} that is not one-hot")),
                }
            }
            _ => Err(format!("has the shape {:?}, not one value for each sample", self.sizes)),
        };
        (0..self.len()).map(name).collect()
    }
}

fn damaged(error: io::Error) -> String {
    format!("is damaged: {error}")
}

fn reals<T: Deserialize>(npy: NpyFile<impl Read>, widen: fn(T) -> f64) -> io::Result<Values> {
    let values = npy.data().map_err(io::Error::other)?;
    values.map(|value| value.map(widen)).collect::<Result<_, _>>().map(Values::Reals)
}

/// The channels are the end that has 1 or 3, or else the shorter end.
fn channels_come_first(first: usize, last: usize) -> Option<bool> {
    match [first, last].map(|size| size == 1 || size == 3) {
        [true, true] => None,
        [false, false] => (first != last).then_some(first < last),
        [first_fits, _] => Some(first_fits),
    }
}

/// The values along four axes, each a size and a stride, with the last running fastest.
fn gather<T: Copy>(values: &[T], axes: [(usize, usize); 4]) -> Vec<T> {
    let along = |axis: usize| (0..axes[axis].0).map(move |at| at * axes[axis].1);
    let mut gathered = Vec::with_capacity(values.len());
    for sample in along(0) {
        for channel in along(1) {
            for row in along(2) {
                gathered.extend(along(3).map(|column| values[sample + channel + row + column]));
            }
        }
    }
    gathered
}
