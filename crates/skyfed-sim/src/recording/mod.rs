//! Running a simulation to its end, into a run folder.

mod totals;

use std::time::Instant;

use skyfed_io::results::{Checkpoint, ResultsFolder};
use skyfed_io::run_folder::{Mechanism, RoundRow, RunWriter, Summary, read_summary};

use self::totals::Totals;
use crate::checkpointing::{Budget, Pacer, admit};
use crate::fingerprint::fingerprint;
use crate::scenario::Kind;
use crate::{Checkpointing, Error, Event, Progress, Registry, Simulation};

/// Writes each round of a new simulation to `folder` as it ends. If the folder holds part of this
/// run it goes on from there, and if it holds all of it, that run's summary is returned.
/// `started` is when the caller began to load the scenario.
pub fn record(
    simulation: &mut Simulation,
    registry: &Registry,
    folder: &ResultsFolder,
    checkpointing: &Checkpointing,
    started: Instant,
    on_event: &mut dyn FnMut(Event<RoundRow>),
) -> Result<Summary, Error> {
    // Measured rounds and simulated ones must never share a folder.
    let fingerprint = fingerprint(simulation.scenario(), simulation.inputs())
        ^ u32::from(registry.testbed.is_some());
    Recorder { registry, folder, checkpointing, fingerprint, started, keeps_checkpoint: true }
        .record(simulation, on_event)
}

pub(crate) struct Recorder<'a> {
    pub registry: &'a Registry,
    pub folder: &'a ResultsFolder,
    pub checkpointing: &'a Checkpointing,
    pub fingerprint: u32,
    pub started: Instant,
    /// Whether the finished run keeps a checkpoint, from which more rounds can follow.
    pub keeps_checkpoint: bool,
}

impl Recorder<'_> {
    pub fn record(
        &self,
        simulation: &mut Simulation,
        on_event: &mut dyn FnMut(Event<RoundRow>),
    ) -> Result<Summary, Error> {
        let (folder, scenario) = (self.folder.path(), simulation.scenario());
        let rounds = scenario.rounds;
        let has_samples = scenario.kind == Kind::Supervised && !scenario.has_task_data();
        let outset = admit(folder, scenario, self.registry, self.fingerprint, Budget::Rounds)?;
        let finished = read_summary::<Summary>(folder)?;
        if let Some(summary) = finished.filter(|summary| !summary.falls_short_of(rounds)) {
            return Ok(summary);
        }
        let (map, mut mechanisms) = (simulation.map(), simulation.mechanisms());
        if self.registry.testbed.is_some() {
            mechanisms.push(Mechanism { name: "clients".into(), setting: "real".into() });
        }
        let mut totals = Totals::default();
        if let Some(checkpoint) = &outset.checkpoint {
            totals = checkpoint.restore(|state| simulation.restore(state))?;
            on_event(Event::Resumed(totals.rounds().into()));
        }
        let mut writer = RunWriter::open(folder, &outset, &map)?;
        drop(outset);
        if has_samples {
            writer.write_data(&simulation.inputs().data, &simulation.inputs().legend)?;
        }

        let (mut pacer, earlier_wall_s) = (Pacer::new(self.checkpointing), totals.wall_s);
        let wall_s = || earlier_wall_s + self.started.elapsed().as_secs_f64();
        let stop_reason = loop {
            let round_started = Instant::now();
            let (row, uploads) = match simulation.next_round()? {
                Progress::Round(row, uploads) => (row, uploads),
                Progress::Stopped(reason) => break reason,
            };
            writer.write_stations(simulation.station_rows())?;
            let metrics = simulation.learning.metrics();
            if row.loss.is_some() && !metrics.is_empty() {
                writer.write_metrics(row.round, &metrics)?;
            }
            writer.write_round(&row, &uploads)?;
            simulation.episodes().last().map_or(Ok(()), |episode| writer.write_episode(episode))?;
            on_event(Event::Wrote(&row));
            totals.add(simulation.scenario(), row, &uploads, round_started.elapsed());
            // The last round ends in a merge and an evaluation that a longer run would not make,
            // so more rounds must follow from the one before it.
            if totals.rounds() < rounds {
                totals.wall_s = wall_s();
                let must = self.keeps_checkpoint && totals.rounds() + 1 == rounds;
                pacer.pause(must, || writer.journal.checkpoint(&totals, &simulation.save()))?;
            }
        };

        let (summary, pdr) = totals.conclude(simulation, stop_reason)?;
        if summary.sidelink.is_some() {
            writer.write_pdr(&pdr)?;
        }
        let summary = Summary { mechanisms, wall_s: wall_s(), ..summary };
        writer.finish(&summary, simulation.weights().as_deref())?;
        if !self.keeps_checkpoint {
            Checkpoint::remove(folder)?;
        }
        Ok(summary)
    }
}
