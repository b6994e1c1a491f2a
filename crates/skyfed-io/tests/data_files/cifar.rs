use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use flate2::{Compression, write::GzEncoder};
use skyfed_io::data::load_cifar10;
use tempfile::tempdir;

use crate::{Loaded, assert_refused, write};

const BATCH_BYTES: u64 = 30_730_000;

fn load(path: &Path) -> Loaded {
    load_cifar10(Some(path), &|url| panic!("asked for {url}"))
}

/// Zeros after its first bytes.
fn batch(path: &Path, start: &[u8], length: u64) {
    write(path, start);
    File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

/// The first record of batch N has the label N, and starts with the pixel 10 N. The test batch is 6.
fn release(folder: &Path) {
    for number in 1..=6 {
        let name = if number == 6 { "test_batch".into() } else { format!("data_batch_{number}") };
        batch(&folder.join(name + ".bin"), &[number, 10 * number], BATCH_BYTES);
    }
}

#[test]
fn the_folder_its_parent_and_the_archive_give_the_same_data() {
    let (parent, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let folder = parent.path().join("cifar-10-batches-bin");
    release(&folder);
    let (data, legend) = load(&folder).unwrap();
    assert_eq!((data.train.len(), data.test.len(), &*legend.classes[9]), (50_000, 10_000, "truck"));
    assert_eq!((data.train.labels[40_000], data.train.image(40_000)[0]), (5, 50));
    assert_eq!((data.test.labels[0], data.test.image(0)[0]), (6, 60));
    assert!(load(parent.path()).unwrap().0 == data);

    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    tar.sparse(false);
    tar.append_dir_all("cifar-10-batches-bin", &folder).unwrap();
    let bytes = tar.into_inner().unwrap().finish().unwrap();
    let archive = elsewhere.path().join("cifar-10-binary.tar.gz");
    File::create(&archive).unwrap().write_all(&bytes).unwrap();
    assert!(load(elsewhere.path()).unwrap().0 == data);
    write(&archive, &bytes[..bytes.len() / 10]);
    assert_refused(load(&archive), "cifar-10-binary.tar.gz");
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
