//! A selector of your own, run beside a built-in one on the same traffic and fading.

use skyfed::plugin::{Plugin, PluginError, Selector};
use skyfed::{Error, Inputs, Observation, Progress, Registry, Scenario, Simulation, VehicleId};

/// Picks the vehicles that will stay in range longest.
struct LongestStay(usize);

impl Plugin for LongestStay {}

impl Selector for LongestStay {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let stay = |v: &skyfed::Candidate| (in_range.uav.dwell_s(v.position, v.velocity), v.id);
        let mut stays: Vec<_> = in_range.vehicles.iter().map(stay).collect();
        stays.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(stays.into_iter().take(self.0).map(|(_, id)| id).collect())
    }
}

fn main() -> Result<(), Error> {
    let mut registry = Registry::default();
    registry.selectors.add("longest-stay", |s| Ok(Box::new(LongestStay(s.selection.count))));
    for method in ["random", "longest-stay"] {
        let mut scenario = Scenario::default();
        scenario.selection.method = method.into();
        let inputs = Inputs::read(&scenario, &|url| eprintln!("downloading {url}"))?;
        let mut simulation = Simulation::new(&scenario, &inputs, &registry)?;
        let mut lost = 0;
        while let Progress::Round(round, _) = simulation.next_round()? {
            lost += round.selected - round.delivered;
        }
        println!("{method}: {lost} uploads lost, accuracy {:.3}", simulation.evaluate()?.accuracy);
    }
    Ok(())
}
