//! Reports of made-up runs.

use std::fs;

use rand::RngExt;
use skyfed_core::{Point, Seed, Uav, UavId};
use skyfed_io::results::Outset;
use skyfed_io::run_folder::{
    Map, Mechanism, RoundRow, RunWriter, Summary, TrustSummary, UploadRow,
};
use skyfed_report::{trust_in_words, write_run_report};
use tempfile::TempDir;

fn grid() -> Map {
    let road = |at_m| {
        let [along, across] = [[0.0, 1000.0], [at_m; 2]];
        [[along, across], [across, along]]
            .map(|[x, y]| [0, 1].map(|i| Point::new(x[i], y[i])).into())
    };
    let position = Point::new(500.0, 500.0);
    Map {
        roads: [0.0, 250.0, 500.0, 750.0, 1000.0].into_iter().flat_map(road).collect(),
        uavs: vec![Uav {
            id: UavId(0),
            position,
            altitude_m: 100.0,
            radius_m: 400.0,
            roadside: false,
        }],
    }
}

/// Each round takes 2 s, 3 J on ten vehicles and 336 J on the UAV, and loses two uploads.
fn start_run(rounds: u32, map: &Map, edit: fn(&mut RoundRow)) -> (TempDir, RunWriter) {
    let folder = tempfile::tempdir().unwrap();
    let outset = Outset { scenario_toml: "trace = \"</pre><script>\"".into(), ..Outset::default() };
    let mut writer = RunWriter::open(folder.path(), &outset, map).unwrap();
    let mut stream = Seed::new(0).stream();
    for round in 1..=rounds {
        let mut row = RoundRow {
            round,
            time_s: 2.0 * f64::from(round),
            vehicle_energy_j: 3.0,
            uav_energy_j: 336.0,
            accuracy: Some(1.0 - 1.0 / f64::from(round + 1)),
            resource_cost: stream.random_range(2.0..3.0),
            hindsight_cost: Some(stream.random_range(1.5..2.0)),
            ..RoundRow::default()
        };
        edit(&mut row);
        let upload = |outcome: &str| UploadRow {
            round,
            outcome: outcome.to_owned(),
            x_m: stream.random_range(200.0..800.0),
            y_m: stream.random_range(200.0..800.0),
            ..UploadRow::default()
        };
        let outcomes = ["delivered"; 8].into_iter().chain(["deadline", "left-coverage"]);
        writer.write_round(&row, &outcomes.map(upload).collect::<Vec<_>>()).unwrap();
    }
    (folder, writer)
}

fn page(folder: &TempDir) -> String {
    fs::read_to_string(write_run_report(folder.path()).unwrap()).unwrap().replace('\u{a0}', " ")
}

fn assert_says(page: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(page.contains(phrase), "{phrase} is not in {page}");
    }
}

#[test]
fn a_finished_run_gets_its_answer_and_figures_in_one_offline_page() {
    let (folder, writer) = start_run(19, &grid(), |_| {});
    let summary = Summary {
        rounds: 19,
        stop_reason: "trace-ended".to_owned(),
        accuracy: Some(0.95),
        vehicle_energy_j: 57.0,
        uav_energy_j: 6720.0,
        time_s: 40.0,
        mechanisms: vec![Mechanism { name: "scheduler".into(), setting: "<script>".into() }],
        ..Summary::default()
    };
    writer.finish(&summary, None).unwrap();
    let page = page(&folder);
    let answer = "<h1>The model reached 95.0% test accuracy in 19 rounds, which took 40.0 s of \
                  simulated time, 57.0 J on the vehicles and 6.72 kJ on the UAV.</h1>";
    assert_says(&page, &[answer, "the trace ended", "Delivered (152)", "Left coverage (19)"]);

    assert_eq!(page.matches("&#60;script&#62;").count(), 2);
    let page_alone = page.replace("xmlns=\"http://www.w3.org/2000/svg\"", "");
    for outside in ["<script", "<link", "src=", "url(", "@import", "//"] {
        assert!(!page_alone.contains(outside), "{outside}");
    }
    let figures = fs::read_dir(folder.path().join("figures")).unwrap();
    let figures: Vec<_> = figures.map(|file| fs::read_to_string(file.unwrap().path())).collect();
    assert_eq!(figures.len(), 6);
    assert!(figures.into_iter().all(|svg| page.contains(&svg.unwrap())));
}

#[test]
fn an_unfinished_run_is_summed_from_its_rows() {
    let (folder, _) = start_run(4, &grid(), |row| {
        row.accuracy = row.accuracy.filter(|_| row.round == 3);
        row.skipped = row.round == 2;
    });
    let sums = "75.0% test accuracy in 4 rounds, which took 8.00 s of simulated time, 12.0 J on \
                the vehicles and 1.34 kJ on the UAV";
    assert_says(&page(&folder), &[sums, "interrupted", "In 1 round the model stayed", "8 of 40"]);
}

#[test]
fn odd_runs_still_get_a_report() {
    let check = |rounds, edit, phrase| {
        let page = page(&start_run(rounds, &Map::default(), edit).0);
        assert_says(&page, &[phrase]);
        assert!(!page.contains("NaN") && !page.contains("inf"), "{page}");
    };
    check(0, |_| {}, "No round was completed");
    check(1, |_| {}, "50.0% test accuracy in 1 round,");
    check(5, |row| row.accuracy = None, "5 rounds without evaluation");
    check(5, |row| (row.accuracy, row.time_s) = (Some(0.1), 0.0), "10.0% test accuracy");
    check(5, |row| (row.loss, row.resource_cost) = (Some(f64::NAN), f64::NAN), "test loss n/a");
    check(5, |row| row.vehicle_energy_j = f64::INFINITY, "n/a on the vehicles");
}

#[test]
fn a_long_run_stays_small_and_says_how() {
    let map = Map { roads: vec![grid().roads; 2000].concat(), ..grid() };
    let page = page(&start_run(10_000, &map, |_| {}).0);
    assert!(page.len() < 250_000, "{}", page.len());
    assert_says(&page, &["Delivered (80,000)", "One in 50 is drawn", "mean of 50 rounds"]);
}

#[test]
fn errors_tell_a_bad_folder_from_a_failed_write() {
    let empty = tempfile::tempdir().unwrap();
    assert!(write_run_report(empty.path()).unwrap_err().is_bad_input());

    let (folder, _) = start_run(1, &grid(), |_| {});
    fs::create_dir(folder.path().join("report.html")).unwrap();
    let error = write_run_report(folder.path()).unwrap_err();
    assert!(!error.is_bad_input() && error.to_string().contains("report.html"), "{error}");
}

/// A delivered update, which is accepted from a reputation of 0.4 on. Attackers' ids start with a.
fn heard(vehicle: &str, reputation: f64) -> UploadRow {
    let attacker = vehicle.starts_with('a');
    UploadRow {
        vehicle: vehicle.into(),
        outcome: "delivered".into(),
        attacker,
        poisoned: attacker,
        reputation: Some(reputation),
        accepted: reputation >= 0.4,
        ..UploadRow::default()
    }
}

fn unfinished_page(rounds: Vec<Vec<UploadRow>>, backdoor_success: Option<f64>) -> String {
    let (folder, mut writer) = start_run(0, &Map::default(), |_| {});
    for (round, mut uploads) in (1..).zip(rounds) {
        uploads.iter_mut().for_each(|upload| upload.round = round);
        let row = RoundRow { round, accuracy: Some(0.9), backdoor_success, ..RoundRow::default() };
        writer.write_round(&row, &uploads).unwrap();
    }
    page(&folder)
}

#[test]
fn trust_is_scored_from_the_rows_of_an_unfinished_run() {
    let lost = |row| UploadRow { outcome: "deadline".into(), accepted: false, ..row };
    let behaving = |row| UploadRow { poisoned: false, ..row };
    let rounds = vec![
        vec![heard("a1", 0.5), heard("a2", 0.3), heard("7", 0.3), heard("007", 0.4)],
        vec![heard("a1", 0.2), heard("a3", 0.1), heard("7", 0.6), heard("<b>", 0.39)],
        // Neither a4 nor a5 is heard attacking, and a3 is forgiven.
        vec![lost(heard("a4", 0.1)), behaving(heard("a5", 0.1)), behaving(heard("a3", 0.5))],
        // The UAV that heard a2 attack has not changed its mind.
        vec![UploadRow { uav: 1, ..behaving(heard("a2", 0.9)) }],
    ];
    assert_says(
        &unfinished_page(rounds, Some(0.875)),
        &[
            "The backdoor succeeds on 87.5% of triggered images.</h1>",
            "66.7%</dd><dd>2 of 3 heard attacking<",
            "33.3%</dd><dd>1 of 3 heard<",
            "25.0%</dd><dd>1 of 4 delivered<",
            "distrusted then: “&#60;b&#62;”.",
            "Honest vehicles (3)",
            "Attackers (5)",
            "Distrusted under 0.4",
        ],
    );
}

#[test]
fn the_trust_section_has_only_what_applies() {
    let shown = |upload, backdoor_success| {
        let page = unfinished_page(vec![vec![upload]], backdoor_success);
        let parts = [
            "<h2>Trust",
            "reputation-by-round",
            "Honest shut out",
            "Attackers caught",
            "Poisoned",
            "backdoor-by-round",
        ];
        parts.map(|part| u8::from(page.contains(part)))
    };
    let unjudged = |vehicle| UploadRow { reputation: None, ..heard(vehicle, 1.0) };
    assert_eq!(shown(unjudged("h"), None), [0, 0, 0, 0, 0, 0]);
    assert_eq!(shown(heard("h", 25.0), None), [1, 1, 1, 0, 0, 0]);
    assert_eq!(shown(unjudged("a"), None), [1, 0, 0, 0, 1, 0]);
    assert_eq!(shown(heard("a", 0.1), Some(0.5)), [1, 1, 1, 1, 1, 1]);
}

#[test]
fn many_reputations_stay_small_and_say_how() {
    let page_of = |vehicles: usize| {
        let mut stream = Seed::new(0).stream();
        let mut upload = |turn: usize| {
            let kind = if turn.is_multiple_of(2) { 'a' } else { 'h' };
            heard(&format!("{kind}{}", turn % vehicles), stream.random_range(0.0..1.0))
        };
        let round = |round: usize| (10 * round..10 * round + 10).map(&mut upload).collect();
        let page = unfinished_page((0..10_000).map(round).collect(), None);
        assert!(page.len() < 350_000, "{}", page.len());
        page
    };
    assert_says(&page_of(100_000), &["40 of 50,000 attackers are drawn", " more."]);
    let page = page_of(80);
    assert!(page.contains("thinned to 100 points") && !page.contains("attackers are drawn"));
}

#[test]
fn a_terminal_hears_of_trust_when_there_is_something_to_say() {
    let words = |trust: &TrustSummary, keeps_reputations| {
        let trust = Some(trust.clone());
        trust_in_words(&Summary { trust, keeps_reputations, ..Summary::default() })
    };
    let calm = TrustSummary { honest_heard: 28, ..TrustSummary::default() };
    assert_eq!(words(&calm, true), None);
    let unjust = TrustSummary { honest_shut_out: 1, ..calm };
    assert_eq!(words(&unjust, true).unwrap(), "1 of 28 honest vehicles shut out");
    let attacked = TrustSummary {
        attackers: 12,
        attackers_heard: 11,
        attackers_caught: 9,
        poisoned_delivered: 1200,
        poisoned_accepted: 4,
        backdoor_success: Some(0.031),
        ..calm
    };
    let unjudged = "4 of 1,200 poisoned updates accepted; 1 attacker never heard attacking; \
                    backdoor success 3.1%";
    assert_eq!(words(&attacked, false).unwrap(), unjudged);
    let judged = format!("9 of 11 attackers caught; 0 of 28 honest vehicles shut out; {unjudged}");
    assert_eq!(words(&attacked, true).unwrap(), judged);
}
