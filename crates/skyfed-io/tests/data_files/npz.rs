use std::io::{Cursor, Write};

use skyfed_core::Shape;
use tempfile::tempdir;
use zip::write::SimpleFileOptions;

use crate::{Loaded, assert_refused, load, write};

/// NumPy's format 1.0. A shape that ends in F is in Fortran order.
fn npy(kind: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let (shape, fortran) = shape.strip_suffix('F').map_or((shape, "False"), |it| (it, "True"));
    let header =
        format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': ({shape},)}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
        .concat()
}

fn floats(shape: &str, values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    npy("<f4", shape, &values.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>())
}

fn archive(arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (key, array) in arrays {
        zip.start_file(format!("{key}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(array).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn load_bytes(bytes: &[u8]) -> Loaded {
    let home = tempdir().unwrap();
    write(&home.path().join("mine.npz"), bytes);
    load(&home.path().join("mine.npz"))
}

/// Two images of 3 channels, 2 rows and 4 columns, walked with the last of these axes fastest.
fn pixels(axes: [usize; 4]) -> Vec<u8> {
    let (sizes, steps) = ([2, 3, 2, 4], [24, 8, 4, 1]);
    let deeper = |starts: Vec<u8>, axis: usize| {
        let along = |start| (0..sizes[axis]).map(move |at| start + at * steps[axis]);
        starts.into_iter().flat_map(along).collect()
    };
    axes.into_iter().fold(vec![0], deeper)
}

#[test]
fn every_order_and_type_gives_the_same_images() {
    let (first, labels) = (pixels([0, 1, 2, 3]), npy("|u1", "2, 1", &[0, 1]));
    let big_endian: Vec<u8> = first.iter().flat_map(|&byte| [0, byte]).collect();
    for images in [
        npy("|u1", "2, 3, 2, 4", &first),
        npy("|u1", "2, 2, 4, 3", &pixels([0, 2, 3, 1])),
        npy("|u1", "2, 2, 4, 3F", &pixels([1, 3, 2, 0])),
        npy(">i2", "2, 3, 2, 4", &big_endian),
        floats("2, 3, 2, 4", first.iter().map(|&byte| f32::from(byte) / 255.0)),
    ] {
        let keys = ["train_images", "train_labels", "X_test", "ytest"];
        let arrays: Vec<_> = keys.into_iter().zip([&images[..], &labels].repeat(2)).collect();
        let (data, _) = load_bytes(&archive(&arrays)).unwrap();
        assert_eq!(data.train.shape, Shape { channels: 3, height: 2, width: 4 });
        assert_eq!(
            (data.train.pixels, data.train.labels, data.white),
            (first.clone(), vec![0, 1], 47)
        );
    }
}

#[test]
fn labels_may_be_text_one_hot_or_places_in_a_list_of_names() {
    let samples = floats("4, 1", [1.0, 2.0, 3.0, 4.0]);
    let (owners, names) = (npy("|u1", "4", &[7, 7, 7, 7]), npy("|S3", "2", b"busvan"));
    for labels in [
        npy("|S3", "4", b"vanvanbusbus"),
        floats("4", [1.0, 1.0, 0.0, 0.0]),
        npy("|b1", "4, 2F", &[0, 0, 1, 1, 1, 1, 0, 0]),
    ] {
        let arrays = [("x", &samples[..]), ("y", &labels), ("owner", &owners), ("classes", &names)];
        let (data, legend) = load_bytes(&archive(&arrays)).unwrap();
        assert_eq!((legend.classes.join(" "), data.train.labels), ("bus van".into(), vec![1, 0]));
        assert_eq!(legend.owners.unwrap().names, ["7"]);
    }
}

#[test]
fn a_bad_array_is_named_with_its_cause() {
    let labels = npy("|u1", "2", &[0, 1]);
    for (samples, words) in [
        (npy("|u1", "3", &[0; 3]), "y has 2 rows, and x 3"),
        (npy("|u1", "2, 999999999999", &[0; 3]), "x is cut short"),
        (npy("|u1", "2, 2", &[0; 3]), "x is damaged"),
        (npy("|u1", "2, 0", &[]), "x is empty"),
        (npy("|O", "2", &[0; 16]), "x holds Python objects"),
        (npy("|u1", "2, 3, 1, 3", &[0; 18]), "x has the shape [2, 3, 1, 3]: either end"),
        (floats("2", [0.0, f32::NAN]), "x holds NaN at index 1"),
    ] {
        let bytes = archive(&[("x", &samples), ("y", &labels)]);
        assert_refused(load_bytes(&bytes), &format!("mine.npz: {words}"));
    }
    assert_refused(
        load_bytes(&archive(&[("x", &labels), ("z", &labels)])),
        "no labels for x among x, z",
    );
}

#[test]
fn a_damaged_archive_is_never_misread() {
    let bytes =
        archive(&[("x", &npy("|u1", "4", &[5, 6, 7, 8])), ("y", &npy("|u1", "4", &[0, 0, 1, 1]))]);
    let clean = load_bytes(&bytes).unwrap();
    for offset in 0..bytes.len() {
        assert_refused(load_bytes(&bytes[..offset]), "mine.npz");
        let mut changed = bytes.clone();
        changed[offset] ^= 0x11;
        assert!(load_bytes(&changed).ok().is_none_or(|data| data == clean), "{offset}");
    }
}

#[test]
fn long_ids_stay_apart() {
    let ids = [0, 0, 1, 1].map(|owner| (1i64 << 60 | owner).to_le_bytes()).concat();
    let labels = npy("|u1", "4", &[0, 1, 0, 1]);
    for kind in ["<i8", "<u8"] {
        let arrays = [("x", &labels[..]), ("y", &labels), ("owner", &npy(kind, "4", &ids))];
        let owners = load_bytes(&archive(&arrays)).unwrap().1.owners.unwrap();
        assert_eq!(owners.names, ["1152921504606846976", "1152921504606846977"]);
    }
}

#[test]
fn a_whole_set_beside_its_splits_is_refused() {
    let array = npy("|u1", "2", &[0, 1]);
    let arrays = ["x", "y", "x_train", "y_train", "x_test", "y_test"].map(|key| (key, &array[..]));
    assert_refused(load_bytes(&archive(&arrays)), "x_train may repeat the samples");
}

#[test]
fn a_test_split_on_another_scale_and_unused_names_are_pointed_out() {
    let images =
        |white: f32| floats("2, 32, 32", (0..2048).map(|at| (at % 256) as f32 * white / 255.0));
    let (labels, names) = (npy("|u1", "2", &[1, 2]), npy("|S3", "2", b"busvan"));
    for (train, test, expected) in [(1.0, 1.0, 1), (1.0, 255.0, 2), (255.0, 1.0, 2)] {
        let keys = ["x_train", "y_train", "x_test", "y_test", "classes"];
        let (train, test) = (images(train), images(test));
        let arrays: Vec<_> =
            keys.into_iter().zip([&train[..], &labels, &test, &labels, &names]).collect();
        let notes = load_bytes(&archive(&arrays)).unwrap().1.notes;
        assert!(notes.len() == expected && notes[0].contains("names are unused"), "{notes:?}");
    }
}
