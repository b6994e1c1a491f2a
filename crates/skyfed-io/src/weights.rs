//! The weights that a run starts from: a file, or a model on Hugging Face.

use std::env;
use std::path::{Path, PathBuf};

use skyfed_core::Tensor;

use crate::download::Cache;
use crate::input::extension;
use crate::{InputError, tensors};

const HUB: &str = "https://huggingface.co";
const HUB_FILE: &str = "model.safetensors";
/// Any other may end a name, as in `timm/resnet18.a1_in1k`.
const FILE_ENDINGS: [&str; 14] = [
    "bin", "ckpt", "gguf", "gz", "h5", "json", "npz", "onnx", "pkl", "pt", "pth", "st", "tar",
    "zip",
];
/// What `DataParallel` and `torch.compile` put before every tensor's name.
const WRAPPERS: [&str; 2] = ["module.", "_orig_mod."];

/// Whether a user in `folder` means a model on Hugging Face by `text`. If its first part is
/// there, it is a path, so that a slip in the second is not sent to the network.
pub fn is_hub_name(text: &str, folder: &Path) -> bool {
    owner_in(text).is_some_and(|owner| !folder.join(owner).exists())
}

/// The first part of a text that is spelled as `owner/model`, and not as a file.
fn owner_in(text: &str) -> Option<&str> {
    let is_word = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    let ending = extension(Path::new(text));
    let is_file = ending.starts_with("saf") || FILE_ENDINGS.contains(&ending.as_str());
    let (owner, model) = text.split_once('/')?;
    (is_word(owner) && is_word(model) && !is_file).then_some(owner)
}

fn hub_name(source: &Path) -> Option<&str> {
    source.to_str().filter(|text| owner_in(text).is_some() && !source.is_file())
}

fn place_in_cache(name: &str) -> PathBuf {
    ["huggingface", name, HUB_FILE].iter().collect()
}

/// Makes sure that [`read`] will find `source`. `on_download` is told a URL before it is fetched.
pub fn fetch(source: &Path, on_download: &dyn Fn(&str)) -> Result<(), InputError> {
    if let Some(name) = hub_name(source) {
        let mirror = env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
        return download(name, mirror.as_deref().unwrap_or(HUB), &Cache::of_user(on_download)?);
    }
    let cause = match source.try_exists() {
        Ok(false) => "there is no such file",
        _ if source.is_dir() => "it is a folder",
        _ => return Ok(()),
    };
    let remedy = "give a safetensors file, or a Hugging Face name such as timm/resnet18.a1_in1k";
    Err(InputError::new(source, cause, remedy))
}

fn download(name: &str, endpoint: &str, cache: &Cache) -> Result<(), InputError> {
    let url = format!("{}/{name}/resolve/main/{HUB_FILE}", endpoint.trim_end_matches('/'));
    cache.fetch(&url, &place_in_cache(name), tensors::check_whole).map(drop).map_err(|cause| {
        let remedy = format!(
            "check the name and the network, or fetch its {HUB_FILE} yourself and give that file"
        );
        InputError::new(Path::new(name), cause, remedy)
    })
}

/// The tensors in order of name. It downloads nothing.
pub fn read(source: &Path) -> Result<Vec<Tensor>, InputError> {
    let mut tensors = tensors::read_model(&match hub_name(source) {
        Some(name) => Cache::of_user(&|_| ())?.folder.join(place_in_cache(name)),
        None => source.to_owned(),
    })?;
    for Tensor { name, .. } in &mut tensors {
        while let Some(inner) = WRAPPERS.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
            *name = inner.to_owned();
        }
    }
    Ok(tensors)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::download::mock::{Mock, Then, reply};

    const NAME: &str = "timm/resnet18.a1_in1k";

    fn tiny_model() -> Vec<u8> {
        let header = br#"{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#;
        [&(header.len() as u64).to_le_bytes()[..], header, &[0; 4]].concat()
    }

    fn download_from(mock: &Mock) -> Result<(), InputError> {
        mock.with_cache(|cache| download(NAME, &format!("{}/", mock.url), cache))
    }

    #[test]
    fn a_model_follows_a_redirect_and_is_then_there_offline() {
        let store = Mock::serve(reply(200, &tiny_model()), Then::HangUp);
        let redirect =
            format!("HTTP/1.1 302 Found\r\nLocation: {}/a\r\nContent-Length: 0\r\n\r\n", store.url);
        let hub = Mock::serve(redirect, Then::HangUp);
        download_from(&hub).and_then(|()| download_from(&hub)).unwrap();
        assert_eq!(hub.announced.take(), [format!("/{NAME}/resolve/main/model.safetensors")]);
        let cached = hub.with_cache(|cache| cache.folder.join(place_in_cache(NAME)));
        assert_eq!(fs::read(cached).unwrap(), tiny_model());
    }

    #[test]
    fn only_a_whole_model_is_cached() {
        let model = tiny_model();
        for (status, body, cause) in [
            (401, &b""[..], "does not exist, or is not open to all (HTTP 401)"),
            (403, b"", "does not exist, or is not open to all (HTTP 403)"),
            (404, b"", "no such file (HTTP 404)"),
            (200, b"<html>Sign in to the proxy</html>", "of another kind"),
            (200, &model[..model.len() - 1], "cut short"),
        ] {
            let hub = Mock::serve(reply(status, body), Then::HangUp);
            let message = download_from(&hub).unwrap_err().to_string();
            assert!(message.starts_with(NAME) && message.contains(cause), "{message}");
            assert_eq!(hub.cached_files(), 0);
        }
    }

    #[test]
    fn a_path_is_not_taken_for_a_name() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("runs")).unwrap();
        assert!(is_hub_name(NAME, home.path()) && is_hub_name("microsoft/resnet-18", home.path()));
        let paths = "start runs/city-1 a/b.safetensors a/b.safetensor a/b.PTH a/b.bin a/b/c a/ \
                     /a ./a ../a a/.. ~/a C:/a a\\b https://a/b";
        for path in paths.split(' ') {
            assert!(!is_hub_name(path, home.path()), "{path}");
        }
    }
}
