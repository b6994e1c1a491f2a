//! A policy as plain layers.

use approx::assert_abs_diff_eq;
use skyfed_rl::{Actor, AgentKind, DenseLayer, LayerError};

use crate::tasks::{AGENTS, Bandit, settings, start, train};

fn by_definition(layers: &[DenseLayer], row: &[f32]) -> Vec<f32> {
    let Some((layer, later)) = layers.split_first() else { return row.to_vec() };
    let outputs = layer.weights.chunks(layer.inputs).zip(&layer.biases).map(|(weights, bias)| {
        let sum = bias + weights.iter().zip(row).map(|(weight, x)| weight * x).sum::<f32>();
        if later.is_empty() { sum.tanh() } else { sum.max(0.0) }
    });
    by_definition(later, &outputs.collect::<Vec<_>>())
}

#[test]
fn exported_layers_give_the_same_actions_for_any_number_of_rows() {
    let (probes, mut actions, mut again) = (Bandit::probes(), vec![9.0], Vec::new());
    for name in AGENTS {
        let mut actor = train(&settings(name, 100), Bandit::continuous()).0.actor();
        let layers = actor.layers();
        let mut rebuilt = Actor::from_layers(&layers).unwrap();
        for rows in [0, 1, 40, 3, 64, 17].map(|count| &probes[..count]) {
            actor.act(rows.as_flattened(), &mut actions);
            rebuilt.act(rows.as_flattened(), &mut again);
            assert_eq!(actions, again);
            let expected: Vec<f32> =
                rows.iter().flat_map(|row| by_definition(&layers, row)).collect();
            assert_abs_diff_eq!(actions[..], expected[..], epsilon = 1e-5);
        }
    }
}

#[test]
fn damaged_layers_are_refused() {
    let sound = start(&settings(AgentKind::Ddpg, 100), Bandit::continuous()).actor().layers();
    let error = |damage: fn(&mut Vec<DenseLayer>)| {
        let mut layers = sound.clone();
        damage(&mut layers);
        Actor::from_layers(&layers).unwrap_err()
    };
    assert_eq!(error(Vec::clear), LayerError::Empty);
    assert_eq!(error(|l| l.swap(1, 2)), LayerError::Chain { index: 2, inputs: 32, given: 2 });
    assert_eq!(error(|l| l[1].biases.clear()), LayerError::Length { index: 1 });
    assert_eq!(error(|l| l[0].inputs = usize::MAX), LayerError::Length { index: 0 });
    assert_eq!(error(|l| l[2].weights[5] = f32::NAN), LayerError::NotFinite { index: 2 });
    assert!(matches!(error(|l| (l[0].inputs, l[0].weights) = (0, vec![])), LayerError::Shape(_)));
}
