//! CIFAR-10, KITTI and the user's own data and weights, from files.

mod cifar;
mod folder;
mod kitti;
mod npz;
mod table;
mod weights;

use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage};
use skyfed_core::{Dataset, Samples};
use skyfed_io::InputError;
use skyfed_io::data::{FileOptions, Legend, load_files};

type Loaded = Result<(Dataset, Legend), InputError>;

fn options() -> FileOptions {
    FileOptions {
        image_size: None,
        test_fraction: 0.2,
        label_column: None,
        owner_column: None,
        ignore_columns: Vec::new(),
    }
}

fn load(path: &Path) -> Loaded {
    load_files(path, &options())
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// An image of one colour, in the format that its name gives.
fn paint(path: &Path, [width, height]: [u32; 2], colour: [u8; 3]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    RgbImage::from_pixel(width, height, Rgb(colour)).save(path).unwrap();
}

fn class_counts(samples: &Samples, classes: u16) -> Vec<usize> {
    let count = |class| samples.labels.iter().filter(|&&label| label == class).count();
    (0..classes).map(count).collect()
}

#[track_caller]
fn assert_refused(loaded: Loaded, words: &str) {
    let message = loaded.map(drop).expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
