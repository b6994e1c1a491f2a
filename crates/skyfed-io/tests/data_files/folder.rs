use std::fs;

use image::{GrayImage, Luma, RgbImage, RgbaImage};
use skyfed_core::Shape;
use skyfed_io::data::{FileOptions, load_files};
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, class_counts, load, options, paint, write};

fn folder_of(files: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    for (file, red) in files.iter().zip(0..) {
        paint(&root.path().join(file), [3, 2], [red, 100, 200]);
    }
    root
}

#[test]
fn given_splits_are_kept_and_stray_files_are_passed_over() {
    let files = ["Train/cat/a.PNG", "Train/ant/deep/b.ppm", "test/Cat/c.png", "val/ant/d.png"];
    let root = folder_of(&files);
    for stray in [".DS_Store", "Train/cat/Thumbs.db", "Train/cat/._a.png", "Train/cat/notes.txt"] {
        write(&root.path().join(stray), "no image");
    }
    fs::create_dir(root.path().join("Train/emu")).unwrap();
    let (data, legend) = load(root.path()).unwrap();
    assert_eq!(legend.classes, ["ant", "cat"]);
    assert_eq!((&data.train.labels[..], &data.test.labels[..]), (&[0, 1][..], &[1][..]));
    assert_eq!(data.train.shape, Shape { channels: 3, height: 2, width: 3 });
    assert_eq!(data.test.pixels, [[2; 6], [100; 6], [200; 6]].concat());
    assert_eq!(
        legend.notes[..2],
        ["left out: Train/cat/notes.txt, Train/emu", "validation samples left out: 1"]
    );
}

#[test]
fn a_train_beside_a_car_is_a_class() {
    let root = folder_of(&["train/a.png", "train/b.png", "car/a.png", "car/b.png", "car/c.png"]);
    let (data, legend) = load(root.path()).unwrap();
    assert_eq!(legend.classes, ["car", "train"]);
    assert_eq!(
        (class_counts(&data.train, 2), class_counts(&data.test, 2)),
        (vec![2, 1], vec![1, 1])
    );
}

#[test]
fn images_take_one_size_and_are_grey_only_if_all_are() {
    let root = tempdir().unwrap();
    for (class, side) in [("2", 4), ("10", 6)] {
        fs::create_dir(root.path().join(class)).unwrap();
        for name in ["a.png", "b.png"] {
            let image = GrayImage::from_pixel(side, side, Luma([70]));
            image.save(root.path().join(class).join(name)).unwrap();
        }
    }
    let (data, legend) = load(root.path()).unwrap();
    assert_eq!(legend.classes, ["2", "10"]);
    assert_eq!(data.train.image(0), [70; 32 * 32]);
    paint(&root.path().join("2/c.jpg"), [9, 5], [200, 0, 0]);
    let (data, _) =
        load_files(root.path(), &FileOptions { image_size: Some(2), ..options() }).unwrap();
    assert_eq!(data.train.image(0), [70; 3 * 2 * 2]);
}

#[test]
fn a_bad_image_is_named_with_its_cause() {
    let whole = |name: &str| {
        let home = tempdir().unwrap();
        let noise = RgbImage::from_fn(32, 32, |x, y| [(x * y * 37) as u8, x as u8, 0].into());
        noise.save(home.path().join(name)).unwrap();
        fs::read(home.path().join(name)).unwrap()
    };
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() * 9 / 10].to_vec();
    for (name, bytes, words) in [
        ("x.png", cut(whole("x.png")), "x.png: the image is cut short or corrupt"),
        ("x.jpg", cut(whole("x.jpg")), "x.jpg: the image is cut short"),
        (
            "x.jpg",
            [cut(whole("x.jpg")), b"\xff\xd9".into()].concat(),
            "x.jpg: the image is cut short",
        ),
        ("x.png", Vec::new(), "x.png: it is not a PNG, JPEG or PNM"),
        ("x.gif", b"GIF89a".to_vec(), "x.gif: it is not a PNG, JPEG or PNM"),
        ("x.pgm", b"P5 20000 20000 255 ".to_vec(), "x.pgm: it has 20000 x 20000 pixels"),
    ] {
        let root = folder_of(&["a/1.png", "a/2.png", "b/1.png"]);
        write(&root.path().join("b").join(name), bytes);
        assert_refused(load(root.path()), words);
    }
}

#[test]
fn a_folder_that_cannot_be_learnt_from_is_refused() {
    for (files, words) in [
        (&["1.png"][..], "no sub-folder with images"),
        (&["train/a/1.png", "test/1.png"], "test: it has no sub-folder with images"),
        (&["all/a/1.png", "all/b/1.png"], "and it has 1: all"),
        (&["train/a/1.png", "test/b/1.png"], "\"b\" is only in the test data"),
        (&["seg_train/a/1.png", "seg_test/a/1.png"], "seg_test, seg_train look like splits"),
        (&["val/a/1.png", "test/a/1.png"], "test, val look like splits"),
        (&["a/1.png", "b/1.png"], "2 training and 0 test samples"),
    ] {
        assert_refused(load(folder_of(files).path()), words);
    }
    let root = folder_of(&["a/1.png", "a/2.png", "b/1.png"]);
    let vast = FileOptions { image_size: Some(30_000), ..options() };
    assert_refused(load_files(root.path(), &vast), "pass the limit of 4 GiB");
}

#[test]
fn a_table_of_paths_reads_the_same_images() {
    let root = folder_of(&["train/a/1.png", "train/b/1.png", "test/b/2.png"]);
    let expected = load(root.path()).unwrap().0;
    let table = root.path().join("list.csv");
    let text = "Width,ClassId,Path,Split\n3,a,train/a/1.png,train\n3,b,train\\b\\1.png,train\n\
                3,b,test/b/2.png,test\n";
    write(&table, text);
    assert_eq!(load(&table).unwrap().0, expected);
    write(&table, text.replace("2.png", "3.png"));
    assert_refused(load(&table), "list.csv:4: the value \"test/b/3.png\"");
}

#[test]
fn ink_on_a_transparent_ground_shows() {
    let root = folder_of(&["train/a/1.png", "train/b/1.png", "test/b/1.png"]);
    let black_stroke = RgbaImage::from_fn(3, 2, |x, _| [0, 0, 0, u8::from(x == 1) * 255].into());
    black_stroke.save(root.path().join("test/b/1.png")).unwrap();
    assert_eq!(load(root.path()).unwrap().0.test.pixels, [128, 0, 128].repeat(6));
}

#[test]
fn padding_in_a_jpeg_changes_nothing() {
    let root = folder_of(&["train/a/1.png", "train/b/1.png", "test/b/1.jpg"]);
    let (path, clean) = (root.path().join("test/b/1.jpg"), load(root.path()).unwrap().0);
    let close = clean.test.pixels.iter().zip([[2; 6], [100; 6], [200; 6]].concat());
    assert!(close.into_iter().all(|(found, painted)| found.abs_diff(painted) <= 3));
    let bytes = fs::read(&path).unwrap();
    // The first segment ends at byte 20.
    write(&path, [&bytes[..20], &[0; 9], &bytes[20..], b"a phone's trailer"].concat());
    assert_eq!(load(root.path()).unwrap().0, clean);
}

#[test]
fn a_file_of_another_kind_is_not_taken_for_a_table() {
    let home = tempdir().unwrap();
    for (name, words) in [("signs.tar.gz", "a .tar file is not"), ("1.JPG", "a .jpg file is not")] {
        write(&home.path().join(name), [0]);
        assert_refused(load(&home.path().join(name)), words);
    }
}
