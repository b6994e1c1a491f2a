//! From a network's last layer to Q.

/// The outputs of each head in turn: one for each action and, if dueling, then the state's value.
/// Every block of values here is `[output, row]` or `[action, row]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heads {
    pub actions: usize,
    pub dueling: bool,
    pub count: usize,
}

impl Heads {
    pub fn outputs_each(self) -> usize {
        self.actions + usize::from(self.dueling)
    }

    /// The flags stored after a row's action, which say whether each head learns from it (Osband
    /// et al. 2016, §3).
    pub fn masks(self) -> usize {
        if self.count > 1 { self.count } else { 0 }
    }

    /// Writes what one head adds to each row's action outputs to make them Q: nothing, or
    /// `V - mean(A)` (Wang et al. 2016, Eq. 9).
    pub fn offsets(self, head: &[f32], offsets: &mut [f32]) {
        if !self.dueling {
            return offsets.fill(0.0);
        }
        let (advantages, values) = head.split_at(self.actions * offsets.len());
        let share = (self.actions as f32).recip();
        offsets.copy_from_slice(values);
        for advantages in advantages.chunks_exact(values.len()) {
            for (offset, advantage) in offsets.iter_mut().zip(advantages) {
                *offset -= share * advantage;
            }
        }
    }

    /// Writes the mean of the heads' Q. `offsets` is scratch, with a place for each row.
    pub fn mean(self, outputs: &[f32], offsets: &mut [f32], values: &mut [f32]) {
        let (rows, share) = (offsets.len(), (self.count as f32).recip());
        values.fill(0.0);
        for head in outputs.chunks_exact(self.outputs_each() * rows) {
            self.offsets(head, offsets);
            for ((value, output), offset) in values.iter_mut().zip(head).zip(offsets.iter().cycle())
            {
                *value += share * (output + offset);
            }
        }
    }

    /// Turns a loss's slope at the Q of each row's action into its slopes at one head's outputs.
    pub fn spread(self, actions: &[f32], at_q: &[f32], slopes: &mut [f32]) {
        let rows = at_q.len();
        let (at_actions, at_value) = slopes.split_at_mut(self.actions * rows);
        if self.dueling {
            let share = (self.actions as f32).recip();
            at_value.copy_from_slice(at_q);
            for slopes in at_actions.chunks_exact_mut(rows) {
                slopes.iter_mut().zip(at_q).for_each(|(slope, at_q)| *slope = -share * at_q);
            }
        } else {
            at_actions.fill(0.0);
        }
        for (row, (&action, at_q)) in actions.iter().zip(at_q).enumerate() {
            at_actions[action as usize * rows + row] += at_q;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_of_a_batch_loses_its_own_mean_advantage() {
        let heads = Heads { actions: 2, dueling: true, count: 1 };
        let mut values = [0.0; 4];
        heads.mean(&[1.0, -2.0, 2.0, 3.0, 0.0, 0.0], &mut [0.0; 2], &mut values);
        assert_eq!(values, [-0.5, -2.5, 0.5, 2.5]);
    }
}
