//! Fresh parameters, and their conversion to and from PyTorch's `state_dict`.

use std::ops::Range;

use rand::{Rng, RngExt};
use skyfed_core::Tensor;

use crate::Network;
use crate::kernels::Trainable;
use crate::stage::Stage;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error("tensor {name} is missing; use weights saved from the same model")]
    Missing { name: String },
    #[error(
        "tensor {name} is repeated or not in this model; use weights saved from the same model"
    )]
    Unexpected { name: String },
    #[error(
        "tensor {name} has shape {found:?} where the model needs {expected:?}; \
         use weights saved with the same model, image size and classes"
    )]
    Shape { name: String, found: Vec<usize>, expected: Vec<usize> },
    #[error("tensor {name} needs {expected} finite values and has {found}; save the weights again")]
    Values { name: String, found: usize, expected: usize },
}

impl Network {
    /// PyTorch's default: weights and biases uniform within `1/sqrt(fan_in)` of zero.
    pub fn initialise(&self, rng: &mut impl Rng) -> Vec<f32> {
        let mut parameters = Vec::with_capacity(self.parameter_count());
        for (stage, layer) in self.trainable() {
            let bound = (layer.fan_in() as f32).sqrt().recip();
            parameters.extend(stage.parameters.clone().map(|_| rng.random_range(-bound..bound)));
        }
        parameters
    }

    /// The `state_dict` of the same layers in an `nn.Sequential`.
    pub fn export(&self, parameters: &[f32]) -> Vec<Tensor> {
        assert_eq!(parameters.len(), self.parameter_count(), "parameters of another network");
        let export = |Entry { name, shape, places }| Tensor {
            name,
            shape,
            values: parameters[places].to_vec(),
        };
        self.entries().map(export).collect()
    }

    /// The inverse of [`export`](Self::export). The tensors may come in any order.
    pub fn import(&self, tensors: &[Tensor]) -> Result<Vec<f32>, ImportError> {
        let mut parameters = vec![0.0; self.parameter_count()];
        let mut unused: Vec<&Tensor> = tensors.iter().collect();
        for Entry { name, shape, places } in self.entries() {
            let Some(index) = unused.iter().position(|tensor| tensor.name == name) else {
                return Err(ImportError::Missing { name });
            };
            let Tensor { shape: found, values, .. } = unused.remove(index);
            if *found != shape {
                return Err(ImportError::Shape { name, found: found.clone(), expected: shape });
            }
            let finite = values.iter().filter(|value| value.is_finite()).count();
            if let Some(found) = [values.len(), finite].into_iter().find(|&n| n != places.len()) {
                return Err(ImportError::Values { name, found, expected: places.len() });
            }
            parameters[places].copy_from_slice(values);
        }
        match unused.first() {
            Some(tensor) => Err(ImportError::Unexpected { name: tensor.name.clone() }),
            None => Ok(parameters),
        }
    }

    fn trainable(&self) -> impl Iterator<Item = (&Stage, &dyn Trainable)> {
        self.stages.iter().filter_map(|stage| Some((stage, stage.trainable()?)))
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.trainable().flat_map(|(stage, layer)| {
            let (shape, range) = (layer.weight_shape(), &stage.parameters);
            let split = range.end - shape[0];
            let name = |part| format!("{}.{part}", stage.module_index);
            let bias =
                Entry { name: name("bias"), shape: vec![shape[0]], places: split..range.end };
            [Entry { name: name("weight"), shape, places: range.start..split }, bias]
        })
    }
}

/// A tensor, and where its values lie in the flat parameters.
struct Entry {
    name: String,
    shape: Vec<usize>,
    places: Range<usize>,
}
