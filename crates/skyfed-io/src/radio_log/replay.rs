//! A log as the gains of links.

use skyfed_core::{Db, Dbm, Signal};

use super::{Drive, Measure, RadioLog};
use crate::InputError;
use crate::input::quoted;
use crate::trace::longest_step_s;

/// Nothing gets through, and no formula divides by zero.
const OUTAGE_LOSS: Db = Db(250.0);
const SHORTEST_S: f64 = 1.0;

impl Measure {
    /// The loss between the antennas' ports. An SNR is against `noise`.
    pub fn loss(self, value_db: f64, sent: Dbm, noise: Dbm) -> Db {
        Db(match self {
            Self::PathLoss => value_db,
            Self::Rsrp => sent.0 - value_db,
            Self::Snr => sent.0 - noise.0 - value_db,
        })
    }
}

impl RadioLog {
    /// Each value holds until the next. A silence in the log is cut down to its usual step.
    pub fn signals(&self, sent: Dbm, noise: Dbm) -> Result<Vec<Signal>, InputError> {
        let signal = |Drive { name, samples, outages_s, .. }: &Drive| {
            let heard = samples
                .iter()
                .filter_map(|it| Some((it.time_s?, self.measure.loss(it.value_db, sent, noise).0)));
            let mut losses: Vec<(f64, f64)> =
                heard.chain(outages_s.iter().map(|&time_s| (time_s, OUTAGE_LOSS.0))).collect();
            losses.sort_by(|a, b| a.partial_cmp(b).expect("times and losses are finite"));
            losses.dedup_by_key(|&mut (time_s, _)| time_s);
            let steps_s: Vec<f64> = losses.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
            if steps_s.iter().sum::<f64>() < SHORTEST_S {
                let cause = format!(
                    "a replay needs times that span a second or more, and {} has none",
                    quoted(name)
                );
                return Err(self.refuse(cause, "set signal.columns.time, or signal.time_format"));
            }
            let mut sorted_s = steps_s.clone();
            let usual_s =
                *sorted_s.select_nth_unstable_by((steps_s.len() - 1) * 3 / 4, f64::total_cmp).1;
            let mut until_s = 0.0;
            let held = |(index, &(_, loss_db)): (usize, &(f64, f64))| {
                until_s += steps_s
                    .get(index)
                    .filter(|&&step_s| step_s <= longest_step_s(usual_s))
                    .unwrap_or(&usual_s);
                (until_s, Db(-loss_db).ratio())
            };
            Ok(Signal { name: name.clone(), gains: losses.iter().enumerate().map(held).collect() })
        };
        self.drives.iter().map(signal).collect()
    }
}
