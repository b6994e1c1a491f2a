//! Prints one core's training and inference speed as JSON.
//!
//!     cargo run --release -p skyfed-nn --example step -- lenet 1x28x28 32 sgd
//!
//! Batches are gathered from up to 60,000 random byte images, and their loading is timed too.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use skyfed_core::{Samples, Seed, Shape};
use skyfed_nn::{
    Adam, AdamSettings, Buffer, Network, Norm, Optimiser, Sgd, SgdSettings, Workspace, loss, models,
};

const USAGE: &str = "usage: step mlp|lenet|alexnet|resnet18|resnet18-imagenet|WIDTHxWIDTH.. CHANNELSxHEIGHTxWIDTH BATCH sgd|momentum|adam";
const IMAGES: usize = 60_000;
/// Large images are fewer, so that they fill no more than this.
const BYTES: usize = 200 << 20;
const CLASSES: u16 = 10;

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: &[String]) -> Result<(), Box<dyn std::error::Error>> {
    let [model, input, batch, method] = arguments else { Err("four arguments are needed")? };
    let sides = |text: &str| text.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>();
    let [channels, height, width] = sides(input)?[..] else { Err("an input has three sides")? };
    let shape = Shape { channels, height, width };
    let batch @ 1..=IMAGES = batch.parse()? else { Err("the batch must be from 1 to 60000")? };
    let layers = match model.as_str() {
        "mlp" => models::mlp(shape, CLASSES.into()),
        "lenet" => models::lenet(shape, CLASSES.into()),
        "alexnet" => models::alexnet(shape, CLASSES.into()),
        "resnet18" => models::resnet18(CLASSES.into(), Norm::Batch),
        "resnet18-imagenet" => models::resnet18_imagenet(CLASSES.into(), Norm::Batch),
        widths => models::dense(&sides(widths)?, CLASSES.into()),
    };
    let network = Network::new(shape, &layers)?;
    let count = network.trained().len();
    let mut optimiser: Box<dyn Optimiser> = match method.as_str() {
        "sgd" => Box::new(Sgd::new(count, SgdSettings { lr: 1e-3, ..Default::default() })),
        "momentum" => {
            Box::new(Sgd::new(count, SgdSettings { lr: 1e-3, momentum: 0.9, ..Default::default() }))
        }
        "adam" => Box::new(Adam::new(count, AdamSettings::default())),
        _ => Err("unknown optimiser")?,
    };

    let mut rng = Seed::new(0).stream();
    let mut parameters = Buffer::from(&network.initialise(&mut rng)[..]);
    let images = IMAGES.min(BYTES / shape.size()).max(batch);
    let labels = (0..images).map(|_| rng.random_range(0..CLASSES)).collect();
    let mut samples = Samples { shape, pixels: vec![0; images * shape.size()], labels };
    rng.fill_bytes(&mut samples.pixels);
    let mut order: Vec<usize> = (0..images).collect();
    let mut workspace = Workspace::new(&network, batch);

    let inference = samples_per_s(&order, batch, |rows| {
        workspace.load_images(rows.iter().map(|&row| samples.image(row)), u8::MAX);
        let logits = network.forward(&parameters, &mut workspace);
        black_box(loss::cross_entropy(logits, &samples.labels[rows[0]..][..batch]));
    });
    order.shuffle(&mut rng);
    let mut labels = Vec::new();
    let training = samples_per_s(&order, batch, |rows| {
        workspace.load_images(rows.iter().map(|&row| samples.image(row)), u8::MAX);
        labels.clear();
        labels.extend(rows.iter().map(|&row| samples.labels[row]));
        black_box(network.train_step(&mut parameters, &mut workspace, &labels, &mut *optimiser));
    });
    let result = serde_json::json!({
        "model": model,
        "input": input,
        "batch": batch,
        "optimiser": method,
        "training_samples_per_s": training.round(),
        "training_gflop_per_s": (training * network.training_flops_per_sample() / 1e9).round(),
        "inference_samples_per_s": inference.round(),
    });
    println!("{result}");
    Ok(())
}

/// The median of five windows, after a step that warms up.
fn samples_per_s(order: &[usize], batch: usize, mut work: impl FnMut(&[usize])) -> f64 {
    let mut batches = order.chunks_exact(batch).cycle();
    let start = Instant::now();
    batches.by_ref().take(1).for_each(&mut work);
    // Quick steps go several to a reading of the clock.
    let steps = if start.elapsed() < Duration::from_millis(10) { 8 } else { 1 };
    let mut rates = [(); 5].map(|()| {
        let (start, mut samples) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(50) {
            batches.by_ref().take(steps).for_each(&mut work);
            samples += steps * batch;
        }
        samples as f64 / start.elapsed().as_secs_f64()
    });
    rates.sort_by(f64::total_cmp);
    rates[2]
}
