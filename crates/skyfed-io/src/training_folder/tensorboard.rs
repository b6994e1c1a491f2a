//! Scalars as TensorBoard reads them: `Event` messages (TensorFlow's `event.proto`) in TFRecords.

use std::time::UNIX_EPOCH;

use prost::Message;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// The record that opens a log.
pub(super) fn header() -> Vec<u8> {
    record(Event { file_version: Some("brain.Event:2".into()), ..Event::default() })
}

pub(super) fn scalars(step: u64, scalars: &[(&str, f64)]) -> Vec<u8> {
    let scalar =
        |&(tag, value): &(&str, f64)| Scalar { tag: tag.into(), simple_value: Some(value as f32) };
    let summary = Some(Summary { values: scalars.iter().map(scalar).collect() });
    record(Event { step: step as i64, summary, ..Event::default() })
}

/// The length and the event, each followed by its masked CRC-32C.
fn record(event: Event) -> Vec<u8> {
    let wall_time = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let event = Event { wall_time, ..event }.encode_to_vec();
    let length = (event.len() as u64).to_le_bytes();
    let check =
        |bytes| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
    [&length[..], &check(&length), &event, &check(&event)].concat()
}
