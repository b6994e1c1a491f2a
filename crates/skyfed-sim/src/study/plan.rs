//! What a study is to run, checked before any work.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use skyfed_core::SettingError;
use skyfed_io::study_folder::ArmName;

use super::grid::{self, Varied};
use crate::fingerprint::fingerprint;
use crate::scenario::{Loaded, Scenario, load};
use crate::setup::Memory;
use crate::{Curves, Error, Inputs, Registry, Simulation};

const MOST_ARMS: f64 = 1000.0;
const MOST_CELLS: f64 = 100_000.0;

/// A study as the user asks for it. The fields are the arguments of `skyfed compare`.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// Presets or TOML files.
    pub scenarios: Vec<PathBuf>,
    /// Each is `KEY=a,b`.
    pub vary: Vec<String>,
    /// Each is `KEY=VALUE`, for every arm.
    pub set: Vec<String>,
    /// How many seeds, from the scenarios' own on.
    pub seeds: u32,
    pub baseline: Option<String>,
    pub target_accuracy: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub id: ArmName,
    /// With the study's first seed.
    pub scenario: Scenario,
    pub inputs: Inputs,
    /// In curve mode. They do not depend on the seed, so one fit serves every cell.
    pub curves: Option<Curves>,
    /// How many of its cells fit in memory together.
    pub(super) most_at_once: usize,
    pub(super) fingerprint: u32,
}

impl Arm {
    pub(super) fn checked(
        id: &ArmName,
        scenario: &Scenario,
        inputs: Inputs,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let curves = Curves::followed(scenario, &inputs, registry)?;
        let simulation = Simulation::with_curves(scenario, &inputs, registry, curves)?;
        let most_at_once = simulation.memory.as_ref().map_or(usize::MAX, Memory::runs_that_fit);
        let scenario = simulation.scenario().clone();
        let fingerprint = fingerprint(&scenario, &inputs);
        Ok(Self { id: id.clone(), scenario, inputs, curves, most_at_once, fingerprint })
    }

    pub fn scenario_on(&self, seed: u64) -> Scenario {
        Scenario { seed, ..self.scenario.clone() }
    }
}

/// A design that has been checked, with its inputs read.
#[derive(Clone, Debug)]
pub struct Study {
    pub(super) arms: Vec<Arm>,
    pub(super) varied: Vec<String>,
    pub(super) seeds: Range<u64>,
    pub(super) baseline: usize,
    pub(super) target_accuracy: Option<f64>,
    idle_settings: Vec<String>,
}

impl Study {
    /// Refuses whatever a run of any arm would refuse on the first seed. `on_download` is told of
    /// each file that must be fetched.
    pub fn new(
        design: &Design,
        registry: &Registry,
        on_download: &dyn Fn(&str),
    ) -> Result<Self, Error> {
        let varied = design.checked_grid()?;
        let loaded = design.load_arms(&varied, registry)?;
        let ids: Vec<&ArmName> = loaded.iter().map(|(id, _)| id).collect();
        check_distinct(&ids)?;
        let baseline = design.baseline.as_ref().map_or(Ok(0), |name| grid::find(&ids, name))?;
        let seeds = design.common_seeds(&loaded, registry)?;
        let scenarios: Vec<&Loaded> = loaded.iter().map(|(_, loaded)| loaded).collect();
        let idle_settings = Loaded::idle_in_all(&scenarios, false);

        let mut arms: Vec<Arm> = Vec::new();
        for (id, loaded) in loaded {
            let earlier: Vec<_> = arms.iter().map(|arm| (&arm.scenario, &arm.inputs)).collect();
            let arm = Inputs::read_beside(&loaded.scenario, &earlier, on_download)
                .and_then(|inputs| Arm::checked(&id, &loaded.scenario, inputs, registry));
            arms.push(arm.map_err(|error| in_arm(&id, blame_vary(loaded.locate(error), &varied)))?);
        }
        let varied = varied.into_iter().map(|varied| varied.key).collect();
        let target_accuracy = design.target_accuracy;
        Ok(Self { arms, varied, seeds, baseline, target_accuracy, idle_settings })
    }

    /// A sentence for each setting that differs from a preset and has an effect in no arm.
    pub fn idle_settings(&self) -> &[String] {
        &self.idle_settings
    }

    pub fn arms(&self) -> &[Arm] {
        &self.arms
    }

    /// Every arm meets these.
    pub fn seeds(&self) -> Range<u64> {
        self.seeds.clone()
    }
}

impl Design {
    fn checked_grid(&self) -> Result<Vec<Varied>, SettingError> {
        if let Some(target) = self.target_accuracy.filter(|target| !(0.0..=1.0).contains(target)) {
            let remedy = "give a number from 0 to 1, such as 0.9";
            return Err(SettingError::new(
                "--target-accuracy",
                format!("{target} is out of range"),
                remedy,
            ));
        }
        let varied: Vec<Varied> =
            self.vary.iter().map(|flag| Varied::parse(flag)).collect::<Result<_, _>>()?;
        let mut keys: BTreeSet<&str> = self.set.iter().map(|flag| key_of(flag)).collect();
        if let Some(Varied { key, .. }) = varied.iter().find(|varied| !keys.insert(&varied.key)) {
            let cause = "another --vary or a --set gives this key too";
            return Err(SettingError::new(&format!("--vary {key}"), cause, "give it once"));
        }
        let counts = varied.iter().map(|varied| varied.values.len() as f64);
        let arms = self.scenarios.len() as f64 * counts.product::<f64>();
        let cells = arms * f64::from(self.seeds);
        if arms > MOST_ARMS || !(1.0..=MOST_CELLS).contains(&cells) {
            let cause = format!("{arms} arms by {} seeds make {cells} cells", self.seeds);
            let remedy = format!("ask for 1 to {MOST_ARMS} arms, and 1 to {MOST_CELLS} cells");
            return Err(SettingError::new("--vary and --seeds", cause, remedy));
        }
        Ok(varied)
    }

    fn load_arms(
        &self,
        varied: &[Varied],
        registry: &Registry,
    ) -> Result<Vec<(ArmName, Loaded)>, Error> {
        let mut arms = Vec::new();
        for source in &self.scenarios {
            let namesakes = self.scenarios.iter().filter(|s| s.file_stem() == source.file_stem());
            let path = (namesakes.count() > 1).then(|| source.display().to_string());
            for choice in grid::choices(varied) {
                let own = varied.iter().zip(&choice).map(|(v, value)| format!("{}={value}", v.key));
                let overrides: Vec<String> = self.set.iter().cloned().chain(own).collect();
                let loaded =
                    load(source, &overrides, registry).map_err(|e| blame_vary(e, varied))?;
                let label = path.as_ref().unwrap_or(&loaded.label);
                arms.push((grid::name(label, self.scenarios.len() == 1, varied, &choice), loaded));
            }
        }
        Ok(arms)
    }

    fn common_seeds(
        &self,
        arms: &[(ArmName, Loaded)],
        registry: &Registry,
    ) -> Result<Range<u64>, Error> {
        let first = arms[0].1.scenario.seed;
        if let Some((id, other)) = arms.iter().find(|(_, arm)| arm.scenario.seed != first) {
            let (seed, name) = (other.scenario.seed, &arms[0].0.name);
            let cause =
                format!("it is {seed} here but {first} in {name:?}, and arms share their seeds");
            let error = SettingError::new("seed", cause, "choose the first seed with --seed");
            return Err(in_arm(id, other.locate(error.into())));
        }
        let seeds = first..first + u64::from(self.seeds);
        // The last cell's saved scenario must load too.
        match load(&self.scenarios[0], &[format!("seed={}", seeds.end - 1)], registry) {
            Err(Error::Setting { error, .. }) => {
                Err(Error::Setting { place: Some(format!("--seeds {}", self.seeds)), error })
            }
            loaded => loaded.map(|_| seeds),
        }
    }
}

fn key_of(assignment: &str) -> &str {
    assignment.split('=').next().unwrap_or_default().trim()
}

fn check_distinct(arms: &[&ArmName]) -> Result<(), SettingError> {
    let mut names = BTreeSet::new();
    arms.iter().find(|arm| !names.insert(&arm.name)).map_or(Ok(()), |twin| {
        let remedy = "give each scenario, and each value of a key, once";
        Err(SettingError::new(&format!("arm {:?}", twin.name), "it is there twice", remedy))
    })
}

/// The loader takes every override for a `--set`.
fn blame_vary(mut error: Error, varied: &[Varied]) -> Error {
    if let Error::Setting { place: Some(place), .. } = &mut error
        && let Some(assignment) = place.strip_prefix("--set ")
        && varied.iter().any(|varied| varied.key == key_of(assignment))
    {
        *place = format!("--vary {assignment}");
    }
    error
}

fn in_arm(arm: &ArmName, mut error: Error) -> Error {
    if let Error::Setting { place, .. } = &mut error {
        let within = place.as_ref().map_or(String::new(), |place| format!(": {place}"));
        *place = Some(format!("arm {:?}{within}", arm.name));
    }
    error
}
