//! The score between attackers and the defence, which no UAV sees.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use skyfed_core::{History, UavId, VehicleId};
use skyfed_fl::{Clients, Federation, Review};
use skyfed_io::run_folder::TrustSummary;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    /// The UAV that last heard each honest vehicle, or last heard each attacker attack.
    last_heard: BTreeMap<VehicleId, UavId>,
    poisoned_delivered: u64,
    poisoned_accepted: u64,
}

impl Tally {
    pub fn add(
        &mut self,
        clients: &Clients,
        uav: UavId,
        poisoned: &BTreeSet<VehicleId>,
        review: &Review,
    ) {
        for verdict in &review.verdicts {
            let poisoned = poisoned.contains(&verdict.vehicle);
            self.poisoned_delivered += u64::from(poisoned);
            self.poisoned_accepted += u64::from(poisoned && verdict.accepted);
            if poisoned || !clients.is_attacker(verdict.vehicle) {
                self.last_heard.insert(verdict.vehicle, uav);
            }
        }
    }

    pub fn summary(&self, clients: &Clients, judges: Option<&Federation>) -> TrustSummary {
        let count = |attackers: bool| {
            let heard =
                self.last_heard.iter().filter(|(id, _)| clients.is_attacker(**id) == attackers);
            let reputations = heard.clone().filter_map(|(&id, &uav)| judges?.reputation(uav, id));
            let distrusted = reputations.filter(|&reputation| reputation < History::TRUSTED);
            (heard.count() as u64, distrusted.count() as u64)
        };
        let [(attackers_heard, attackers_caught), (honest_heard, honest_shut_out)] =
            [true, false].map(count);
        TrustSummary {
            attackers: clients.attackers().count() as u64,
            attackers_heard,
            attackers_caught,
            honest_heard,
            honest_shut_out,
            poisoned_delivered: self.poisoned_delivered,
            poisoned_accepted: self.poisoned_accepted,
            backdoor_success: None,
        }
    }
}
