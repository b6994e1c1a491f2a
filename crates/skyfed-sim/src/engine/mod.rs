//! The one round engine: a state machine over a queue of simulated events.
//!
//! [`Engine::advance`] runs the clock to the next thing that must be decided or done, and the
//! caller answers. The engine holds no plug-in, model or data, so the same loop serves a run, a
//! learning agent that answers one kind of question, and a trainer outside Rust.
//!
//! All stations start a round together. Each one that has vehicles plays a [`Round`], and those
//! make up a [`FleetRound`]. A station waits for all of its updates, or under [`Buffering`] for some.

mod buffering;
mod closing;
mod fleet_round;
mod opening;
mod playing;
mod queue;
mod round;
mod rules;

use serde::{Deserialize, Serialize};
use skyfed_core::placement::Survey;
use skyfed_core::state::{self, Saved, StateError};
use skyfed_core::{History, Observation, TrainingReport, UavId, VehicleId};
use skyfed_world::{Battery, World};

pub use self::buffering::Buffering;
use self::buffering::Flight;
pub use self::fleet_round::{FleetRound, Shift};
use self::queue::Queue;
pub use self::round::{HeadStart, Round};
pub use self::rules::{Rules, Workload};
use crate::Error;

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
    /// Answer with [`Engine::fly`].
    Fly(&'a Survey),
    /// Answer with [`Engine::associate`].
    Associate(&'a Survey),
    /// Answer with [`Engine::select`]. Every station selects before any schedules.
    Select(&'a Observation),
    /// Answer with [`Engine::schedule`].
    Schedule(&'a Observation),
    /// Train the vehicles whose updates will arrive, then call [`Engine::trained`].
    Train(&'a Round),
    /// Aggregate the updates that have arrived, then call [`Engine::aggregated`].
    Aggregate(&'a Round),
    /// Merge the stations' models after this round, then call [`Engine::merged`].
    Merge(u32),
    /// Take the round's record with [`Engine::close`].
    Close,
    Stopped(StopReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Question {
    Fly,
    Associate,
    Select,
    Schedule,
    Train,
    Aggregate,
    Merge,
    Close,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Event {
    Look,
    /// An update arrives in this cell, or its station gives up on the missing ones.
    Settle(usize),
}

/// A station's place in the fleet, which outlasts the UAVs that hold it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Post {
    battery: Option<Battery>,
    /// What flying has cost beyond hovering since the last round; slow flight costs less.
    flight_energy_j: f64,
    vacant_until_s: f64,
    /// The uploads that it did not wait for.
    flights: Vec<Flight>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    queue: Queue<Event>,
    asked: Option<Question>,
    /// The cell that the question is about, if it is about one.
    turn: usize,
    /// As of the last look.
    survey: Survey,
    /// The round that is under way, with no cells between rounds.
    open: FleetRound,
    /// The barriers: the events that each cell awaits, and the cells still to aggregate.
    unsettled: Vec<usize>,
    unaggregated: usize,
    unmerged: bool,
    posts: Vec<Post>,
    histories: Vec<History>,
    last_stations: Vec<Option<UavId>>,
    loss: f64,
    rounds_started: u32,
    last_round_end_s: f64,
    empty_looks: u32,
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
        queue.push(rules.period_s.unwrap_or(0.0), Event::Look);
        let posts = world.uavs.iter().map(|uav| Post {
            battery: (!uav.roadside).then_some(rules.battery),
            flight_energy_j: 0.0,
            vacant_until_s: 0.0,
            flights: Vec::new(),
        });
        let state = State {
            queue,
            asked: None,
            turn: 0,
            survey: Survey::default(),
            open: FleetRound::default(),
            unsettled: Vec::new(),
            unaggregated: 0,
            unmerged: false,
            posts: posts.collect(),
            histories: vec![History::default(); world.devices.len()],
            last_stations: vec![None; world.devices.len()],
            loss: 0.0,
            rounds_started: 0,
            last_round_end_s: 0.0,
            empty_looks: 0,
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

    /// The batteries that the UAVs have used between them, parts included.
    pub fn batteries_used(&self) -> f64 {
        self.state.posts.iter().filter_map(|post| Some(post.battery?.used())).sum()
    }

    pub fn advance(&mut self) -> Step<'_> {
        let question = loop {
            if let Some(question) = self.state.asked {
                break question;
            }
            match self.state.queue.pop() {
                // A run that ends without warning still ends with one model.
                None if self.state.unmerged => self.state.asked = Some(Question::Merge),
                None => return Step::Stopped(self.state.stop_reason),
                Some((time_s, Event::Look)) => self.look(time_s),
                Some((_, Event::Settle(cell))) => {
                    let state = &mut self.state;
                    state.unsettled[cell] -= 1;
                    state.asked = (state.unsettled[cell] == 0).then_some(Question::Aggregate);
                    state.turn = cell;
                }
            }
        };
        let State { survey, open, turn, rounds_started, .. } = &self.state;
        match question {
            Question::Fly => Step::Fly(survey),
            Question::Associate => Step::Associate(survey),
            Question::Select => Step::Select(&open.cells[*turn].observation),
            Question::Schedule => Step::Schedule(&open.cells[*turn].observation),
            Question::Train => Step::Train(&open.cells[*turn]),
            Question::Aggregate => Step::Aggregate(&open.cells[*turn]),
            Question::Merge => Step::Merge(*rounds_started),
            Question::Close => Step::Close,
        }
    }

    /// Tells the stations the model's validation loss, for the observations from now on.
    pub fn report_loss(&mut self, loss: f64) {
        self.state.loss = loss;
    }

    /// Tells the stations what a vehicle sent along with its update.
    pub fn report_training(&mut self, vehicle: VehicleId, report: TrainingReport) {
        self.state.histories[vehicle.index()].training = Some(report);
    }

    /// Ends the run between rounds.
    pub fn stop(&mut self, reason: StopReason) {
        (self.state.queue, self.state.stop_reason) = (Queue::new(), reason);
    }

    /// Everything that has changed since [`Engine::new`], at any step.
    pub fn save(&self) -> Saved {
        state::encode(&(&self.state, self.world.save()))
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        let (state, world): (State, Saved) = state::decode(saved)?;
        self.world.restore(&world)?;
        self.state = state;
        Ok(())
    }
}

impl State {
    /// # Panics
    /// If the engine has asked something else, which is a fault of the calling code.
    fn answering(&self, question: Question) {
        let asked = self.asked;
        assert!(
            asked == Some(question),
            "the engine got an answer to {question:?} but asked {asked:?}"
        );
    }

    fn answering_cell(&mut self, question: Question) -> &mut Round {
        self.answering(question);
        &mut self.open.cells[self.turn]
    }

    /// Asks the same of the next cell, or after the last asks `then` of the first and says so.
    fn pass_turn(&mut self, then: Option<Question>) -> bool {
        self.turn = (self.turn + 1) % self.open.cells.len();
        if self.turn == 0 {
            self.asked = then;
        }
        self.turn == 0
    }
}

fn refusal(round: u32, cause: String) -> Error {
    Error::Answer { round, cause }
}
