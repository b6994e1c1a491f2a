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

use self::collection::Collection;
pub use self::names::some_of;
use super::Legend;
use crate::InputError;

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
    let collection: Collection = match extension(path).as_str() {
        _ if metadata.is_dir() => folder::read(path)?,
        "npz" => npz::read(path, options)?,
        "npy" | "xls" | "xlsx" | "parquet" | "zip" => {
            let remedy = "give a folder of images, an .npz archive or a CSV file";
            return Err(InputError::new(path, "files of this kind are not read", remedy));
        }
        _ => sheet::read(path, options)?,
    };
    collection.into_dataset(path, options)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
