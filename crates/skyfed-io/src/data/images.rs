//! Decoding image files into planes of bytes.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use rayon::prelude::*;
use skyfed_core::Shape;

use crate::InputError;

/// For images of mixed sizes, unless the user gives another.
pub(super) const USUAL_SIDE: usize = 32;
const MAX_PIXELS: u64 = 150_000_000;
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_SET_BYTES: u64 = 4 << 30;

/// Works on all threads. The results, and the error if there are several, do not depend on them.
pub(super) fn in_order<T: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, InputError>>,
) -> Result<Vec<T>, InputError> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// The shape that all of these take: grey only if all are, and their own size if they share one.
pub(super) fn common_shape(files: &[&PathBuf], side: Option<usize>) -> Result<Shape, InputError> {
    let shapes = in_order(files.par_iter().map(|file| Ok(open(file)?.shape)))?;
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

/// The image, turned upright as its Exif tag says.
pub(super) fn decode(path: &Path) -> Result<DynamicImage, InputError> {
    let Opened { decoder, orientation, .. } = open(path)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| corrupt(path, &error))?;
    image.apply_orientation(orientation);
    Ok(image)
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

struct Opened {
    decoder: Box<dyn ImageDecoder>,
    orientation: Orientation,
    /// Once upright.
    shape: Shape,
}

fn open(path: &Path) -> Result<Opened, InputError> {
    let unreadable = |error| InputError::unreadable(path, &error);
    let too_large = |cause| Err(InputError::new(path, cause, "scale it down, or remove it"));
    if path.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
        return too_large(format!("it is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    if is_cut_jpeg(&bytes) {
        return Err(InputError::new(path, "the image is cut short", "replace or remove it"));
    }
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(unreadable)?;
    let mut decoder = reader.into_decoder().map_err(|error| corrupt(path, &error))?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return too_large(format!("it has {width} x {height} pixels; the limit is {MAX_PIXELS}"));
    }
    let orientation = decoder.orientation().map_err(|error| corrupt(path, &error))?;
    let lies_on_its_side = orientation.to_exif() > Orientation::FlipVertical.to_exif();
    let (width, height) = if lies_on_its_side { (height, width) } else { (width, height) };
    let channels = if decoder.color_type().has_color() { 3 } else { 1 };
    let shape = Shape { channels, height: height as usize, width: width as usize };
    Ok(Opened { decoder: Box::new(decoder), orientation, shape })
}

fn corrupt(path: &Path, error: &ImageError) -> InputError {
    match error {
        ImageError::Unsupported(_) => InputError::new(
            path,
            format!("it is not a PNG, JPEG or PNM image that can be read: {error}"),
            "convert or remove it",
        ),
        _ => {
            InputError::new(path, format!("the image is corrupt: {error}"), "replace or remove it")
        }
    }
}

/// The decoder would fill in the missing part of a JPEG without a word.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    // A segment before the scan may hold a thumbnail, with an end marker of its own.
    while let [0xff, marker, high, low, ..] = *rest
        && !matches!(marker, START_OF_SCAN | 0xff)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, b"\xff\xd9").is_none()
}
