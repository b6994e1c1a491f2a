//! Where a data set keeps its tables and its sensor files.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::InputError;

pub(super) struct Folder {
    tables: PathBuf,
    /// What the names of sensor files are relative to.
    root: PathBuf,
}

impl Folder {
    pub fn find(folder: &Path) -> Result<Self, InputError> {
        let unreadable = |error| InputError::unreadable(folder, &error);
        if folder.is_file() {
            let remedy = "give the folder that holds the JSON tables, unpacking any archive first";
            return Err(InputError::new(folder, "it is a file, not a folder", remedy));
        }
        if has_tables(folder) {
            let mut root = std::path::absolute(folder).map_err(unreadable)?;
            if is_version(&root) {
                root.pop();
            }
            return Ok(Self { tables: folder.to_owned(), root });
        }
        let mut versions = Vec::new();
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if has_tables(&entry.path()) {
                versions.push(entry.file_name());
            }
        }
        versions.sort();
        match versions.as_slice() {
            [only] => Ok(Self { tables: folder.join(only), root: folder.to_owned() }),
            [] => Err(InputError::new(
                folder,
                "neither it nor a subfolder has scene.json or sample_data.json",
                "give the folder of a nuScenes-format data set, such as V2X-Sim",
            )),
            _ => Err(InputError::new(
                folder,
                format!("it has several versions of the tables: {versions:?}"),
                "give the subfolder of the one to read",
            )),
        }
    }

    pub fn table(&self, name: &str) -> PathBuf {
        self.tables.join(format!("{name}.json"))
    }

    /// `None` if the file is absent, or its name leads out of the data set.
    pub fn file_bytes(&self, name: &str) -> Option<u64> {
        let goes_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(goes_down) {
            return None;
        }
        let file = fs::metadata(self.root.join(name)).ok()?;
        file.is_file().then_some(file.len())
    }
}

/// Whether the folder, or one in it, has nuScenes-format tables.
pub fn holds_scenes(folder: &Path) -> bool {
    let mut inside = fs::read_dir(folder).into_iter().flatten().flatten();
    has_tables(folder) || inside.any(|entry| has_tables(&entry.path()))
}

fn has_tables(folder: &Path) -> bool {
    ["scene.json", "sample_data.json"].iter().any(|table| folder.join(table).is_file())
}

/// A folder such as `v2.0-mini` lies beside the sensor files, not above them.
fn is_version(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    matches!(name, [b'v', b'0'..=b'9', b'.', ..])
}
