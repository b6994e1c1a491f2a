use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use approx::assert_abs_diff_eq;
use skyfed_core::Samples;
use skyfed_io::data::load_kitti;
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, class_counts, paint, write};

fn object(kind: &str, edges: &str) -> String {
    format!("{kind} 0 0 0 {edges} 1 1 1 0 0 0 0\n")
}

/// Each frame is as red as its number, and holds a car and a tram.
fn ten_frames() -> TempDir {
    let root = tempdir().unwrap();
    let objects = [("Car", "0 0 3 3"), ("DontCare", "-1 -1 -1 -1"), ("Tram", "4.5 2 99 7.9")];
    for frame in 0..10 {
        paint(&root.path().join(format!("training/image_2/{frame}.png")), [12, 8], [frame, 0, 0]);
        let labels = objects.map(|(kind, edges)| object(kind, edges)).concat();
        write(&root.path().join(format!("training/label_2/{frame}.txt")), labels);
    }
    root
}

fn frames(samples: &Samples) -> BTreeSet<u8> {
    (0..samples.len()).map(|row| samples.image(row)[0]).collect()
}

#[test]
fn no_frame_is_in_both_splits() {
    let root = ten_frames();
    let (data, _) = load_kitti(root.path(), Some(4), 0.3).unwrap();
    assert_eq!(class_counts(&data.test, 8), [3, 0, 0, 0, 0, 0, 3, 0]);
    assert_eq!((frames(&data.train).len(), frames(&data.test).len()), (7, 3));
    assert!(frames(&data.train).is_disjoint(&frames(&data.test)));

    write(&root.path().join("ImageSets/train.txt"), "1\n2\n");
    write(&root.path().join("ImageSets/val.txt"), "7\n");
    let (data, legend) = load_kitti(&root.path().join("training"), None, 0.3).unwrap();
    assert_eq!(legend.notes[1], "images left out, unlabelled or unlisted: 7");
    assert_eq!((frames(&data.train), frames(&data.test)), ([1, 2].into(), [7].into()));
    write(&root.path().join("ImageSets/val.txt"), "2\n");
    assert_refused(load_kitti(root.path(), None, 0.3), "val.txt: frame 2 is listed twice");
}

#[test]
fn a_bad_label_is_named_with_its_line() {
    let root = ten_frames();
    for (text, words) in [
        ("\nCar 0 0 0 1 1".into(), "3.txt:2: the line has 6 of 15 fields"),
        (object("Bus", "0 0 3 3"), "3.txt:1: \"Bus\" is not a class"),
        (object("Car", "0 nan 3 3"), "3.txt:1: the box has the edge \"nan\""),
        (object("Car", "50 0 60 3"), "holds none of the image"),
        (object("Car", "5 0 2 3"), "holds none of the image"),
    ] {
        write(&root.path().join("training/label_2/3.txt"), text);
        assert_refused(load_kitti(root.path(), None, 0.2), words);
    }
}

/// Expected values are from cropping and resizing with Pillow.
#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn the_sample_frames_match_independent_crops() {
    let data = std::env::var_os("SKYFED_TEST_DATA").unwrap();
    let (archive, root) = (Path::new(&data).join("kitti/kitti-75.tar.gz"), tempdir().unwrap());
    let tar = Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(root.path()).status();
    assert!(tar.unwrap().success());
    let (data, _) = load_kitti(root.path(), None, 0.2).unwrap();
    assert_eq!(class_counts(&data.train, 8), [147, 14, 7, 23, 0, 7, 4, 2]);
    assert_eq!(class_counts(&data.test, 8), [62, 11, 3, 13, 5, 7, 5, 1]);
    for (channel, expected) in [75.68, 78.36, 82.55].into_iter().enumerate() {
        let planes = data.train.pixels.chunks(32 * 32).skip(channel).step_by(3);
        let sum: f64 = planes.flatten().copied().map(f64::from).sum();
        assert_abs_diff_eq!(sum / (1024 * data.train.len()) as f64, expected, epsilon = 0.2);
    }
}
