//! What a round asks of processors and radios.

use skyfed_core::plugin::Compressor;
use skyfed_core::{Task, VehicleId};
use skyfed_fl::compression::BITS_PER_FLOAT;
use skyfed_fl::model::{Method, Model};
use skyfed_world::World;

use crate::engine::Workload;
use crate::scenario::Scenario;

pub(crate) struct Work {
    pub workload: Workload,
    pub model_bits: f64,
    pub period_s: Option<f64>,
}

impl Work {
    /// The same task for every vehicle, in rounds of a fixed length.
    pub fn periodic(task: Task, vehicles: usize, period_s: f64) -> Self {
        let workload = Workload::Fixed(vec![task; vehicles]);
        Self { workload, model_bits: task.bits, period_s: Some(period_s) }
    }

    /// Of vehicles that train this model on these rows.
    pub fn federated(
        scenario: &Scenario,
        world: &World,
        rows: &[Vec<u32>],
        model: &dyn Model,
        compressor: Option<&dyn Compressor>,
    ) -> Self {
        let bits = |values: usize| BITS_PER_FLOAT * values as f64;
        let (whole, trained) = (bits(model.parameter_count()), model.trained().len());
        let control = if scenario.trains_by(Method::Scaffold) { bits(trained) } else { 0.0 };
        let update = compressor.map_or(bits(trained), |compressor| compressor.bits(trained));
        let upload = update + bits(model.statistics().len()) + control;

        let per_sample = cycles_per_sample(scenario, model);
        let on_air = scenario
            .model
            .upload_bits
            .filter(|_| scenario.task.bits.is_none())
            .map_or(1.0, |bits| bits / whole);
        let own_task = |(rows, vehicle): (&Vec<u32>, VehicleId)| {
            let measured_s = world
                .device_row(vehicle)
                .and_then(|row| scenario.fleet.devices[row].seconds_per_sample);
            let per_sample = measured_s
                .map_or(per_sample, |time_s| time_s * world.devices[vehicle.index()].max_cpu_hz);
            let samples = scenario.training.samples_trained(rows.len());
            Task { cycles: per_sample * samples as f64, bits: on_air * upload }
        };
        let workload = match scenario.task.bits {
            Some(bits) => Workload::Drawn {
                bits,
                cycles_per_bit: scenario.task.cycles_per_bit,
                upload_factor: upload / whole,
                seed: scenario.root_seed().purpose("tasks"),
            },
            None => Workload::Fixed(rows.iter().zip((0..).map(VehicleId)).map(own_task).collect()),
        };
        Self { workload, model_bits: on_air * (whole + control), period_s: None }
    }

    /// Of a station that trains on so many samples by itself, as fast as the fastest vehicle could.
    pub fn central(
        scenario: &Scenario,
        vehicles: usize,
        model: &dyn Model,
        samples: usize,
    ) -> Self {
        let cycles = cycles_per_sample(scenario, model) * samples as f64;
        let [from_hz, to_hz] = scenario.fleet.cpu_hz;
        Self::periodic(Task { cycles: 0.0, bits: 0.0 }, vehicles, cycles / from_hz.max(to_hz))
    }
}

fn cycles_per_sample(scenario: &Scenario, model: &dyn Model) -> f64 {
    model.training_flops_per_sample() * scenario.fleet.cycles_per_flop
}
