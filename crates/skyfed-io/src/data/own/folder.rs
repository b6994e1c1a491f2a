//! Images in a folder for each class, with or without folders for training and testing above.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::collection::{Collection, Part, Row};
use super::content::Content;
use super::names;
use crate::data::Legend;
use crate::input::{InputError, extension, is_hidden, visible_entries};

/// Those that cannot be decoded are here too, so that they are refused rather than passed over.
pub(super) const IMAGE_ENDINGS: [&str; 16] = [
    "png", "jpg", "jpeg", "jpe", "jfif", "ppm", "pgm", "pbm", "pnm", "bmp", "gif", "tif", "tiff",
    "webp", "heic", "avif",
];

pub(super) fn read(root: &Path) -> Result<Collection, InputError> {
    let entries = visible_entries(root)?;
    let part_of = |entry: &PathBuf| Part::named(&name_of(entry)).filter(|_| entry.is_dir());
    let mut found = Found::default();
    if is_split(&entries.iter().map(part_of).collect::<Vec<_>>(), &entries) {
        for entry in entries {
            match part_of(&entry) {
                Some(part) => found.add_classes(&entry, Some(part))?,
                None => found.left_out.push(entry),
            }
        }
    } else {
        refuse_misnamed_splits(root, &entries)?;
        found.add_classes(root, None)?;
    }
    let relative = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let left_out: Vec<String> = found.left_out.iter().map(relative).collect();
    let note = (!left_out.is_empty()).then(|| format!("left out: {}", names::some_of(&left_out)));
    let legend = Legend { notes: note.into_iter().collect(), ..Legend::default() };
    Ok(Collection { content: Content::ImageFiles(found.files), rows: found.rows, legend })
}

/// A folder `train` beside `car` and `bus` is a class, unless it has classes of its own.
fn is_split(parts: &[Option<Part>], entries: &[PathBuf]) -> bool {
    let has_folders =
        |folder| visible_entries(folder).is_ok_and(|inside| inside.iter().any(|it| it.is_dir()));
    let train = parts.iter().position(|part| *part == Some(Part::Train));
    train.is_some_and(|at| parts.iter().flatten().count() > 1 || has_folders(&entries[at]))
}

/// Folders such as `seg_train` and `seg_test` would otherwise be learnt as two classes.
fn refuse_misnamed_splits(root: &Path, entries: &[PathBuf]) -> Result<(), InputError> {
    let hint = |name: &String| name.split(['_', '-', ' ', '.']).find_map(Part::named);
    let folders: Vec<String> =
        entries.iter().filter(|it| it.is_dir()).map(|it| name_of(it)).collect();
    let hints: Vec<Part> = folders.iter().filter_map(hint).collect();
    // A bullet_train and a test_tube may be among many classes.
    if 2 * hints.len() <= folders.len() || hints.iter().all(|part| *part == hints[0]) {
        return Ok(());
    }
    let cause = format!("its folders {} look like splits, not classes", names::some_of(&folders));
    Err(InputError::new(root, cause, "name the splits train and test, or rename the classes"))
}

#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    rows: Vec<Row>,
    left_out: Vec<PathBuf>,
}

impl Found {
    fn add_classes(&mut self, folder: &Path, part: Option<Part>) -> Result<(), InputError> {
        let before = self.files.len();
        for entry in visible_entries(folder)? {
            match entry.is_dir() {
                true => self.add_class(&entry, part)?,
                false => self.left_out.push(entry),
            }
        }
        if self.files.len() > before {
            return Ok(());
        }
        let remedy = "set data.path to a folder with a sub-folder of images for each class, \
                      or to an .npz or CSV file";
        Err(InputError::new(folder, "it has no sub-folder with images", remedy))
    }

    fn add_class(&mut self, folder: &Path, part: Option<Part>) -> Result<(), InputError> {
        let before = self.files.len();
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(folder).to_owned();
                InputError::unreadable(&path, &error.into())
            })?;
            if !entry.file_type().is_file() {
                continue;
            }
            if IMAGE_ENDINGS.contains(&extension(entry.path()).as_str()) {
                self.rows.push(Row { label: name_of(folder), owner: None, part });
                self.files.push(entry.into_path());
            } else {
                self.left_out.push(entry.into_path());
            }
        }
        if self.files.len() == before {
            self.left_out.push(folder.to_owned());
        }
        Ok(())
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
