//! The memory that real training will take, and the refusal of a run that needs more than there is.

use skyfed_core::{Dataset, SettingError};
use skyfed_fl::aggregation::Mixing;
use skyfed_fl::model::{Method, Model};
use skyfed_io::memory_bytes;

use crate::scenario::Scenario;

const MIB: f64 = (1 << 20) as f64;
/// Its code, its stacks and the simulated world.
const PROGRAM_BYTES: f64 = 96.0 * MIB;

struct Need {
    what: String,
    bytes: f64,
    key: &'static str,
    remedy: &'static str,
}

pub(crate) struct Memory {
    /// The program and the data, which runs in one process share.
    shared_bytes: f64,
    needs: Vec<Need>,
}

impl Memory {
    pub fn estimate(
        scenario: &Scenario,
        data: &Dataset,
        vehicles: usize,
        model: &dyn Model,
    ) -> Self {
        let Scenario { training, aggregation, compression, selection, .. } = scenario;
        let times = |is_so: bool| usize::from(is_so);
        let (stations, threads) = (scenario.station_count(), rayon::current_num_threads());
        let cohort = match training.method {
            Method::Central => 1,
            _ => scenario.largest_cohort().saturating_mul(stations).min(vehicles),
        };
        let heard = cohort.saturating_mul(scenario.rounds as usize).min(vehicles);
        let (scaffold, screens) =
            (training.method == Method::Scaffold, scenario.keeps_reputations());

        let per_update = 1 + times(scaffold) + times(aggregation.mixing != Mixing::None);
        let per_vehicle = times(scaffold) + times(compression.feeds_back());
        let per_station = 1 + training.method.server_moments() + times(screens);
        // A merge, a step of the UAV's optimiser or the saved file, and the screen's trials.
        let passing = 2 + 2 * times(scaffold) + threads * times(screens);

        let copies =
            |count: usize| count as f64 * (model.parameter_count() * size_of::<f32>()) as f64;
        let need = |what, bytes, key, remedy| Need { what, bytes, key, remedy };
        let needs = vec![
            need(
                "the threads that train".into(),
                threads as f64 * model.working_bytes() as f64,
                "training.batch",
                "use a smaller batch, smaller images or fewer --threads",
            ),
            need(
                format!("{cohort} updates"),
                copies(cohort * per_update),
                if selection.method == "all" { "selection.method" } else { "selection.count" },
                "select fewer vehicles in a round",
            ),
            need(
                format!("what {heard} vehicles keep between rounds"),
                copies(heard * per_vehicle),
                if scaffold { "training.method" } else { "compression.error_feedback" },
                "use fewer vehicles, or a method that keeps nothing in them",
            ),
            need(
                "the stations' models".into(),
                copies(stations * per_station + passing),
                if stations > 1 { "uav.count" } else { "model.name" },
                "use a smaller model, smaller images or fewer stations",
            ),
        ];
        Self {
            shared_bytes: PROGRAM_BYTES + (data.train.pixels.len() + data.test.pixels.len()) as f64,
            needs,
        }
    }

    fn bytes(&self) -> f64 {
        self.shared_bytes + self.needs.iter().map(|need| need.bytes).sum::<f64>()
    }

    /// How many such runs fit side by side.
    pub fn runs_that_fit(&self) -> usize {
        ((memory_bytes() - self.shared_bytes) / (self.bytes() - self.shared_bytes)) as usize
    }

    pub fn check(&self) -> Result<(), SettingError> {
        let greatest = self.needs.iter().max_by(|a, b| a.bytes.total_cmp(&b.bytes));
        let Some(Need { what, bytes, key, remedy }) =
            greatest.filter(|_| self.runs_that_fit() == 0)
        else {
            return Ok(());
        };
        let [whole, part, limit] = [self.bytes(), *bytes, memory_bytes()].map(in_words);
        let cause = format!(
            "the run needs about {whole} of memory, {part} of it for {what}, and there is {limit}"
        );
        Err(SettingError::new(key, cause, *remedy))
    }
}

fn in_words(bytes: f64) -> String {
    match bytes / MIB {
        mib if mib < 1024.0 => format!("{mib:.0} MiB"),
        mib => format!("{:.1} GiB", mib / 1024.0),
    }
}
