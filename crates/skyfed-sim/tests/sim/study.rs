use std::fs;
use std::path::Path;
use std::sync::Arc;

use approx::assert_relative_eq;
use skyfed_control::scheduler::Full;
use skyfed_core::Seed;
use skyfed_io::results::{FolderKind, ResultsFolder};
use skyfed_io::study_folder::{Comparison, FailedCell, Metric, TargetRule};
use skyfed_sim::study::{Cell, Design, Study};
use skyfed_sim::{Checkpointing, Registry};
use tempfile::tempdir;

use crate::run;

fn design(vary: &[&str], set: &str, seeds: u32) -> Design {
    Design {
        scenarios: vec!["city".into()],
        vary: vary.iter().map(|&flag| flag.into()).collect(),
        set: set.split_whitespace().map(String::from).collect(),
        seeds,
        baseline: None,
        target_accuracy: None,
    }
}

fn study(design: &Design, registry: &Registry) -> Study {
    Study::new(design, registry, &|url| panic!("a test would download {url}")).unwrap()
}

/// Also returns the cells that had to be run.
fn compare(design: &Design, registry: &Registry, out: &Path) -> (Comparison, Vec<Cell>) {
    let (study, folder) =
        (study(design, registry), ResultsFolder::resume(FolderKind::Study, out).unwrap());
    let pending = study.pending(&folder, registry).unwrap().cells;
    let failures =
        study.run(&pending, &folder, registry, &Checkpointing::default(), &mut |_, _| {}).unwrap();
    (study.tabulate(&folder, &failures).unwrap(), pending)
}

#[test]
fn differences_are_paired_by_seed_and_agree_with_lone_runs() {
    let design = Design {
        baseline: Some("full".into()),
        ..design(&["scheduler.method=equalise,full"], "rounds=4 seed=7", 3)
    };
    let (comparison, _) = compare(&design, &Registry::default(), tempdir().unwrap().path());
    let cost = |method: &str, seed| {
        run(&format!("city rounds=4 seed={seed} scheduler.method={method}"))
            .mean(|r| r.resource_cost)
    };
    let differences = [7, 8, 9].map(|seed| cost("equalise", seed) - cost("full", seed));
    let mean = differences.iter().sum::<f64>() / 3.0;
    let variance = differences.iter().map(|d| (d - mean).powi(2)).sum::<f64>() / 2.0;
    // scipy.stats.t.ppf(0.975, 2)
    let half_width = 4.302652729749462 * (variance / 3.0).sqrt();

    let [found, own] =
        [0, 1].map(|arm| comparison.arms[arm].metrics[&Metric::ResourceCost].difference);
    assert_relative_eq!(found.unwrap().low.unwrap(), mean - half_width, epsilon = 1e-10);
    assert_relative_eq!(found.unwrap().high.unwrap(), mean + half_width, epsilon = 1e-10);
    assert_eq!(own, None);
}

#[test]
fn seeds_that_never_reach_the_target_are_counted_and_left_out() {
    let runs = [0, 1, 2].map(|seed| run(&format!("city rounds=6 evaluation.every=2 seed={seed}")));
    let peak =
        |seed: &usize| runs[*seed].rounds.iter().flat_map(|r| r.accuracy).fold(0.0, f64::max);
    let luckiest = (0..3).max_by(|a, b| peak(a).total_cmp(&peak(b))).unwrap();
    let (target, rounds) = (peak(&luckiest), &runs[luckiest].rounds);
    let spent = &rounds[..=rounds.iter().position(|row| row.accuracy == Some(target)).unwrap()];

    let (out, registry) = (tempdir().unwrap(), Registry::default());
    let by_rule = design(&[], "rounds=6 evaluation.every=2", 3);
    let given = Design { target_accuracy: Some(target), ..by_rule.clone() };
    let arm = &compare(&given, &registry, out.path()).0.arms[0];
    assert_eq!((arm.finished, arm.never_reached), (3, 2));
    for (metric, value) in [
        (Metric::RoundsToTarget, spent.len() as f64),
        (Metric::TimeToTargetS, spent.last().unwrap().time_s),
        (Metric::VehicleEnergyToTargetJ, spent.iter().map(|row| row.vehicle_energy_j).sum()),
        (Metric::UavEnergyToTargetJ, spent.iter().map(|row| row.uav_energy_j).sum()),
    ] {
        let found = arm.metrics[&metric].value;
        assert_eq!((found.seeds, found.mean, found.interval()), (1, Some(value), None));
    }

    let (comparison, ran) = compare(&by_rule, &registry, out.path());
    let near = 0.95 * runs.iter().map(|run| run.accuracy()).sum::<f64>() / 3.0;
    assert!((near - 0.01..=near).contains(&comparison.target.accuracy.unwrap()) && ran.is_empty());
}

#[test]
fn the_lowest_stop_accuracy_is_the_target() {
    let design = design(&["stop.accuracy=0.9,0.8"], "rounds=1", 1);
    let target = compare(&design, &Registry::default(), tempdir().unwrap().path()).0.target;
    assert_eq!((target.accuracy, target.rule), (Some(0.8), TargetRule::StopAccuracy));
}

#[test]
fn a_cell_that_fails_or_panics_loses_no_other_and_is_run_again() {
    let out = tempdir().unwrap();
    let design = design(&["scheduler.method=full,fragile"], "rounds=2", 4);
    let mut registry = Registry::default();
    registry.schedulers.add("fragile", |told| {
        match (0..4).find(|&seed| Seed::new(seed) == told.seed) {
            Some(1) => Err("no licence".into()),
            Some(seed @ 2) => panic!("seed {seed}"),
            _ => Ok(Box::new(Full)),
        }
    });
    let (comparison, _) = compare(&design, &registry, out.path());
    let [full, fragile] = &comparison.arms[..] else { panic!("{comparison:?}") };
    let failed = [(1, "no licence"), (2, "panicked: seed 2")];
    assert_eq!(
        fragile.failed,
        failed.map(|(seed, error)| FailedCell { seed, error: error.into() })
    );
    assert_eq!((full.finished, fragile.finished), (4, 2));
    // The seeds that are left meet their own partners, which are the same runs.
    let difference = fragile.metrics[&Metric::VehicleEnergyJ].difference.unwrap();
    assert_eq!((difference.seeds, difference.interval()), (2, Some([0.0, 0.0])));

    registry.schedulers.add("fragile", |_| Ok(Box::new(Full)));
    let (mended, ran) = compare(&design, &registry, out.path());
    assert_eq!(ran, [1, 2].map(|seed| Cell { arm: 1, seed }));
    assert_eq!(mended.failures().count(), 0);
}

#[test]
fn arms_share_what_they_read() {
    let home = tempdir().unwrap();
    let traces = [("a,b.xml", "ann"), ("c.xml", "cy")].map(|(file, id)| {
        let step =
            |s| format!(r#"<timestep time="{s}"><vehicle id="{id}" x="{s}" y="500"/></timestep>"#);
        let path = home.path().join(file);
        let steps: String = (200..210).map(step).collect();
        fs::write(&path, format!("<fcd-export>{steps}</fcd-export>")).unwrap();
        format!("'{}'", path.display())
    });
    let vary = ["rounds=1,2", &format!("mobility.trace={}", traces.join(","))];
    let study = study(&design(&vary, "data.samples_per_vehicle=20", 1), &Registry::default());
    let inputs: Vec<_> = study.arms().iter().map(|arm| &arm.inputs).collect();
    let trace = |arm: usize| inputs[arm].trace.as_ref().unwrap();
    assert_eq!([0, 1, 2, 3].map(|arm| &*trace(arm).tracks[0].name), ["ann", "cy", "ann", "cy"]);
    assert!(Arc::ptr_eq(trace(0), trace(2)) && Arc::ptr_eq(trace(1), trace(3)));
    assert!(inputs.iter().all(|each| Arc::ptr_eq(&each.data, &inputs[0].data)));
}

#[test]
fn names_leave_out_a_key_only_where_the_value_is_clear() {
    let vary =
        ["scheduler.method=full,random", "selection.method=random", "uav.position_m=[400,500]"];
    let study = study(&design(&vary, "", 1), &Registry::default());
    let rest = "selection.method=random, uav.position_m=[400,500]";
    let names: Vec<_> = study.arms().iter().map(|arm| arm.id.name.clone()).collect();
    assert_eq!(names, [format!("full, {rest}"), format!("scheduler.method=random, {rest}")]);
    assert_eq!(study.arms()[1].scenario.uav.position_m, Some([400.0, 500.0]));
}
