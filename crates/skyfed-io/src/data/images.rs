//! Decoding image files into planes of bytes.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::imageops::{self, FilterType};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgba, RgbaImage};
use rayon::prelude::*;
use skyfed_core::Shape;

use super::jpeg;
use crate::input::{InputError, read_bytes};

/// For images of mixed sizes, unless the user gives another.
pub(super) const USUAL_SIDE: usize = 32;
const MAX_PIXELS: u64 = 150_000_000;
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_SET_BYTES: u64 = 4 << 30;
/// Behind transparent pixels. Both black and white ink show on it.
const BACKDROP: Rgba<u8> = Rgba([128, 128, 128, 255]);
const SCALE_DOWN: &str = "scale it down, or remove it";

/// Works on all threads. The results, and the error if there are several, do not depend on them.
pub(super) fn in_order<T: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, InputError>>,
) -> Result<Vec<T>, InputError> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// The shape that all of these take: grey only if all are, and their own size if they share one.
pub(super) fn common_shape(files: &[&PathBuf], side: Option<usize>) -> Result<Shape, InputError> {
    let shapes = in_order(files.par_iter().map(|file| Ok(open(file, &read_file(file)?)?.shape)))?;
    let channels = shapes.iter().map(|shape| shape.channels).max().unwrap_or(1);
    let size = |shape: &Shape| (shape.height, shape.width);
    let shared =
        shapes.first().map(size).filter(|&first| shapes.iter().all(|it| size(it) == first));
    let (height, width) =
        side.map(|side| (side, side)).or(shared).unwrap_or((USUAL_SIDE, USUAL_SIDE));
    Ok(Shape { channels, height, width })
}

pub(super) fn check_room(set: &Path, images: usize, shape: Shape) -> Result<(), InputError> {
    if (images as u64).saturating_mul(shape.size() as u64) <= MAX_SET_BYTES {
        return Ok(());
    }
    let cause = format!(
        "its {images} images of {} x {} pixels pass the limit of {} GiB",
        shape.height,
        shape.width,
        MAX_SET_BYTES >> 30
    );
    Err(InputError::new(set, cause, "set a smaller data.image_size"))
}

/// One image after another.
pub(super) fn read_all(files: &[&PathBuf], shape: Shape) -> Result<Vec<u8>, InputError> {
    let mut pixels = vec![0; files.len() * shape.size()];
    let jobs = pixels.par_chunks_mut(shape.size()).zip(files);
    in_order(jobs.map(|(planes, file)| decode(file).map(|image| draw(image, shape, planes))))?;
    Ok(pixels)
}

/// The image as a viewer shows it: opaque, and turned upright as its Exif tag says.
pub(super) fn decode(path: &Path) -> Result<DynamicImage, InputError> {
    let bytes = read_file(path)?;
    let Opened { decoder, orientation, shape } = open(path, &bytes)?;
    let mut image = match image::guess_format(&bytes) {
        Ok(ImageFormat::Jpeg) => {
            jpeg::decode(&bytes, shape.channels > 1).map_err(|error| corrupt(path, error))?
        }
        _ => DynamicImage::from_decoder(decoder).map_err(|error| undecodable(path, &error))?,
    };
    image.apply_orientation(orientation);
    if !image.has_alpha() {
        return Ok(image);
    }
    let mut opaque = RgbaImage::from_pixel(image.width(), image.height(), BACKDROP);
    imageops::overlay(&mut opaque, &image.into_rgba8(), 0, 0);
    Ok(opaque.into())
}

/// Stretches an image to `shape`, and writes it channel by channel.
pub(super) fn draw(image: DynamicImage, shape: Shape, planes: &mut [u8]) {
    let mut image: DynamicImage =
        if shape.channels == 1 { image.into_luma8().into() } else { image.into_rgb8().into() };
    let (width, height) = (shape.width as u32, shape.height as u32);
    if (image.width(), image.height()) != (width, height) {
        image = image.resize_exact(width, height, FilterType::Triangle);
    }
    for (channel, plane) in planes.chunks_mut(shape.height * shape.width).enumerate() {
        for (byte, pixel) in plane.iter_mut().zip(image.as_bytes().chunks(shape.channels)) {
            *byte = pixel[channel];
        }
    }
}

struct Opened<'a> {
    decoder: Box<dyn ImageDecoder + 'a>,
    orientation: Orientation,
    /// Once upright.
    shape: Shape,
}

fn read_file(path: &Path) -> Result<Vec<u8>, InputError> {
    read_bytes(path, MAX_FILE_BYTES, SCALE_DOWN)
}

fn open<'a>(path: &Path, bytes: &'a [u8]) -> Result<Opened<'a>, InputError> {
    let refuse = |error| undecodable(path, &error);
    let format = image::guess_format(bytes).map_err(refuse)?;
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(refuse)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        let cause = format!("it has {width} x {height} pixels; the limit is {MAX_PIXELS}");
        return Err(InputError::new(path, cause, SCALE_DOWN));
    }
    let orientation = decoder.orientation().map_err(refuse)?;
    let lies_on_its_side = orientation.to_exif() > Orientation::FlipVertical.to_exif();
    let (width, height) = if lies_on_its_side { (height, width) } else { (width, height) };
    let channels = if decoder.color_type().has_color() { 3 } else { 1 };
    let shape = Shape { channels, height: height as usize, width: width as usize };
    Ok(Opened { decoder: Box::new(decoder), orientation, shape })
}

fn undecodable(path: &Path, error: &ImageError) -> InputError {
    let ImageError::Unsupported(_) = error else { return corrupt(path, error) };
    let cause = format!("it is not a PNG, JPEG or PNM image that can be read: {error}");
    InputError::new(path, cause, "convert or remove it")
}

fn corrupt(path: &Path, error: impl ToString) -> InputError {
    let cause = format!("the image is cut short or corrupt: {}", error.to_string().trim());
    InputError::new(path, cause, "replace or remove it")
}
