//! Which settings have no effect, given the others.

use skyfed_fl::aggregation::Mixing;
use skyfed_fl::model::Mode;

use super::{Kind, Scenario};

impl Scenario {
    /// Why a run leaves this key unread, if it does. `training` is true in `skyfed train`.
    pub(super) fn why_idle(&self, key: &str, training: bool) -> Option<&'static str> {
        let among = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
        let supervised = self.kind == Kind::Supervised;
        let by_curve = self.training.mode.map_or(training, |mode| mode == Mode::Curve);
        let rule = self.aggregation.method.as_str();
        let counts_attackers = matches!(rule, "krum" | "multi-krum" | "trimmed-mean")
            || self.aggregation.mixing != Mixing::None;
        let rules: [(&[&str], bool, &str); 12] = [
            (&["agent.", "policy.", "cost.loss_weight"], !training, "only `skyfed train` reads it"),
            (&["sidelink."], supervised, "it needs a preset on the sidelink: frl or highway"),
            (&["queue.", "frl."], self.kind != Kind::Frl, "it needs the preset frl"),
            (
                &[
                    "data.",
                    "model.",
                    "training.",
                    "task.",
                    "aggregation.screen",
                    "aggregation.validation",
                ],
                !supervised,
                "on the sidelink, only [frl] says how vehicles learn",
            ),
            (
                &[
                    "channel.",
                    "uav.",
                    "selection.",
                    "scheduler.",
                    "cost.",
                    "fleet.tx_power",
                    "fleet.cpu",
                ],
                self.kind == Kind::Sidelink,
                "the sidelink alone has no UAV, and takes its radio from [sidelink]",
            ),
            (
                &["scheduler.policy"],
                self.scheduler.method != "policy",
                "it needs scheduler.method=policy",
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
            (&["attack.fraction"], self.attack.kind == "none", "it needs an attack.kind"),
            (
                &["fleet.vehicles"],
                self.mobility.trace.is_some(),
                "a trace's vehicles are the fleet",
            ),
        ];
        rules.into_iter().find(|&(starts, idle, _)| idle && among(starts)).map(|(.., why)| why)
    }
}
