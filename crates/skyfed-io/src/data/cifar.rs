//! CIFAR-10 (Krizhevsky, 2009) in its binary release: records of a label and three planes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use skyfed_core::{Dataset, Samples, Shape};

use super::Legend;
use crate::download::Cache;
use crate::input::{self, InputError};

const CLASSES: [&str; 10] =
    ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"];
const SHAPE: Shape = Shape { channels: 3, height: 32, width: 32 };
const RECORD_BYTES: usize = 1 + SHAPE.size();
const BATCH_BYTES: usize = 10_000 * RECORD_BYTES;
const BATCHES: [&str; 6] = [
    "data_batch_1.bin",
    "data_batch_2.bin",
    "data_batch_3.bin",
    "data_batch_4.bin",
    "data_batch_5.bin",
    "test_batch.bin",
];

const BASE_URL: &str = "https://www.cs.toronto.edu/~kriz";
const ARCHIVE: &str = "cifar-10-binary.tar.gz";
const ARCHIVE_SHA256: &str = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd";
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const FETCH_AGAIN: &str = "replace it with a fresh copy";

/// Reads CIFAR-10 from `path` and nowhere else if one is given. Otherwise it comes from the user's
/// cache, or is downloaded to there. `on_download` is told the URL before it is fetched.
pub fn load_cifar10(
    path: Option<&Path>,
    on_download: &dyn Fn(&str),
) -> Result<(Dataset, Legend), InputError> {
    let path = match path {
        Some(path) => path.to_owned(),
        None => {
            Cache::of_user(on_download)?.fetch_data("cifar10", BASE_URL, ARCHIVE, ARCHIVE_SHA256)?
        }
    };
    path.metadata().map_err(|error| InputError::unreadable(&path, &error))?;
    let homes = [path.clone(), path.join("cifar-10-batches-bin")];
    let home = homes.iter().find(|home| BATCHES.iter().any(|name| home.join(name).is_file()));
    let archive = [path.join(ARCHIVE), path.clone()].into_iter().find(|archive| {
        archive.is_file() && matches!(input::extension(archive).as_str(), "gz" | "tar")
    });
    let mut batches = match (home, archive) {
        (Some(home), _) => read_folder(home)?,
        (None, Some(archive)) => read_archive(&archive)?,
        (None, None) => return Err(not_the_binary_release(&path, BATCHES[0])),
    };
    let test = join(batches.split_off(BATCHES.len() - 1));
    let data = Dataset { classes: CLASSES.len(), white: u8::MAX, train: join(batches), test };
    Ok((data, Legend::of_classes(CLASSES)))
}

fn not_the_binary_release(path: &Path, missing: &str) -> InputError {
    let marks = ["data_batch_1", "cifar-10-batches-py", "cifar-10-python.tar.gz"];
    let cause = match marks.iter().any(|mark| path.join(mark).exists() || path.ends_with(mark)) {
        true => "it holds the Python release of CIFAR-10, whose pickles are not read".to_owned(),
        false => format!("it has no {missing}"),
    };
    let remedy = format!("set data.path to {ARCHIVE} or its folder, or unset it to download that");
    InputError::new(path, cause, remedy)
}

fn read_folder(folder: &Path) -> Result<Vec<Vec<u8>>, InputError> {
    let read = |name: &&str| {
        let path = folder.join(name);
        read_batch(&path, File::open(&path).map_err(|error| InputError::unreadable(&path, &error))?)
    };
    BATCHES.iter().map(read).collect()
}

fn read_archive(path: &Path) -> Result<Vec<Vec<u8>>, InputError> {
    let unreadable = |error| InputError::unreadable(path, &error);
    let mut archive = tar::Archive::new(input::open(path)?.take(MAX_UNPACKED_BYTES));
    let mut batches = [const { None }; BATCHES.len()];
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.path().map_err(unreadable)?.into_owned();
        if let Some(at) = BATCHES.iter().position(|batch| name.ends_with(batch)) {
            batches[at] = Some(read_batch(&path.join(BATCHES[at]), entry)?);
        }
    }
    // Reading to the very end makes gzip check its checksum.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unreadable)?;
    let found =
        |(batch, name): (Option<_>, _)| batch.ok_or_else(|| not_the_binary_release(path, name));
    batches.into_iter().zip(BATCHES).map(found).collect()
}

fn read_batch(path: &Path, file: impl Read) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::with_capacity(BATCH_BYTES + 1);
    (file.take(BATCH_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::unreadable(path, &error))?;
    let mut labels = bytes.iter().step_by(RECORD_BYTES).zip(1..);
    let cause = match (bytes.len(), labels.find(|(label, _)| usize::from(**label) >= CLASSES.len()))
    {
        (_, Some((label, record))) => format!("record {record} has the label {label}, not 0 to 9"),
        (BATCH_BYTES, None) if bytes.ends_with(&[0; RECORD_BYTES]) => {
            "it ends in zeros, as an unfinished copy does".to_owned()
        }
        (BATCH_BYTES, None) => return Ok(bytes),
        (..BATCH_BYTES, None) => {
            format!("it is cut short: {} of {BATCH_BYTES} bytes are there", bytes.len())
        }
        _ => format!("it holds more than the {BATCH_BYTES} bytes of a batch"),
    };
    Err(InputError::new(path, cause, FETCH_AGAIN))
}

fn join(batches: Vec<Vec<u8>>) -> Samples {
    let pixels = Vec::with_capacity(batches.len() * BATCH_BYTES);
    let mut samples = Samples { shape: SHAPE, pixels, labels: Vec::new() };
    for batch in batches {
        for record in batch.chunks(RECORD_BYTES) {
            samples.labels.push(record[0].into());
            samples.pixels.extend_from_slice(&record[1..]);
        }
    }
    samples
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, write::GzEncoder};

    use super::*;
    use crate::download::mock::{Mock, Then, reply};

    /// As in the release, the batches are out of order and among other files.
    /// All the bytes of batch N are N, and the test batch is 6.
    fn official_archive() -> Vec<u8> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        let batches = [1, 4, 6, 3, 2, 5].map(|it| (BATCHES[usize::from(it) - 1], it, BATCH_BYTES));
        for (name, byte, length) in [("readme.html", b'<', 88)].into_iter().chain(batches) {
            let mut header = tar::Header::new_gnu();
            header.set_size(length as u64);
            let bytes = io::repeat(byte).take(length as u64);
            tar.append_data(&mut header, format!("cifar-10-batches-bin/{name}"), bytes).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn the_downloaded_archive_is_unpacked_in_order_and_never_misread() {
        let bytes = official_archive();
        let (mock, sha256) =
            (Mock::serve(reply(200, &bytes), Then::HangUp), input::sha256_hex(&bytes));
        let path =
            mock.with_cache(|it| it.fetch_data("cifar10", &mock.url, ARCHIVE, &sha256)).unwrap();
        let load = |path: &Path| load_cifar10(Some(path), &|url| panic!("asked for {url}"));
        let (Dataset { train, test, .. }, _) = load(&path).unwrap();
        assert_eq!(train.labels, [1, 2, 3, 4, 5].map(|label| [label; 10_000]).concat());
        assert_eq!((test.len(), test.image(9_999)), (10_000, &[6; SHAPE.size()][..]));
        // The second cut takes only gzip's checksum.
        for length in [bytes.len() / 10, bytes.len() - 6] {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(load(path.parent().unwrap()).map(drop).unwrap_err().path.starts_with(&path));
        }
    }
}
