//! Every model against PyTorch in float64. `pytorch_fixture.py` writes the expected values.

use approx::assert_relative_eq;
use serde::Deserialize;
use skyfed_core::Shape;
use skyfed_nn::{
    Adam, AdamSettings, Gradients, Layer, Network, Norm, Optimiser, Sgd, SgdSettings, Tensor,
    Workspace, loss, models, vector,
};

const CLASSES: usize = 10;

/// A tensor's norm and its projection on fixed noise.
type Summary = [f64; 2];

#[derive(Deserialize)]
struct Case {
    model: String,
    input: Shape,
    batch: usize,
    tensors: Vec<(String, Vec<usize>)>,
    loss: f32,
    gradients: Vec<Summary>,
    input_gradient: Summary,
    sgd: Option<Training>,
    momentum: Option<Training>,
    adam: Option<Training>,
    decay: Option<Training>,
}

#[derive(Deserialize)]
struct Training {
    losses: Vec<f32>,
    changes: Vec<Summary>,
    /// Of the trained model in inference, on the next batch.
    outputs: Summary,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("pytorch_fixture.json")).unwrap()
}

fn noise(count: usize, salt: usize) -> impl Iterator<Item = u16> {
    let indices = (0..count).map(move |index| (index + 7919 * salt) as u64 % 1_000_003);
    indices.map(|index| (index * index % 1_000_003 * index % 65521) as u16)
}

fn signed(count: usize, salt: usize, bound: f32) -> Vec<f32> {
    noise(count, salt).map(|value| (f32::from(value) / 32768.0 - 1.0) * bound).collect()
}

impl Case {
    fn start(&self) -> (Network, Vec<f32>, Workspace) {
        let layers = match self.model.as_str() {
            "mlp" => models::mlp(self.input, CLASSES),
            "lenet" => models::lenet(self.input, CLASSES),
            "alexnet" => models::alexnet(self.input, CLASSES),
            "resnet18" => models::resnet18(CLASSES, Norm::Batch),
            _ => {
                let body = models::resnet18_imagenet(CLASSES, Norm::Group { groups: 32 });
                [vec![Layer::ImageNetInput { side: 36 }], body].concat()
            }
        };
        let network = Network::new(self.input, &layers).unwrap();
        let tensors = self.tensors.iter().cloned().enumerate().map(|(salt, (name, shape))| {
            let fan_in: usize = shape[1..].iter().product();
            let bound = if shape.len() > 1 { 2.0 / (fan_in as f32).sqrt() } else { 0.1 };
            let mut values = signed(shape[0] * fan_in, salt, bound);
            if shape.len() == 1 && (name.ends_with("weight") || name.ends_with("var")) {
                values.iter_mut().for_each(|value| *value += 1.0);
            }
            Tensor { name, values, shape }
        });
        let parameters = network.import(&tensors.collect::<Vec<_>>()).unwrap();
        let workspace = Workspace::new(&network, self.batch + 1);
        (network, parameters, workspace)
    }

    fn load(&self, workspace: &mut Workspace, step: usize) -> Vec<u16> {
        let size = self.input.size();
        let pixels: Vec<u8> =
            noise(self.batch * size, 100 + step).map(|value| value as u8).collect();
        workspace.load_images(pixels.chunks(size), u8::MAX);
        noise(self.batch, 200 + step).map(|value| value % CLASSES as u16).collect()
    }

    fn check(&self, name: &str, values: &[f32], expected: Summary, tolerance: f64) {
        let found = [vector::norm(values), vector::dot(values, &signed(values.len(), 300, 1.0))];
        let close =
            (0..2).all(|part| (found[part] - expected[part]).abs() <= tolerance * expected[0]);
        assert!(close, "{} {:?} {name}: {found:?} is not {expected:?}", self.model, self.input);
    }

    /// `expected` is in the order of `self.tensors`.
    fn check_each(&self, tensors: Vec<Tensor>, expected: &[Summary], tolerance: f64) {
        assert_eq!(tensors.len(), expected.len());
        for ((name, _), &expected) in self.tensors.iter().zip(expected) {
            let tensor = tensors.iter().find(|tensor| tensor.name == *name).unwrap();
            self.check(name, &tensor.values, expected, tolerance);
        }
    }

    /// Rounding errors grow with depth.
    fn slack(&self) -> f64 {
        if self.decay.is_some() { 10.0 } else { 1.0 }
    }

    fn check_training<O: Optimiser>(
        &self,
        expected: &Option<Training>,
        optimiser: impl Fn(usize) -> O,
    ) {
        let Some(expected) = expected else { return };
        let (network, start, mut workspace) = self.start();
        let mut optimiser = optimiser(network.trained().len());
        // The second time round shows that a reset optimiser is as new.
        for _ in 0..2 {
            let mut parameters = start.clone();
            for (step, &expected) in expected.losses.iter().enumerate() {
                let labels = self.load(&mut workspace, step);
                let loss =
                    network.train_step(&mut parameters, &mut workspace, &labels, &mut optimiser);
                assert_relative_eq!(loss, expected, max_relative = 1e-5);
            }
            let mut changes = network.export(&parameters);
            for (change, before) in changes.iter_mut().zip(network.export(&start)) {
                vector::subtract(&mut change.values, &before.values);
            }
            // A change is the difference of two far larger floats, so it has fewer good digits.
            self.check_each(changes, &expected.changes, 2e-4 * self.slack());
            let mut inference = Workspace::for_inference(&network, self.batch);
            self.load(&mut inference, expected.losses.len());
            let outputs = network.forward(&parameters, &mut inference);
            self.check("outputs", outputs, expected.outputs, 1e-5 * self.slack());
            optimiser.reset();
        }
    }
}

#[test]
fn losses_and_gradients_match() {
    for case in cases() {
        let (network, parameters, mut workspace) = case.start();
        let labels = case.load(&mut workspace, 0);
        let logits = network.forward_training(&mut parameters.clone(), &mut workspace);
        let mut slopes = vec![0.0; logits.len()];
        let mean = loss::cross_entropy_gradient(logits, &labels, &mut slopes);
        assert_relative_eq!(mean, case.loss, max_relative = 1e-6);

        let mut gradient = vec![0.0; parameters.len()];
        let mut input = vec![0.0; case.input.size() * case.batch];
        let wanted = Gradients { parameters: Some(&mut gradient), input: Some(&mut input) };
        network.backward(&parameters, &mut workspace, &slopes, wanted);
        case.check_each(network.export(&gradient), &case.gradients, 1e-5 * case.slack());
        case.check("input", &input, case.input_gradient, 1e-5 * case.slack());
    }
}

#[test]
fn sgd_steps_match() {
    for case in cases() {
        for (expected, momentum) in [(&case.sgd, 0.0), (&case.momentum, 0.9)] {
            case.check_training(expected, |count| {
                Sgd::new(count, SgdSettings { lr: 0.05, momentum, ..Default::default() })
            });
        }
        case.check_training(&case.decay, |count| {
            Sgd::new(count, SgdSettings { lr: 0.01, momentum: 0.9, weight_decay: 0.1 })
        });
    }
}

#[test]
fn adam_steps_match() {
    // The default epsilon would magnify the rounding error of gradients near zero.
    let settings = AdamSettings { epsilon: 1e-6, ..AdamSettings::default() };
    for case in cases() {
        case.check_training(&case.adam, |count| Adam::new(count, settings));
    }
}
