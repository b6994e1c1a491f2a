//! How a packet is coded, the room that it takes, and its chance of being decoded.

use skyfed_core::{Db, SettingError};

use super::{Modulation, SidelinkSettings};

pub(super) const BAND_BLOCKS: usize = 50;
const CONTROL_BLOCKS: usize = 2;
/// The counts of resource blocks that data may take: those with no prime factor above 5.
const DATA_BLOCKS: [usize; 23] =
    [1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 25, 27, 30, 32, 36, 40, 45, 48];

struct Scheme {
    mcs: u8,
    /// For each of `DATA_BLOCKS` (TS 36.213 Table 7.1.7.2.1-1).
    block_bits: [u32; 23],
    curve: &'static Curve,
    /// How much more SINR it needs than the curve says.
    shift_db: f64,
}

/// Block error rates at even steps of SINR, with fast fading included.
struct Curve {
    from_db: f64,
    step_db: f64,
    errors: &'static [f64],
}

/// 190 bytes at code rates 0.5 and 0.7 (3GPP R1-160284, as used by Gonzalez-Martin et al., 2019).
const QPSK_HALF: Curve = Curve {
    from_db: -2.0,
    step_db: 2.0,
    errors: &[1.0, 0.9, 0.7, 0.3, 0.09, 0.02, 0.002, 0.001, 0.001, 0.001, 0.001, 0.001],
};
const QPSK_HIGH: Curve = Curve {
    from_db: 0.0,
    step_db: 2.0,
    errors: &[1.0, 0.9, 0.7, 0.4, 0.13, 0.045, 0.017, 0.007, 0.001, 0.001, 0.001],
};
/// 350 bytes at MCS 11 on a highway in line of sight (WiLabV2Xsim).
const QAM16: Curve = Curve {
    from_db: 0.0,
    step_db: 1.0,
    errors: &[
        1.0, 0.9994, 0.9906, 0.9272, 0.7656, 0.543, 0.307, 0.138, 0.0586, 0.0214, 0.0086, 0.003,
        0.001, 0.0002,
    ],
};
/// Beyond a curve's end.
const ERROR_FLOOR: f64 = 1e-4;

/// The more robust of each pair comes first.
const QPSK_SCHEMES: [Scheme; 2] = [
    Scheme {
        mcs: 7,
        block_bits: [
            104, 224, 328, 472, 584, 712, 968, 1096, 1224, 1480, 1800, 1928, 2216, 2472, 2984,
            3112, 3368, 3624, 3880, 4392, 4968, 5544, 5992,
        ],
        curve: &QPSK_HALF,
        shift_db: 0.0,
    },
    Scheme {
        mcs: 9,
        block_bits: [
            136, 296, 456, 616, 776, 936, 1256, 1416, 1544, 1864, 2344, 2536, 2856, 3112, 3752,
            4008, 4264, 4776, 5160, 5736, 6200, 6968, 7480,
        ],
        curve: &QPSK_HIGH,
        shift_db: 0.0,
    },
];
const QAM16_SCHEMES: [Scheme; 2] = [
    Scheme {
        mcs: 11,
        block_bits: [
            144, 328, 504, 680, 872, 1032, 1384, 1544, 1736, 2088, 2664, 2792, 3112, 3496, 4264,
            4392, 4776, 5352, 5736, 6200, 6968, 7992, 8504,
        ],
        curve: &QAM16,
        shift_db: 0.0,
    },
    // The shift is the ratio of the two schemes' 2^(e / 0.37) - 1, with e = bits / (200 blocks) at
    // 48 blocks (Wu et al., Sensors 22(23), 2022).
    Scheme {
        mcs: 13,
        block_bits: [
            208, 440, 680, 904, 1128, 1352, 1800, 2024, 2280, 2728, 3368, 3624, 4136, 4584, 5544,
            5736, 6200, 6712, 7224, 8248, 9144, 10296, 11064,
        ],
        curve: &QAM16,
        shift_db: 2.55,
    },
];

/// The same formula for the 48 bits of a control message in its 2 blocks: -6 dB.
pub(super) const CONTROL_SINR: f32 = 0.252;

/// The room that each packet takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub mcs: u8,
    pub data_blocks: usize,
    pub subchannels: usize,
}

/// The fewest subchannels that hold the packet, and the most robust scheme that fits in them.
pub(super) fn fit(settings: &SidelinkSettings) -> Result<(Format, BlockErrors), SettingError> {
    let schemes = match settings.modulation {
        Modulation::Qpsk => &QPSK_SCHEMES,
        Modulation::Qam16 => &QAM16_SCHEMES,
    };
    let mut most_bits = 0;
    for subchannels in 1..=settings.subchannels {
        let room = subchannels * (BAND_BLOCKS / settings.subchannels);
        for scheme in schemes {
            let sizes = DATA_BLOCKS.into_iter().zip(scheme.block_bits);
            for (data_blocks, bits) in sizes.filter(|(blocks, _)| blocks + CONTROL_BLOCKS <= room) {
                if bits / 8 >= settings.packet_bytes {
                    let format = Format { mcs: scheme.mcs, data_blocks, subchannels };
                    return Ok((format, BlockErrors::new(scheme)));
                }
                most_bits = most_bits.max(bits);
            }
        }
    }
    let other = if settings.modulation == Modulation::Qpsk { ", or use 16qam" } else { "" };
    Err(SettingError::new(
        "sidelink.packet_bytes",
        format!("{} bytes do not fit in one subframe", settings.packet_bytes),
        format!("lower it to {} or less{other}", most_bits / 8),
    ))
}

/// A curve tabulated by the leading bits of the linear SINR, which saves a logarithm a reception.
#[derive(Clone, Debug)]
pub(super) struct BlockErrors(Vec<f32>);

/// Leaves 64 steps in each 3 dB.
const DROPPED_BITS: u32 = 17;
/// Every curve lies between these.
const FIRST_STEP: u32 = 0.25_f32.to_bits() >> DROPPED_BITS;
const LAST_STEP: u32 = 128_f32.to_bits() >> DROPPED_BITS;

impl BlockErrors {
    fn new(scheme: &Scheme) -> Self {
        let Curve { from_db, step_db, errors } = scheme.curve;
        let error = |step: u32| {
            let sinr = f32::from_bits(step << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
            let along = (Db::from_ratio(sinr.into()).0 - scheme.shift_db - from_db) / step_db;
            let along = along.max(0.0);
            match errors.get(along as usize..along as usize + 2) {
                Some(pair) => (pair[0] + (pair[1] - pair[0]) * along.fract()) as f32,
                None => ERROR_FLOOR as f32,
            }
        };
        Self((FIRST_STEP..=LAST_STEP).map(error).collect())
    }

    #[inline]
    pub fn at(&self, sinr: f32) -> f32 {
        self.0
            [((sinr.to_bits() >> DROPPED_BITS).clamp(FIRST_STEP, LAST_STEP) - FIRST_STEP) as usize]
    }
}
