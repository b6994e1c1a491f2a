//! Where Fashion-MNIST and MNIST are looked for.

use std::fs;
use std::path::{Path, PathBuf};

use skyfed_core::Dataset;

use super::Legend;
use super::idx::read_dataset;
use crate::InputError;
use crate::download::Cache;

/// In the order that [`read_dataset`] takes them.
const FILE_NAMES: [&str; 4] = [
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdxSet {
    FashionMnist,
    Mnist,
}

impl IdxSet {
    pub fn legend(self) -> Legend {
        const GARMENTS: &str =
            "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot";
        match self {
            Self::FashionMnist => Legend::of_classes(GARMENTS.split(',')),
            Self::Mnist => Legend::of_classes(0..10),
        }
    }
}

struct Source {
    cache_name: &'static str,
    torchvision_folder: &'static str,
    system_folder: Option<&'static str>,
    base_url: &'static str,
    /// Of the published gzip files, as TensorFlow Datasets lists them in `url_checksums`.
    sha256: [&'static str; 4],
}

const FASHION_MNIST: Source = Source {
    cache_name: "fashion-mnist",
    torchvision_folder: "FashionMNIST/raw",
    system_folder: Some("/usr/share/datasets/fashion-mnist"),
    base_url: "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    sha256: [
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ],
};

const MNIST: Source = Source {
    cache_name: "mnist",
    torchvision_folder: "MNIST/raw",
    system_folder: None,
    base_url: "https://storage.googleapis.com/cvdf-datasets/mnist",
    sha256: [
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ],
};

/// Reads `set` from `folder` and nowhere else if one is given. Otherwise it comes from Debian's
/// package or the user's cache, where missing files are downloaded. `on_download` is told each URL
/// before it is fetched.
pub fn load_idx(
    set: IdxSet,
    folder: Option<&Path>,
    on_download: &dyn Fn(&str),
) -> Result<Dataset, InputError> {
    let source = match set {
        IdxSet::FashionMnist => FASHION_MNIST,
        IdxSet::Mnist => MNIST,
    };
    let installed = || source.find_in(Path::new(source.system_folder?)).ok();
    let files = match folder {
        Some(folder) => source.find_in(folder)?,
        None => installed().map_or_else(|| source.fetch(on_download), Ok)?,
    };
    read_dataset(&files)
}

impl Source {
    /// All four files come from one folder, so that two data sets are never mixed.
    fn find_in(&self, folder: &Path) -> Result<[PathBuf; 4], InputError> {
        let remedy =
            format!("set data.path to a folder with {}, gzipped or not", FILE_NAMES.join(", "));
        fs::read_dir(folder).map_err(|error| {
            InputError::new(folder, format!("cannot open it as a folder: {error}"), &remedy)
        })?;
        let home = [folder.join(self.torchvision_folder), folder.join("raw")]
            .into_iter()
            .find(|place| FILE_NAMES.iter().any(|name| find_file(place, name).is_some()))
            .unwrap_or_else(|| folder.to_owned());
        let [a, b, c, d] = FILE_NAMES.map(|name| {
            find_file(&home, name)
                .ok_or_else(|| InputError::new(&home, format!("it has no {name}"), &remedy))
        });
        Ok([a?, b?, c?, d?])
    }

    fn fetch(&self, on_download: &dyn Fn(&str)) -> Result<[PathBuf; 4], InputError> {
        let cache = Cache::of_user(on_download)?;
        let file = |at: usize| {
            let name = format!("{}.gz", FILE_NAMES[at]);
            cache.fetch_data(self.cache_name, self.base_url, &name, self.sha256[at])
        };
        Ok([file(0)?, file(1)?, file(2)?, file(3)?])
    }
}

/// Kaggle's copies have a dot before `idx`, or put each file in a folder of its own name.
/// An unpacked file is preferred, since it is quicker to read.
fn find_file(folder: &Path, name: &str) -> Option<PathBuf> {
    let dotted = name.replace("-idx", ".idx");
    let names = [name.to_owned(), format!("{name}.gz"), format!("{dotted}.gz")];
    [folder.to_owned(), folder.join(name)]
        .iter()
        .flat_map(|place| [&dotted].into_iter().chain(&names).map(|name| place.join(name)))
        .find(|path| path.is_file())
}
