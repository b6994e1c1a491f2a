//! One subframe on the air: the power at every vehicle, and who decodes what.

use std::ops::Range;

use rand::RngExt;
use skyfed_core::Stream;

use super::format::CONTROL_SINR;
use super::layout::{Layout, Link};
use super::radio::Transmission;
use super::rules::Rules;
use super::sensing::UNHEARD;
use super::statistics::{Reception, Statistics};

#[derive(Clone, Copy, Debug)]
pub(super) struct Packet {
    /// The index among the vehicles present.
    pub sender: usize,
    pub power_w: f32,
    pub sent: Transmission,
}

impl Packet {
    #[inline]
    pub fn subchannels(&self, rules: &Rules) -> Range<usize> {
        self.sent.subchannel..self.sent.subchannel + rules.format.subchannels
    }

    pub fn delay_ms(&self) -> u64 {
        self.sent.at_ms - self.sent.generated_ms
    }
}

/// Adds a packet's power evenly over its subchannels.
#[inline]
pub(super) fn spread(subchannels_w: &mut [f32], power_w: f32) {
    let each_w = power_w / subchannels_w.len() as f32;
    subchannels_w.iter_mut().for_each(|sum_w| *sum_w += each_w);
}

#[inline]
pub(super) fn interference_w(subchannels_w: &[f32], own_w: f32) -> f32 {
    (subchannels_w.iter().sum::<f32>() - own_w).max(0.0)
}

/// By vehicle, then by subchannel.
#[derive(Clone, Debug, Default)]
pub(super) struct Air {
    pub power_w: Vec<f32>,
    /// The strongest packet whose control message was decoded and reserves the resource again.
    pub reserved_w: Vec<f32>,
}

impl Air {
    pub fn fill(
        &mut self,
        rules: &Rules,
        layout: &mut Layout,
        vehicles: usize,
        packets: &[Packet],
    ) {
        let count = rules.settings.subchannels;
        for table in [&mut self.power_w, &mut self.reserved_w] {
            table.clear();
            table.resize(vehicles * count, 0.0);
        }
        for packet in packets {
            self.power_w[packet.sender * count..][..count].fill(UNHEARD);
            for link in layout.links(packet.sender) {
                let at_receiver = &mut self.power_w[link.to as usize * count..];
                spread(&mut at_receiver[packet.subchannels(rules)], packet.power_w * link.gain);
            }
        }
    }

    /// Tries a packet at every receiver. Returns how many were in range, and how many of those
    /// decoded it.
    pub fn receive(
        &mut self,
        rules: &Rules,
        packet: &Packet,
        links: &[Link],
        stream: &mut Stream,
        statistics: &mut Statistics,
    ) -> (u32, u32) {
        let (mut due, mut delivered) = (0, 0);
        for link in links {
            let power_w = packet.power_w * link.gain;
            if power_w < rules.sensing_w && !link.is_counted() {
                continue;
            }
            let first = link.to as usize * rules.settings.subchannels + packet.sent.subchannel;
            let span = first..first + rules.format.subchannels;
            let others_w = interference_w(&self.power_w[span.clone()], power_w);
            let end = if others_w == UNHEARD {
                Reception::HalfDuplex
            } else if power_w < rules.sensing_w {
                Reception::BelowThreshold
            } else {
                let sinr = power_w / (rules.noise_w + others_w);
                if packet.sent.reserves && sinr >= CONTROL_SINR {
                    self.reserved_w[span]
                        .iter_mut()
                        .for_each(|most_w| *most_w = most_w.max(power_w));
                }
                // One draw serves both tests, so a collision is a loss that noise alone would spare.
                let luck = stream.random::<f32>();
                if luck >= rules.errors.at(sinr) {
                    Reception::Delivered
                } else if luck < rules.errors.at(power_w / rules.noise_w) {
                    Reception::Noise
                } else {
                    Reception::Collision
                }
            };
            if let Some(counts) = statistics.receptions.get_mut(usize::from(link.step)) {
                counts[end as usize] += 1;
            }
            due += u32::from(link.in_range);
            delivered += u32::from(link.in_range && end == Reception::Delivered);
        }
        (due, delivered)
    }
}
