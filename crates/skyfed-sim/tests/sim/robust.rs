use skyfed_control::scheduler::{Equalise, Full, Nominal, Robust};
use skyfed_core::plugin::Scheduler;
use skyfed_core::{BandwidthSplit, Observation};
use skyfed_sim::Simulation;

use crate::{run, simulation};

const WEAK: &str = "city channel.carrier_hz=5.9e9 channel.antenna_gain_db=0";

/// Shows `visit` each round before `full` plays it.
fn each_round(words: &str, mut visit: impl FnMut(&mut Simulation, &Observation)) {
    let mut simulation = simulation(&format!("{words} training.mode=curve seed=2000"));
    while let Some(selected) = simulation.until_schedule().unwrap().cloned() {
        visit(&mut simulation, &selected);
        simulation.finish_round(Full.schedule(&selected).unwrap()).unwrap();
    }
}

fn robust_for(simulation: &Simulation, bound: f64) -> Robust {
    let scenario = simulation.scenario();
    Robust::new(&scenario.channel, &scenario.mobility, scenario.uav.tx_power_dbm.watts(), bound)
}

#[test]
fn it_keeps_its_promise_and_uses_it_where_it_binds() {
    let bounds = [0.05, 0.1];
    for link in ["channel.fading=block", "channel.antenna_gain_db=-4"] {
        // For each bound: the uploads and losses among those not at risk, and where it binds.
        let mut counts = [[0.0; 4]; 2];
        let tight = "fleet.cycles_per_flop=100 cost.latency_weight=0 rounds=700";
        each_round(&format!("{WEAK} {tight} {link}"), |simulation, selected| {
            for (bound, counts) in bounds.into_iter().zip(&mut counts) {
                let plan = robust_for(simulation, bound).plan(selected);
                let allocations: Vec<_> = plan.iter().map(|promise| promise.allocation).collect();
                let round = simulation.try_out(&allocations).unwrap();
                for (promise, vehicle) in plan.iter().zip(&selected.vehicles) {
                    let lost = round.delivered().all(|id| id != vehicle.id);
                    let (promised, binds) = (!promise.allocation.at_risk, promise.binds);
                    let events = [promised, promised && lost, binds, binds && lost];
                    counts.iter_mut().zip(events).for_each(|(count, is)| *count += f64::from(is));
                }
            }
        });
        for (bound, [promised, lost, binding, binding_lost]) in bounds.into_iter().zip(counts) {
            let story = format!("{link} {bound}: {lost}/{promised}, {binding_lost}/{binding}");
            assert!(promised > 2500.0 && lost <= 1.2 * bound * promised, "{story}");
            assert!(binding_lost > 15.0 && binding_lost >= 0.5 * bound * binding, "{story}");
        }
    }
}

#[test]
fn with_stale_estimates_it_costs_least_and_joint_bandwidth_costs_less_still() {
    for words in ["city", WEAK, "city channel.fading=block", "vecn"] {
        let mut costs = [0.0; 5];
        let joint = format!("{words} rounds=300 scheduler.bandwidth_split=joint");
        each_round(&joint, |simulation, selected| {
            let mut robust = robust_for(simulation, 0.05);
            let mut equal = selected.clone();
            equal.terms.bandwidth_split = BandwidthSplit::Equal;
            let answers = [
                robust.schedule(selected),
                robust.schedule(&equal),
                Nominal.schedule(&equal),
                Equalise.schedule(&equal),
                Full.schedule(&equal),
            ];
            for (cost, answer) in costs.iter_mut().zip(answers) {
                *cost += simulation.try_out(&answer.unwrap()).unwrap().resource_cost();
            }
        });
        let [joint, robust, others @ ..] = costs;
        assert!(joint < robust && others.iter().all(|&other| robust < other), "{words}: {costs:?}");
    }
}

#[test]
fn parked_vehicles_cost_what_hindsight_would() {
    let finished = run("city scheduler.method=robust mobility.speed_kmh=0 rounds=10");
    for round in finished.rounds {
        assert!(round.resource_cost < 1.001 * round.hindsight_cost.unwrap(), "{round:?}");
    }
}
