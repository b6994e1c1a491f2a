//! Reading text and replacing files.

use std::fs::{self, File};

use skyfed_io::{read_text, write_atomically};

#[test]
fn text_loses_its_byte_order_mark_and_must_be_small_utf8() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scenario.toml");
    assert_eq!(read_text(&path).unwrap_err().remedy, "check the path");

    fs::write(&path, "\u{feff}name = \"Köln\"\r\n").unwrap();
    assert_eq!(read_text(&path).unwrap(), "name = \"Köln\"\r\n");

    fs::write(&path, b"seed = 1\n\nname = \"K\xf6ln\"\n").unwrap();
    let error = read_text(&path).unwrap_err();
    assert_eq!((error.line, error.cause.as_str()), (Some(3), "it is not UTF-8 text"));

    File::create(&path).unwrap().set_len((16 << 20) + 1).unwrap();
    assert!(read_text(&path).unwrap_err().cause.contains("16 MiB"));
}

#[test]
fn an_atomic_write_leaves_one_ordinary_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result");
    fs::write(&path, "old and longer").unwrap();
    let ordinary = fs::metadata(&path).unwrap().permissions();
    write_atomically(&path, "new").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(fs::metadata(&path).unwrap().permissions(), ordinary);

    let blocked = folder.path().join("folder");
    fs::create_dir(&blocked).unwrap();
    assert_eq!(write_atomically(&blocked, "new").unwrap_err().path, blocked);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
