use std::collections::BTreeSet;
use std::fs::File;

use skyfed_core::Shape;
use skyfed_io::data::{FileOptions, Scale, load_files};
use tempfile::tempdir;

use crate::{Loaded, assert_refused, class_counts, load, options, write};

const CLEAN: &str = "speed,gap,label,owner,split
1.5,30,slow,ann,train
12.125,-20,fast,bo,train
3,10,slow,bo,train
7.5625,99,fast,,test
";

fn load_with(text: impl AsRef<[u8]>, options: &FileOptions) -> Loaded {
    let home = tempdir().unwrap();
    write(&home.path().join("mine.csv"), text);
    load_files(&home.path().join("mine.csv"), options)
}

fn load_text(text: &str) -> Loaded {
    load_with(text, &options())
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((0..rows).map(row)).collect::<Vec<_>>().join("\n")
}

#[test]
fn features_become_ranks_among_the_training_values() {
    let (data, legend) = load_text(CLEAN).unwrap();
    assert_eq!((data.train.shape, data.white), (Shape::flat(2), 255));
    assert_eq!(data.train.pixels, [0, 255, 255, 0, 128, 128]);
    // Halfway between the second and third speed, and past the widest gap.
    assert_eq!(data.test.pixels, [191, 255]);
    assert_eq!(legend.scales, [Scale(vec![1.5, 3.0, 12.125]), Scale(vec![-20.0, 10.0, 30.0])]);
    assert_eq!((legend.classes.join(" "), data.train.labels), ("fast slow".into(), vec![1, 0, 1]));
    assert_eq!(legend.owners.unwrap().of_rows, [0, 1, 1]);
}

#[test]
fn neither_an_outlier_nor_a_common_value_flattens_a_feature() {
    let row = |row: usize| {
        let wild = if row < 5 { 1e12 } else { row as f64 / 1e4 };
        format!("{wild},{},5,{}", u8::from(row < 5), row % 2)
    };
    let (data, _) = load_text(&table("wild,rare,constant,label", 1000, row)).unwrap();
    let levels =
        |at| data.train.pixels.iter().skip(at).step_by(3).copied().collect::<BTreeSet<u8>>();
    assert_eq!((levels(0).len(), levels(1), levels(2)), (256, [0, 255].into(), [128].into()));
}

#[test]
fn the_held_out_split_is_stratified_and_leaves_every_owner_a_sample() {
    let row = |row: usize| format!("{row},{},{}", u8::from(row >= 90), row.min(40));
    let (data, legend) = load_text(&table("x,label,client_id", 100, row)).unwrap();
    assert_eq!(class_counts(&data.test, 2), [18, 2]);
    assert_eq!(legend.owners.unwrap().names.len(), 41);
    assert_eq!(legend.scales[0].0.len(), 80, "held-out values are no part of the scale");
}

#[test]
fn a_given_test_split_is_not_left_in_order_of_class() {
    let row = |row: usize| format!("{row},{},{}", row / 50, ["train", "test"][row % 2]);
    let (data, _) = load_text(&table("x,label,split", 100, row)).unwrap();
    assert!(!data.test.labels.is_sorted());
}

#[test]
fn pixel_columns_make_an_image_and_counters_are_left_out() {
    let row = |row: usize| format!("{row},{row},{row},{}.0,8,16,0,4", row % 2);
    let header = ",Unnamed: 0.1,ID,label,pixel10,pixel11,pixel8,pixel9";
    let (data, legend) = load_text(&table(header, 4, row)).unwrap();
    assert_eq!(data.train.shape, Shape { channels: 1, height: 2, width: 2 });
    assert_eq!((data.train.image(0), data.white), (&[0, 4, 8, 16][..], 16));
    assert_eq!(legend.notes[1], "left out: column 1, Unnamed: 0.1, ID");
}

#[test]
fn a_table_as_people_save_it_gives_the_same_data() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        format!("\u{feff}{}", european.replace('\n', "\r\n")),
        format!("sep=;\nMy drive, in May;;;;\n\n{european};;;;\n"),
        CLEAN.replace(',', "\t").replace('\n', "\r"),
        CLEAN.replace(',', " , ").replace('\n', ",\n").replace('-', "−"),
        CLEAN.replace("1.5", "\"1.5\"").replace("10,slow,bo", "1e1,SLOW,Bo"),
        CLEAN.replace("\n3,", "\nspeed,gap,label,owner,split\n3,"),
        CLEAN.trim_end().to_uppercase(),
    ] {
        let (data, legend) = load_text(&text).expect(&text);
        let (clean, clean_legend) = load_text(CLEAN).unwrap();
        assert_eq!((data, legend.scales), (clean, clean_legend.scales), "{text}");
        assert_eq!(legend.owners.unwrap().of_rows, [0, 1, 1]);
    }
}

#[test]
fn spellings_of_one_name_are_one_class_and_a_slip_is_pointed_out() {
    let labels = ["café bay", "cafe\u{301} bay", "Café\u{a0} bay.", "ｃafé bay", "a", "a", "A"];
    let text = table("x,label", labels.len(), |row| format!("{row},{}", labels[row]));
    let (_, legend) = load_text(&text).unwrap();
    assert_eq!(legend.classes.len(), 3, "{:?}", legend.classes);
    assert_eq!(legend.notes.last().unwrap(), "classes of one sample: A");
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (from, to, words) in [
        ("-20", "", ":3: the value \"\" in the column \"gap\" is missing"),
        ("-20", "20 m", ":3: the value \"20 m\" in the column \"gap\" is not a finite number"),
        ("-20", "inf", ":3: the value \"inf\""),
        ("-20", "\"1,200\"", ":3: the mark in 1,200 could be decimal or set off thousands"),
        ("12.125", "12,125", ":3: the header names 5 columns, and this row has 6"),
        (",fast,,test\n", "", ":5: the header names 5 columns, and this row has 2"),
        ("fast", "NA", ":3: the value \"NA\" in the column \"label\" is missing"),
        ("fast", "<NA>", ":3: the value \"<NA>\" in the column \"label\" is missing"),
        ("ann", "#REF!", ":2: the value \"#REF!\" in the column \"owner\" is missing"),
        ("ann", "", ":2: the value \"\" in the column \"owner\" is missing"),
        ("test\n", "later\n", ":5: the value \"later\" in the column \"split\" is not train"),
        ("test\n", "test\n24,119,Total,bo,train\n", ":6: the last row looks like a summary"),
        ("slow", "0.5", ": the label 0.5 is a fraction"),
        ("gap", "class", ": both \"class\" and \"label\" could be the label column"),
        ("label", "kind", ": no header near the top has a label column"),
    ] {
        for line_end in ["\n", "\r\n"] {
            let text = CLEAN.replacen(from, to, 1).replace('\n', line_end);
            assert_refused(load_text(&text), &format!("mine.csv{words}"));
        }
    }
    assert_refused(load_text("x;label\n900;a\n1.200;b"), ":3: the mark in 1.200");
    assert_refused(load_text("x,label\n1,a\n2,\"b\n3,a"), "unclosed quote");
    assert_refused(load_with(b"x,label\n1,caf\xe9", &options()), ":2: it is not UTF-8");
}

#[test]
fn columns_can_be_named_and_ignored() {
    let text = CLEAN.replace("label", "Road type").replace("owner", "phone");
    let named = FileOptions {
        label_column: Some("road_type".into()),
        owner_column: Some("phone".into()),
        ignore_columns: vec!["gap".into()],
        ..options()
    };
    let (_, legend) = load_with(&text, &named).unwrap();
    assert_eq!(
        (legend.features.join(" "), legend.owners.unwrap().names.len()),
        ("speed".into(), 2)
    );
    assert_refused(load_with(text.replace("phone", "car"), &named), "no column \"phone\"");
}

#[test]
fn a_table_past_the_limit_is_refused_unread() {
    let home = tempdir().unwrap();
    let path = home.path().join("vast.csv");
    File::create(&path).unwrap().set_len(65 << 30).unwrap();
    assert_refused(load(&path), "limit of 64 GiB");
}
