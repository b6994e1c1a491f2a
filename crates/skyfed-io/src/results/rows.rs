//! Records as lines of CSV.

use serde::Serialize;

const FLAT: &str = "rows are flat records, written to memory";

/// The header and the rows; nothing at all without a row.
pub(super) fn to_csv(rows: impl IntoIterator<Item = impl Serialize>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().for_each(|row| writer.serialize(row).expect(FLAT));
    writer.into_inner().expect(FLAT)
}

pub(super) fn first_line(text: &[u8]) -> &[u8] {
    text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default()
}

/// The rows of `table`, to go under `header`. A table that another version of skyfed began keeps
/// its own columns.
pub(super) fn under(header: &[u8], table: &[u8]) -> Vec<u8> {
    if let Some(rows) = table.strip_prefix(header) {
        return rows.to_vec();
    }
    let mut reader = csv::Reader::from_reader(table);
    let ours = reader.byte_headers().expect(FLAT).clone();
    let names = header.trim_ascii_end().split(|&byte| byte == b',');
    let places: Vec<_> = names.map(|name| ours.iter().position(|own| own == name)).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in reader.byte_records().map(|row| row.expect(FLAT)) {
        let values = places.iter().map(|place| place.map_or(&b""[..], |place| &row[place]));
        writer.write_record(values).expect(FLAT);
    }
    writer.into_inner().expect(FLAT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_take_the_columns_of_the_table_that_they_join() {
        let table = b"a,b,new\n1,\"x,y\",3\n4,5,6\n";
        assert_eq!(under(b"a,b,new\n", table), b"1,\"x,y\",3\n4,5,6\n");
        assert_eq!(under(b"b,other,a\n", table), b"\"x,y\",,1\n5,,4\n");
        assert_eq!(under(b"a,b\n", b""), b"");
    }
}
