//! Saving and restoring state as CBOR, which keeps every float exact.

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("the saved state is damaged: {0}")]
pub struct StateError(String);

pub fn encode(state: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(state, &mut bytes).expect("plain data serialises into memory");
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StateError> {
    ciborium::from_reader(bytes).map_err(|error| StateError(error.to_string()))
}
