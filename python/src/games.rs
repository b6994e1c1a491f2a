//! The environments.

use std::path::PathBuf;
use std::sync::Mutex;

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use rayon::{ThreadPool, ThreadPoolBuilder};
use skyfed::control::scheduler::policy::Decision;
use skyfed::rl::Ending;
use skyfed::training::{self, Figures, Table};
use skyfed::{Seed, frl};

use crate::commands::with_scenario;
use crate::errors::{Error, InputError, detached};
use crate::plugins::registry;

type Array<'py, Value> = Bound<'py, PyArray1<Value>>;
type Step<'py> = (Array<'py, f32>, f32, bool, bool, [f64; 5]);
type Steps<'py> =
    (Array<'py, f32>, Array<'py, f64>, Array<'py, bool>, Array<'py, bool>, Array<'py, f64>);

/// Python checks that each borrow is the only one, so these locks are never taken.
fn unlocked<Inner>(lock: &mut Mutex<Inner>) -> &mut Inner {
    lock.get_mut().expect("it is never locked")
}

#[pyclass]
pub struct Games {
    games: Mutex<training::Games>,
    /// Its own, since the global pool's threads would be missing in a forked process.
    pool: ThreadPool,
}

#[pymethods]
impl Games {
    #[classattr]
    const FIGURES: [&'static str; 5] = Figures::NAMES;

    /// Without decisions, the agent selects.
    #[new]
    fn new(
        py: Python,
        source: PathBuf,
        overrides: Vec<String>,
        decisions: &Bound<PyAny>,
        copies: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let decisions: Option<Vec<Decision>> = depythonize(decisions)
            .map_err(|error| InputError::new_err(format!("actions: {error}")))?;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| Error::new_err(error.to_string()))?;
        let make = |scenario, inputs| match decisions {
            Some(decisions) => {
                training::Games::of_allocation(scenario, &inputs, &registry(), decisions, copies)
            }
            None => training::Games::of_selection(scenario, &inputs, &registry(), copies),
        };
        let games = detached(py, || pool.install(|| with_scenario(source, &overrides, make)))?;
        Ok(Self { games: games.into(), pool })
    }

    /// The sizes of an observation and of an action, and the controls.
    fn describe<'py>(&mut self, py: Python<'py>) -> PyResult<(usize, usize, Bound<'py, PyAny>)> {
        let games = unlocked(&mut self.games);
        Ok((games.features, games.actions, pythonize(py, &games.controls)?))
    }

    fn reset<'py>(
        &mut self,
        py: Python<'py>,
        seeds: Vec<Option<u64>>,
    ) -> PyResult<Array<'py, f32>> {
        let (games, pool) = (unlocked(&mut self.games), &self.pool);
        let is_real = games.trains_for_real;
        let mut reset =
            || games.tables.iter_mut().zip(&seeds).try_for_each(|(table, &seed)| table.reset(seed));
        detached(py, || Ok(if is_real { pool.install(reset) } else { reset() }?))?;
        Ok(observations(py, &games.tables))
    }

    fn step<'py>(
        &mut self,
        py: Python<'py>,
        actions: PyReadonlyArray1<f32>,
    ) -> PyResult<Step<'py>> {
        let (games, pool, actions) = (unlocked(&mut self.games), &self.pool, actions.to_vec()?);
        // A step along a curve takes less time than waking a thread.
        let is_real = games.trains_for_real;
        let mut step = || games.step_first(&actions);
        detached(py, || Ok(if is_real { pool.install(step) } else { step() }?))?;
        let Table { last, figures, .. } = &games.tables[0];
        let [terminated, truncated] =
            [Ending::Terminal, Ending::Truncated].map(|end| last.ending == end);
        Ok((observations(py, &games.tables), last.rewards[0], terminated, truncated, figures.0))
    }

    fn step_all<'py>(
        &mut self,
        py: Python<'py>,
        actions: PyReadonlyArray1<f32>,
    ) -> PyResult<Steps<'py>> {
        let (games, pool, actions) = (unlocked(&mut self.games), &self.pool, actions.to_vec()?);
        detached(py, || Ok(pool.install(|| games.step_all(&actions))?))?;
        let tables = || games.tables.iter();
        let ended = |end| PyArray1::from_iter(py, tables().map(|table| table.last.ending == end));
        Ok((
            observations(py, &games.tables),
            PyArray1::from_iter(py, tables().map(|table| table.last.rewards[0].into())),
            ended(Ending::Terminal),
            ended(Ending::Truncated),
            PyArray1::from_iter(py, tables().flat_map(|table| table.figures.0)),
        ))
    }
}

fn observations<'py>(py: Python<'py>, tables: &[Table]) -> Array<'py, f32> {
    let rows: Vec<&[f32]> = tables.iter().map(|table| &table.last.observation[..]).collect();
    PyArray1::from_vec(py, rows.concat())
}

#[pyclass]
pub struct SidelinkGame(Mutex<frl::SidelinkGame>);

#[pymethods]
impl SidelinkGame {
    #[classattr]
    const ACTIONS: usize = frl::SidelinkGame::ACTIONS;
    #[classattr]
    const FEATURES: usize = frl::SidelinkGame::FEATURES;

    #[new]
    fn new(py: Python, source: PathBuf, overrides: Vec<String>) -> PyResult<Self> {
        Ok(Self(detached(py, || with_scenario(source, &overrides, frl::SidelinkGame::new))?.into()))
    }

    fn reset(&mut self, py: Python, seed: u64) -> PyResult<()> {
        let game = unlocked(&mut self.0);
        detached(py, || game.reset(Seed::new(seed).purpose("episode")))
    }

    fn step(&mut self, py: Python, actions: Vec<usize>) -> PyResult<()> {
        let game = unlocked(&mut self.0);
        detached(py, || game.step(&actions))
    }

    /// Each vehicle's observation, reward and packets.
    fn seats<'py>(&mut self, py: Python<'py>) -> Vec<(Array<'py, f32>, f64, u32)> {
        let seats = unlocked(&mut self.0).seats.iter();
        seats
            .map(|seat| (PyArray1::from_slice(py, &seat.observation), seat.reward, seat.packets))
            .collect()
    }
}
