//! What one vehicle has heard in the last second, and the resources that it picks from that.
//!
//! All vehicles have the same period, and the selection window is no longer. So the one subframe
//! that can hold a reservation for a candidate, heard or not, is a period before the candidate.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};
use skyfed_core::Stream;

use super::Technology;
use super::rules::Rules;

const WINDOW_MS: usize = 1000;
const BUSY_WINDOW_MS: usize = 100;
/// The power recorded for a subframe in which the vehicle sent. It ranks after every real one.
pub(super) const UNHEARD: f32 = f32::INFINITY;

/// A candidate, by the subframes until it comes and its first subchannel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Resource {
    pub wait_ms: u32,
    pub subchannel: usize,
}

/// The present subframe, and where each ring holds it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub now_ms: u64,
    in_window: usize,
    in_busy_window: usize,
    pub in_period: usize,
}

impl Clock {
    pub fn new(now_ms: u64, rules: &Rules) -> Self {
        Self {
            now_ms,
            in_window: (now_ms % WINDOW_MS as u64) as usize,
            in_busy_window: (now_ms % BUSY_WINDOW_MS as u64) as usize,
            in_period: (now_ms % u64::from(rules.period_ms)) as usize,
        }
    }
}

/// Subchannels listened to, and those of them found busy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Occupancy {
    pub sensed: u16,
    pub busy: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sensing {
    /// A ring over the window: the power in each subchannel, without noise.
    power_w: Vec<f32>,
    /// A ring over one period: the strongest packet that reserved each subchannel again.
    reserved_w: Vec<f32>,
    occupancies: Vec<Occupancy>,
    occupancy: Occupancy,
}

impl Sensing {
    pub fn new(rules: &Rules) -> Self {
        let subchannels = rules.settings.subchannels;
        Self {
            power_w: vec![0.0; WINDOW_MS * subchannels],
            reserved_w: vec![0.0; rules.period_ms as usize * subchannels],
            occupancies: vec![Occupancy::default(); BUSY_WINDOW_MS],
            occupancy: Occupancy::default(),
        }
    }

    pub fn fits(&self, rules: &Rules) -> bool {
        let subchannels = rules.settings.subchannels;
        self.power_w.len() == WINDOW_MS * subchannels
            && self.reserved_w.len() == rules.period_ms as usize * subchannels
            && self.occupancies.len() == BUSY_WINDOW_MS
    }

    #[inline]
    pub fn record(
        &mut self,
        rules: &Rules,
        clock: Clock,
        power_w: &[f32],
        reserved_w: &[f32],
    ) -> Occupancy {
        let count = power_w.len();
        self.power_w[clock.in_window * count..][..count].copy_from_slice(power_w);
        self.reserved_w[clock.in_period * count..][..count].copy_from_slice(reserved_w);
        let mut new = Occupancy::default();
        if power_w[0] != UNHEARD {
            new.sensed = count as u16;
            new.busy = power_w.iter().map(|power_w| u16::from(*power_w > rules.busy_w)).sum();
        }
        let old = std::mem::replace(&mut self.occupancies[clock.in_busy_window], new);
        self.occupancy.sensed =
            self.occupancy.sensed.wrapping_add(new.sensed).wrapping_sub(old.sensed);
        self.occupancy.busy = self.occupancy.busy.wrapping_add(new.busy).wrapping_sub(old.busy);
        new
    }

    pub fn busy_ratio(&self) -> f32 {
        f32::from(self.occupancy.busy) / f32::from(self.occupancy.sensed.max(1))
    }
}

/// The candidates of one packet: every resource from the next subframe to `last_ms` ahead.
pub(super) struct Window<'a> {
    pub sensing: &'a Sensing,
    pub rules: &'a Rules,
    pub clock: Clock,
    pub last_ms: u32,
    /// Room for ranking: each candidate's power, a random tie-break, and its resource.
    pub ranks: &'a mut Vec<u64>,
}

impl Window<'_> {
    fn len(&self) -> usize {
        self.last_ms as usize * self.rules.starts()
    }

    fn candidates(&self) -> impl Iterator<Item = Resource> + use<> {
        let starts = self.rules.starts();
        (1..=self.last_ms).flat_map(move |wait_ms| {
            (0..starts).map(move |subchannel| Resource { wait_ms, subchannel })
        })
    }

    #[inline]
    fn span<'a>(&self, ring: &'a [f32], subframe: usize, resource: Resource) -> &'a [f32] {
        &ring[subframe * self.rules.settings.subchannels + resource.subchannel..]
            [..self.rules.format.subchannels]
    }

    #[inline]
    fn power_before_w(&self, resource: Resource, lag_ms: u32) -> f32 {
        let subframe = (self.clock.in_window + WINDOW_MS + resource.wait_ms as usize
            - lag_ms as usize)
            % WINDOW_MS;
        self.span(&self.sensing.power_w, subframe, resource).iter().sum()
    }

    #[inline]
    fn recent_w(&self, resource: Resource) -> f32 {
        self.power_before_w(resource, self.rules.period_ms)
    }

    fn reserved_w(&self, resource: Resource) -> f32 {
        if self.recent_w(resource) == UNHEARD {
            return UNHEARD;
        }
        let subframe =
            (self.clock.in_period + resource.wait_ms as usize) % self.rules.period_ms as usize;
        self.span(&self.sensing.reserved_w, subframe, resource).iter().copied().fold(0.0, f32::max)
    }

    /// The mean over the heard subframes at every 100 ms, or every period if that is shorter.
    fn mean_w(&self, resource: Resource) -> f32 {
        let step_ms = self.rules.period_ms.min(100);
        let lags_ms = (1..=WINDOW_MS as u32 / step_ms).map(|steps| steps * step_ms);
        let heard = lags_ms
            .map(|lag_ms| self.power_before_w(resource, lag_ms))
            .filter(|power_w| *power_w != UNHEARD);
        let (sum_w, count) =
            heard.fold((0.0, 0.0), |(sum_w, count), power_w| (sum_w + power_w, count + 1.0));
        if count > 0.0 { sum_w / count } else { UNHEARD }
    }

    /// The least recent power, its 5% and 20% quantiles and its median, with noise.
    pub fn quiet_dbm(&mut self) -> [f32; 4] {
        self.ranks.clear();
        self.candidates().for_each(|resource| {
            let power_w = self.recent_w(resource);
            if power_w != UNHEARD {
                self.ranks.push(power_w.to_bits().into());
            }
        });
        self.ranks.sort_unstable();
        [0, 5, 20, 50].map(|percent| {
            let bits =
                self.ranks.get(self.ranks.len() * percent / 100).map_or(0, |bits| *bits as u32);
            10.0 * (f32::from_bits(bits) + self.rules.noise_w).log10() + 30.0
        })
    }

    pub fn pick_quietest(mut self, share: f64, stream: &mut Stream) -> Resource {
        self.ranks.clear();
        self.candidates()
            .for_each(|resource| self.enter(resource, self.recent_w(resource), stream));
        self.pick_among(self.share_of_all(share), stream)
    }

    /// TS 36.213 14.1.1.6, or TS 38.214 8.1.4, which has no ranking.
    pub fn pick_standard(mut self, stream: &mut Stream) -> Resource {
        let wanted = self.share_of_all(self.rules.settings.candidate_share);
        let mut reserved_w: Vec<f32> =
            self.candidates().map(|resource| self.reserved_w(resource)).collect();
        let needed_w = *reserved_w.select_nth_unstable_by(wanted - 1, f32::total_cmp).1;
        // If too few were heard, this ends at infinity and excludes none.
        let mut threshold_w = self.rules.sensing_w;
        while threshold_w < needed_w {
            threshold_w *= 10_f32.powf(0.3);
        }
        self.ranks.clear();
        let ranked = self.rules.settings.standard == Technology::Lte;
        for resource in self.candidates() {
            if self.reserved_w(resource) <= threshold_w {
                self.enter(resource, if ranked { self.mean_w(resource) } else { 0.0 }, stream);
            }
        }
        self.pick_among(if ranked { wanted } else { self.ranks.len() }, stream)
    }

    fn share_of_all(&self, share: f64) -> usize {
        ((share * self.len() as f64).round() as usize).clamp(1, self.len())
    }

    /// The bits of powers that are not negative sort as the powers do.
    #[inline]
    fn enter(&mut self, resource: Resource, power_w: f32, stream: &mut Stream) {
        let [tie_low, tie_high, ..] = stream.next_u32().to_le_bytes();
        let rest = u32::from_le_bytes([
            resource.subchannel as u8,
            resource.wait_ms as u8,
            tie_low,
            tie_high,
        ]);
        self.ranks.push(u64::from(power_w.to_bits()) << 32 | u64::from(rest));
    }

    fn pick_among(&mut self, quietest: usize, stream: &mut Stream) -> Resource {
        let rank = stream.random_range(0..quietest);
        let [subchannel, wait_ms, ..] = self.ranks.select_nth_unstable(rank).1.to_le_bytes();
        Resource { wait_ms: wait_ms.into(), subchannel: subchannel.into() }
    }
}
