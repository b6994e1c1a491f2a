//! KITTI's object benchmark (Geiger, Lenz and Urtasun, 2012) as crops to classify.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use skyfed_core::{Dataset, Samples, Shape};

use super::Legend;
use super::images::{self, USUAL_SIDE};
use super::split::Split;
use crate::input::{InputError, extension, read_text, visible_entries};

const CLASSES: [&str; 8] =
    ["Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc"];
const FIELDS: usize = 15;

struct Frame {
    name: String,
    label_file: PathBuf,
    image_file: PathBuf,
    objects: Vec<Object>,
}

struct Object {
    line: u64,
    class: u16,
    /// Left, top, right and bottom, in pixels.
    edges: [f64; 4],
}

/// Crops of one frame are alike, so each frame is wholly training data or wholly test data.
pub fn load_kitti(
    folder: &Path,
    side: Option<usize>,
    test_fraction: f64,
) -> Result<(Dataset, Legend), InputError> {
    folder.metadata().map_err(|error| InputError::unreadable(folder, &error))?;
    let homes = ["training", "Kitti/raw/training", "raw/training", ""].map(|it| folder.join(it));
    let home = homes.iter().find(|home| home.join("label_2").is_dir()).ok_or_else(|| {
        let remedy =
            "set data.path to the unpacked folder with training/image_2 and training/label_2";
        InputError::new(folder, "it has no folder label_2", remedy)
    })?;
    let mut label_files = visible_entries(&home.join("label_2"))?;
    label_files.retain(|file| extension(file) == "txt");
    let frames = images::in_order(label_files.par_iter().map(|file| read_frame(home, file)))?;

    let (split, how) = match listed_split(home, &frames)? {
        Some(split) => (split, "as train.txt and val.txt list them"),
        None => (Split::stratified(&vec![0; frames.len()], None, test_fraction), "held out"),
    };
    let side = side.unwrap_or(USUAL_SIDE);
    let shape = Shape { channels: 3, height: side, width: side };
    images::check_room(folder, frames.iter().map(|frame| frame.objects.len()).sum(), shape)?;
    let samples = |rows: &[usize]| {
        let crops = images::in_order(rows.par_iter().map(|&row| frames[row].crops(shape)))?;
        let objects = rows.iter().flat_map(|&row| &frames[row].objects);
        let labels: Vec<u16> = objects.map(|object| object.class).collect();
        if labels.is_empty() {
            let cause = format!("its {} frames leave a split without objects", frames.len());
            return Err(InputError::new(folder, cause, "give more frames"));
        }
        Ok(Samples { shape, pixels: crops.concat(), labels })
    };
    let (train, test) = (samples(&split.train)?, samples(&split.test)?);
    let note =
        format!("{} training and {} test frames, {how}", split.train.len(), split.test.len());
    let mut notes = vec![note];
    let used = split.train.len() + split.test.len();
    let unused = visible_entries(&home.join("image_2"))?.len().saturating_sub(used);
    notes
        .extend((unused > 0).then(|| format!("images left out, unlabelled or unlisted: {unused}")));
    let legend = Legend { notes, ..Legend::of_classes(CLASSES) };
    Ok((Dataset { classes: CLASSES.len(), white: u8::MAX, train, test }, legend))
}

fn read_frame(home: &Path, label_file: &Path) -> Result<Frame, InputError> {
    let name = label_file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let images =
        ["png", "jpg", "jpeg"].map(|end| home.join("image_2").join(format!("{name}.{end}")));
    let image_file = images.iter().find(|file| file.is_file()).unwrap_or(&images[0]).clone();
    let mut objects = Vec::new();
    for (text, line) in read_text(label_file)?.lines().zip(1..) {
        let refuse = |cause: String| {
            InputError::new(label_file, cause, "replace it with a fresh copy").at_line(line)
        };
        let fields: Vec<&str> = text.split_whitespace().collect();
        let Some(kind) = fields.first().filter(|kind| !kind.eq_ignore_ascii_case("DontCare"))
        else {
            continue;
        };
        if fields.len() < FIELDS {
            return Err(refuse(format!("the line has {} of {FIELDS} fields", fields.len())));
        }
        let class = CLASSES.iter().position(|class| class.eq_ignore_ascii_case(kind));
        let class = class.ok_or_else(|| refuse(format!("{kind:?} is not a class of KITTI")))?;
        let mut edges = [0.0; 4];
        for (edge, field) in edges.iter_mut().zip(&fields[4..]) {
            let number = field.parse().ok().filter(|edge: &f64| edge.is_finite());
            *edge = number.ok_or_else(|| refuse(format!("the box has the edge {field:?}")))?;
        }
        objects.push(Object { line, class: class as u16, edges });
    }
    Ok(Frame { name, label_file: label_file.to_owned(), image_file, objects })
}

/// The split of `train.txt` and `val.txt`, if both are there.
fn listed_split(home: &Path, frames: &[Frame]) -> Result<Option<Split>, InputError> {
    let lists = ["..", "../ImageSets"]
        .map(|place| ["train.txt", "val.txt"].map(|name| home.join(place).join(name)));
    let Some([train, test]) = lists.iter().find(|pair| pair.iter().all(|list| list.is_file()))
    else {
        return Ok(None);
    };
    let rows: BTreeMap<&str, usize> = frames.iter().map(|frame| &*frame.name).zip(0..).collect();
    let mut listed = BTreeSet::new();
    let mut rows_of = |list: &Path| {
        let row_of = |name: &str| match rows.get(name).copied() {
            Some(row) if listed.insert(row) => Ok(row),
            Some(_) => Err(format!("frame {name} is listed twice, here or in train.txt")),
            None => Err(format!("frame {name} has no file in label_2")),
        };
        let rows: Result<_, _> = read_text(list)?.split_whitespace().map(row_of).collect();
        rows.map_err(|cause| InputError::new(list, cause, "mend the list, or remove it"))
    };
    Ok(Some(Split::given(rows_of(train)?, rows_of(test)?)))
}

impl Frame {
    fn crops(&self, shape: Shape) -> Result<Vec<u8>, InputError> {
        let image = images::decode(&self.image_file)?;
        let mut crops = vec![0; self.objects.len() * shape.size()];
        for (object, planes) in self.objects.iter().zip(crops.chunks_mut(shape.size())) {
            // Edges are counted at the pixels' centres, and belong to the box.
            let [left, top, right, bottom] = object.edges.map(f64::round);
            let (width, height) = (right - left.max(0.0) + 1.0, bottom - top.max(0.0) + 1.0);
            let crop = image.crop_imm(left as u32, top as u32, width as u32, height as u32);
            if crop.width() == 0 || crop.height() == 0 {
                let cause = format!("the box {:?} holds none of the image", object.edges);
                let remedy = "take labels and images from one copy of KITTI";
                return Err(InputError::new(&self.label_file, cause, remedy).at_line(object.line));
            }
            images::draw(crop, shape, planes);
        }
        Ok(crops)
    }
}
