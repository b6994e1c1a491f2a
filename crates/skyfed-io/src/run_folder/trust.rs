//! What a summary says of attacks and of the defence.

use serde::{Deserialize, Serialize};

/// Written by runs that really train.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrustSummary {
    pub attackers: u64,
    /// The attackers that delivered a poisoned update.
    pub attackers_heard: u64,
    /// Those of them that the UAV that last heard them distrusts at the end.
    pub attackers_caught: u64,
    /// The honest vehicles that delivered an update.
    pub honest_heard: u64,
    /// Those of them that are distrusted in the same way.
    pub honest_shut_out: u64,
    pub poisoned_delivered: u64,
    pub poisoned_accepted: u64,
    /// Of the final model, under an attack that has a trigger.
    pub backdoor_success: Option<f64>,
}
