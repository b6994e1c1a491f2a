//! Saving and restoring state as CBOR, which keeps every float exact.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Encoded state. Inside other state it stays one run of bytes, where a `Vec<u8>` would double.
pub type Saved = serde_bytes::ByteBuf;

#[derive(Debug, thiserror::Error)]
#[error("the saved state is damaged: {0}")]
pub struct StateError(String);

pub fn encode(state: &impl Serialize) -> Saved {
    let mut bytes = Vec::new();
    ciborium::into_writer(state, &mut bytes).expect("plain data serialises into memory");
    bytes.into()
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StateError> {
    ciborium::from_reader(bytes).map_err(|error| StateError(error.to_string()))
}
