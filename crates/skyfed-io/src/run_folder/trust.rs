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
    /// Under an attack that has a trigger; of the same evaluations as the summary's accuracy.
    pub backdoor_success: Option<f64>,
}

impl TrustSummary {
    /// Of the attackers that were heard, if any was.
    pub fn caught_share(&self) -> Option<f64> {
        share(self.attackers_caught, self.attackers_heard)
    }

    /// Of the honest vehicles that were heard, if any was.
    pub fn shut_out_share(&self) -> Option<f64> {
        share(self.honest_shut_out, self.honest_heard)
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
