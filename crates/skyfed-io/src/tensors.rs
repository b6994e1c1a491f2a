//! Safetensors files.

use std::fs;
use std::io;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use skyfed_core::Tensor;

use crate::{InputError, OutputError, write_atomically};

/// The only key of the metadata, since several would be written in any order.
const NOTE_KEY: &str = "skyfed";

pub(crate) fn write(
    path: &Path,
    model: &[Tensor],
    note: Option<String>,
) -> Result<(), OutputError> {
    let bytes =
        encode(model, note).map_err(|error| OutputError::new(path, io::Error::other(error)))?;
    write_atomically(path, bytes)
}

fn encode(model: &[Tensor], note: Option<String>) -> Result<Vec<u8>, SafeTensorError> {
    let data: Vec<Vec<u8>> = model
        .iter()
        .map(|tensor| tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect())
        .collect();
    let mut views = Vec::new();
    for (tensor, data) in model.iter().zip(&data) {
        views.push((&tensor.name, TensorView::new(Dtype::F32, tensor.shape.clone(), data)?));
    }
    safetensors::serialize(views, note.map(|note| [(NOTE_KEY.into(), note)].into()))
}

/// Reads a safetensors file of `F32` tensors, in order of name. Batch norm's count of batches,
/// an integer that nothing here needs, is left out.
pub fn read_model(path: &Path) -> Result<Vec<Tensor>, InputError> {
    Ok(read(path)?.0)
}

pub(crate) fn read(path: &Path) -> Result<(Vec<Tensor>, Option<String>), InputError> {
    let refuse = |cause| InputError::new(path, cause, "give a safetensors file of F32 weights");
    let bytes = fs::read(path).map_err(|error| InputError::unreadable(path, &error))?;
    let damaged = |error| refuse(format!("it is not a whole safetensors file: {error}"));
    let (_, header) = SafeTensors::read_metadata(&bytes).map_err(damaged)?;
    let note = header.metadata().as_ref().and_then(|metadata| metadata.get(NOTE_KEY)).cloned();
    let mut tensors = SafeTensors::deserialize(&bytes).map_err(damaged)?.tensors();
    tensors.retain(|(name, _)| !name.ends_with(".num_batches_tracked"));
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    let decode = |(name, view): (String, TensorView)| {
        if view.dtype() != Dtype::F32 {
            return Err(refuse(format!("the tensor {name:?} holds {:?} values", view.dtype())));
        }
        let values = view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Tensor { name, shape: view.shape().to_vec(), values })
    };
    Ok((tensors.into_iter().map(decode).collect::<Result<_, _>>()?, note))
}
