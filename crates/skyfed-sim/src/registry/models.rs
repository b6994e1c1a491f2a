//! The built-in models.

use std::sync::Arc;

use skyfed_core::plugin::PluginError;
use skyfed_core::{SettingError, Shape};
use skyfed_fl::model::{DeviceKind, Model, NativeModel};
use skyfed_io::{InputError, weights};
use skyfed_nn::{Layer, Naming, Network, Norm, models};

use super::{Registry, Workshop};

type Made = Result<Box<dyn Model>, PluginError>;
type Port = dyn Fn(Box<dyn Model>, &[Layer], &Workshop) -> Made + Send + Sync;
type Architecture = fn(Shape, usize, Norm) -> Vec<Layer>;

const MODELS: [(&str, Architecture, Naming); 5] = [
    ("mlp", |input, classes, _| models::mlp(input, classes), Naming::Sequential),
    ("lenet", |input, classes, _| models::lenet(input, classes), Naming::Sequential),
    ("alexnet", |input, classes, _| models::alexnet(input, classes), Naming::Sequential),
    ("resnet18", |_, classes, norm| models::resnet18(classes, norm), Naming::Sequential),
    (
        "resnet18-imagenet",
        |_, classes, norm| models::resnet18_imagenet(classes, norm),
        Naming::Torchvision,
    ),
];

pub(super) fn register(registry: &mut Registry, port: Arc<Port>) {
    for (name, architecture, naming) in MODELS {
        let port = Arc::clone(&port);
        registry.models.add(name, move |given @ Workshop { scenario, data }| {
            if scenario.has_task_data() {
                let remedy = "set model.name to a class that has train_data and test_data";
                return Err(SettingError::new(
                    "data.set",
                    format!("{name} has no data of its own"),
                    remedy,
                )
                .into());
            }
            let settings = &scenario.model;
            let plain = architecture(data.train.shape, data.classes, settings.norm.into());
            let resize = settings.resize.map(|side| Layer::ImageNetInput { side });
            let layers =
                [resize.as_slice(), &models::with_dropout(&plain, settings.dropout as f32)]
                    .concat();
            let model = native(&layers, naming, given)?;
            if scenario.training.device == DeviceKind::Cpu {
                Ok(model)
            } else {
                port(model, &layers, given)
            }
        });
    }
}

fn native(layers: &[Layer], naming: Naming, Workshop { scenario, data }: &Workshop) -> Made {
    let settings = &scenario.model;
    if settings.resize.is_some() && naming != Naming::Torchvision {
        let cause = format!("{} takes images at their own size", settings.name);
        let remedy = "remove it, or set model.name=resnet18-imagenet";
        return Err(SettingError::new("model.resize", cause, remedy).into());
    }
    let network = Network::named(data.train.shape, layers, naming).map_err(|error| {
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
            Naming::Torchvision if data.train.shape.channels == 1 && settings.resize.is_none() => {
                "or set model.resize, which gives grey images the colour that ImageNet's weights need"
            }
            _ => "or change model.name or model.norm: timm's and torchvision's ResNet-18 is resnet18-imagenet",
        };
        InputError::new(source, error.to_string(), remedy)
    })?;
    Ok(Box::new(model))
}
