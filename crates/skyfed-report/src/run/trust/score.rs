//! The counts of a summary, round by round, as far as `uploads.csv` shows them.

use std::collections::{BTreeMap, BTreeSet};

use skyfed_core::History;
use skyfed_io::run_folder::{TrustSummary, UploadRow};

pub(in crate::run) struct Score<'a> {
    /// After each round in which a vehicle was selected. None knows of a backdoor.
    pub rounds: Vec<(u32, TrustSummary)>,
    /// The honest vehicles that are distrusted after the last of them.
    pub shut_out: Vec<&'a str>,
}

/// A vehicle in the view of the UAV that last heard it, or last heard it attack.
#[derive(Clone, Copy)]
struct Standing {
    uav: u32,
    distrusted: bool,
}

impl<'a> Score<'a> {
    pub fn of(uploads: &'a [UploadRow]) -> Self {
        let (mut so_far, mut rounds) = (TrustSummary::default(), Vec::new());
        let (mut attackers, mut standings) = (BTreeSet::new(), BTreeMap::<&str, Standing>::new());
        for round in uploads.chunk_by(|a, b| a.round == b.round) {
            for row in round {
                let (vehicle, delivered) = (row.vehicle.as_str(), row.is_delivered());
                so_far.attackers += u64::from(row.attacker && attackers.insert(vehicle));
                so_far.poisoned_delivered += u64::from(row.poisoned && delivered);
                so_far.poisoned_accepted += u64::from(row.poisoned && row.accepted);

                let before = standings.get(vehicle).copied();
                let is_heard = delivered && (row.poisoned || !row.attacker);
                if !is_heard && before.is_none_or(|standing| standing.uav != row.uav) {
                    continue;
                }
                let distrusted = row.reputation.is_some_and(|value| value < History::TRUSTED);
                standings.insert(vehicle, Standing { uav: row.uav, distrusted });
                let (heard, condemned) = match row.attacker {
                    true => (&mut so_far.attackers_heard, &mut so_far.attackers_caught),
                    false => (&mut so_far.honest_heard, &mut so_far.honest_shut_out),
                };
                *heard += u64::from(before.is_none());
                let was_distrusted = before.is_some_and(|standing| standing.distrusted);
                *condemned =
                    (*condemned + u64::from(distrusted)).saturating_sub(was_distrusted.into());
            }
            rounds.push((round[0].round, so_far.clone()));
        }
        standings.retain(|vehicle, standing| standing.distrusted && !attackers.contains(vehicle));
        Self { rounds, shut_out: standings.into_keys().collect() }
    }

    pub fn latest(mut self) -> TrustSummary {
        self.rounds.pop().unwrap_or_default().1
    }
}
