//! `policy.safetensors`: the actor's layers, with everything else that it needs as metadata.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skyfed_control::scheduler::policy::{Encoder, FEATURES, Policy, Scope};
use skyfed_core::{SettingError, Tensor};
use skyfed_io::InputError;
use skyfed_io::training_folder::{POLICY_FILE, read_policy};
use skyfed_rl::{Actor, DenseLayer};

use crate::{Briefing, Error};

#[derive(Serialize, Deserialize)]
pub(super) struct Card {
    features: Vec<String>,
    encoder: Encoder,
    scope: Scope,
}

impl Card {
    pub fn of(policy: &Policy) -> Self {
        let features = FEATURES.iter().map(|feature| feature.name.into()).collect();
        Self { features, encoder: policy.encoder.clone(), scope: policy.scope }
    }
}

/// The names are those of an `nn.Sequential` with an activation after each linear layer.
fn tensor_name(layer: usize, part: &str) -> String {
    format!("{}.{part}", 2 * layer)
}

pub(super) fn tensors(actor: &Actor) -> Vec<Tensor> {
    let pair = |(index, layer): (usize, DenseLayer)| {
        let DenseLayer { inputs, outputs, weights, biases } = layer;
        [
            Tensor {
                name: tensor_name(index, "weight"),
                shape: vec![outputs, inputs],
                values: weights,
            },
            Tensor { name: tensor_name(index, "bias"), shape: vec![outputs], values: biases },
        ]
    };
    actor.layers().into_iter().enumerate().flat_map(pair).collect()
}

fn layers(tensors: &[Tensor]) -> Option<Vec<DenseLayer>> {
    let layer = |index| {
        let find = |part| tensors.iter().find(|tensor| tensor.name == tensor_name(index, part));
        let (weights, biases) = (find("weight")?, find("bias")?.values.clone());
        let [outputs, inputs] = weights.shape[..] else { return None };
        Some(DenseLayer { inputs, outputs, weights: weights.values.clone(), biases })
    };
    (0..tensors.len().div_ceil(2)).map(layer).collect()
}

fn read(path: &Path) -> Result<Policy, InputError> {
    let damaged = |cause: String| InputError::new(path, cause, "train the policy again");
    let (tensors, Card { features, encoder, scope }) = read_policy(path)?;
    if !features.iter().eq(FEATURES.iter().map(|feature| feature.name)) {
        return Err(damaged("its inputs are not those of this skyfed".into()));
    }
    let layers = layers(&tensors).ok_or_else(|| damaged("a layer is missing".into()))?;
    let actor = Actor::from_layers(&layers).map_err(|error| damaged(error.to_string()))?;
    if actor.spaces() != encoder.spaces() {
        return Err(damaged("its layers do not fit its inputs and actions".into()));
    }
    Ok(Policy { encoder, scope, actor })
}

/// A policy is named by its file or by its training's folder.
pub(crate) fn policy_path(named: &Path) -> PathBuf {
    if named.is_dir() { named.join(POLICY_FILE) } else { named.to_owned() }
}

/// The policy that `scheduler.policy` names.
pub fn load_policy(briefing: &Briefing) -> Result<Policy, Error> {
    let Some(path) = &briefing.scheduler.policy else {
        let remedy = "set scheduler.policy to a folder or file from `skyfed train`";
        return Err(SettingError::new("scheduler.method", "no policy is given", remedy).into());
    };
    let policy = read(&policy_path(path))?;
    policy.check_cohort(briefing.largest_cohort)?;
    Ok(policy)
}
