//! NumPy's archives, whose keys say what each array is.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;

use super::array::Array;
use super::collection::{Collection, Part, Row};
use super::columns::{LABEL_NAMES, OWNER_NAMES, is_called};
use super::content::Content;
use super::{FileOptions, names};
use crate::InputError;
use crate::data::Legend;

const MAX_UNPACKED_BYTES: u128 = 4 << 30;
const SAMPLE_KEYS: [&str; 7] = ["x", "data", "images", "image", "features", "inputs", "arr0"];
const MORE_LABEL_KEYS: [&str; 3] = ["y", "targets", "arr1"];
const MORE_OWNER_KEYS: [&str; 4] = ["owners", "clients", "vehicles", "users"];
const CLASS_NAME_KEYS: [&str; 4] = ["classes", "classnames", "labelnames", "targetnames"];
const SAVE_AGAIN: &str = "save it again, as with numpy.savez(file, x=samples, y=labels)";

pub(super) fn read(path: &Path, options: &FileOptions) -> Result<Collection, InputError> {
    let mut archive = Archive::open(path)?;
    let label_keys = [&LABEL_NAMES[..], &MORE_LABEL_KEYS].concat();
    let owner_keys = [&OWNER_NAMES[..], &MORE_OWNER_KEYS].concat();
    let all_keys = names::some_of(&archive.unread);
    let refuse = |cause: String| InputError::new(path, cause, SAVE_AGAIN);
    if let Some(key) = options.ignore_columns.iter().find(|key| !archive.unread.contains(key)) {
        let cause = format!("it has no array {key:?}, only {all_keys}");
        return Err(InputError::new(path, cause, "correct data.ignore_columns"));
    }
    archive.unread.retain(|key| !options.ignore_columns.contains(key));

    let (mut content, mut rows) = (None, Vec::new());
    for part in [None, Some(Part::Train), Some(Part::Validation), Some(Part::Test)] {
        let Some((key, samples)) = archive.take(part, None, &SAMPLE_KEYS)? else { continue };
        if part == Some(Part::Train) && content.is_some() {
            let cause = format!("{key} may repeat the samples whose key names no split");
            return Err(InputError::new(path, cause, "list one of them in data.ignore_columns"));
        }
        let count = samples.len();
        let mut names_of = |given: &Option<String>, usual: &[&str]| {
            let Some((other, array)) = archive.take(part, given.as_deref(), usual)? else {
                return Ok(None);
            };
            if array.len() != count {
                return Err(refuse(format!("{other} has {} rows, and {key} {count}", array.len())));
            }
            array.into_names().map(Some).map_err(|cause| refuse(format!("{other} {cause}")))
        };
        let labels = names_of(&options.label_column, &label_keys)?;
        let labels =
            labels.ok_or_else(|| refuse(format!("it has no labels for {key} among {all_keys}")))?;
        let mut owners = names_of(&options.owner_column, &owner_keys)?.into_iter().flatten();
        rows.extend(labels.into_iter().map(|label| Row { label, owner: owners.next(), part }));
        let joined = samples.into_content().and_then(|more| join(content.take(), more));
        content = Some(joined.map_err(|cause| refuse(format!("{key} {cause}")))?);
    }
    let content = content.ok_or_else(|| refuse(format!("it has no samples among {all_keys}")))?;
    if let Some(name) = &options.owner_column
        && rows[0].owner.is_none()
    {
        let cause = format!("it has no owners called {name:?} among {all_keys}");
        return Err(InputError::new(path, cause, "correct data.owner_column"));
    }

    let mut legend = Legend::default();
    if let Some((key, array)) = archive.take(None, None, &CLASS_NAME_KEYS)? {
        legend.classes = array.into_names().map_err(|cause| refuse(format!("{key} {cause}")))?;
    }
    if !archive.unread.is_empty() {
        legend.notes.push(format!("left out: {}", names::some_of(&archive.unread)));
    }
    Ok(Collection { content, rows, legend })
}

fn join(earlier: Option<Content>, more: Content) -> Result<Content, String> {
    match (earlier, more) {
        (None, more) => Ok(more),
        (Some(Content::Bytes(shape, mut all)), Content::Bytes(same, more)) if same == shape => {
            all.extend(more);
            Ok(Content::Bytes(shape, all))
        }
        (Some(Content::Reals(shape, mut all)), Content::Reals(same, more)) if same == shape => {
            all.extend(more);
            Ok(Content::Reals(shape, all))
        }
        _ => Err("differs from the training samples in shape or type".into()),
    }
}

struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<BufReader<File>>,
    unread: Vec<String>,
}

impl<'a> Archive<'a> {
    fn open(path: &'a Path) -> Result<Self, InputError> {
        let file = File::open(path).map_err(|error| InputError::unreadable(path, &error))?;
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|error| {
            let cause = format!("it is cut short, or not an .npz archive: {error}");
            InputError::new(path, cause, SAVE_AGAIN)
        })?;
        if zip.decompressed_size().is_some_and(|bytes| bytes > MAX_UNPACKED_BYTES) {
            return Err(too_large(path));
        }
        let keys = zip.file_names().filter_map(|name| name.strip_suffix(".npy"));
        let unread = keys.map(str::to_owned).collect();
        Ok(Self { path, zip, unread })
    }

    /// The array whose key is one of these names, with the word for `part` before or after it.
    fn take(
        &mut self,
        part: Option<Part>,
        given: Option<&str>,
        usual: &[&str],
    ) -> Result<Option<(String, Array)>, InputError> {
        let fits = |key: &mut String| match part {
            None => is_called(key, given, usual),
            Some(_) => key.char_indices().any(|(at, _)| {
                let (start, end) = key.split_at(at);
                let pair = |word, name| Part::named(word) == part && is_called(name, given, usual);
                pair(start, end) || pair(end, start)
            }),
        };
        let mut keys: Vec<String> = self.unread.extract_if(.., fits).collect();
        if keys.len() > 1 {
            let cause = format!("{} could be the same array", keys.join(" and "));
            return Err(InputError::new(self.path, cause, "list one in data.ignore_columns"));
        }
        let Some(key) = keys.pop() else { return Ok(None) };
        let refuse = |cause| InputError::new(self.path, format!("{key} {cause}"), SAVE_AGAIN);
        let file = (self.zip.by_name(&format!("{key}.npy")))
            .map_err(|error| refuse(format!("cannot be unpacked: {error}")))?;
        let stored_bytes = file.size();
        if u128::from(stored_bytes) > MAX_UNPACKED_BYTES {
            return Err(too_large(self.path));
        }
        let array = Array::read(BufReader::new(file), stored_bytes).map_err(refuse)?;
        Ok(Some((key, array)))
    }
}

fn too_large(path: &Path) -> InputError {
    let cause = format!("it unpacks to more than the limit of {} GiB", MAX_UNPACKED_BYTES >> 30);
    InputError::new(path, cause, "use a part of it, or save images as uint8")
}
