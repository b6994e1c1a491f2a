//! Answering the engine's questions with the plug-ins and the learning.

use std::collections::BTreeMap;

use skyfed_core::{Allocation, Observation, VehicleId};
use skyfed_fl::Review;
use skyfed_fl::model::Evaluation;

use super::{Progress, Simulation};
use crate::engine::{FleetRound, Round, Step, StopReason};
use crate::{Error, setup};

/// A round that has been played and aggregated.
#[derive(Clone, Debug)]
pub struct Finished {
    pub round: FleetRound,
    pub findings: Findings,
    /// The new model on the stations' own samples, in rounds that are due an evaluation.
    pub validation: Option<Evaluation>,
}

/// What the stations made of a round's updates.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The worth of each update that went into a model.
    pub accepted: BTreeMap<VehicleId, f64>,
    pub non_finite: u32,
    /// Whether any station's model changed.
    pub applied: bool,
}

impl Findings {
    fn add(&mut self, review: Review) {
        let accepted = review.verdicts.iter().filter(|verdict| verdict.accepted);
        self.accepted.extend(accepted.map(|verdict| (verdict.vehicle, verdict.worth)));
        self.non_finite += review.non_finite;
        self.applied |= !review.skipped;
    }
}

impl Simulation {
    /// Runs to the next selection and shows the vehicles in range; `None` if something else is next.
    pub(crate) fn until_select(&mut self) -> Result<Option<&Observation>, Error> {
        let Self { engine, placement, schedulers, learning, .. } = self;
        loop {
            match engine.advance() {
                Step::Fly(survey) => {
                    let mut waypoints = placement.waypoints(survey)?;
                    for (uav, scheduler) in
                        schedulers.iter().take(survey.uavs().count()).enumerate()
                    {
                        if let Some(waypoint) = scheduler.waypoint() {
                            waypoints.resize(waypoints.len().max(uav + 1), Vec::new());
                            waypoints[uav] = vec![waypoint];
                        }
                    }
                    engine.fly(&waypoints)?;
                }
                Step::Associate(survey) => {
                    let stations = placement.associate(survey)?;
                    engine.associate(&stations)?;
                }
                Step::Merge(round) => {
                    learning.merge(round)?;
                    engine.merged();
                }
                Step::Select(_) => break,
                _ => return Ok(None),
            }
        }
        engine.report_reputations(|uav, vehicle| learning.reputation(uav, vehicle));
        let Step::Select(in_range) = engine.advance() else { return Ok(None) };
        Ok(Some(in_range))
    }

    /// Runs to the next scheduling decision and shows the selected vehicles; `None` at the end.
    pub fn until_schedule(&mut self) -> Result<Option<&Observation>, Error> {
        while self.until_select()?.is_some()
            && let Step::Select(in_range) = self.engine.advance()
        {
            let selected = if self.scenario.uses_uplink() && !in_range.vehicles.is_empty() {
                self.selectors[in_range.uav.id.index()].select(in_range)?
            } else {
                Vec::new()
            };
            self.engine.select(selected)?;
        }
        let Step::Schedule(selected) = self.engine.advance() else { return Ok(None) };
        Ok(Some(selected))
    }

    /// How the round that awaits its schedule would go with these allocations. Nothing changes.
    pub fn try_out(&mut self, allocations: &[Allocation]) -> Result<Round, Error> {
        self.engine.try_out(allocations)
    }

    /// Plays, trains and aggregates the round that awaits these allocations. Any further stations
    /// use the scenario's scheduler.
    pub fn finish_round(&mut self, allocations: Vec<Allocation>) -> Result<Finished, Error> {
        self.engine.schedule(allocations)?;
        self.play_out()
    }

    pub(crate) fn play_out(&mut self) -> Result<Finished, Error> {
        let Self { scenario, engine, selectors, schedulers, learning, .. } = self;
        let mut findings = Findings::default();
        let round = loop {
            match engine.advance() {
                Step::Schedule(selected) if selected.vehicles.is_empty() => {
                    engine.schedule(Vec::new())?;
                }
                Step::Schedule(selected) => {
                    let allocations = schedulers[selected.uav.id.index()].schedule(selected)?;
                    engine.schedule(allocations)?;
                }
                Step::Train(round) => {
                    if round.is_trimmed() {
                        setup::check_trims(scenario)?;
                    }
                    learning.train(round)?;
                    if let Some(played) = learning.take_measured() {
                        engine.measured(played);
                    }
                    engine.trained();
                }
                Step::Aggregate(round) => {
                    let reports = learning.reports(round);
                    findings.add(learning.aggregate(round)?);
                    let worth = |id| (id, findings.accepted.get(&id).copied().unwrap_or(0.0));
                    let worth: Vec<_> = round.outcomes().map(|(pick, _)| worth(pick.id)).collect();
                    selectors[round.start.uav.index()].learn(&worth)?;
                    engine.aggregated();
                    reports.into_iter().for_each(|(id, report)| engine.report_training(id, report));
                }
                Step::Merge(round) => {
                    learning.merge(round)?;
                    engine.merged();
                }
                Step::Close => break engine.close(),
                step => unreachable!("{step:?} is asked within a round"),
            }
        };
        let is_late = round.number() + scenario.evaluation.last > scenario.rounds;
        let due =
            round.is_last || is_late || round.number().is_multiple_of(scenario.evaluation.every);
        let validation = due.then(|| learning.validate()).transpose()?;
        if let Some(validation) = validation {
            engine.report_loss(validation.loss);
        }
        Ok(Finished { round, findings, validation })
    }

    /// The yardstick for the round that has just finished.
    pub fn hindsight_cost(&mut self, round: &FleetRound) -> f64 {
        self.engine.hindsight_cost(round)
    }

    /// Plays a whole round with the scenario's own scheduler, and reports it.
    pub fn next_round(&mut self) -> Result<Progress, Error> {
        self.until_schedule()?;
        if let Step::Stopped(reason) = self.engine.advance() {
            return Ok(Progress::Stopped(reason));
        }
        let finished = self.play_out()?;
        let test = finished.validation.map(|_| self.evaluate()).transpose()?;
        if test.zip(self.scenario.stop.accuracy).is_some_and(|(now, aim)| now.accuracy >= aim) {
            self.engine.stop(StopReason::Accuracy);
        }
        let mut row = self.round_row(&finished, test);
        if test.is_some() {
            row.backdoor_success = self.learning.backdoor_success()?;
        }
        self.station_rows = super::rows::station_rows(&finished.round);
        Ok(Progress::Round(row, self.upload_rows(&finished)))
    }
}
