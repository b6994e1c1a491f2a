use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::Parameters;

const ON_OFF_SPELLS: [u32; 2] = [10, 10];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Square,
    Checkerboard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lie {
    Praise,
    Invert,
}

/// What dishonest vehicles and UAVs do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AttackSettings {
    /// The attack.
    pub kind: String,
    /// The keyword arguments of an attack that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// The share of the fleet that attacks, fixed for the whole run.
    #[schemars(range(min = 0, max = 1))]
    pub fraction: f64,
    /// The attack's strength, such as ALIE's z or IPM's ε; if unset, the attack's usual one.
    #[schemars(range(min = -1e6, max = 1e6))]
    pub scale: Option<f64>,
    /// Each attacker adds its own Gaussian noise, this many times as long as what it sends.
    #[schemars(range(min = 0, max = 1e3))]
    pub noise: f64,
    /// Attackers are honest before this round.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub start_round: u32,
    /// From then on they take turns: so many rounds honest, so many attacking; on-off has [10, 10].
    #[schemars(inner(range(min = 1, max = 1_000_000_000)))]
    pub spell_rounds: Option<[u32; 2]>,
    /// For backdoor: the class that the trigger should give.
    #[schemars(range(min = 0, max = 65_535))]
    pub target_class: u16,
    /// For backdoor: the pattern, whose side is a seventh of the image's.
    pub trigger: Trigger,
    /// For backdoor: its place, from [0, 0] at the top left to [1, 1] at the bottom right.
    #[schemars(inner(range(min = 0, max = 1)))]
    pub trigger_at: [f64; 2],
    /// So many UAVs report false reputations to the others.
    #[schemars(range(min = 0, max = 100_000))]
    pub lying_uavs: usize,
    /// They vouch for the attackers (praise), or also condemn everyone else (invert).
    pub lie: Lie,
}

impl Default for AttackSettings {
    fn default() -> Self {
        Self {
            kind: "none".into(),
            parameters: None,
            fraction: 0.3,
            scale: None,
            noise: 0.0,
            start_round: 1,
            spell_rounds: None,
            target_class: 0,
            trigger: Trigger::Square,
            trigger_at: [1.0, 1.0],
            lying_uavs: 0,
            lie: Lie::Praise,
        }
    }
}

impl AttackSettings {
    /// How many of a fleet attack.
    pub fn pool(&self, fleet: usize) -> usize {
        (self.fraction * fleet as f64).round() as usize
    }

    /// Whether attackers attack in this round. Spells are those of Sun, Han, Yu and Liu (2006).
    pub fn is_active(&self, round: u32) -> bool {
        let spells = self.spell_rounds.or((self.kind == "on-off").then_some(ON_OFF_SPELLS));
        round.checked_sub(self.start_round).is_some_and(|since| {
            spells.is_none_or(|[honest, attacking]| since % (honest + attacking) >= honest)
        })
    }

    pub(super) fn scale_or(&self, usual: f64) -> f32 {
        self.scale.unwrap_or(usual) as f32
    }
}
