//! What each column of a table is for.

use skyfed_core::Shape;

use super::{FileOptions, names};
use crate::table::plain;

pub(super) const LABEL_NAMES: [&str; 6] =
    ["label", "labels", "class", "classid", "target", "category"];
pub(super) const OWNER_NAMES: [&str; 8] =
    ["owner", "ownerid", "client", "clientid", "vehicle", "vehicleid", "user", "userid"];
const SPLIT_NAMES: [&str; 3] = ["split", "set", "subset"];
const IMAGE_NAMES: [&str; 6] = ["path", "file", "image", "filename", "filepath", "imagepath"];
/// In a file that is sorted by class, a row's number would give its label away.
const COUNTER_NAMES: [&str; 7] = ["id", "index", "idx", "row", "rowid", "sampleid", "level0"];

pub(super) struct Columns {
    pub label: usize,
    pub owner: Option<usize>,
    pub split: Option<usize>,
    pub image: Option<usize>,
    pub features: Vec<usize>,
    pub shape: Shape,
    pub notes: Vec<String>,
}

/// Whether a column has the name that the user gave, or else one of the usual names.
pub(super) fn is_called(name: &str, given: Option<&str>, usual: &[&str]) -> bool {
    let name = plain(name);
    given.map_or_else(|| usual.contains(&name.as_str()), |given| plain(given) == name)
}

impl Columns {
    /// An error is a cause and a remedy.
    pub fn find(header: &[String], options: &FileOptions) -> Result<Self, (String, String)> {
        let absent = |key: &str, name: &str| {
            let cause = format!("it has no column {name:?}, only {}", names::some_of(header));
            (cause, format!("correct data.{key}"))
        };
        let mut free: Vec<usize> = (0..header.len()).collect();
        let mut take = |given: Option<&str>, usual: &[&str]| -> Vec<usize> {
            free.extract_if(.., |at| is_called(&header[*at], given, usual)).collect()
        };
        for name in &options.ignore_columns {
            if take(Some(name), &[]).is_empty() {
                return Err(absent("ignore_columns", name));
            }
        }
        let mut only =
            |role: &str, given: Option<&str>, usual| match (&take(given, usual)[..], given) {
                ([], Some(name)) => Err(absent(&format!("{role}_column"), name)),
                (&[a, b, ..], _) => Err((
                    format!("both {:?} and {:?} could be the {role} column", header[a], header[b]),
                    "rename one, or list it in data.ignore_columns".to_owned(),
                )),
                (found, _) => Ok(found.first().copied()),
            };
        let label = only("label", options.label_column.as_deref(), &LABEL_NAMES[..])?;
        let label = label.ok_or_else(|| {
            (
                "its label column is ignored".to_owned(),
                "take it out of data.ignore_columns".to_owned(),
            )
        })?;
        let owner = only("owner", options.owner_column.as_deref(), &OWNER_NAMES)?;
        let split = only("split", None, &SPLIT_NAMES)?;
        let image = only("image", None, &IMAGE_NAMES)?;

        let is_feature = |&at: &usize| image.is_none() && !is_counter(&header[at]);
        let (mut features, unused): (Vec<usize>, Vec<usize>) =
            free.into_iter().partition(is_feature);
        let shape = arrange(&mut features, header);
        if features.is_empty() && image.is_none() {
            let remedy = "add columns of numbers, or a column path of image files".to_owned();
            return Err(("it has no column of features".to_owned(), remedy));
        }
        let roles =
            [("labels", Some(label)), ("owners", owner), ("split", split), ("images", image)];
        let roles = roles.map(|(role, at)| at.map(|at| format!("{role} from {:?}", header[at])));
        let mut notes = vec![roles.into_iter().flatten().collect::<Vec<_>>().join(", ")];
        let shown = |at: usize| match header[at].as_str() {
            "" => {
                header[at..].iter().any(|it| !it.is_empty()).then(|| format!("column {}", at + 1))
            }
            name => Some(name.to_owned()),
        };
        let unused: Vec<String> = unused.into_iter().filter_map(shown).collect();
        notes
            .extend((!unused.is_empty()).then(|| format!("left out: {}", names::some_of(&unused))));
        Ok(Self { label, owner, split, image, features, shape, notes })
    }
}

/// Each time pandas saves a table with its index, that has no name; read back, it is `Unnamed: N`.
fn is_counter(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed:") || is_called(name, None, &COUNTER_NAMES)
}

/// A square grey image if the columns are named like `pixel7` or `1x8`, and else a plain vector.
/// Pixels are put in the order of their numbers, since by the alphabet `pixel10` is before `pixel2`.
fn arrange(features: &mut [usize], header: &[String]) -> Shape {
    let place = |&at: &usize| -> Option<Vec<u32>> {
        let name = &header[at];
        let numbers = name.split(|letter: char| !letter.is_ascii_digit());
        let numbers: Vec<u32> = numbers.filter_map(|number| number.parse().ok()).collect();
        let letters = plain(name).replace(|letter: char| letter.is_ascii_digit(), "");
        let starts_with_digit = name.starts_with(|letter: char| letter.is_ascii_digit());
        (letters == "pixel" || (letters == "x" && starts_with_digit)).then_some(numbers)
    };
    let side = features.len().isqrt();
    if side * side != features.len() || !features.iter().all(|at| place(at).is_some()) {
        return Shape::flat(features.len());
    }
    features.sort_by_cached_key(place);
    Shape { channels: 1, height: side, width: side }
}
