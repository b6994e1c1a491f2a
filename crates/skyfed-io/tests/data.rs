//! The embedded digits, and IDX files as users have them.

use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};
use rand::RngExt;
use skyfed_core::{Dataset, Samples, Seed};
use skyfed_io::InputError;
use skyfed_io::data::{IdxSet, digits, load_idx};
use tempfile::TempDir;

const TRAIN_IMAGES: &str = "train-images-idx3-ubyte";
const TRAIN_LABELS: &str = "train-labels-idx1-ubyte";
const TEST_IMAGES: &str = "t10k-images-idx3-ubyte";
const TEST_LABELS: &str = "t10k-labels-idx1-ubyte";

fn class_counts(samples: &Samples) -> Vec<usize> {
    (0..10).map(|class| samples.labels.iter().filter(|&&label| label == class).count()).collect()
}

fn brightness(samples: &Samples) -> u64 {
    samples.pixels.iter().copied().map(u64::from).sum()
}

fn idx(sizes: &[u32], values: &[u8]) -> Vec<u8> {
    let header = [0x0800 + sizes.len() as u32].into_iter().chain(sizes.iter().copied());
    header.flat_map(u32::to_be_bytes).chain(values.iter().copied()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A tiny data set whose files are where `place` puts each name.
fn folder_with(place: fn(&str) -> String) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        (TRAIN_IMAGES, idx(&[2, 1, 3], &[1, 2, 3, 4, 5, 255])),
        (TRAIN_LABELS, idx(&[2], &[9, 0])),
        (TEST_IMAGES, idx(&[1, 1, 3], &[7, 8, 9])),
        (TEST_LABELS, idx(&[1], &[4])),
    ] {
        let path = folder.path().join(place(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, if place(name).ends_with(".gz") { gzip(&bytes) } else { bytes }).unwrap();
    }
    folder
}

fn load(folder: &Path) -> Result<Dataset, InputError> {
    load_idx(IdxSet::FashionMnist, Some(folder), &|url| panic!("asked for {url}"))
}

/// The expected numbers come from NumPy, on the same file.
#[test]
fn every_fifth_digit_of_a_class_is_test_data() {
    let Dataset { classes, white, train, test } = digits();
    assert_eq!((classes, white, train.shape.size()), (10, 16, 64));
    assert_eq!(class_counts(&train), [143, 146, 142, 147, 145, 146, 145, 144, 140, 144]);
    assert_eq!(class_counts(&test), [35, 36, 35, 36, 36, 36, 36, 35, 34, 36]);
    assert_eq!((brightness(&train), brightness(&test)), (450_566, 111_152));
    assert_eq!(train.image(0)[..8], [0, 0, 5, 13, 9, 1, 0, 0]);
}

/// The sums of pixels come from NumPy, on the same files.
#[test]
#[ignore = "needs Debian's dataset-fashion-mnist"]
fn fashion_mnist_is_found_where_debian_puts_it() {
    let data = load_idx(IdxSet::FashionMnist, None, &|url| panic!("asked for {url}")).unwrap();
    assert_eq!((data.train.shape.height, data.train.shape.width), (28, 28));
    assert_eq!(
        (class_counts(&data.train), class_counts(&data.test)),
        (vec![6000; 10], vec![1000; 10])
    );
    assert_eq!((brightness(&data.train), brightness(&data.test)), (3_431_114_169, 573_469_082));
}

#[test]
fn the_usual_layouts_give_the_same_data() {
    let layouts: [fn(&str) -> String; 6] = [
        str::to_owned,
        |name| format!("{name}.gz"),
        |name| format!("FashionMNIST/raw/{name}.gz"),
        |name| format!("raw/{name}"),
        |name| name.replace("-idx", ".idx"),
        |name| format!("{name}/{name}"),
    ];
    for layout in layouts {
        let Dataset { classes, white, train, test } = load(folder_with(layout).path()).unwrap();
        assert_eq!((classes, white, train.shape.height, train.shape.width), (10, 255, 1, 3));
        assert_eq!((train.pixels, train.labels), (vec![1, 2, 3, 4, 5, 255], vec![9, 0]));
        assert_eq!((test.pixels, test.labels), (vec![7, 8, 9], vec![4]));
    }
}

#[test]
fn a_given_folder_is_never_replaced_by_another_source() {
    let other_set = folder_with(|name| format!("MNIST/raw/{name}"));
    assert_eq!(load(other_set.path()).unwrap_err().cause, format!("it has no {TRAIN_IMAGES}"));
    assert!(load_idx(IdxSet::Mnist, Some(other_set.path()), &|url| panic!("{url}")).is_ok());

    let partial = folder_with(str::to_owned);
    fs::remove_file(partial.path().join(TEST_LABELS)).unwrap();
    assert_eq!(load(partial.path()).unwrap_err().cause, format!("it has no {TEST_LABELS}"));
    for not_a_folder in ["absent", TRAIN_IMAGES].map(|name| partial.path().join(name)) {
        assert!(load(&not_a_folder).unwrap_err().cause.contains("as a folder"));
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    for (name, bytes, cause) in [
        (TRAIN_IMAGES, idx(&[2], &[9, 0]), "starts with 0x00000801, not 0x00000803"),
        (TRAIN_LABELS, gzip(&idx(&[2], &[9, 0])), "not an IDX file of labels"),
        (TRAIN_IMAGES, Vec::new(), "cut short"),
        (TRAIN_IMAGES, idx(&[2, 1, 3], &[0; 5]), "5 of 6 values"),
        (TRAIN_IMAGES, idx(&[2, 1, 3], &[0; 7]), "more than the 6 values"),
        (TRAIN_IMAGES, idx(&[u32::MAX; 3], &[]), "to 2 GiB"),
        (TEST_IMAGES, idx(&[1, 0, 3], &[]), "sizes [1, 0, 3]"),
        (TEST_IMAGES, idx(&[1, 3, 1], &[0; 3]), "3 x 1 pixels, but the training images are 1 x 3"),
        (TEST_LABELS, idx(&[2], &[1, 2]), "2 labels for the 1 images"),
        (TRAIN_LABELS, idx(&[2], &[9, 10]), "sample 2 has the label 10"),
    ] {
        let folder = folder_with(str::to_owned);
        fs::write(folder.path().join(name), bytes).unwrap();
        let error = load(folder.path()).unwrap_err();
        assert!(error.path.ends_with(name) && error.cause.contains(cause), "{error}");
    }
}

#[test]
fn a_damaged_gzip_file_is_never_misread() {
    let folder = folder_with(|name| format!("{name}.gz"));
    let path = folder.path().join(format!("{TRAIN_IMAGES}.gz"));
    let (bytes, clean) = (fs::read(&path).unwrap(), load(folder.path()).unwrap());
    let mut stream = Seed::new(0).stream();
    for offset in 0..bytes.len() {
        fs::write(&path, &bytes[..offset]).unwrap();
        assert_eq!(load(folder.path()).unwrap_err().path, path);

        let mut changed = bytes.clone();
        changed[offset] ^= stream.random_range(1..=u8::MAX);
        fs::write(&path, changed).unwrap();
        assert!(load(folder.path()).ok().is_none_or(|data| data == clean), "{offset}");
    }
}
