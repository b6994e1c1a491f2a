//! A policy as one ONNX graph, from features in physical units to CPU and power shares.

use skyfed_control::scheduler::policy::{ACTIONS, FEATURES, LEAST_ROOT, Layout, POOLED, Policy};
use skyfed_io::onnx::{Attribute, Graph};

pub(super) fn export(policy: &Policy) -> Vec<u8> {
    let (graph, encoder) = (&mut Graph::default(), &policy.encoder);
    let vehicles = graph.input("vehicles", FEATURES.len());
    let shifted = with(graph, "Add", &vehicles, &FEATURES.map(|feature| feature.offset));
    let logarithms = graph.apply("Log", &[&shifted], None);
    let centred = with(graph, "Sub", &logarithms, &encoder.means);
    let scaled = with(graph, "Div", &centred, &encoder.deviations);

    let mut values = match encoder.layout {
        Layout::Set => with_context(graph, &scaled),
        Layout::Flat { slots } => in_slots(graph, &scaled, slots),
    };
    let layers = policy.actor.layers();
    for (index, layer) in layers.iter().enumerate() {
        let weights = graph.floats(&[layer.outputs, layer.inputs], &layer.weights);
        let biases = graph.floats(&[layer.outputs], &layer.biases);
        let sums =
            graph.apply("Gemm", &[&values, &weights, &biases], Some(Attribute::int("transB", 1)));
        values =
            graph.apply(if index + 1 < layers.len() { "Relu" } else { "Tanh" }, &[&sums], None);
    }
    if encoder.layout != Layout::Set {
        let by_slot = reshape(graph, &values, ACTIONS);
        let count = graph.apply("Shape", &[&vehicles], Some(Attribute::int("end", 1)));
        values = first(graph, &by_slot, &count, 0);
    }

    let stretched = with(graph, "Mul", &values, &[0.5 * (1.0 - LEAST_ROOT)]);
    let roots = with(graph, "Add", &stretched, &[0.5 * (1.0 + LEAST_ROOT)]);
    let shares = graph.apply("Mul", &[&roots, &roots], None);
    with(graph, "Min", &shares, &[1.0]);
    let columns = FEATURES.map(|feature| feature.name).join(", ");
    let description =
        format!("A row for each selected vehicle. In: {columns}. Out: cpu_share, power_share.");
    std::mem::take(graph).finish("shares", ACTIONS, &description)
}

fn with(graph: &mut Graph, operator: &str, values: &str, constants: &[f32]) -> String {
    let constants = graph.floats(&[constants.len()], constants);
    graph.apply(operator, &[values, &constants], None)
}

fn first(graph: &mut Graph, values: &str, count: &str, axis: i64) -> String {
    let (start, axis) = (graph.ints(&[0]), graph.ints(&[axis]));
    graph.apply("Slice", &[values, &start, count, &axis], None)
}

fn reshape(graph: &mut Graph, values: &str, columns: usize) -> String {
    let shape = graph.ints(&[-1, columns as i64]);
    graph.apply("Reshape", &[values, &shape], None)
}

fn with_context(graph: &mut Graph, scaled: &str) -> String {
    let count = graph.ints(&[POOLED as i64]);
    let own = first(graph, scaled, &count, 1);
    let [greatest, mean] = ["ReduceMax", "ReduceMean"].map(|pooling| {
        let pooled = graph.apply(pooling, &[&own], Some(Attribute::ints("axes", &[0])));
        graph.apply("Sub", &[&pooled, &own], None)
    });
    graph.apply("Concat", &[scaled, &greatest, &mean], Some(Attribute::int("axis", 1)))
}

fn in_slots(graph: &mut Graph, scaled: &str, slots: usize) -> String {
    let (one_column, one) = (graph.ints(&[0, 0, 0, 1]), graph.floats(&[], &[1.0]));
    let marked = graph.apply("Pad", &[scaled, &one_column, &one], None);
    let (empty_rows, count) = (graph.ints(&[0, 0, slots as i64, 0]), graph.ints(&[slots as i64]));
    let padded = graph.apply("Pad", &[&marked, &empty_rows], None);
    let filled = first(graph, &padded, &count, 0);
    reshape(graph, &filled, slots * (FEATURES.len() + 1))
}
