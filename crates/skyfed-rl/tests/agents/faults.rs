//! Bad settings and bad environments are errors that name their cause.

use skyfed_core::Seed;
use skyfed_rl::{AgentKind, AgentSettings, Ending, Trainer};

use crate::tasks::{AGENTS, Bandit, Scripted, on_threads, outcome, settings, start};

#[test]
fn settings_that_cannot_work_name_their_key() {
    let key = |task: Bandit, change: fn(&mut AgentSettings)| {
        let mut settings = settings(AgentKind::Apddpg, 100);
        change(&mut settings);
        Trainer::new(&settings, Seed::new(0), || Box::new(task.clone())).err().unwrap().key
    };
    assert_eq!(key(Bandit::discrete(), |_| {}), "agent.name");
    let key = |change| key(Bandit::continuous(), change);
    assert_eq!(key(|s| s.workers = 0), "agent.workers");
    assert_eq!(key(|s| s.hidden = vec![8, 0]), "agent.hidden");
    assert_eq!(key(|s| s.warm_up_steps = 100), "agent.warm_up_steps");
    assert_eq!(key(|s| s.replay_rows = Some(usize::MAX)), "agent.replay_rows");
    assert_eq!(key(|s| s.worker_weights = vec![1.0]), "agent.worker_weights");
    assert_eq!(key(|s| s.worker_weights = vec![0.0; 2]), "agent.worker_weights");
    assert_eq!(key(|s| (s.free_running, s.asynchronous) = (true, false)), "agent.free_running");
    assert_eq!(key(|s| (s.name, s.shards) = (AgentKind::Td3, 33)), "agent.shards");
}

#[test]
fn a_faulty_step_ends_training_with_the_same_message_on_any_threads() {
    let faults = [
        (outcome(&[1.0], &[f32::NAN], Ending::None), "a reward of NaN (row 0"),
        (outcome(&[1.0, f32::INFINITY], &[1.0], Ending::Terminal), "observation of inf (row 1"),
        (outcome(&[], &[1.0], Ending::None), "an observation of 0 values"),
        (outcome(&[1.0], &[1.0; 2], Ending::None), "2 rewards for 1 rows"),
        (outcome(&[1.0], &[f32::MAX], Ending::None), "training diverged"),
    ];
    for name in AGENTS {
        for (fault, cause) in faults.clone() {
            let task = Scripted::new(&[1.0], move |clock, _| match clock {
                30 => fault.clone(),
                _ => outcome(&[1.0], &[1.0], Ending::None),
            });
            let messages = [1, 4].map(|threads| {
                let mut trainer = start(&settings(name, 200), task.clone());
                let error = on_threads(threads, || trainer.run(200)).unwrap_err();
                assert!(trainer.run(1).is_err());
                error.to_string()
            });
            assert!(messages[0].contains(cause), "{name:?}: {messages:?}");
            assert_eq!(messages[0], messages[1]);
        }
    }
}
