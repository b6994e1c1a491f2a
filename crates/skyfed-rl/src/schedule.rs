//! When workers may touch the global networks.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use rayon::ScopeFifo;
use rayon::prelude::*;
use skyfed_core::plugin::{Plugin, PluginError};

use crate::AgentSettings;
use crate::global::Global;
use crate::statistics::Tally;

/// About 0.1 ms, which is what it costs to put a thread to sleep and wake it.
const MOST_SPINS: u32 = 5000;

/// Worker `i` of `n` takes cycles `i`, `i + n`, and so on, unless they run free.
pub(crate) trait Worker: Plugin {
    /// Plays these steps and prepares a push, all on its own.
    fn work(&mut self, steps: Range<u64>, settings: &AgentSettings) -> Result<Tally, PluginError>;

    fn push(&mut self, global: &mut Global, settings: &AgentSettings);

    /// Takes what its next cycle needs.
    fn pull(&mut self, global: &Global);
}

pub(crate) fn run(
    workers: &mut [Box<dyn Worker>],
    cycles: Range<u64>,
    global: &mut Global,
    settings: &AgentSettings,
) -> Result<(), PluginError> {
    if !settings.local_networks {
        one_at_a_time(workers, cycles, global, settings)
    } else if !settings.asynchronous {
        in_rounds(workers, cycles, global, settings)
    } else {
        overlapped(workers, cycles, global, settings)
    }
}

/// A cycle whose work is done.
struct Done {
    cycle: u64,
    outcome: Result<Tally, PluginError>,
}

impl Done {
    fn by(worker: &mut dyn Worker, cycle: u64, settings: &AgentSettings) -> Self {
        Self { cycle, outcome: worker.work(settings.steps_of(cycle), settings) }
    }

    fn push(
        self,
        worker: &mut dyn Worker,
        global: &mut Global,
        settings: &AgentSettings,
    ) -> Result<(), PluginError> {
        let (tally, steps) = (self.outcome?, settings.steps_of(self.cycle));
        tally.check(steps.end)?;
        global.tally += tally;
        global.steps += steps.end - steps.start;
        worker.push(global, settings);
        Ok(())
    }
}

/// No gradient is stale, and nothing runs in parallel.
fn one_at_a_time(
    workers: &mut [Box<dyn Worker>],
    cycles: Range<u64>,
    global: &mut Global,
    settings: &AgentSettings,
) -> Result<(), PluginError> {
    for cycle in cycles {
        let worker = &mut *workers[(cycle % settings.workers as u64) as usize];
        worker.pull(global);
        Done::by(worker, cycle, settings).push(worker, global, settings)?;
    }
    Ok(())
}

/// All work from the same weights, and pull once all have pushed.
fn in_rounds(
    workers: &mut [Box<dyn Worker>],
    mut cycles: Range<u64>,
    global: &mut Global,
    settings: &AgentSettings,
) -> Result<(), PluginError> {
    let (count, mut round) = (workers.len(), Vec::new());
    while !cycles.is_empty() {
        let first = (cycles.start % count as u64) as usize;
        let end = count.min(first + (cycles.end - cycles.start) as usize);
        workers[first..end]
            .par_iter_mut()
            .enumerate()
            .map(|(index, worker)| Done::by(&mut **worker, cycles.start + index as u64, settings))
            .collect_into_vec(&mut round);
        for (done, worker) in round.drain(..).zip(&mut workers[first..]) {
            done.push(&mut **worker, global, settings)?;
            cycles.start += 1;
        }
        if end == count {
            workers.iter_mut().for_each(|worker| worker.pull(global));
        }
    }
    Ok(())
}

/// One worker pushes and pulls while the others work.
fn overlapped(
    workers: &mut [Box<dyn Worker>],
    cycles: Range<u64>,
    global: &mut Global,
    settings: &AgentSettings,
) -> Result<(), PluginError> {
    let count = workers.len() as u64;
    let relay = Relay {
        settings,
        end: cycles.end,
        turn: AtomicU64::new(cycles.start),
        queued: AtomicUsize::new(0),
        desk: Mutex::new(Desk { global, parked: Vec::with_capacity(workers.len()), error: None }),
    };
    let (later, sooner) = workers.split_at_mut((cycles.start % count) as usize);
    rayon::scope_fifo(|scope| {
        for (worker, cycle) in sooner.iter_mut().chain(later).zip(cycles) {
            relay.queue(scope, &mut **worker, Stage::Work(cycle));
        }
    });
    relay.desk.into_inner().unwrap_or_else(PoisonError::into_inner).error.map_or(Ok(()), Err)
}

enum Stage {
    Work(u64),
    Push(Done),
}

/// Hands the global networks from worker to worker.
///
/// No thread ever blocks for a turn: a worker that is early parks itself, and the one before it
/// queues it again. So any number of threads will do, even if an environment uses the pool too.
struct Relay<'a> {
    settings: &'a AgentSettings,
    end: u64,
    /// The number of cycles pushed. It changes only while the desk is locked.
    turn: AtomicU64,
    /// Workers that wait for a thread.
    queued: AtomicUsize,
    desk: Mutex<Desk<'a>>,
}

struct Desk<'a> {
    global: &'a mut Global,
    parked: Vec<(&'a mut dyn Worker, Done)>,
    error: Option<PluginError>,
}

impl<'a> Relay<'a> {
    fn queue<'s>(&'s self, scope: &ScopeFifo<'s>, worker: &'a mut dyn Worker, stage: Stage) {
        self.queued.fetch_add(1, Relaxed);
        scope.spawn_fifo(move |scope| {
            self.queued.fetch_sub(1, Relaxed);
            self.drive(scope, worker, stage);
        });
    }

    fn drive<'s>(&'s self, scope: &ScopeFifo<'s>, worker: &'a mut dyn Worker, mut stage: Stage) {
        let in_turn = !self.settings.free_running;
        loop {
            let done = match stage {
                Stage::Work(cycle) => Done::by(worker, cycle, self.settings),
                Stage::Push(done) => done,
            };
            for _ in 0..MOST_SPINS {
                if !in_turn || self.turn.load(Relaxed) == done.cycle || self.has_queue() {
                    break;
                }
                std::hint::spin_loop();
            }
            // After a panic in another worker, the scope passes it on.
            let Ok(mut desk) = self.desk.lock() else { return };
            let turn = self.turn.load(Relaxed);
            if desk.error.is_some() || in_turn && turn != done.cycle {
                return desk.parked.push((worker, done));
            }
            if let Err(error) = done.push(worker, desk.global, self.settings) {
                return desk.error = Some(error);
            }
            worker.pull(desk.global);
            self.turn.store(turn + 1, Relaxed);
            let successor = desk.parked.iter().position(|(_, done)| done.cycle == turn + 1);
            let successor = successor.map(|place| desk.parked.swap_remove(place));
            drop(desk);

            if let Some((successor, done)) = successor {
                self.queue(scope, successor, Stage::Push(done));
            }
            let cycle = turn + self.settings.workers as u64;
            if cycle >= self.end {
                return;
            }
            stage = Stage::Work(cycle);
            if !in_turn && self.has_queue() {
                return self.queue(scope, worker, stage);
            }
        }
    }

    fn has_queue(&self) -> bool {
        self.queued.load(Relaxed) > 0
    }
}
