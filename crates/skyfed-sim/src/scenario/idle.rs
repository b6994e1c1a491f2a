//! Which settings have no effect, given the others.

use skyfed_core::plugin::is_class_name;
use skyfed_fl::aggregation::Mixing;
use skyfed_fl::attack::Lie;
use skyfed_fl::model::{DeviceKind, Method, Mode, Schedule};
use skyfed_fl::partition::Partition;
use skyfed_world::channel::{Blockage, PathLoss, Spectrum};

use super::{DataSet, Kind, Scenario};

const NEEDS_CLASS: &str = "only a plug-in named as module:Class reads it";

impl Scenario {
    /// Why a run leaves this key unread, if it does. `training` is true in `skyfed train`.
    pub(super) fn why_idle(&self, key: &str, training: bool) -> Option<&'static str> {
        let among = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
        let supervised = self.kind == Kind::Supervised;
        let by_curve = self.training.mode.map_or(training, |mode| mode == Mode::Curve);
        let rule = self.aggregation.method.as_str();
        let counts_attackers = matches!(rule, "krum" | "multi-krum" | "trimmed-mean")
            || self.aggregation.mixing != Mixing::None;
        let (attack, alone) = (self.attack.kind.as_str(), self.station_count() == 1);
        let (method, compressor) = (self.training.method, self.compression.method.as_str());
        let is_3gpp = !matches!(self.channel.model, PathLoss::LogDistance | PathLoss::AlHourani);
        let is_own_model = is_class_name(&self.model.name);
        let rules: &[(&[&str], bool, &str)] = &[
            (&["agent.", "policy.", "cost.loss_weight"], !training, "only `skyfed train` reads it"),
            (&["uav.parameters"], !is_class_name(&self.uav.placement), NEEDS_CLASS),
            (&["selection.parameters"], !is_class_name(&self.selection.method), NEEDS_CLASS),
            (&["scheduler.parameters"], !is_class_name(&self.scheduler.method), NEEDS_CLASS),
            (&["attack.parameters"], !is_class_name(attack), NEEDS_CLASS),
            (&["compression.parameters"], !is_class_name(compressor), NEEDS_CLASS),
            (&["aggregation.parameters"], !is_class_name(rule), NEEDS_CLASS),
            (&["model.parameters"], !is_own_model, NEEDS_CLASS),
            (
                &["model.dropout", "model.init", "model.resize", "model.frozen"],
                is_own_model,
                "the model's class builds it",
            ),
            (
                &["training.at_once"],
                !is_own_model && self.training.device == DeviceKind::Cpu,
                "only PyTorch reads it",
            ),
            (
                &["data.path", "data.alpha", "data.samples"],
                self.has_task_data(),
                "the model's class gives each vehicle its samples",
            ),
            (&["sidelink."], supervised, "it needs a preset on the sidelink: frl or highway"),
            (&["queue.", "frl."], self.kind != Kind::Frl, "it needs the preset frl"),
            (
                &[
                    "data.",
                    "model.",
                    "training.",
                    "task.",
                    "compression.",
                    "aggregation.server",
                    "aggregation.buffer",
                    "aggregation.staleness",
                    "aggregation.screen",
                    "aggregation.validation",
                    "reputation.",
                    "evaluation.last",
                ],
                !supervised,
                "on the sidelink, only [frl] says how vehicles learn",
            ),
            (
                &[
                    "channel.",
                    "signal.",
                    "mobility.building",
                    "uav.",
                    "selection.",
                    "scheduler.",
                    "cost.",
                    "fleet.tx_power",
                    "fleet.cpu",
                    "fleet.devices",
                    "relay.",
                ],
                self.kind == Kind::Sidelink,
                "the sidelink alone has no UAV, and takes its radio from [sidelink]",
            ),
            (
                &[
                    "channel.",
                    "signal.",
                    "mobility.building",
                    "model.upload_bits",
                    "selection.method",
                    "fleet.tx_power",
                    "fleet.energy_budget",
                    "scheduler.",
                    "relay.",
                    "task.",
                    "compression.",
                    "aggregation.",
                    "reputation.",
                ],
                self.trains_by(Method::Central),
                "in central training no vehicle sends anything",
            ),
            (
                &["training.epochs"],
                self.training.local_steps.is_some(),
                "training.local_steps is set",
            ),
            (&["training.mu"], method != Method::FedProx, "it needs training.method=fedprox"),
            (
                &["training.epochs", "training.local_steps", "training.momentum"],
                method == Method::FedSgd,
                "fedsgd takes one step in a round",
            ),
            (
                &["aggregation.server_momentum"],
                method.server_moments() == 0,
                "it needs training.method=fedavgm, fedadam or fedyogi",
            ),
            (
                &["aggregation.server_beta2", "aggregation.server_tau"],
                method.server_moments() < 2,
                "it needs training.method=fedadam or fedyogi",
            ),
            (
                &["aggregation.buffer", "aggregation.staleness"],
                method != Method::FedBuff,
                "it needs training.method=fedbuff",
            ),
            (&["compression."], compressor == "none", "it needs a compression.method"),
            (
                &["compression.levels", "compression.bucket"],
                compressor == "top-k",
                "it needs compression.method=qsgd",
            ),
            (&["compression.share"], compressor == "qsgd", "it needs compression.method=top-k"),
            (
                &["scheduler.policy"],
                self.scheduler.method != "policy",
                "it needs scheduler.method=policy",
            ),
            (&["model.norm"], !self.model.is_resnet(), "it needs a ResNet"),
            (
                &["training.lr_step"],
                self.training.lr_schedule != Schedule::Step,
                "it needs training.lr_schedule=step",
            ),
            (&["training.curve_from"], !by_curve, "it needs training.mode=curve"),
            (
                &["aggregation.assumed"],
                !counts_attackers,
                "it needs krum, multi-krum, trimmed-mean or mixing",
            ),
            (
                &["aggregation.weiszfeld"],
                rule != "geometric-median",
                "it needs aggregation.method=geometric-median",
            ),
            (
                &["aggregation.clipping"],
                rule != "centred-clipping",
                "it needs aggregation.method=centred-clipping",
            ),
            (
                &[
                    "selection.most_wait",
                    "selection.exploration",
                    "selection.epsilon",
                    "selection.final",
                    "selection.lr",
                    "selection.value",
                    "selection.policy",
                    "selection.entropy",
                ],
                !self.selection.learns(),
                "it needs a selection.method that learns",
            ),
            (
                &[
                    "attack.fraction",
                    "attack.scale",
                    "attack.noise",
                    "attack.start",
                    "attack.spell",
                ],
                attack == "none",
                "it needs an attack.kind",
            ),
            (
                &["attack.scale"],
                matches!(attack, "label-flip" | "min-max" | "free-riding"),
                "this attack has no strength to set",
            ),
            (
                &["attack.target", "attack.trigger"],
                attack != "backdoor",
                "it needs attack.kind=backdoor",
            ),
            (
                &["attack."],
                attack != "none" && self.attack.start_round > self.rounds,
                "attack.start_round comes after the last round",
            ),
            (
                &["attack.kind", "attack.fraction"],
                attack != "none"
                    && self.mobility.trace.is_none()
                    && self.attack.pool(self.fleet.vehicles) == 0,
                "attack.fraction of this fleet is no vehicle",
            ),
            (
                &["attack.lying"],
                attack == "none" && self.attack.lie == Lie::Praise,
                "there are no attackers to praise",
            ),
            (&["selection.count"], self.selection.method == "all", "all are selected"),
            (
                &["data.image_size", "data.test_fraction"],
                !matches!(self.data.set, DataSet::Kitti | DataSet::Files),
                "it needs data.set=kitti or files",
            ),
            (
                &["data.label_column", "data.owner_column", "data.ignore_columns"],
                self.data.set != DataSet::Files,
                "it needs data.set=files",
            ),
            (
                &["data.alpha"],
                !matches!(
                    self.data.partition,
                    None | Some(Partition::Dirichlet | Partition::Region)
                ),
                "it needs data.partition=dirichlet or region",
            ),
            (
                &["relay."],
                self.channel.blockage == Blockage::None
                    && !is_3gpp
                    && self.mobility.buildings.is_none()
                    && self.roadside.units() == 0,
                "no link is blocked",
            ),
            (&["attack.lie"], self.attack.lying_uavs == 0, "it needs attack.lying_uavs"),
            (
                &["reputation.", "attack.lying"],
                !self.keeps_reputations(),
                "neither the screen nor the selector uses reputations",
            ),
            (
                &["reputation.report", "attack.lying"],
                !self.reputation.indirect,
                "it needs reputation.indirect=true",
            ),
            (
                &[
                    "backhaul.",
                    "channel.spectrum",
                    "channel.interference",
                    "aggregation.merge",
                    "reputation.indirect",
                    "reputation.report",
                ],
                alone,
                "it needs several UAVs or roadside units",
            ),
            (
                &["channel.interference"],
                self.channel.spectrum == Spectrum::Split,
                "it needs channel.spectrum=shared",
            ),
            (
                &["roadside.height", "roadside.radius", "channel.ground"],
                self.roadside.units() == 0,
                "it needs roadside units",
            ),
            (
                &["relay.range", "relay.effective"],
                !self.relay.enabled,
                "it needs relay.enabled=true",
            ),
            (
                &[
                    "uav.altitude",
                    "uav.radius",
                    "uav.position",
                    "uav.path",
                    "uav.placement",
                    "uav.speed",
                    "uav.battery",
                    "uav.solar",
                    "uav.replacement",
                ],
                self.uav.count == 0,
                "there is no UAV",
            ),
            (&["uav.separation"], self.uav.count < 2, "it needs several UAVs"),
            (&["uav.speed"], self.uav.placement_name() == "hover", "the UAV hovers"),
            (
                &["fleet.vehicles"],
                self.mobility.trace.is_some(),
                "a trace's vehicles are the fleet",
            ),
            (
                &[
                    "mobility.columns",
                    "mobility.time_format",
                    "mobility.frames",
                    "mobility.coordinates",
                    "mobility.window",
                    "mobility.area",
                    "mobility.max_gap",
                ],
                self.mobility.trace.is_none(),
                "it needs a mobility.trace",
            ),
            (
                &["mobility.building_height"],
                self.mobility.buildings.is_none(),
                "it needs mobility.buildings",
            ),
            (
                &["signal.station", "signal.altitude"],
                true,
                "only `skyfed calibrate` and `inspect` read it",
            ),
            (&["signal."], self.signal.replay.is_none(), "it needs signal.replay"),
            (
                &[
                    "channel.path_loss_exponent",
                    "channel.intercept",
                    "channel.los_loss",
                    "channel.nlos_loss",
                ],
                self.channel.model != PathLoss::LogDistance,
                "it needs channel.model=log-distance",
            ),
            (&["channel.shadowing_db"], is_3gpp, "TR 36.777 gives it"),
            (&["channel.blockage"], is_3gpp && key == "channel.blockage", "TR 36.777 gives it"),
            (
                &["model.upload_bits"],
                self.task.bits.is_some(),
                "task.bits gives the size of uploads",
            ),
        ];
        rules.iter().find(|&&(starts, idle, _)| idle && among(starts)).map(|&(.., why)| why)
    }
}
