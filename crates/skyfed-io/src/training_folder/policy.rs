//! A policy file: safetensors, with a versioned JSON card as metadata.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skyfed_core::Tensor;

use crate::run_folder::FORMAT_VERSION;
use crate::{InputError, OutputError, tensors};

pub(super) fn write(
    path: &Path,
    layers: &[Tensor],
    card: &impl Serialize,
) -> Result<(), OutputError> {
    let note = json!({ "format_version": FORMAT_VERSION, "policy": card });
    tensors::write(path, layers, Some(note.to_string()))
}

/// The layers, and the card that was written with them.
pub fn read_policy<Card: DeserializeOwned>(path: &Path) -> Result<(Vec<Tensor>, Card), InputError> {
    let refuse = |cause: &str| InputError::new(path, cause, "give a policy from `skyfed train`");
    if path.extension().is_some_and(|end| end == "onnx") {
        return Err(InputError::new(
            path,
            "ONNX is for other tools",
            "give the policy.safetensors beside it",
        ));
    }
    let (layers, note) = tensors::read(path)?;
    let mut note: Value = (note.and_then(|note| serde_json::from_str(&note).ok()))
        .filter(Value::is_object)
        .ok_or_else(|| refuse("it holds weights, but no policy"))?;
    crate::input::check_format(
        path,
        "policy",
        note["format_version"].as_u64().unwrap_or(0),
        FORMAT_VERSION,
    )?;
    let card = serde_json::from_value(note["policy"].take());
    Ok((layers, card.map_err(|error| refuse(&format!("its metadata is damaged: {error}")))?))
}
