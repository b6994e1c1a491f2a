//! FedBuff's clock, replayed from the rows that it writes.

use approx::assert_abs_diff_eq;
use skyfed_io::run_folder::UploadRow;

use crate::{finish, loaded, run, simulation};

const DEADLINE_S: f64 = 1.0;

#[test]
fn a_buffer_as_large_as_the_cohort_is_fedavg() {
    let played = |words: &str| {
        let mut simulation = simulation(&format!("plain rounds=8 {words}"));
        (finish(&mut simulation).uploads, simulation.weights())
    };
    assert!(played("training.method=fedbuff aggregation.buffer=8") == played(""));
}

#[test]
fn a_round_ends_with_the_update_that_fills_the_buffer() {
    for words in [
        "scheduler.method=full selection.method=round-robin",
        "scheduler.method=random selection.method=oort aggregation.buffer=1",
        "scheduler.method=nominal scheduler.bandwidth_split=joint aggregation.buffer=3",
        "scheduler.method=robust mobility.roads=highway aggregation.buffer=2",
    ] {
        let words = format!(
            "city training.method=fedbuff rounds=60 evaluation.every=60 scheduler.deadline_s={DEADLINE_S} {words}"
        );
        let (run, scenario) = (run(&words), loaded(&words).unwrap().scenario);
        let buffer = scenario.aggregation.buffer.unwrap_or(4) as u32;
        let opened_s = |round: u32| {
            run.rounds[round as usize - 1].time_s - run.rounds[round as usize - 1].latency_s
        };
        let started = |upload: &UploadRow| upload.round - upload.staleness;
        let settled_s = |upload: &UploadRow| {
            opened_s(started(upload))
                + match &upload.outcome[..] {
                    "delivered" => upload.download_s + upload.compute_s + upload.upload_s,
                    "stood-down" => 0.0,
                    _ => DEADLINE_S,
                }
        };
        for round in &run.rounds {
            let under_way = |u: &&UploadRow| (started(u)..=u.round).contains(&round.round);
            let (own, later): (Vec<_>, Vec<_>) = run
                .uploads
                .iter()
                .filter(under_way)
                .partition(|upload| upload.round == round.round);
            if round.delivered > 0 {
                let last_s = own.iter().map(|upload| settled_s(upload)).fold(0.0, f64::max);
                assert_abs_diff_eq!(last_s, round.time_s, epsilon = 1e-9);
            }
            assert!(later.iter().all(|upload| settled_s(upload) > round.time_s - 1e-9));
            assert!(round.delivered == buffer || (round.delivered < buffer && later.is_empty()));

            let mut working: Vec<_> =
                own.iter().chain(&later).map(|upload| &upload.vehicle).collect();
            working.sort();
            working.dedup();
            assert!(working.len() == own.len() + later.len() && working.len() <= 8, "{words}");
            let used_hz: f64 = own.iter().chain(&later).map(|upload| upload.bandwidth_hz).sum();
            assert!(used_hz < scenario.channel.bandwidth_hz * (1.0 + 1e-6), "{words}");
        }
        assert!(run.uploads.iter().any(|upload| upload.staleness > 0), "{words}");
    }
}

#[test]
fn each_station_has_its_own_buffer() {
    let run = run("baseline training.method=fedbuff uav.count=3 rounds=30 selection.count=4");
    let cells = run.uploads.chunk_by(|a, b| (a.round, a.uav) == (b.round, b.uav));
    let delivered = cells.map(|cell| cell.iter().filter(|upload| upload.is_delivered()).count());
    assert_eq!(delivered.max(), Some(2));
    assert!(run.rounds.iter().any(|round| round.delivered == 6) && run.accuracy() > 0.7);
}
