//! Samples as a reader found them, and how they become a data set.

use std::path::Path;

use skyfed_core::{Dataset, Samples};

use super::content::Content;
use super::{FileOptions, names};
use crate::InputError;
use crate::data::split::{Split, counts};
use crate::data::{Legend, Owners};
use crate::table::{parse_number, plain};

const MAX_CLASSES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    pub fn named(name: &str) -> Option<Self> {
        match plain(name).as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" | "dev" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Row {
    pub label: String,
    /// Training rows have one, or else none of them does.
    pub owner: Option<String>,
    /// Without one, it is training data.
    pub part: Option<Part>,
}

pub(super) struct Collection {
    pub content: Content,
    pub rows: Vec<Row>,
    /// The features and notes so far, and any names for labels that count from 0.
    pub legend: Legend,
}

impl Collection {
    pub fn into_dataset(
        self,
        path: &Path,
        options: &FileOptions,
    ) -> Result<(Dataset, Legend), InputError> {
        let Self { content, rows, mut legend } = self;
        let split = split(&rows, options.test_fraction, &mut legend.notes);
        if split.train.is_empty() || split.test.is_empty() {
            let cause = format!(
                "it gives {} training and {} test samples",
                split.train.len(),
                split.test.len()
            );
            let remedy = "give both, or several training samples of each class and owner";
            return Err(InputError::new(path, cause, remedy));
        }
        let used = split.train.iter().chain(&split.test);
        let (classes, labels) = names::number(used.map(|&row| &rows[row].label));
        let (train_labels, test_labels) = labels.split_at(split.train.len());
        check_classes(&classes, train_labels).map_err(|cause| {
            InputError::new(path, cause, "check the labels: each names one of a few classes")
        })?;
        let given_name = |label: &String| {
            legend.classes.get(usize::try_from(names::whole_number(label)?).ok()?).cloned()
        };
        let named: Option<Vec<String>> = classes.iter().map(given_name).collect();
        if named.is_none() && !legend.classes.is_empty() {
            legend.notes.push(
                "the class names are unused: the labels are not places among them, from 0".into(),
            );
        }
        legend.classes = named.unwrap_or(classes);
        legend.notes.extend(lone_classes(&legend.classes, &labels));
        legend.owners = owners(&rows, &split.train);

        let bytes = content.into_bytes(path, &split, options.image_size, &mut legend)?;
        let samples = |pixels, labels: &[u32]| {
            let labels = labels.iter().map(|&label| label as u16).collect();
            Samples { shape: bytes.shape, pixels, labels }
        };
        let (train, test) = (samples(bytes.train, train_labels), samples(bytes.test, test_labels));
        Ok((Dataset { classes: legend.classes.len(), white: bytes.white, train, test }, legend))
    }
}

fn split(rows: &[Row], test_fraction: f64, notes: &mut Vec<String>) -> Split {
    let [train, validation, test] = [Part::Train, Part::Validation, Part::Test].map(|part| {
        let is_in_it = |&row: &usize| rows[row].part.unwrap_or(Part::Train) == part;
        (0..rows.len()).filter(is_in_it).collect::<Vec<_>>()
    });
    match (validation.len(), test.len()) {
        (0, 0) => {
            notes.push("no test split is given, so a part of each class is held out".into());
            let (_, classes) = names::number(rows.iter().map(|row| &row.label));
            let owners = owners(rows, &train).map(|owners| owners.of_rows);
            Split::stratified(&classes, owners.as_deref(), test_fraction)
        }
        (_, 0) => {
            notes.push("the validation samples are the test data".into());
            Split::given(train, validation)
        }
        (unused, _) => {
            notes.extend((unused > 0).then(|| format!("validation samples left out: {unused}")));
            Split::given(train, test)
        }
    }
}

fn owners(rows: &[Row], train: &[usize]) -> Option<Owners> {
    let given: Vec<&String> =
        train.iter().map(|&row| rows[row].owner.as_ref()).collect::<Option<_>>()?;
    let (names, of_rows) = names::number(given.into_iter());
    Some(Owners { names, of_rows })
}

/// A class of one sample is most often a slip of the pen.
fn lone_classes(classes: &[String], labels: &[u32]) -> Option<String> {
    let sizes = classes.iter().zip(counts(labels));
    let lone: Vec<&String> = sizes.filter(|&(_, size)| size == 1).map(|(name, _)| name).collect();
    (!lone.is_empty()).then(|| format!("classes of one sample: {}", names::some_of(&lone)))
}

fn check_classes(classes: &[String], train_labels: &[u32]) -> Result<(), String> {
    let is_fraction = |name: &&String| parse_number(name).is_some_and(|it| it.fract() != 0.0);
    if let Some(name) = classes.iter().find(is_fraction) {
        return Err(format!("the label {name} is a fraction, as in a regression"));
    }
    if !(2..=MAX_CLASSES).contains(&classes.len()) {
        let (count, some) = (classes.len(), names::some_of(classes));
        return Err(format!("2 to {MAX_CLASSES} classes are needed, and it has {count}: {some}"));
    }
    let mut is_taught = vec![false; classes.len()];
    train_labels.iter().for_each(|&label| is_taught[label as usize] = true);
    match is_taught.iter().position(|is_taught| !is_taught) {
        Some(class) => Err(format!("the class {:?} is only in the test data", classes[class])),
        None => Ok(()),
    }
}
