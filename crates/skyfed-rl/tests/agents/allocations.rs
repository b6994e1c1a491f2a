//! Once its buffers have grown, an agent allocates nothing for a step or an update.

use skyfed_core::Seed;
use skyfed_core::plugin::PluginError;
use skyfed_rl::{Actions, AgentSettings, Environment, Spaces, Transition};

use crate::counting::ALLOCATIONS;
use crate::tasks::{AGENTS, on_threads, settings, start};

#[derive(Clone)]
struct Echo;

impl Environment for Echo {
    fn spaces(&self) -> Spaces {
        Spaces { features: 2, actions: Actions::Continuous(2) }
    }

    fn reset(&mut self, _: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        observation.resize(10, 0.5);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        actions.clone_into(&mut next.observation);
        actions[..5].clone_into(&mut next.rewards);
        Ok(())
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "faer may allocate its packing buffers elsewhere")]
fn a_long_stretch_allocates_no_more_than_a_short_one() {
    for name in AGENTS {
        // Passing a thread to another worker would queue a job.
        let mut trainer =
            start(&AgentSettings { workers: 1, shards: 2, ..settings(name, 999) }, Echo);
        let [first, short, long] = on_threads(1, || {
            [40, 4, 400].map(|steps| {
                let before = ALLOCATIONS.get();
                trainer.run(steps).unwrap();
                ALLOCATIONS.get() - before
            })
        });
        assert!(first > short && long == short, "{name:?}: {first}, {short}, {long}");
    }
}
