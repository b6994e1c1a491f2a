//! The user's own data. Each reader makes a [`Collection`], which becomes a data set in one way.

mod array;
mod collection;
mod columns;
mod content;
mod folder;
mod names;
mod npz;
mod sheet;

use std::path::Path;

use skyfed_core::Dataset;

pub use self::names::some_of;
use super::Legend;
use crate::input::{InputError, extension};

/// Files that people have, and that would be refused as bad text if taken for tables.
const UNREAD_ENDINGS: [&str; 16] = [
    "7z", "bin", "h5", "json", "mat", "npy", "ods", "parquet", "pkl", "pt", "rar", "tar", "tgz",
    "xls", "xlsx", "zip",
];

/// The settings of the same names in a scenario's `[data]`.
#[derive(Clone, Debug, PartialEq)]
pub struct FileOptions {
    pub image_size: Option<usize>,
    pub test_fraction: f64,
    pub label_column: Option<String>,
    pub owner_column: Option<String>,
    pub ignore_columns: Vec<String>,
}

/// Reads a folder of images, an `.npz` archive or a table.
pub fn load_files(path: &Path, options: &FileOptions) -> Result<(Dataset, Legend), InputError> {
    let metadata = path.metadata().map_err(|error| InputError::unreadable(path, &error))?;
    let unzipped = if extension(path) == "gz" { &path.with_extension("") } else { path };
    let collection = match extension(unzipped).as_str() {
        _ if metadata.is_dir() => folder::read(path)?,
        "npz" => npz::read(path, options)?,
        end if UNREAD_ENDINGS.contains(&end) || folder::IMAGE_ENDINGS.contains(&end) => {
            let remedy = "give an unpacked folder of images, an .npz archive or a CSV file";
            return Err(InputError::new(path, format!("a .{end} file is not read"), remedy));
        }
        _ => sheet::read(path, options)?,
    };
    collection.into_dataset(path, options)
}
