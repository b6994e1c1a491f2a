//! The built-in selectors, attacks, aggregators and models.

use skyfed_control::selector::{All, ByReputation, Fair, RandomChoice};
use skyfed_control::selector::{BestChannel, FedCs, Oort, RoundRobin, TopReputation};
use skyfed_core::plugin::PluginError;
use skyfed_core::{SettingError, Shape};
use skyfed_fl::aggregation::{
    CentredClipping, FedAvg, FlTrust, GeometricMedian, Krum, Median, MultiKrum, TrimmedMean,
};
use skyfed_fl::attack::{
    Adaptive, Alie, Backdoor, Disguised, FreeRider, Gaussian, Ipm, LabelFlip, MinMax, SignFlip,
};
use skyfed_fl::model::{Model, NativeModel};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::reputation::Form;
use skyfed_io::InputError;
use skyfed_io::run_folder::read_model;
use skyfed_nn::{Layer, Naming, Network, Norm, models};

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
    (registry.aggregators)
        .add("fedavg", |_| Ok(Box::new(FedAvg)))
        .add("krum", |s| {
            s.aggregation.check_krum(s.largest_cohort)?;
            Ok(Box::new(Krum::new(&s.aggregation)))
        })
        .add("multi-krum", |s| {
            s.aggregation.check_krum(s.largest_cohort)?;
            Ok(Box::new(MultiKrum::new(&s.aggregation)))
        })
        .add("median", |_| Ok(Box::new(Median)))
        .add("trimmed-mean", |s| Ok(Box::new(TrimmedMean::new(&s.aggregation))))
        .add("geometric-median", |s| Ok(Box::new(GeometricMedian::new(&s.aggregation))))
        .add("centred-clipping", |s| Ok(Box::new(CentredClipping::new(&s.aggregation))))
        .add("fltrust", |s| Ok(Box::new(FlTrust::new(&s.training, s.seed))));
    (registry.models)
        .add("mlp", |given| plain(models::mlp, given))
        .add("lenet", |given| plain(models::lenet, given))
        .add("alexnet", |given| plain(models::alexnet, given))
        .add("resnet18", |given| normed(models::resnet18, Naming::Sequential, given))
        .add("resnet18-imagenet", |given| {
            normed(models::resnet18_imagenet, Naming::Torchvision, given)
        });
}

type Made = Result<Box<dyn Model>, PluginError>;

fn plain(layers: fn(Shape, usize) -> Vec<Layer>, given: &Workshop) -> Made {
    native(&layers(given.data.train.shape, given.data.classes), Naming::Sequential, given)
}

fn normed(layers: fn(usize, Norm) -> Vec<Layer>, naming: Naming, given: &Workshop) -> Made {
    native(&layers(given.data.classes, given.scenario.model.norm.into()), naming, given)
}

fn native(layers: &[Layer], naming: Naming, Workshop { scenario, data }: &Workshop) -> Made {
    let settings = &scenario.model;
    if settings.resize.is_some() && naming != Naming::Torchvision {
        let cause = format!("{} takes images at their own size", settings.name);
        let remedy = "remove it, or set model.name=resnet18-imagenet";
        return Err(SettingError::new("model.resize", cause, remedy).into());
    }
    let resize = settings.resize.map(|side| Layer::ImageNetInput { side });
    let layers =
        [resize.as_slice(), &models::with_dropout(layers, settings.dropout as f32)].concat();
    let network = Network::named(data.train.shape, &layers, naming).map_err(|error| {
        SettingError::new("model.name", error.to_string(), "choose another model")
    })?;
    let count = network.layers_with_parameters().len();
    let network = network.freeze(settings.frozen_layers).ok_or_else(|| {
        let cause = format!("{} has {count} layers, so nothing would be trained", settings.name);
        SettingError::new("model.frozen_layers", cause, format!("use {} or fewer", count - 1))
    })?;
    let model = NativeModel::of(network, data, &scenario.training);
    let Some(path) = &settings.weights else { return Ok(Box::new(model)) };
    let model = model.starting_from(read_model(path)?).map_err(|error| {
        let remedy = "or change model.name or model.norm: timm's and torchvision's ResNet-18 is resnet18-imagenet";
        InputError::new(path, error.to_string(), remedy)
    })?;
    Ok(Box::new(model))
}
