//! Data that a model keeps to itself, of any type. Each sample here is only its number there.

use skyfed_core::{Dataset, Samples, Shape};

/// The samples are numbered through each vehicle's in turn, and then through the test samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Holdings {
    pub of_vehicles: Vec<u32>,
    pub test: u32,
}

impl Holdings {
    /// A data set of the numbers, and each vehicle's rows of it.
    pub fn stand_in(&self) -> (Dataset, Vec<Vec<u32>>) {
        let mut end = 0;
        let mut take = |count: u32| -> Vec<u32> {
            end += count;
            (end - count..end).collect()
        };
        let rows: Vec<Vec<u32>> = self.of_vehicles.iter().map(|&count| take(count)).collect();
        let [train, test] = [rows.concat(), take(self.test)].map(|numbers| Samples {
            shape: Shape::flat(size_of::<u32>()),
            labels: vec![0; numbers.len()],
            pixels: numbers.into_iter().flat_map(u32::to_le_bytes).collect(),
        });
        (Dataset { classes: 0, white: u8::MAX, train, test }, rows)
    }

    /// Of a sample that was taken from the stand-in.
    pub fn number(samples: &Samples, row: u32) -> u32 {
        u32::from_le_bytes(samples.pixels.as_chunks().0[row as usize])
    }
}
