//! The `skyfed` command with a selector of your own. Try:
//!
//! `cargo run --release --example own_selector -- compare --vary selection.method=random,own:LongestStay`

use std::process::ExitCode;

use skyfed::cli::Host;
use skyfed::plugin::{Plugin, PluginError, Selector};
use skyfed::{Candidate, Observation, VehicleId};

/// Picks the vehicles that will stay in range longest.
struct LongestStay(usize);

impl Plugin for LongestStay {}

impl Selector for LongestStay {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let stay = |v: &Candidate| (in_range.uav.dwell_s(v.position, v.velocity), v.id);
        let mut stays: Vec<_> = in_range.vehicles.iter().map(stay).collect();
        stays.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(stays.into_iter().take(in_range.places(self.0)).map(|(_, id)| id).collect())
    }
}

fn main() -> ExitCode {
    let mut host = Host::default();
    host.registry.selectors.add("own:LongestStay", |told| {
        // `--set selection.parameters.spare=2` leaves two places empty.
        let spare = told.selection.parameters.as_ref().and_then(|own| own.get("spare")?.as_u64());
        Ok(Box::new(LongestStay(told.selection.count.saturating_sub(spare.unwrap_or(0) as usize))))
    });
    host.command(std::env::args_os()).into()
}
