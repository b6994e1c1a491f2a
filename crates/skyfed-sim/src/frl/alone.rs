//! The sidelink alone, under standard scheduling. A round is only a stretch of time.

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{SettingError, state};
use skyfed_fl::Review;
use skyfed_fl::model::Evaluation;
use skyfed_io::run_folder::{PdrRow, Summary};
use skyfed_world::World;
use skyfed_world::sidelink::{Sidelink, Standard, Statistics};

use super::episode::WARM_UP_S;
use super::logbook::summarise;
use crate::Error;
use crate::engine::Round;
use crate::learning::Learning;
use crate::scenario::Scenario;

pub(crate) struct SidelinkAlone {
    sidelink: Sidelink,
    total: Statistics,
    duration_s: f64,
}

impl SidelinkAlone {
    pub fn new(scenario: &Scenario, world: &World) -> Result<Self, SettingError> {
        let mut sidelink =
            Sidelink::new(&scenario.sidelink, world.traffic.clone(), scenario.root_seed())?;
        sidelink.run(WARM_UP_S, &mut Standard);
        sidelink.take_statistics();
        Ok(Self { sidelink, total: Statistics::default(), duration_s: 0.0 })
    }
}

impl Learning for SidelinkAlone {
    fn train(&mut self, round: &Round) -> Result<(), PluginError> {
        self.duration_s = round.start.time_s;
        self.sidelink.run(WARM_UP_S + self.duration_s, &mut Standard);
        self.total += self.sidelink.take_statistics();
        Ok(())
    }

    fn aggregate(&mut self, _: &Round) -> Result<Review, PluginError> {
        Ok(Review::default())
    }

    fn validate(&self) -> Result<Evaluation, PluginError> {
        Ok(Evaluation { loss: 0.0, accuracy: self.total.delivery_ratio() })
    }

    fn test(&mut self) -> Result<Evaluation, PluginError> {
        self.validate()
    }

    fn conclude(&mut self, summary: &mut Summary) -> Result<Vec<PdrRow>, Error> {
        let (sidelink, rows) = summarise(&self.total, self.duration_s);
        summary.sidelink = Some(sidelink);
        Ok(rows)
    }
}

impl Plugin for SidelinkAlone {
    fn save(&self) -> Saved {
        state::encode(&(self.sidelink.save(), &self.total, self.duration_s))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let sidelink: Saved;
        (sidelink, self.total, self.duration_s) = state::decode(saved)?;
        Ok(self.sidelink.restore(&sidelink)?)
    }
}
