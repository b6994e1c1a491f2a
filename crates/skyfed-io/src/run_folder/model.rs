//! Weights as safetensors.

use std::fs;
use std::io;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use skyfed_core::Tensor;

use crate::{InputError, OutputError, write_atomically};

pub(super) fn write_model(path: &Path, model: &[Tensor]) -> Result<(), OutputError> {
    let bytes = encode(model).map_err(|error| OutputError::new(path, io::Error::other(error)))?;
    write_atomically(path, bytes)
}

/// There is no metadata, so the bytes depend on the tensors alone.
fn encode(model: &[Tensor]) -> Result<Vec<u8>, SafeTensorError> {
    let data: Vec<Vec<u8>> = model
        .iter()
        .map(|tensor| tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect())
        .collect();
    let mut views = Vec::new();
    for (tensor, data) in model.iter().zip(&data) {
        views.push((&tensor.name, TensorView::new(Dtype::F32, tensor.shape.clone(), data)?));
    }
    safetensors::serialize(views, None)
}

/// Reads a safetensors file of `F32` tensors, in order of name.
pub fn read_model(path: &Path) -> Result<Vec<Tensor>, InputError> {
    let refuse = |cause| InputError::new(path, cause, "give a safetensors file of F32 weights");
    let bytes = fs::read(path).map_err(|error| InputError::unreadable(path, &error))?;
    let mut tensors = SafeTensors::deserialize(&bytes)
        .map_err(|error| refuse(format!("it is not a whole safetensors file: {error}")))?
        .tensors();
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    let decode = |(name, view): (String, TensorView)| {
        if view.dtype() != Dtype::F32 {
            return Err(refuse(format!("the tensor {name:?} holds {:?} values", view.dtype())));
        }
        let values = view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Tensor { name, shape: view.shape().to_vec(), values })
    };
    tensors.into_iter().map(decode).collect()
}
