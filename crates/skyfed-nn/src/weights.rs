//! Fresh parameters, and their conversion to and from PyTorch's `state_dict`.

use std::ops::Range;

use rand::{Rng, RngExt};
use skyfed_core::Tensor;

use crate::Network;
use crate::kernels::Trainable;
use crate::kernels::norm::at_least_zero;
use crate::stage::Stage;
use crate::vector::transpose;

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

/// Tensors that are being imported, each of which must be taken once.
pub struct Unread<'a>(Vec<&'a Tensor>);

impl<'a> Unread<'a> {
    pub fn new(tensors: &'a [Tensor]) -> Self {
        Self(tensors.iter().collect())
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<&'a [f32], ImportError> {
        let (name, expected) = (name.to_owned(), shape.iter().product());
        let Some(index) = self.0.iter().position(|tensor| tensor.name == name) else {
            return Err(ImportError::Missing { name });
        };
        let Tensor { shape: found, values, .. } = self.0.remove(index);
        if found != shape {
            return Err(ImportError::Shape { name, found: found.clone(), expected: shape.into() });
        }
        let finite = values.iter().filter(|value| value.is_finite()).count();
        match [values.len(), finite].into_iter().find(|&count| count != expected) {
            Some(found) => Err(ImportError::Values { name, found, expected }),
            None => Ok(values),
        }
    }

    pub fn finish(self) -> Result<(), ImportError> {
        self.0
            .first()
            .map_or(Ok(()), |tensor| Err(ImportError::Unexpected { name: tensor.name.clone() }))
    }
}

/// How weights are drawn, uniformly about zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Init {
    /// PyTorch's default: weights and biases within `1/sqrt(fan_in)`.
    PyTorch,
    /// Within `sqrt(6/fan_in)`, which keeps a signal's size through ReLU layers, and no biases (He et
    /// al. 2015, Eq. 10).
    He,
}

impl Network {
    pub fn initialise(&self, rng: &mut impl Rng) -> Vec<f32> {
        self.initialise_as(Init::PyTorch, rng)
    }

    /// Norms start with gains and variances of 1.
    pub fn initialise_as(&self, init: Init, rng: &mut impl Rng) -> Vec<f32> {
        let mut parameters = vec![0.0; self.parameter_count()];
        for (stage, layer) in self.trainable() {
            let own = &mut parameters[stage.parameters.clone()];
            if stage.norm().is_some() {
                own[..stage.output.channels].fill(1.0);
            } else {
                let bound = (layer.fan_in() as f32).sqrt().recip();
                let (drawn, bound) = match init {
                    Init::PyTorch => (own.len(), bound),
                    Init::He => (layer.weight_shape().iter().product(), 6f32.sqrt() * bound),
                };
                own[..drawn].fill_with(|| rng.random_range(-bound..bound));
            }
        }
        self.variances().for_each(|variances| parameters[variances].fill(1.0));
        parameters
    }

    /// The `state_dict` of the same layers in PyTorch, which loads one without batch norm's
    /// `num_batches_tracked`.
    pub fn export(&self, parameters: &[f32]) -> Vec<Tensor> {
        assert_eq!(parameters.len(), self.parameter_count(), "parameters of another network");
        let export = |Entry { name, shape, places, form }| {
            let mut values = parameters[places.clone()].to_vec();
            match form {
                Form::Plain => {}
                Form::Variances => values.iter_mut().for_each(|v| *v = at_least_zero(*v)),
                Form::ChannelsLast => {
                    turn_filters(&mut values, &parameters[places], &shape, shape[1])
                }
            }
            Tensor { name, shape, values }
        };
        self.entries().map(export).collect()
    }

    /// The inverse of [`export`](Self::export). The tensors may come in any order.
    pub fn import(&self, tensors: &[Tensor]) -> Result<Vec<f32>, ImportError> {
        let mut parameters = vec![0.0; self.parameter_count()];
        let mut unread = Unread::new(tensors);
        for Entry { name, shape, places, form } in self.entries() {
            let values = unread.take(&name, &shape)?;
            match form {
                Form::Plain | Form::Variances => parameters[places].copy_from_slice(values),
                Form::ChannelsLast => {
                    turn_filters(&mut parameters[places], values, &shape, shape[2] * shape[3]);
                }
            }
        }
        unread.finish().map(|()| parameters)
    }

    /// Where the last layer's parameters lie, and the names of their tensors.
    pub fn head(&self) -> (Range<usize>, Vec<String>) {
        let places = self.trainable().last().map_or(0..0, |(stage, _)| stage.parameters.clone());
        let own = self.entries().filter(|entry| places.contains(&entry.places.start));
        let names = own.map(|entry| entry.name).collect();
        (places, names)
    }

    fn trainable(&self) -> impl Iterator<Item = (&Stage, &dyn Trainable)> {
        self.stages.iter().filter_map(|stage| Some((stage, stage.trainable()?)))
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.trainable().flat_map(|(stage, layer)| {
            let (shape, Range { start, end }) = (layer.weight_shape(), stage.parameters.clone());
            let (split, channels) = (start + shape.iter().product::<usize>(), vec![shape[0]]);
            let [means, variances] = stage.means_and_variances();
            let form = if layer.is_channels_last() { Form::ChannelsLast } else { Form::Plain };
            let entry = |(part, shape, places, form)| Entry {
                name: format!("{}.{part}", stage.name),
                shape,
                places,
                form,
            };
            let parts = [
                ("weight", shape, start..split, form),
                ("bias", channels.clone(), split..end, Form::Plain),
                ("running_mean", channels.clone(), means, Form::Plain),
                ("running_var", channels, variances, Form::Variances),
            ];
            parts.map(entry).into_iter().filter(|entry| !entry.places.is_empty())
        })
    }
}

/// A tensor, and where its values lie in the flat parameters.
struct Entry {
    name: String,
    shape: Vec<usize>,
    places: Range<usize>,
    form: Form,
}

enum Form {
    Plain,
    ChannelsLast,
    Variances,
}

/// Transposes the weights of each output channel, which have so many `columns` in `from`.
fn turn_filters(to: &mut [f32], from: &[f32], shape: &[usize], columns: usize) {
    let len = from.len() / shape[0];
    for (to, from) in to.chunks_exact_mut(len).zip(from.chunks_exact(len)) {
        transpose(to, from, columns);
    }
}
