//! The one round engine: a state machine over a queue of simulated events.
//!
//! [`Engine::advance`] runs the clock to the next thing that must be decided or done, and the
//! caller answers. The engine holds no plug-in, model or data, so the same loop serves a run, a
//! learning agent that answers one kind of question, and a trainer outside Rust.

mod queue;
mod round;
mod rules;

use serde::{Deserialize, Serialize};
use skyfed_core::state::{self, StateError};
use skyfed_core::{Allocation, Candidate, History, Observation, TrainingReport, UavId, VehicleId};
use skyfed_world::{Outcome, RoundStart, Sighting, World, propulsion_power_w};

use self::queue::Queue;
pub use self::round::Round;
pub use self::rules::{Rules, Workload};
use crate::Error;

/// With nobody in range, the UAV looks again after this long.
const LOOK_AGAIN_S: f64 = 1.0;
/// It gives up after so many looks in a row: an hour, or a week of a trace, which will end anyway.
const MOST_LOOKS: u32 = 3600;
const MOST_LOOKS_AT_A_TRACE: u32 = 7 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopReason {
    Rounds,
    Time,
    Accuracy,
    TraceEnded,
    NoVehicles,
}

impl StopReason {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Rounds => "rounds",
            Self::Time => "time",
            Self::Accuracy => "accuracy",
            Self::TraceEnded => "trace-ended",
            Self::NoVehicles => "no-vehicles",
        }
    }
}

/// The next thing to decide or do. It is asked again until it is answered.
#[derive(Debug)]
pub enum Step<'a> {
    /// Answer with [`Engine::select`].
    Select(&'a Observation),
    /// Answer with [`Engine::schedule`].
    Schedule(&'a Observation),
    /// Train the vehicles whose updates will arrive, then call [`Engine::trained`].
    Train(&'a Round),
    /// Aggregate those updates, then call [`Engine::aggregated`].
    Aggregate(&'a Round),
    Stopped(StopReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Question {
    Select,
    Schedule,
    Train,
    Aggregate,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Event {
    Look,
    /// An update arrives, or the UAV gives up on the missing ones.
    Settle,
}

/// What one UAV is doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Cell {
    round: Option<Round>,
    /// The synchronous barrier: the round is aggregated when this many more events have come.
    unsettled: usize,
    last_round_end_s: f64,
    last_look_s: f64,
    /// What flying has cost beyond hovering since the last round opened; slow flight costs less.
    flight_energy_j: f64,
    empty_looks: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    queue: Queue<(UavId, Event)>,
    asked: Option<(UavId, Question)>,
    cells: Vec<Cell>,
    histories: Vec<History>,
    loss: f64,
    rounds_started: u32,
    stop_reason: StopReason,
}

#[derive(Clone)]
pub struct Engine {
    world: World,
    rules: Rules,
    state: State,
}

impl Engine {
    pub fn new(world: World, rules: Rules) -> Self {
        let mut queue = Queue::new();
        world
            .uavs
            .iter()
            .for_each(|uav| queue.push(rules.period_s.unwrap_or(0.0), (uav.id, Event::Look)));
        let state = State {
            queue,
            asked: None,
            cells: vec![Cell::default(); world.uavs.len()],
            histories: vec![History::default(); world.devices.len()],
            loss: 0.0,
            rounds_started: 0,
            stop_reason: StopReason::Rounds,
        };
        Self { world, rules, state }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn history(&self, vehicle: VehicleId) -> History {
        self.state.histories[vehicle.index()]
    }

    pub fn advance(&mut self) -> Step<'_> {
        let (uav, question) = loop {
            if let Some(asked) = self.state.asked {
                break asked;
            }
            match self.state.queue.pop() {
                None => return Step::Stopped(self.state.stop_reason),
                Some((time_s, (uav, Event::Look))) => {
                    if let Err(reason) = self.look(uav, time_s) {
                        self.state.stop_reason = reason;
                    }
                }
                Some((_, (uav, Event::Settle))) => {
                    let cell = &mut self.state.cells[uav.index()];
                    cell.unsettled -= 1;
                    self.state.asked = (cell.unsettled == 0).then_some((uav, Question::Aggregate));
                }
            }
        };
        let round = self.state.cells[uav.index()].round.as_ref().expect("questions have a round");
        match question {
            Question::Select => Step::Select(&round.observation),
            Question::Schedule => Step::Schedule(&round.observation),
            Question::Train => Step::Train(round),
            Question::Aggregate => Step::Aggregate(round),
        }
    }

    /// Opens a round if anyone is in range, and otherwise lets time pass.
    fn look(&mut self, uav: UavId, time_s: f64) -> Result<(), StopReason> {
        let Self { world, rules, state } = self;
        if state.rounds_started >= rules.rounds {
            return Err(StopReason::Rounds);
        }
        if rules.stop_time_s.is_some_and(|stop_s| time_s >= stop_s) {
            return Err(StopReason::Time);
        }
        let open = state.cells.iter().filter_map(|cell| cell.round.as_ref());
        world.forget_before(open.map(|round| round.start.time_s).fold(time_s, f64::min));

        let (round, cell) = (state.rounds_started + 1, &mut state.cells[uav.index()]);
        let elapsed_s = time_s - std::mem::replace(&mut cell.last_look_s, time_s);
        let speed_mps = world.fly(uav, time_s, elapsed_s);
        cell.flight_energy_j +=
            (propulsion_power_w(speed_mps) - propulsion_power_w(0.0)) * elapsed_s;
        let battery = |id: VehicleId| {
            let spent_j = state.histories[id.index()].spent_j;
            rules.energy_budget_j.map_or(1.0, |budget_j| 1.0 - spent_j / budget_j)
        };
        let mut sightings = world.sight(uav, round, time_s);
        sightings.retain(|sighting| battery(sighting.id) > 0.0);
        let goes_on = world.traffic.next_presence_s(time_s).is_some();
        if sightings.is_empty() && !(goes_on && rules.period_s.is_some()) {
            cell.empty_looks += 1;
            if cell.empty_looks
                > world.traffic.end_s().map_or(MOST_LOOKS, |_| MOST_LOOKS_AT_A_TRACE)
            {
                return Err(StopReason::NoVehicles);
            }
            let next_s = world.traffic.next_presence_s(time_s + LOOK_AGAIN_S);
            state.queue.push(next_s.ok_or(StopReason::TraceEnded)?, (uav, Event::Look));
            return Ok(());
        }

        let Rules { terms, model_bits, .. } = *rules;
        let candidate = |Sighting { id, position, velocity, estimate }| Candidate {
            id,
            position,
            velocity,
            device: world.devices[id.index()],
            task: rules.workload.task(round, id),
            estimate,
            download_s: world.download_s(model_bits, estimate.gain),
            battery: battery(id),
            history: state.histories[id.index()],
        };
        let vehicles: Vec<Candidate> = sightings.into_iter().map(candidate).collect();
        cell.empty_looks = 0;
        cell.round = Some(Round {
            start: RoundStart { uav, round, time_s, deadline_s: terms.deadline_s, model_bits },
            in_range: vehicles
                .iter()
                .map(|vehicle| (vehicle.id, vehicle.estimate.mean_gain))
                .collect(),
            observation: Observation {
                round,
                time_s,
                uav: world.uavs[uav.index()],
                terms,
                loss: state.loss,
                vehicles,
            },
            allocations: Vec::new(),
            played: Vec::new(),
            uav_energy_j: 0.0,
            waiting_energy_j: propulsion_power_w(0.0) * (time_s - cell.last_round_end_s)
                + std::mem::take(&mut cell.flight_energy_j),
        });
        (state.rounds_started, state.asked) = (round, Some((uav, Question::Select)));
        Ok(())
    }

    pub fn select(&mut self, selected: Vec<VehicleId>) -> Result<(), Error> {
        let (uav, round) = self.state.answering(Question::Select);
        if selected.is_empty() && self.rules.period_s.is_none() {
            return Err(refusal(round, "the selector picked no vehicle".into()));
        }
        round.keep_selected(selected).map_err(|cause| refusal(round, cause))?;
        self.state.asked = Some((uav, Question::Schedule));
        Ok(())
    }

    /// How the round that awaits its schedule would go. No plug-in may be shown this.
    pub fn try_out(&mut self, allocations: &[Allocation]) -> Result<Round, Error> {
        let mut round = self.state.answering(Question::Schedule).1.clone();
        round
            .play(&mut self.world, allocations.to_vec())
            .map_err(|cause| refusal(&round, cause))?;
        Ok(round)
    }

    /// Plays the round on the true channel, and queues the arrivals.
    pub fn schedule(&mut self, allocations: Vec<Allocation>) -> Result<(), Error> {
        let (uav, round) = self.state.answering(Question::Schedule);
        round.play(&mut self.world, allocations).map_err(|cause| refusal(round, cause))?;
        let waits_s = round.waits_s().chain(round.played.is_empty().then_some(0.0));
        let ends_s: Vec<f64> = waits_s.map(|wait_s| round.start.time_s + wait_s).collect();
        self.state.cells[uav.index()].unsettled = ends_s.len();
        ends_s.into_iter().for_each(|end_s| self.state.queue.push(end_s, (uav, Event::Settle)));
        self.state.asked = Some((uav, Question::Train));
        Ok(())
    }

    pub fn trained(&mut self) {
        self.state.answering(Question::Train);
        self.state.asked = None;
    }

    /// Closes the round with the reputations that changed, and returns its record.
    pub fn aggregated(&mut self, reputations: impl IntoIterator<Item = (VehicleId, f64)>) -> Round {
        let (uav, _) = self.state.answering(Question::Aggregate);
        let cell = &mut self.state.cells[uav.index()];
        let round = cell.round.take().expect("questions have a round");
        cell.last_round_end_s = round.end_s();
        for (vehicle, played) in round.outcomes() {
            let history = &mut self.state.histories[vehicle.id.index()];
            history.selected += 1;
            history.spent_j += played.effort.energy_j();
            history.last = played.effort;
            history.delivered += u32::from(played.outcome == Outcome::Delivered);
        }
        for (vehicle, reputation) in reputations {
            self.state.histories[vehicle.index()].reputation = Some(reputation);
        }
        let due_s = round.start.time_s + self.rules.period_s.unwrap_or(0.0);
        self.state.queue.push(round.end_s().max(due_s), (uav, Event::Look));
        self.state.asked = None;
        round
    }

    /// Tells the UAV its model's validation loss, for the observations from now on.
    pub fn report_loss(&mut self, loss: f64) {
        self.state.loss = loss;
    }

    /// Tells the UAV what a vehicle sent along with its update.
    pub fn report_training(&mut self, vehicle: VehicleId, report: TrainingReport) {
        self.state.histories[vehicle.index()].training = Some(report);
    }

    /// The yardstick for a round that has just closed.
    pub fn hindsight_cost(&mut self, round: &Round) -> f64 {
        round.hindsight_cost(&mut self.world)
    }

    /// Ends the run between rounds.
    pub fn stop(&mut self, reason: StopReason) {
        (self.state.queue, self.state.stop_reason) = (Queue::new(), reason);
    }

    /// Everything that has changed since [`Engine::new`], at any step.
    pub fn save(&self) -> Vec<u8> {
        state::encode(&(&self.state, self.world.save()))
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        let (state, world): (State, Vec<u8>) = state::decode(saved)?;
        self.world.restore(&world)?;
        self.state = state;
        Ok(())
    }
}

impl State {
    /// # Panics
    /// If the engine has asked something else, which is a fault of the calling code.
    fn answering(&mut self, question: Question) -> (UavId, &mut Round) {
        match self.asked {
            Some((uav, asked)) if asked == question => {
                (uav, self.cells[uav.index()].round.as_mut().expect("questions have a round"))
            }
            asked => panic!("the engine got an answer to {question:?} but asked {asked:?}"),
        }
    }
}

fn refusal(round: &Round, cause: String) -> Error {
    Error::Answer { round: round.start.round, cause }
}
