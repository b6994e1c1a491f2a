//! Streams a JSON table one record at a time, since the largest take over a gigabyte.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::marker::PhantomData;
use std::path::Path;

use serde::Deserializer as _;
use serde::de::{DeserializeOwned, Error as _, SeqAccess, Visitor};

use crate::InputError;

/// Hands each record to `take`, which may refuse it by giving the cause.
pub(super) fn for_each<R: DeserializeOwned>(
    path: &Path,
    take: impl FnMut(R) -> Result<(), String>,
) -> Result<(), InputError> {
    let file = File::open(path).map_err(|error| InputError::unreadable(path, &error))?;
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(file));
    let outcome = json.deserialize_seq(Records(take, PhantomData)).and_then(|()| json.end());
    outcome.map_err(|error| {
        if error.is_io() {
            return InputError::unreadable(path, &error.into());
        }
        let remedy = "correct it, or unpack the table again from the data set's archive";
        let fault = if error.is_data() { "it does not fit the format" } else { "it is not JSON" };
        InputError::new(path, format!("{fault}: {error}"), remedy).at_line(error.line() as u64)
    })
}

struct Records<R, F>(F, PhantomData<R>);

impl<'de, R: DeserializeOwned, F: FnMut(R) -> Result<(), String>> Visitor<'de> for Records<R, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        while let Some(record) = list.next_element()? {
            (self.0)(record).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}
