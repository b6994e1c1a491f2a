use crate::{loaded, refusal, run};

#[test]
fn each_setting_of_training_changes_the_loss_from_the_round_that_it_should() {
    let losses = |words: &str| {
        let run = run(&format!("plain rounds=2 evaluation.every=1 selection.count=1 {words}"));
        [0, 1].map(|round| run.rounds[round].loss.unwrap())
    };
    let usual = losses("");
    for (words, from_the_start) in [
        ("training.lr_schedule=cosine", false),
        ("training.lr_schedule=step training.lr_step_rounds=1", false),
        ("training.flip=true", true),
        ("training.crop_padding=1", true),
        ("model.dropout=0.5", true),
        ("model.frozen_layers=2", true),
    ] {
        let [first, second] = losses(words);
        assert_eq!([first != usual[0], second != usual[1]], [from_the_start, true], "{words}");
    }
}

#[test]
fn the_large_models_train_on_the_digits() {
    let brief = "plain rounds=1 selection.count=1 training.epochs=1 training.batch=64 \
                 evaluation.samples=16 aggregation.validation_samples=10 scheduler.deadline_s=1000";
    for model in ["alexnet", "resnet18", "resnet18-imagenet model.norm=group model.resize=20"] {
        let run = run(&format!("{brief} model.name={model}"));
        assert!(run.rounds[0].delivered == 1 && run.rounds[0].loss.unwrap() < 30.0, "{model}");
    }
}

#[test]
fn a_model_that_cannot_be_made_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("start.safetensors");
    // Batch norm's integer count is passed over, so the refusal is of the other tensor.
    let header = r#"{"0.num_batches_tracked":{"dtype":"I64","shape":[],"data_offsets":[0,8]},
                     "1.weight":{"dtype":"F32","shape":[1],"data_offsets":[8,12]}}"#;
    let length = (header.len() as u64).to_le_bytes();
    std::fs::write(&path, [&length[..], header.as_bytes(), &[0; 12]].concat()).unwrap();
    let weights = format!("plain model.weights={}", path.display());
    for (words, cause) in [
        (&weights[..], "start.safetensors: tensor 1.weight has shape [1] where the model needs"),
        (&format!("{weights} model.name=resnet18-imagenet"), "or set model.resize"),
        ("plain model.weights=nets/start.safetensors", "start.safetensors: there is no such file"),
        ("plain model.weights=src/start", "start: there is no such file"),
        ("plain model.weights=tests/sim", "sim: it is a folder"),
        ("plain model.frozen_layers=3", "mlp has 3 layers"),
        ("plain model.resize=64", "model.resize: mlp takes images at their own size"),
        ("baseline model.name=resnet18", "raise the deadline"),
    ] {
        let message = refusal(words);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_hugging_face_name_is_kept_as_it_is() {
    let scenario = loaded("plain model.weights=timm/resnet18.a1_in1k").unwrap().scenario;
    assert_eq!(scenario.model.weights, Some("timm/resnet18.a1_in1k".into()));
}
