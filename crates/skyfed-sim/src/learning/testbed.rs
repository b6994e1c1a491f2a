//! Real clients in place of simulated training. See `docs/flower.md`.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{PluginError, Update};
use skyfed_core::{Allocation, Tensor, VehicleId};
use skyfed_fl::model::{Method, Model, TrainingSettings};
use skyfed_nn::vector;
use skyfed_world::{Outcome, Played};

use crate::engine::Round;

/// No client's claim to samples counts for more than this many times the round's median.
const MOST_WEIGHT_FACTOR: f64 = 4.0;

pub trait Testbed: Send + Sync {
    /// The weights to start from, if not the scenario's.
    fn initial_model(&self) -> Option<&[Tensor]>;

    /// Sends each order with the model, and returns the replies that came in time.
    fn exchange(&self, model: Vec<Tensor>, orders: &[Order]) -> Result<Vec<Reply>, PluginError>;
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Order {
    pub server_round: u32,
    pub vehicle: VehicleId,
    pub lr: f64,
    pub epochs: usize,
    pub local_steps: Option<usize>,
    pub batch: usize,
    pub proximal_mu: Option<f64>,
    pub cpu_share: f64,
    pub power_share: f64,
    pub bandwidth_hz: f64,
    pub deadline_s: f64,
}

/// Nothing in it is trusted.
pub struct Reply {
    pub vehicle: VehicleId,
    pub model: Vec<Tensor>,
    pub claims: Claims,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Claims {
    pub num_examples: Option<f64>,
    pub compute_s: Option<f64>,
    pub upload_s: Option<f64>,
    pub compute_j: Option<f64>,
    pub upload_j: Option<f64>,
}

fn plausible(claim: Option<f64>) -> Option<f64> {
    const MOST: f64 = 1e12;
    claim.filter(|value| (0.0..=MOST).contains(value))
}

/// The updates that arrived, and the round as it was measured.
pub(super) fn play(
    testbed: &dyn Testbed,
    round: &Round,
    model: &dyn Model,
    parameters: &[f32],
    training: &TrainingSettings,
) -> Result<(Vec<Update>, Vec<Played>), PluginError> {
    if round.is_trimmed() {
        return Err("real clients cannot be told to trim their steps or uploads".into());
    }
    let order = |(vehicle, allocation): (VehicleId, &Allocation)| Order {
        server_round: round.start.round,
        vehicle,
        lr: model.lr(),
        epochs: training.epochs,
        local_steps: training.local_steps,
        batch: training.batch,
        proximal_mu: (training.method == Method::FedProx).then_some(training.mu),
        cpu_share: allocation.cpu_share,
        power_share: allocation.power_share,
        bandwidth_hz: allocation.bandwidth_hz,
        deadline_s: round.start.deadline_s,
    };
    let selected = round.observation.vehicles.iter().map(|vehicle| vehicle.id);
    let working = selected.zip(&round.allocations).filter(|(_, own)| !own.stands_down());
    let orders: Vec<Order> = working.map(order).collect();
    let replies = testbed.exchange(model.export(parameters), &orders)?;

    let (mut updates, mut measured) = (Vec::new(), Vec::new());
    for (vehicle, &simulated) in round.outcomes() {
        let reply = replies.iter().find(|reply| reply.vehicle == vehicle.id);
        let played = measure(simulated, reply.map(|reply| reply.claims), round.start.deadline_s);
        let arrived = reply.filter(|_| played.outcome == Outcome::Delivered);
        updates.extend(arrived.map(|reply| update(reply, model, parameters)));
        measured.push(played);
    }
    cap_weights(&mut updates);
    Ok((updates, measured))
}

/// What a client reports replaces the simulated figure. Unless it timed its upload, the simulated
/// link can still lose it.
fn measure(mut played: Played, claims: Option<Claims>, deadline_s: f64) -> Played {
    let Some(claims) = claims else {
        let was_due = played.outcome == Outcome::Delivered;
        return Played {
            outcome: if was_due { Outcome::Deadline } else { played.outcome },
            ..played
        };
    };
    let effort = &mut played.effort;
    for (figure, claim) in [
        (&mut effort.compute_s, claims.compute_s),
        (&mut effort.upload_s, claims.upload_s),
        (&mut effort.compute_j, claims.compute_j),
        (&mut effort.upload_j, claims.upload_j),
    ] {
        *figure = plausible(claim).unwrap_or(*figure);
    }
    if played.outcome == Outcome::Delivered || plausible(claims.upload_s).is_some() {
        let is_late = played.duration_s() > deadline_s;
        played.outcome = if is_late { Outcome::Deadline } else { Outcome::Delivered };
    }
    played
}

/// A model that does not fit becomes a non-finite update, which the UAV drops and holds against it.
fn update(reply: &Reply, model: &dyn Model, parameters: &[f32]) -> Update {
    let mut delta = model.import(&reply.model).unwrap_or_else(|_| vec![f32::NAN; parameters.len()]);
    vector::subtract(&mut delta, parameters);
    delta[..model.trained().start].fill(0.0);
    let weight = plausible(reply.claims.num_examples).unwrap_or(1.0).max(1.0);
    Update { vehicle: reply.vehicle, weight, delta }
}

fn cap_weights(updates: &mut [Update]) {
    let mut weights: Vec<f64> = updates.iter().map(|update| update.weight).collect();
    weights.sort_by(f64::total_cmp);
    // The lower median, or one liar in two could raise it.
    let Some(median) = weights.get(weights.len().saturating_sub(1) / 2) else { return };
    updates
        .iter_mut()
        .for_each(|update| update.weight = update.weight.min(MOST_WEIGHT_FACTOR * median));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boast_of_samples_is_cut_to_four_times_the_median() {
        let update = |weight| Update { vehicle: VehicleId(0), weight, delta: Vec::new() };
        let mut updates = [1e9, 10.0].map(update);
        cap_weights(&mut updates);
        assert_eq!(updates.map(|update| update.weight), [40.0, 10.0]);
    }
}
