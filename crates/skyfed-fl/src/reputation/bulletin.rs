//! What the UAVs told each other at the last merge, and the indirect reputation that follows (Eq. 18).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::{UavId, VehicleId};

use super::{Form, NEUTRAL, ReputationSettings};

/// However loud a warning, it counts as no further below neutral than this.
const GRAVEST: f64 = 0.2;
/// Praise can only soften warnings, and weighs this much beside one, so that it is of little use
/// to a liar or to an attacker that behaves well under some UAVs.
const PRAISE_WEIGHT: f64 = 0.25;
/// Two UAVs start as if they had agreed on a rating this far from neutral.
const GOODWILL: f64 = 0.15;
/// The weight of a report that says nothing, to which a source that is hardly believed yields.
const SILENCE_WEIGHT: f64 = 0.05;

/// A direct reputation, and the round in which its vehicle was last scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    pub reputation: f64,
    pub round: u32,
}

pub type Ratings = BTreeMap<VehicleId, Rating>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bulletin {
    round: u32,
    reports: BTreeMap<VehicleId, Vec<(UavId, Rating)>>,
    /// For each UAV, its similarity to each other one that has rated a vehicle that it has.
    similarities: Vec<BTreeMap<UavId, f64>>,
}

/// The sums behind a cosine.
#[derive(Clone, Copy, Default)]
struct Overlap {
    product: f64,
    own: f64,
    theirs: f64,
}

impl Bulletin {
    /// Each UAV compares what it `knows` with what each other one has `told`.
    pub fn new(form: Form, round: u32, knows: &[Ratings], told: &[Ratings]) -> Self {
        let mut reports: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (ratings, uav) in told.iter().zip((0..).map(UavId)) {
            for (&vehicle, &rating) in ratings {
                reports.entry(vehicle).or_default().push((uav, rating));
            }
        }
        let squares = |ratings: &Ratings| ratings.values().map(|r| r.reputation.powi(2)).sum();
        let told_squares: Vec<f64> = told.iter().map(squares).collect();
        // Ratings are all positive, so only their departures from neutral can show disagreement.
        let centre = if form == Form::Mean { NEUTRAL } else { 0.0 };
        let compare = |(known, uav): (&Ratings, UavId)| {
            let mut overlaps: BTreeMap<UavId, Overlap> = BTreeMap::new();
            for (vehicle, own) in known {
                let others = reports.get(vehicle).into_iter().flatten();
                for (other, theirs) in others.filter(|(other, _)| *other != uav) {
                    let (own, theirs) = (own.reputation - centre, theirs.reputation - centre);
                    let overlap = overlaps.entry(*other).or_default();
                    overlap.product += own * theirs;
                    overlap.own += own * own;
                    overlap.theirs += theirs * theirs;
                }
            }
            let own_squares = squares(known);
            let cosine = |other: UavId, Overlap { product, own, theirs }| match form {
                Form::Mean => {
                    let shared = GOODWILL * GOODWILL;
                    (product + shared) / ((own + shared) * (theirs + shared)).sqrt()
                }
                Form::Printed if product == 0.0 => 0.0,
                Form::Printed => product / (own_squares * told_squares[other.index()]).sqrt(),
            };
            overlaps.into_iter().map(|(other, overlap)| (other, cosine(other, overlap))).collect()
        };
        let similarities = knows.iter().zip((0..).map(UavId)).map(compare).collect();
        Self { round, reports, similarities }
    }

    /// What the other UAVs' reports of a vehicle come to for `uav`, if there are any.
    pub fn indirect(
        &self,
        settings: &ReputationSettings,
        uav: UavId,
        vehicle: VehicleId,
    ) -> Option<f64> {
        let mut reports =
            self.reports.get(&vehicle)?.iter().filter(|(other, _)| *other != uav).peekable();
        reports.peek()?;
        let similarities = &self.similarities[uav.index()];
        let discount = |rounds: u32| settings.report_decay.powf(rounds.into());
        if settings.form == Form::Printed {
            let weighted = reports.filter_map(|(v, r)| Some(similarities.get(v)? * r.reputation));
            let total: f64 = similarities.values().sum();
            return (total > 0.0).then(|| discount(self.round) * weighted.sum::<f64>() / total);
        }
        let (mut sum, mut total) = (0.0, SILENCE_WEIGHT);
        for (other, rating) in reports {
            let departure = (rating.reputation - NEUTRAL).clamp(-GRAVEST, 0.0);
            let credence = similarities.get(other).map_or(1.0, |cosine| cosine.max(0.0));
            let weight = if departure < 0.0 { credence } else { PRAISE_WEIGHT * credence };
            sum += weight * discount(self.round.saturating_sub(rating.round)) * departure;
            total += weight;
        }
        Some(NEUTRAL + sum / total)
    }
}
