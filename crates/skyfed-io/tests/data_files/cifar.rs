use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use skyfed_io::data::load_cifar10;
use tempfile::tempdir;

use crate::{Loaded, assert_refused, write};

const BATCH_BYTES: u64 = 30_730_000;

fn load(path: &Path) -> Loaded {
    load_cifar10(Some(path), &|url| panic!("asked for {url}"))
}

/// Zeros between its first bytes and its last.
fn batch(path: &Path, start: &[u8], length: u64) {
    write(path, start);
    let mut file = File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(length - 1)).and_then(|_| file.write_all(&[1])).unwrap();
}

/// The first record of batch N has the label N, and starts with the pixel 10 N. The test batch is 6.
fn release(folder: &Path) {
    for number in 1..=6 {
        let name = if number == 6 { "test_batch".into() } else { format!("data_batch_{number}") };
        batch(&folder.join(name + ".bin"), &[number, 10 * number], BATCH_BYTES);
    }
}

#[test]
fn the_folder_and_its_parent_give_the_same_data() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("cifar-10-batches-bin");
    release(&folder);
    let (data, legend) = load(&folder).unwrap();
    assert_eq!((data.train.len(), data.test.len(), &*legend.classes[9]), (50_000, 10_000, "truck"));
    assert_eq!((data.train.labels[40_000], data.train.image(40_000)[0]), (5, 50));
    assert_eq!((data.test.labels[0], data.test.image(0)[0]), (6, 60));
    assert!(load(parent.path()).unwrap().0 == data);

    File::create(folder.join("data_batch_2.bin")).unwrap().set_len(BATCH_BYTES).unwrap();
    assert_refused(load(&folder), "data_batch_2.bin: it ends in zeros");
}

#[test]
fn a_bad_batch_is_named_with_its_cause() {
    let home = tempdir().unwrap();
    assert_refused(load(home.path()), "it has no data_batch_1.bin");
    fs::create_dir(home.path().join("cifar-10-batches-py")).unwrap();
    assert_refused(load(home.path()), "the Python release");
    for (label, length, words) in [
        (0, 3073, "data_batch_1.bin: it is cut short: 3073 of 30730000"),
        (0, BATCH_BYTES + 1, "data_batch_1.bin: it holds more"),
        (10, BATCH_BYTES, "data_batch_1.bin: record 1 has the label 10"),
        (0, BATCH_BYTES, "data_batch_2.bin: cannot read it"),
    ] {
        batch(&home.path().join("data_batch_1.bin"), &[label], length);
        assert_refused(load(home.path()), words);
    }
}
