//! The scenario, and the sections that belong to no single model.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_control::scheduler::SchedulerSettings;
use skyfed_control::selector::SelectionSettings;
use skyfed_core::{CostWeights, Db, Dbm, RoundTerms, Seed};
use skyfed_fl::ReputationSettings;
use skyfed_fl::aggregation::{AggregationSettings, Screen};
use skyfed_fl::attack::AttackSettings;
use skyfed_fl::compression::CompressionSettings;
use skyfed_fl::model::{Method, Mode, ModelSettings, TrainingSettings};
use skyfed_fl::partition::Partition;
use skyfed_fl::reputation::Form;
use skyfed_io::data::FileOptions;
use skyfed_io::radio_log::SignalSettings;
use skyfed_io::trace;
use skyfed_rl::AgentSettings;
use skyfed_world::channel::ChannelSettings;
use skyfed_world::queue::QueueSettings;
use skyfed_world::sidelink::SidelinkSettings;
use skyfed_world::traffic::MobilitySettings;
use skyfed_world::{
    BackhaulSettings, FleetSettings, RelaySettings, RoadsideSettings, UavSettings,
    propulsion_power_w,
};

use crate::frl::{FrlMode, FrlSettings};
use crate::training::PolicySettings;

/// The FRL paper's episode is this many packets from each vehicle.
const EPISODE_PACKETS: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Supervised,
    Frl,
    Sidelink,
}

/// A skyfed scenario. Every key is optional.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The preset that gives every setting that this file leaves out.
    pub preset: String,
    /// Vehicles learn from a data set (supervised), learn to use the sidelink (frl), or just use it.
    pub kind: Kind,
    /// The most rounds to run.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub rounds: u32,
    /// Decides every random draw.
    #[schemars(range(min = 0, max = 9e15))]
    pub seed: u64,
    pub stop: StopSettings,
    pub fleet: FleetSettings,
    pub mobility: MobilitySettings,
    pub uav: UavSettings,
    pub roadside: RoadsideSettings,
    pub channel: ChannelSettings,
    pub signal: SignalSettings,
    pub backhaul: BackhaulSettings,
    pub relay: RelaySettings,
    pub cost: CostSettings,
    pub task: TaskSettings,
    pub data: DataSettings,
    pub model: ModelSettings,
    pub training: TrainingSettings,
    pub selection: SelectionSettings,
    pub scheduler: SchedulerSettings,
    pub compression: CompressionSettings,
    pub aggregation: AggregationSettings,
    pub reputation: ReputationSettings,
    pub attack: AttackSettings,
    pub evaluation: EvaluationSettings,
    pub policy: PolicySettings,
    pub agent: AgentSettings,
    pub sidelink: SidelinkSettings,
    pub queue: QueueSettings,
    pub frl: FrlSettings,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            preset: "city".into(),
            kind: Kind::Supervised,
            rounds: 100,
            seed: 0,
            stop: Default::default(),
            fleet: Default::default(),
            mobility: Default::default(),
            uav: Default::default(),
            roadside: Default::default(),
            channel: Default::default(),
            signal: Default::default(),
            backhaul: Default::default(),
            relay: Default::default(),
            cost: Default::default(),
            task: Default::default(),
            data: Default::default(),
            model: Default::default(),
            training: Default::default(),
            selection: Default::default(),
            scheduler: Default::default(),
            compression: Default::default(),
            aggregation: Default::default(),
            reputation: Default::default(),
            attack: Default::default(),
            evaluation: Default::default(),
            policy: Default::default(),
            agent: Default::default(),
            sidelink: Default::default(),
            queue: Default::default(),
            frl: Default::default(),
        }
    }
}

impl Scenario {
    /// The key from which all of the run's random streams descend.
    pub fn root_seed(&self) -> Seed {
        Seed::new(self.seed)
    }

    /// The UAVs and the roadside units together.
    pub fn station_count(&self) -> usize {
        self.uav.count + self.roadside.units()
    }

    /// The most vehicles that a built-in selector could pick for one station in a round.
    pub fn largest_cohort(&self) -> usize {
        let fleet = if self.mobility.trace.is_some() || self.frl.scenes.is_some() {
            usize::MAX
        } else {
            self.fleet.vehicles
        };
        if self.selection.method == "all" { fleet } else { fleet.min(self.selection.count) }
    }

    /// The most updates that a station aggregates at once, if so many vehicles work for it.
    pub fn most_updates(&self, cohort: usize) -> usize {
        if self.trains_by(Method::FedBuff) {
            self.aggregation.buffer.unwrap_or(cohort.div_ceil(2))
        } else {
            cohort
        }
    }

    pub fn keeps_reputations(&self) -> bool {
        !self.trains_by(Method::Central)
            && (self.aggregation.screen == Screen::Reputation
                || self.selection.method == "reputation")
    }

    /// Whether the model brings its own samples, of which nothing else knows the type.
    pub fn has_task_data(&self) -> bool {
        self.kind == Kind::Supervised && self.data.set == DataSet::Task
    }

    pub fn trains_by(&self, method: Method) -> bool {
        self.kind == Kind::Supervised && self.training.method == method
    }

    /// Printed reputations have no threshold, so they catch nobody.
    pub fn can_distrust(&self) -> bool {
        self.training_mode() == "real"
            && self.keeps_reputations()
            && self.reputation.form == Form::Mean
    }

    /// As results name it.
    pub fn training_mode(&self) -> &'static str {
        match self.kind {
            Kind::Supervised if self.training.mode == Some(Mode::Curve) => "curve",
            Kind::Supervised => "real",
            Kind::Frl => "frl",
            Kind::Sidelink => "sidelink",
        }
    }

    /// Whether vehicles are selected and send anything to the UAV for learning.
    pub fn uses_uplink(&self) -> bool {
        match self.kind {
            Kind::Supervised => self.training.method != Method::Central,
            Kind::Frl => matches!(self.frl.mode, FrlMode::Federated | FrlMode::Offload),
            Kind::Sidelink => false,
        }
    }

    /// The length of a round on the sidelink.
    pub fn episode_s(&self) -> f64 {
        EPISODE_PACKETS / self.sidelink.rate_hz
    }

    pub(crate) fn trace_options(&self) -> trace::Options {
        let MobilitySettings {
            columns,
            time_format,
            frames_per_s,
            coordinates,
            window,
            area,
            max_gap_s,
            ..
        } = self.mobility.clone();
        trace::Options { columns, time_format, frames_per_s, coordinates, window, area, max_gap_s }
    }

    /// Over the whole band, which is what a logged SNR is taken to be against.
    pub(crate) fn noise(&self) -> Dbm {
        Dbm(Db::from_ratio(1e3 * self.channel.noise_w_per_hz() * self.channel.bandwidth_hz).0)
    }

    pub fn terms(&self) -> RoundTerms {
        RoundTerms {
            bandwidth_hz: self.channel.station_band_hz(self.station_count()),
            noise_w_per_hz: self.channel.noise_w_per_hz(),
            bandwidth_split: self.scheduler.bandwidth_split,
            deadline_s: self.scheduler.deadline_s,
            max_rate_bps: self.channel.rate_cap_bps(),
            weights: CostWeights {
                energy: self.cost.energy_weight,
                latency: self.cost.latency_weight
                    + self.cost.uav_energy_weight * propulsion_power_w(0.0) * self.uav.count as f64,
            },
        }
    }
}

/// Reasons to end before the last round. The end of a trace is one too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StopSettings {
    /// No round starts at or after this simulated time.
    #[schemars(range(min = 1e-3, max = 1e9))]
    pub time_s: Option<f64>,
    /// The run ends once an evaluation reaches this test accuracy.
    #[schemars(range(min = 0, max = 1))]
    pub accuracy: Option<f64>,
}

/// The weights of a round's resource cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CostSettings {
    /// The cost of a joule of the vehicles' energy.
    #[schemars(range(min = 0, max = 1e6))]
    pub energy_weight: f64,
    /// The cost of a second of latency.
    #[schemars(range(min = 0, max = 1e6))]
    pub latency_weight: f64,
    /// The cost of a joule of the UAVs' hovering during a round, which makes each second dearer.
    #[schemars(range(min = 0, max = 1e6))]
    pub uav_energy_weight: f64,
    /// The weight of the model's loss in a learning agent's reward; no part of the resource cost.
    #[schemars(range(min = 0, max = 1e6))]
    pub loss_weight: f64,
}

impl Default for CostSettings {
    fn default() -> Self {
        Self { energy_weight: 0.1, latency_weight: 0.1, uav_energy_weight: 0.0, loss_weight: 0.8 }
    }
}

/// Tasks as the VECN paper sizes them, in place of the model's own work and size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    /// Each round, a vehicle's task and upload are drawn uniformly between these two sizes.
    #[schemars(inner(range(min = 1, max = 1e13)))]
    pub bits: Option<[f64; 2]>,
    /// The cycles that each of those bits takes.
    #[schemars(range(min = 1e-3, max = 1e9))]
    pub cycles_per_bit: f64,
}

impl Default for TaskSettings {
    fn default() -> Self {
        Self { bits: None, cycles_per_bit: 1000.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DataSet {
    Digits,
    FashionMnist,
    Mnist,
    Cifar10,
    Kitti,
    Files,
    Task,
}

/// The data set, and how it is dealt to the vehicles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DataSettings {
    /// The data set; under task, the class in model.name brings its own.
    pub set: DataSet,
    /// Its folder, archive or table; if unset, an installed copy or a download is used.
    pub path: Option<PathBuf>,
    /// For kitti and image files: their side in pixels; if unset, a size that all share, or 32.
    #[schemars(range(min = 1, max = 1024))]
    pub image_size: Option<usize>,
    /// For kitti and files that give no test split: the share that is held out.
    #[schemars(range(min = 0.001, max = 0.9))]
    pub test_fraction: f64,
    /// For files: the column or array of labels; if unset, it is found by its usual names.
    pub label_column: Option<String>,
    /// For files: the column or array of owners; if unset, it is found by its usual names.
    pub owner_column: Option<String>,
    /// For files: the columns or arrays to leave out.
    #[schemars(length(min = 0, max = 100_000))]
    pub ignore_columns: Vec<String>,
    /// How the training samples are dealt; if unset, by owner if the data has owners, or dirichlet.
    pub partition: Option<Partition>,
    /// For dirichlet and region: the smaller, the more each vehicle's labels are skewed.
    #[schemars(range(min = 1e-6, max = 1e6))]
    pub alpha: f64,
    /// Gives each vehicle this many samples, shared if need be; if unset, each is dealt once.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub samples_per_vehicle: Option<usize>,
}

impl Default for DataSettings {
    fn default() -> Self {
        Self {
            set: DataSet::Digits,
            path: None,
            image_size: None,
            test_fraction: 0.2,
            label_column: None,
            owner_column: None,
            ignore_columns: Vec::new(),
            partition: None,
            alpha: 0.5,
            samples_per_vehicle: None,
        }
    }
}

impl DataSettings {
    pub(crate) fn file_options(&self) -> FileOptions {
        FileOptions {
            image_size: self.image_size,
            test_fraction: self.test_fraction,
            label_column: self.label_column.clone(),
            owner_column: self.owner_column.clone(),
            ignore_columns: self.ignore_columns.clone(),
        }
    }
}

/// How the global model is tested.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationSettings {
    /// Rounds from one evaluation to the next; the final model is always evaluated.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub every: u32,
    /// So many of the last rounds are all evaluated, and the summary gives their mean.
    #[schemars(range(min = 1, max = 10_000))]
    pub last: u32,
    /// Tests on only so many samples; if unset, on the whole test set.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub samples: Option<usize>,
}

impl Default for EvaluationSettings {
    fn default() -> Self {
        Self { every: 1, last: 1, samples: None }
    }
}
