//! The built-in models.

use skyfed_core::plugin::PluginError;
use skyfed_core::{SettingError, Shape};
use skyfed_fl::model::{Model, NativeModel};
use skyfed_io::{InputError, weights};
use skyfed_nn::{Layer, Naming, Network, Norm, models};

use super::{Registry, Workshop};

pub(super) fn register(registry: &mut Registry) {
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
    let model = NativeModel::of(network, data, &scenario.training).drawn_as(settings.init.into());
    let Some(source) = &settings.weights else { return Ok(Box::new(model)) };
    let model = model.starting_from(weights::read(source)?).map_err(|error| {
        let remedy = match naming {
            Naming::Torchvision if data.train.shape.channels == 1 && resize.is_none() => {
                "or set model.resize, which gives grey images the colour that ImageNet's weights need"
            }
            _ => "or change model.name or model.norm: timm's and torchvision's ResNet-18 is resnet18-imagenet",
        };
        InputError::new(source, error.to_string(), remedy)
    })?;
    Ok(Box::new(model))
}
