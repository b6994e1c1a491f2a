//! When work is saved or stopped, and whether it may go on. See `docs/checkpoints.md`.

mod admission;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use skyfed_io::OutputError;

pub(crate) use self::admission::{Budget, admit};
use crate::Error;

const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// Saving then takes about 3% of the time at most.
const WAIT_PER_COST: u32 = 30;

#[derive(Clone, Debug, Default)]
pub struct Checkpointing {
    /// The time between checkpoints. By default a second, or longer if saving is slow.
    pub every: Option<Duration>,
    /// Set it from a signal handler, another thread or a callback. The work is then saved after
    /// its current round or stretch, and ends with [`Error::Interrupted`].
    pub stop: Arc<AtomicBool>,
}

impl Checkpointing {
    pub(crate) fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// What a run or a training tells its caller as it goes.
#[derive(Debug)]
pub enum Event<'a, Row> {
    /// It goes on from a checkpoint, after so many rounds or steps.
    Resumed(u64),
    Wrote(&'a Row),
}

/// Keeps the time between one piece of work's checkpoints.
pub(crate) struct Pacer<'a> {
    checkpointing: &'a Checkpointing,
    saved_at: Instant,
    cost: Duration,
}

impl<'a> Pacer<'a> {
    pub fn new(checkpointing: &'a Checkpointing) -> Self {
        Self { checkpointing, saved_at: Instant::now(), cost: Duration::ZERO }
    }

    /// Calls `save` if it `must`, if it is time, or if the work is to stop.
    pub fn pause(
        &mut self,
        must: bool,
        save: impl FnOnce() -> Result<(), OutputError>,
    ) -> Result<(), Error> {
        let (goes_on, now) = (self.checkpointing.check_stop(), Instant::now());
        let wait = self.checkpointing.every.unwrap_or(SHORTEST_WAIT.max(WAIT_PER_COST * self.cost));
        if must || goes_on.is_err() || now - self.saved_at >= wait {
            save()?;
            (self.saved_at, self.cost) = (Instant::now(), now.elapsed());
        }
        goes_on
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_save_is_made_less_often_unless_the_time_is_given() {
        let saves = |every: Option<u64>, cost_ms, waited_ms| {
            let every = every.map(Duration::from_millis);
            let checkpointing = Checkpointing { every, ..Checkpointing::default() };
            let [cost, waited] = [cost_ms, waited_ms].map(Duration::from_millis);
            let saved_at = Instant::now() - waited;
            let (mut pacer, mut saved) =
                (Pacer { checkpointing: &checkpointing, saved_at, cost }, false);
            let save = || {
                saved = true;
                Ok(())
            };
            pacer.pause(false, save).unwrap();
            saved
        };
        assert!(!saves(None, 0, 100) && saves(None, 0, 1000));
        assert!(!saves(None, 100, 2000) && saves(None, 100, 3000));
        assert!(!saves(Some(5000), 0, 2000) && saves(Some(0), 100, 0));
    }
}
