//! Safetensors files.

use std::io;
use std::path::Path;

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use skyfed_core::Tensor;

use crate::input::read_bytes;
use crate::{InputError, OutputError, write_atomically};

/// The only key of the metadata, since several would be written in any order.
const NOTE_KEY: &str = "skyfed";
const MAX_FILE_BYTES: u64 = 4 << 30;
const REMEDY: &str = "give floating-point weights as safetensors.torch.save_file writes them";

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

/// Reads a safetensors file of floating-point tensors, in order of name. Batch norm's count of batches,
/// an integer that nothing here needs, is left out.
pub fn read_model(path: &Path) -> Result<Vec<Tensor>, InputError> {
    Ok(read(path)?.0)
}

pub(crate) fn read(path: &Path) -> Result<(Vec<Tensor>, Option<String>), InputError> {
    let refuse = |cause| InputError::new(path, cause, REMEDY);
    let bytes = read_bytes(path, MAX_FILE_BYTES, "check that this is the file you meant")?;
    let damaged = |error| refuse(diagnose(&bytes, &error));
    let (_, header) = SafeTensors::read_metadata(&bytes).map_err(damaged)?;
    let note = header.metadata().as_ref().and_then(|metadata| metadata.get(NOTE_KEY)).cloned();
    let mut tensors = SafeTensors::deserialize(&bytes).map_err(damaged)?.tensors();
    tensors.retain(|(name, _)| !name.ends_with(".num_batches_tracked"));
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    let decode = |(name, view): (String, TensorView)| {
        let values = match view.dtype() {
            Dtype::F32 => floats(&view, f32::from_le_bytes),
            Dtype::F16 => floats(&view, |bytes| f16::from_le_bytes(bytes).into()),
            Dtype::BF16 => floats(&view, |bytes| bf16::from_le_bytes(bytes).into()),
            Dtype::F64 => floats(&view, |bytes| f64::from_le_bytes(bytes) as f32),
            other => return Err(refuse(format!("the tensor {name:?} holds {other:?} values"))),
        };
        Ok(Tensor { name, shape: view.shape().to_vec(), values })
    };
    Ok((tensors.into_iter().map(decode).collect::<Result<_, _>>()?, note))
}

fn floats<const BYTES: usize>(view: &TensorView, read: impl Fn([u8; BYTES]) -> f32) -> Vec<f32> {
    view.data().as_chunks().0.iter().copied().map(read).collect()
}

/// An error is a cause.
pub(crate) fn check_whole(bytes: &[u8]) -> Result<(), String> {
    SafeTensors::read_metadata(bytes).map(drop).map_err(|error| diagnose(bytes, &error))
}

/// What a file is that does not parse.
fn diagnose(bytes: &[u8], error: &SafeTensorError) -> String {
    let kind = match bytes {
        [] => "empty",
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => &format!("cut short or damaged: {error}"),
        // torch.save writes a zip of pickles, and once wrote a bare one.
        [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, ..] => "a zip or a pickle, as from torch.save",
        _ if bytes.starts_with(b"version https://git-lfs") => "a Git LFS pointer to one",
        _ => "of another kind",
    };
    format!("it is not a whole safetensors file, but {kind}")
}
