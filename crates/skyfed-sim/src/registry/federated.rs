//! The built-in selectors, attacks, compressors and aggregators.

use skyfed_control::selector::{All, ByReputation, Fair, RandomChoice};
use skyfed_control::selector::{BestChannel, FedCs, Oort, RoundRobin, TopReputation};
use skyfed_fl::aggregation::{
    CentredClipping, FedAvg, FlTrust, GeometricMedian, Krum, Median, MultiKrum, TrimmedMean,
};
use skyfed_fl::attack::{
    Adaptive, Alie, Backdoor, Disguised, FreeRider, Gaussian, Ipm, LabelFlip, MinMax, SignFlip,
};
use skyfed_fl::compression::{Qsgd, TopK};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::reputation::Form;

use super::{Registry, Workshop};

pub(super) fn register(registry: &mut Registry) {
    (registry.selectors)
        .add("reputation", |s| {
            Ok(match s.reputation.form {
                Form::Mean => Box::new(ByReputation::new(s.selection.count, s.seed)),
                Form::Printed => Box::new(TopReputation::new(s.selection.count, s.seed)),
            })
        })
        .add("random", |s| Ok(Box::new(RandomChoice::new(s.selection.count, s.seed))))
        .add("epsilon-greedy", |s| Ok(Box::new(Fair::epsilon_greedy(&s.selection, s.seed))))
        .add("dqn", |s| Ok(Box::new(Fair::dqn(&s.selection, s.seed))))
        .add("dueling", |s| Ok(Box::new(Fair::dueling(&s.selection, s.seed))))
        .add("actor-critic", |s| Ok(Box::new(Fair::actor_critic(&s.selection, s.seed))))
        .add("round-robin", |s| Ok(Box::new(RoundRobin::new(s.selection.count))))
        .add("best-channel", |s| Ok(Box::new(BestChannel::new(s.selection.count))))
        .add("fedcs", |s| Ok(Box::new(FedCs::new(s.selection.count))))
        .add("oort", |s| Ok(Box::new(Oort::new(s.selection.count, s.seed))))
        .add("all", |_| Ok(Box::new(All)));
    (registry.attacks)
        .add("none", |_| Ok(None))
        .add("label-flip", |Workshop { data, .. }| {
            Ok(Some(Box::new(LabelFlip { classes: data.classes })))
        })
        .add("sign-flip", |Workshop { scenario: s, .. }| {
            Ok(Some(Box::new(SignFlip::new(&s.attack))))
        })
        .add("gaussian", |Workshop { scenario: s, .. }| {
            Ok(Some(Box::new(Gaussian::new(&s.attack, s.root_seed()))))
        })
        .add("alie", |Workshop { scenario: s, .. }| Ok(Some(Box::new(Alie::new(&s.attack)))))
        .add("ipm", |Workshop { scenario: s, .. }| Ok(Some(Box::new(Ipm::new(&s.attack)))))
        .add("min-max", |_| Ok(Some(Box::new(MinMax))))
        .add("on-off", |Workshop { scenario: s, .. }| Ok(Some(Box::new(SignFlip::new(&s.attack)))))
        .add("backdoor", |Workshop { scenario: s, data }| {
            Ok(Some(Box::new(Backdoor::new(&s.attack, data.classes, data.white)?)))
        })
        .add("free-riding", |_| Ok(Some(Box::new(FreeRider::default()))))
        .add("adaptive", |Workshop { scenario: s, data }| {
            let seed = s.root_seed().purpose("attackers' samples");
            let clean = validation_samples(&data.train, s.aggregation.validation_samples, seed);
            Ok(Some(Box::new(Adaptive::new(&s.attack, &s.training, clean, data.classes, seed))))
        })
        .add("disguised", |Workshop { scenario: s, .. }| {
            Ok(Some(Box::new(Disguised::new(&s.attack))))
        });
    (registry.compressors)
        .add("none", |_| Ok(None))
        .add("qsgd", |s| Ok(Some(Box::new(Qsgd::new(&s.compression)))))
        .add("top-k", |s| Ok(Some(Box::new(TopK::new(&s.compression)))));
    (registry.aggregators)
        .add("fedavg", |_| Ok(Box::new(FedAvg)))
        .add("krum", |s| {
            s.aggregation.check_krum(s.most_updates)?;
            Ok(Box::new(Krum::new(&s.aggregation)))
        })
        .add("multi-krum", |s| {
            s.aggregation.check_krum(s.most_updates)?;
            Ok(Box::new(MultiKrum::new(&s.aggregation)))
        })
        .add("median", |_| Ok(Box::new(Median)))
        .add("trimmed-mean", |s| Ok(Box::new(TrimmedMean::new(&s.aggregation))))
        .add("geometric-median", |s| Ok(Box::new(GeometricMedian::new(&s.aggregation))))
        .add("centred-clipping", |s| Ok(Box::new(CentredClipping::new(&s.aggregation))))
        .add("fltrust", |s| Ok(Box::new(FlTrust::new(&s.training, s.seed))));
}
