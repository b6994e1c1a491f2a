//! Files past a limit are refused without being held in memory.

use std::fs::File;

use crate::{assert_refused, gzip, read, read_named, read_path, with_file};

#[test]
fn endless_nesting_lines_and_ids_are_refused() {
    assert_refused(read(format!("<fcd-export>{}", "<a>".repeat(100))), Some(1), "64 levels");
    let long = "a".repeat(34 << 20);
    for (start, line) in
        [("<fcd-export><!--", Some(1)), ("id,t,x,y\na,0,0,0\n\"", None), ("$node_(0) ", None)]
    {
        assert_refused(read(format!("{start}{long}")), line, "limit of 32 MiB");
    }
    assert_refused(read(format!("id,t,x,y\n{},0,0,0\n", &long[..300])), Some(2), "256 bytes");
}

#[test]
fn a_file_that_unpacks_out_of_all_proportion_is_refused() {
    let comments = gzip(&format!("<!--{}-->", " ".repeat(1 << 20)));
    let bomb = [gzip("<fcd-export>"), comments.repeat(2000)].concat();
    assert_refused(read_named("trace.xml.gz", bomb), Some(1), "200 times its size");
}

#[test]
#[cfg(unix)]
fn a_huge_file_is_refused_unread() {
    with_file("trace.xml", "", |path| {
        File::create(path).unwrap().set_len(65 << 30).unwrap();
        assert_refused(read_path(path), None, "limit of 64 GiB");
    });
}
