//! Weights as other tools name and lay them out.

/// One entry of a PyTorch `state_dict`. The values are row-major.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}
