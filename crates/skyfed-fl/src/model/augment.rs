//! Random crops and flips of training images, as torchvision's `RandomCrop` with padding and
//! `RandomHorizontalFlip` make them.

use rand::{Rng, RngExt};
use skyfed_core::Shape;

use super::TrainingSettings;

/// One image's random change.
pub(super) struct Augmentation {
    padding: usize,
    /// Where the crop starts in the padded image.
    top: usize,
    left: usize,
    flipped: bool,
}

impl Augmentation {
    pub fn draw(training: &TrainingSettings, rng: &mut impl Rng) -> Self {
        let padding = training.crop_padding;
        let [top, left] = [(); 2].map(|()| rng.random_range(0..=2 * padding));
        Self { padding, top, left, flipped: training.flip && rng.random() }
    }

    pub fn apply(&self, Shape { height, width, .. }: Shape, image: &[u8], target: &mut [u8]) {
        // The pixels that a row loses at its start, and the black ones that it gains there.
        let lost = self.left.saturating_sub(self.padding).min(width);
        let gained = self.padding.saturating_sub(self.left).min(width);
        let kept = width - lost - gained;
        target.fill(0);
        for (line, row) in target.chunks_exact_mut(width).enumerate() {
            let source = (line % height + self.top).wrapping_sub(self.padding);
            if source < height {
                let start = (line / height * height + source) * width + lost;
                row[gained..][..kept].copy_from_slice(&image[start..][..kept]);
            }
            if self.flipped {
                row.reverse();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use skyfed_core::Seed;

    use super::*;

    fn augmented(augmentation: Augmentation) -> [u8; 12] {
        let (image, mut target): ([u8; 12], _) = (std::array::from_fn(|i| i as u8 + 1), [99; 12]);
        augmentation.apply(Shape { channels: 2, height: 2, width: 3 }, &image, &mut target);
        target
    }

    #[test]
    fn a_crop_shifts_every_channel_over_black() {
        let crop = |top, left, flipped| augmented(Augmentation { padding: 4, top, left, flipped });
        assert_eq!(crop(5, 3, false), [0, 4, 5, 0, 0, 0, 0, 10, 11, 0, 0, 0]);
        assert_eq!(crop(3, 5, true), [0, 0, 0, 0, 3, 2, 0, 0, 0, 0, 9, 8]);
        assert_eq!([crop(4, 0, false), crop(4, 8, false), crop(8, 4, true)], [[0; 12]; 3]);
    }

    #[test]
    fn every_crop_and_flip_that_is_asked_for_is_drawn() {
        let mut rng = Seed::new(0).stream();
        for (crop_padding, flip, kinds) in [(0, true, 2), (1, false, 9), (1, true, 18)] {
            let training = TrainingSettings { crop_padding, flip, ..Default::default() };
            let draws = (0..300).map(|_| augmented(Augmentation::draw(&training, &mut rng)));
            assert_eq!(draws.collect::<BTreeSet<_>>().len(), kinds);
        }
    }
}
