//! The IDX files of MNIST: a magic number, big-endian sizes, then one byte per value.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use skyfed_core::{Dataset, Samples, Shape};

use crate::input::{self, InputError};

const CLASSES: u8 = 10;
const MAX_VALUES: usize = 1 << 31;
const FETCH_AGAIN: &str = "replace it with a fresh copy";
const ONE_SET: &str = "take all four files from one data set";

/// Reads the training images and labels, and the test images and labels, in that order.
pub(super) fn read_dataset(files: &[PathBuf; 4]) -> Result<Dataset, InputError> {
    let [train_images, train_labels, test_images, test_labels] = files;
    let (train, test) = rayon::join(
        || read_split(train_images, train_labels),
        || read_split(test_images, test_labels),
    );
    let (train, test) = (train?, test?);
    if train.shape != test.shape {
        let cause = format!(
            "its images are {} x {} pixels, but the training images are {} x {}",
            test.shape.height, test.shape.width, train.shape.height, train.shape.width
        );
        return Err(InputError::new(test_images, cause, ONE_SET));
    }
    Ok(Dataset { classes: CLASSES.into(), white: u8::MAX, train, test })
}

fn read_split(images_path: &Path, labels_path: &Path) -> Result<Samples, InputError> {
    let ([label_count], labels) = read_array(labels_path, "labels")?;
    if let Some(row) = labels.iter().position(|&label| label >= CLASSES) {
        let cause = format!("sample {} has the label {}", row + 1, labels[row]);
        let remedy = format!("use a data set with labels from 0 to {}", CLASSES - 1);
        return Err(InputError::new(labels_path, cause, remedy));
    }
    let ([image_count, height, width], pixels) = read_array(images_path, "images")?;
    if image_count != label_count {
        let images = images_path.display();
        let cause = format!("it has {label_count} labels for the {image_count} images of {images}");
        return Err(InputError::new(labels_path, cause, ONE_SET));
    }
    let labels = labels.into_iter().map(u16::from).collect();
    Ok(Samples { shape: Shape { channels: 1, height, width }, pixels, labels })
}

fn read_array<const RANK: usize>(
    path: &Path,
    content: &str,
) -> Result<([usize; RANK], Vec<u8>), InputError> {
    let damaged = |cause: String| InputError::new(path, cause, FETCH_AGAIN);
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it is cut short".to_owned()),
        _ => InputError::unreadable(path, &error),
    };
    let mut file = input::open(path)?;

    let magic = read_u32(&mut file).map_err(unreadable)?;
    let expected = 0x0800 + RANK as u32;
    if magic != expected {
        let cause = format!(
            "it is not an IDX file of {content}: it starts with {magic:#010x}, not {expected:#010x}"
        );
        let remedy =
            "check that it is the right file, with a name that ends in .gz if it is gzipped";
        return Err(InputError::new(path, cause, remedy));
    }
    let mut sizes = [0; RANK];
    for size in &mut sizes {
        *size = read_u32(&mut file).map_err(unreadable)? as usize;
    }
    let count = sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    if !(1..=MAX_VALUES).contains(&count) {
        let limit_gib = MAX_VALUES >> 30;
        return Err(damaged(format!(
            "its header gives the sizes {sizes:?}, but a file holds from 1 byte to {limit_gib} GiB"
        )));
    }

    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| {
        let cause = format!("its {count} bytes do not fit in memory");
        InputError::new(path, cause, "free some memory, or use a smaller data set")
    })?;
    let found = file.by_ref().take(count as u64).read_to_end(&mut values).map_err(unreadable)?;
    if found < count {
        return Err(damaged(format!("it is cut short: {found} of {count} values are there")));
    }
    // Reading to the very end also makes gzip check its checksum.
    if !file.fill_buf().map_err(unreadable)?.is_empty() {
        return Err(damaged(format!(
            "it holds more than the {count} values that its header gives"
        )));
    }
    Ok((sizes, values))
}

fn read_u32(file: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes))
}
